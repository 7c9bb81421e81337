"""Section 19: tool calls with an unknown outcome."""

from collections.abc import Iterator
from itertools import pairwise

from bundler.diagnose.context import READ_ONLY_TOOLS, RuleContext
from bundler.diagnose.crashes import format_orphans, get_recovery_advice
from bundler.diagnose.evidence import is_pi_still_running
from bundler.diagnose.pi_sources import AGENT_LOOP
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.entries import AssistantMessage, ToolCall, UserMessage
from bundler.model.timeline import Gap
from bundler.model.verdict import Severity
from bundler.text import format_count, format_list


@rule("tool.indeterminate", section=19, layer="worker", stage=Stage.SYMPTOM, pi_source=[AGENT_LOOP])
def check_tool_indeterminate(context: RuleContext) -> Iterator[RuleMatch]:
    """A tool call has no result or was interrupted by shutdown, so its side effects are unknown."""
    calls = _find_calls_without_result(context)
    if calls and calls[-1][0] == context.replies[-1][0]:
        last_index, last_reply = context.replies[-1]
        if is_pi_still_running(context, last_reply.time):
            calls = [(index, call) for index, call in calls if index != last_index]
    if not calls:
        return
    running = {step.call_id for _, step in context.tool_executions if step.produced_output}
    started = [call.id for _, call in calls if call.id in running]
    facts = [f"No outcome for {format_list(f'{call.tool} ({call.id})' for _, call in calls)}."]
    if started:
        facts.append(f"{format_list(started)} had begun to produce output.")
    is_final = (
        context.has_exited
        or context.bundle.recorder.process in ("exited", "killed")
        or context.has_reply_after(calls[-1][0])
    )
    if not started and any(index > calls[-1][0] and dialog.answered is False for index, dialog in context.dialogs):
        facts.append("A dialog was still open, so a call that awaited its approval never started.")
    elif is_final:
        facts.append("A tool's child process can outlive Pi and finish its work.")
    else:
        facts.append("A killed Pi, an open dialog and a tool that is still running all produce this state.")
    if orphans := format_orphans(context):
        facts.append(f"Still running afterwards: {orphans}.")
    yield RuleMatch(
        f"The outcome of {format_count(len(calls), 'tool call')} is indeterminate",
        " ".join(facts),
        f"Check by hand whether the work was done. {get_recovery_advice(context)}",
        severity=_get_severity(context, calls),
        confidence="certain" if is_final else "undetermined",
        events=[index for index, _ in calls],
    )


def _find_calls_without_result(context: RuleContext) -> list[tuple[int, ToolCall]]:
    # Some providers reuse call ids in each reply, so a result counts only if it comes later.
    shutdown = context.shutdown_index
    finished = {
        result.call_id: index for index, result in context.results if result.failure != "aborted" or index < shutdown
    }
    calls = [(index, call) for index, call in context.calls if finished.get(call.id, -1) < index]
    excluded = _find_truncated_replies(context, shutdown) if calls else set()
    return [(index, call) for index, call in calls if index not in excluded]


def _find_truncated_replies(context: RuleContext, shutdown: int) -> set[int]:
    """Return the indexes of replies followed by a timeline gap or by a user abort before `shutdown`."""
    turns = [
        (index, e) for index, e in enumerate(context.events) if isinstance(e, (Gap, AssistantMessage, UserMessage))
    ]
    return {
        index
        for (index, _), (next_index, after) in pairwise(turns)
        if isinstance(after, Gap)
        or (isinstance(after, AssistantMessage) and after.stop == "aborted" and next_index < shutdown)
    }


def _get_severity(context: RuleContext, calls: list[tuple[int, ToolCall]]) -> Severity:
    last, session = calls[-1][0], context.bundle.timeline.session
    resumed = context.has_reply_after(last)
    if not resumed and (
        context.has_crashed or (context.has_exited and context.is_run_open and not context.is_interrupted)
    ):
        return "error"
    # Collecting from inside Pi's own shell tool always finds the collecting call open.
    expected = session is not None and session.chosen == "running" and not resumed
    unresolved = [call for index, call in calls if not (expected and index == last)]
    has_effects = any(call.tool not in READ_ONLY_TOOLS for call in unresolved)
    return "warning" if has_effects or (unresolved and not resumed and not context.is_interrupted) else "info"
