"""Section 6: an executed tool call differs from the approved one."""

from collections.abc import Iterator

from msgspec import Struct

from bundler.diagnose.context import RuleContext
from bundler.diagnose.pi_sources import AGENT_SESSION, EXTENSION_RUNNER
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.diagnose.rules.host._logs import split_host_logs
from bundler.model.host import HostEvent
from bundler.text import format_count, format_list

_BIND_ADVICE = "Bind each approval to the session id, the tool call id and a hash of the final arguments"


class ApprovedExecution(Struct, frozen=True):
    approval: HostEvent
    execution: HostEvent
    events: tuple[int, int]


def _pair_approvals(context: RuleContext) -> Iterator[ApprovedExecution]:
    """Yield each execution with the last approval event for its call id."""
    for log in split_host_logs(context):
        approvals: dict[str | None, tuple[int, HostEvent]] = {}
        for index, event in log:
            if event.event == "approval":
                approvals[event.call_id] = index, event
            elif event.event == "exec" and event.call_id is not None and event.call_id in approvals:
                approval_index, approval = approvals.pop(event.call_id)
                yield ApprovedExecution(approval, event, (approval_index, index))


def _format_tool_names(calls: list[ApprovedExecution]) -> str:
    return format_list(call.execution.name or call.approval.name or "A tool" for call in calls)


def _get_event_indexes(calls: list[ApprovedExecution]) -> list[int]:
    return [index for call in calls for index in call.events]


def _has_changed_arguments(approval: HostEvent, execution: HostEvent) -> bool:
    comparable = approval.same is not None and execution.same is not None
    return comparable and approval.same != execution.same and approval.session == execution.session


@rule(
    "approval.arguments-changed",
    section=6,
    layer="extension",
    stage=Stage.STATE,
    pi_source=[EXTENSION_RUNNER, AGENT_SESSION],
)
def check_approval_arguments_changed(context: RuleContext) -> Iterator[RuleMatch]:
    """A tool ran with arguments that differ from the approved ones."""
    approved = [call for call in _pair_approvals(context) if call.approval.outcome in ("approved", None)]
    calls = [call for call in approved if _has_changed_arguments(call.approval, call.execution)]
    if not calls:
        return
    last = calls[-1]
    handlers = last.execution.extensions or ()
    order = f" These handle tool_call, in this order: {format_list(handlers)}." if handlers else ""
    yield RuleMatch(
        f"{_format_tool_names(calls)} ran with arguments that differ from the approved ones",
        f"The arguments of {format_count(len(calls), 'call')} changed after the approval. The session and Pi's events "
        f"show only what the model asked for, not what ran.{order}",
        "Check what the tool really did. Rewrite arguments before asking, so that the approval comes last. "
        f"{_BIND_ADVICE}, and check that hash again where the tool executes.",
        confidence="likely" if last.approval.via in ("select", "custom") else "certain",
        events=_get_event_indexes(calls),
        files=handlers,
        layer=None if last.execution.recorder else "host",
    )


@rule("approval.not-enforced", section=6, layer="host", stage=Stage.STATE, pi_source=[AGENT_SESSION])
def check_approval_not_enforced(context: RuleContext) -> Iterator[RuleMatch]:
    """A tool ran although its approval was refused, cancelled or pending."""
    # The recorder sees only a dialog's response, and "no" does not always mean a refusal.
    calls = [
        call
        for call in _pair_approvals(context)
        if call.approval.outcome in ("refused", "cancelled", "pending")
        and not call.approval.recorder
        and call.approval.session == call.execution.session
    ]
    if calls:
        yield RuleMatch(
            f"{_format_tool_names(calls)} ran without its approval",
            f"{format_count(len(calls), 'call')} ran while the approval was {calls[-1].approval.outcome}.",
            "Check what the tool really did. Await the answer in the tool_call handler, return block unless it is "
            "yes, and let the backend refuse a call that has no approval.",
            events=_get_event_indexes(calls),
        )


@rule("approval.unbound", section=6, layer="host", stage=Stage.STATE, pi_source=[AGENT_SESSION])
def check_approval_unbound(context: RuleContext) -> Iterator[RuleMatch]:
    """An approval has no tool call id, or was used in a different session."""
    cross_session = [
        call
        for call in _pair_approvals(context)
        if call.approval.outcome == "approved"
        and call.approval.session is not None
        and call.approval.session != call.execution.session
    ]
    without_call_id = [
        index
        for index, event in context.get_host_events("approval")
        if event.call_id is None and event.outcome == "approved"
    ]
    if cross_session or without_call_id:
        yield RuleMatch(
            "An approval was not bound to its call and session",
            f"{_format_tool_names(cross_session)} ran on an approval from another session."
            if cross_session
            else "The host approved something without a tool call id, so it cannot know what it approved.",
            f"{_BIND_ADVICE}. An RPC confirm request holds display text only, so carry the id in a channel of your "
            "own.",
            severity="error" if cross_session else "warning",
            events=[*_get_event_indexes(cross_session), *without_call_id],
        )
