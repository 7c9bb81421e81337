"""Recipes for faults during a run. Pi resumes the session from before the run, and the recorded turns are replayed."""

from collections.abc import Sequence
from typing import Literal

from bundler.diagnose.context import RuleContext
from bundler.diagnose.finding import Finding
from bundler.limits import MAX_PLAYED_TURNS
from bundler.model.entries import AssistantMessage, BaseEvent, ToolResult, UserMessage
from bundler.replay.filler import Json
from bundler.replay.recipes.scenario import Recipe, ReplayScenario, expect_reproduced, expect_scripted
from bundler.replay.recipes.sessions import expect_any_unpaired_result
from bundler.replay.records import format_error_message


def _build_run_scenario(
    context: RuleContext, last: int, expected: Sequence[Json], evidence: Sequence[int] = ()
) -> ReplayScenario:
    """Replay the run that contains the event at index `last`, up to that event."""
    start = max((index for index, _ in context.get_events(UserMessage) if index < last), default=0)
    replies = [(index, reply) for index, reply in context.get_events(AssistantMessage) if start <= index <= last]
    # A reply that is not a tool call would end the run before `last`.
    leading = [index for index, reply in replies if reply.stop == "toolUse" or index in (*evidence, replies[-1][0])]
    turns = leading[-MAX_PLAYED_TURNS:]
    played: list[BaseEvent] = [context.events[index] for index in turns]
    played += [result for index, result in context.get_events(ToolResult) if min(turns, default=last) <= index <= last]
    return ReplayScenario(expected, played_from=start, played=played)


def _build_reply_scenario(context: RuleContext, finding: Finding) -> ReplayScenario | None:
    replies = {index: event for index in finding.events if isinstance(event := context.events[index], AssistantMessage)}
    if not replies:
        return None
    endings = dict.fromkeys((reply.stop, format_error_message(reply.error)) for reply in reversed(replies.values()))
    expected = [expect_scripted("reply-ended", stop=stop, text=text) for stop, text in endings]
    if finding.cause == "tool-pairing":
        expected.insert(0, expect_any_unpaired_result(context))
    return _build_run_scenario(context, max(replies), expected, list(replies))


def _build_rejected_call_scenario(context: RuleContext, finding: Finding) -> ReplayScenario | None:
    result = context.events[finding.events[-1]]
    if not isinstance(result, ToolResult):
        return None
    if result.failure == "not-found":
        expectation = expect_reproduced("tool-call-rejected", ids=[result.call_id], text="not found")
    else:  # the bundle has neither the arguments nor the schema, so the mismatch is synthetic
        expectation = expect_scripted("tool-call-rejected", ids=[result.call_id], text="Validation failed")
    return _build_run_scenario(context, finding.events[-1], [expectation])


def _build_open_call_scenario(
    context: RuleContext, expectation: str, stall: Literal["kill", "dialog"]
) -> ReplayScenario | None:
    """Replay the last run if it ended during a tool call."""
    if not context.calls or context.calls[-1][0] != context.replies[-1][0]:
        return None
    reply = context.calls[-1][0]
    answered = {result.call_id for index, result in context.results if index > reply}
    if all(call.id in answered for index, call in context.calls if index == reply):
        return None
    last = max([reply, *(index for index, _ in context.results)])
    return _build_run_scenario(context, last, [expect_scripted(expectation)])._replace(stall=stall)


def _build_killed_scenario(context: RuleContext, finding: Finding) -> ReplayScenario | None:
    return _build_open_call_scenario(context, "killed-in-tool", "kill") if finding.signature == ("SIGKILL",) else None


RECIPES: dict[str, Recipe] = {
    "model.failed": _build_reply_scenario,
    "model.empty-reply": _build_reply_scenario,
    "model.cut-short": _build_reply_scenario,
    "tool.not-found": _build_rejected_call_scenario,
    "tool.invalid-arguments": _build_rejected_call_scenario,
    "worker.killed": _build_killed_scenario,
    "dialog.unanswered": lambda context, _: _build_open_call_scenario(context, "dialog-open", "dialog"),
}
