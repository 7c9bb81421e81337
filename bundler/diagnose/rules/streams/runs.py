"""Sections 1, 3 and 12: runs that are aborted or never settle, and incomplete history in a host."""

from bisect import bisect
from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.crashes import get_recovery_advice
from bundler.diagnose.evidence import has_pi_started
from bundler.diagnose.extensions import (
    describe_enabled_extensions,
    find_event_handlers,
    format_extension,
    get_enabled_extension_paths,
    has_extensions,
)
from bundler.diagnose.pi_sources import AGENT_LOOP, AGENT_SESSION, RPC_MODE, SESSION_MANAGER
from bundler.diagnose.request_failures import is_abort_error
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.entries import Compaction, UserMessage
from bundler.model.resources import ExtensionEvent
from bundler.model.stream import SESSION_SWITCH_COMMANDS, Command, Response
from bundler.text import format_count, format_list

_ABORTING_COMMANDS = ("abort", "abort_retry", "compact", *SESSION_SWITCH_COMMANDS)
_ACTIVITY_PHRASES = {
    "retry-start": "waiting to retry a failed request",
    "compaction-start": "compacting the context",
    "agent-end": "between two attempts",
}


@rule("run.unsettled", section=3, layer="host", stage=Stage.SYMPTOM, pi_source=[AGENT_SESSION])
def check_run_unsettled(context: RuleContext) -> Iterator[RuleMatch]:
    """The event stream ends during a run."""
    # While Pi is running, the recorder's rules report what it is waiting for.
    if not context.is_run_open or (context.bundle.recorder.process == "running" and not context.has_exited):
        return
    index, last = context.progress_steps[-1]
    activity = _ACTIVITY_PHRASES.get(last.kind, "in the middle of a turn")
    queued = next((step.queued for _, step in reversed(context.lifecycle_steps) if step.kind == "queue-update"), None)
    waiting = f" The queue held {format_count(queued, 'message')}, which would continue the same run." if queued else ""
    if context.has_exited:
        advice = (
            f"Leave the running state when the worker exits: no agent_settled will come. {get_recovery_advice(context)}"
        )
    else:
        advice = "Keep the UI running until agent_settled. If Pi has exited, collect again with --exit-code."
    yield RuleMatch(
        "The last run never settled",
        f"Pi's output stops before the event that ends its work. Pi was {activity}.{waiting}",
        advice,
        severity="info" if context.is_interrupted else "warning",
        confidence="certain" if context.has_exited else "undetermined",
        events=[index],
        signature=[last.kind if last.kind in _ACTIVITY_PHRASES else "turn"],
    )


@rule(
    "run.end-blocked",
    section=3,
    layer="extension",
    stage=Stage.REQUEST,
    pi_source=[AGENT_SESSION],
    explains=["run.unsettled"],
)
def check_run_end_blocked(context: RuleContext) -> Iterator[RuleMatch]:
    """The model finished its reply, and the run did not end while an extension handles `agent_end`."""
    if not context.is_run_open or context.is_interrupted or context.last_stop_reason != "stop":
        return
    index, last = context.progress_steps[-1]
    # Pi awaits the extensions' handlers of an event before it emits that event to the host.
    event: ExtensionEvent = "agent_end" if last.kind == "turn-end" else "turn_end"
    is_after_reply = last.kind == "turn-end" or (last.kind == "turn-start" and index < context.replies[-1][0])
    if is_after_reply and (handlers := find_event_handlers(context, event)):
        yield RuleMatch(
            f"An extension's {event} handler may be blocking the end of the run",
            f"The reply is complete, but Pi emitted no {event}. It first awaits each extension's handler for that "
            f"event, which {format_list(map(format_extension, handlers))} registers.",
            "Try pi -ne. Make the handler return promptly, and start slow work without awaiting it.",
            severity="warning",
            confidence="likely",
            events=[index],
            files=[extension.path for extension in handlers],
            signature=[event],
        )


@rule("model.aborted", section=1, layer="extension", stage=Stage.REQUEST, pi_source=[AGENT_SESSION, AGENT_LOOP])
def check_model_aborted(context: RuleContext) -> Iterator[RuleMatch]:
    """The last request was aborted without a host command or a shutdown."""
    starts = [index for index, step in context.lifecycle_steps if step.kind == "agent-start"]
    if (
        not (context.replies and starts and (context.has_source("commands") or context.is_json_mode))
        or context.is_run_open
        or context.is_interrupted
    ):
        return
    index, reply = context.replies[-1]
    sent = [command for index, command in context.commands if index > starts[-1]]
    abort_requested = any(command.slash or command.command in _ABORTING_COMMANDS for command in sent)
    declined = any(index > starts[-1] and dialog.kind == "dialog-response" for index, dialog in context.dialogs)
    if (
        index > starts[-1]
        and (reply.stop == "aborted" or is_abort_error(reply.error))
        and not (abort_requested or declined)
    ):
        yield RuleMatch(
            "The request was aborted, and not by the host",
            "No command asked for it, so the abort came from inside the "
            f"process.{describe_enabled_extensions(context)}",
            "Look for an extension that calls ctx.abort(), and try the same prompt with pi -ne.",
            severity="warning",
            confidence="likely",
            events=[index],
            files=get_enabled_extension_paths(context),
        )


@rule("prompt.handled", section=3, layer="extension", stage=Stage.SYMPTOM, pi_source=[AGENT_SESSION])
def check_prompt_handled(context: RuleContext) -> Iterator[RuleMatch]:
    """An extension's `input` handler or command consumed a prompt, so no run started."""
    slash_lines = {command.line for _, command in context.commands if command.slash}
    handled_prompts = [
        (index, reply) for index, reply in context.responses if _is_handled_without_run(context, index, reply)
    ]
    unanswered = [
        index
        for index, reply in handled_prompts
        if reply.answers_line not in slash_lines and not context.has_reply_after(index)
    ]
    if handled_prompts:
        yield RuleMatch(
            "An extension handled a prompt, so the model never saw it",
            f"{format_count(len(handled_prompts), 'prompt')} succeeded without starting a run. No agent_settled "
            "follows such a prompt." + describe_enabled_extensions(context),
            "Leave the running state when the response says `disposition: handled`; on a Pi without that field, ask "
            "get_state. If the model should have answered, look for an extension's `input` handler.",
            severity="warning" if unanswered and context.has_source("commands") else "info",
            confidence="certain" if handled_prompts[-1][1].disposition else "likely",
            events=unanswered or [index for index, _ in handled_prompts],
            files=get_enabled_extension_paths(context),
        )
    elif _has_exited_silently(context):
        yield RuleMatch(
            "Pi exited without starting a run",
            "It reported no error. JSON mode ends in this way when an extension handles the prompt, and when it is "
            f"given none.{describe_enabled_extensions(context)}",
            "Try the same prompt with pi -ne. If the model then answers, look for an extension's `input` handler.",
            severity="warning",
            confidence="undetermined",
            files=get_enabled_extension_paths(context),
        )


def _has_exited_silently(context: RuleContext) -> bool:
    """JSON mode emits no response for a handled prompt."""
    silent = context.is_json_mode and not has_pi_started(context)
    return silent and context.bundle.faults.exit_code == 0 and has_extensions(context)


def _is_handled_without_run(context: RuleContext, index: int, reply: Response) -> bool:
    if reply.command != "prompt" or not reply.success:
        return False
    if reply.disposition:
        return reply.disposition == "handled"
    return not context.has_crashed and not any(step_index > index for step_index, _ in context.lifecycle_steps[-1:])


@rule(
    "history.context-only",
    section=12,
    layer="host",
    stage=Stage.STATE,
    pi_source=[RPC_MODE, SESSION_MANAGER],
)
def check_history_context_only(context: RuleContext) -> Iterator[RuleMatch]:
    """After a compaction, the host called `get_messages` but never `get_entries` or `get_tree`."""
    compactions = [index for index, compaction in context.get_events(Compaction) if not compaction.abandoned]
    if not compactions:
        return
    requests: list[tuple[int, Command | Response]] = [*context.commands, *context.responses]
    after = [(index, event.command) for index, event in requests if index > compactions[0]]
    # The host may have moved on to a session with no compaction: by a command, or in a new worker.
    transitions = dict.fromkeys(compactions, True)
    transitions |= {
        index: name == "switch_session" for index, name in after if name in ("new_session", "switch_session")
    }
    if not any(compaction.id for _, compaction in context.get_events(Compaction)):
        transitions |= {index: False for index, prompt in context.get_events(UserMessage) if prompt.id}
    transition_indexes = sorted(transitions)
    partial = [
        index
        for index, name in after
        if name == "get_messages" and transitions[transition_indexes[bisect(transition_indexes, index) - 1]]
    ]
    if partial and not any(event.command in ("get_entries", "get_tree") for _, event in requests):
        yield RuleMatch(
            "The host used get_messages as the whole history",
            "After a compaction, get_messages returns only what the model sees: a summary and the kept messages. "
            "The earlier entries are still in the session file.",
            "Build the history from get_entries, keyed by entry id, and follow leafId for the active branch.",
            severity="warning",
            confidence="likely",
            events=[compactions[-1], *partial],
        )
