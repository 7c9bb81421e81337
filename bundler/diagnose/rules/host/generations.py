"""Sections 3, 10 and 14: state that outlives a worker, a reload or a session."""

from collections.abc import Iterator
from itertools import pairwise

from bundler.diagnose.context import RuleContext
from bundler.diagnose.crashes import RECOVERY_ORDER
from bundler.diagnose.pi_sources import AGENT_SESSION, SESSION_RUNTIME
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.diagnose.rules.host._logs import HostLogSegment, is_generation_stale, split_host_logs
from bundler.model.host import HostEvent
from bundler.text import format_count, format_list


def _is_stale_delivery(delivery: HostEvent) -> bool:
    if delivery.from_session is not None and delivery.session not in (None, delivery.from_session):
        return True
    return delivery.from_generation is not None and delivery.from_generation < (delivery.generation or 0)


def _find_stale_deliveries(context: RuleContext, *, after_reload: bool) -> HostLogSegment:
    found = []
    for log in split_host_logs(context):
        reloaded = False
        for index, event in log:
            if event.event in ("reload", "session_switch", "worker_start"):
                reloaded = event.event == "reload"
            elif event.event == "deliver" and reloaded == after_reload and _is_stale_delivery(event):
                found.append((index, event))
    return found


@rule("reload.old-callback", section=10, layer="extension", stage=Stage.STATE, pi_source=[AGENT_SESSION])
def check_reload_old_callback(context: RuleContext) -> Iterator[RuleMatch]:
    """A callback registered before a reload took effect after it."""
    if old := _find_stale_deliveries(context, after_reload=True):
        owners = format_list(event.extension for _, event in old if event.extension)
        yield RuleMatch(
            f"A callback{f' of {owners}' if owners else ''} outlived a reload",
            f"{format_count(len(old), 'event')} from an older generation took effect, beside those of the new one.",
            "Stop timers and unsubscribe in session_shutdown. Have each asynchronous callback compare its generation "
            "with the current one before it acts.",
            events=[index for index, _ in old],
        )


@rule(
    "switch.old-event",
    section=14,
    layer="host",
    stage=Stage.STATE,
    pi_source=[SESSION_RUNTIME],
    explains=["switch.same-generation"],
)
def check_switch_old_event(context: RuleContext) -> Iterator[RuleMatch]:
    """The host applied an event from an earlier session or generation."""
    if old := _find_stale_deliveries(context, after_reload=False):
        yield RuleMatch(
            "Events of the old session reached the new one",
            f"{format_count(len(old), 'event')} came from another session or an older generation than the host was "
            "showing.",
            "Unsubscribe in setBeforeSessionInvalidate and subscribe again in setRebindSession. Read runtime.session "
            "each time instead of keeping it, and drop events whose session or generation is not the current one.",
            events=[index for index, _ in old],
        )


@rule("switch.same-generation", section=14, layer="host", stage=Stage.STATE, pi_source=[SESSION_RUNTIME])
def check_switch_same_generation(context: RuleContext) -> Iterator[RuleMatch]:
    """The host did not increment its generation counter on a session switch."""
    kept = [
        index
        for log in split_host_logs(context)
        for (_, before), (index, event) in pairwise(log)
        if event.event == "session_switch"
        and before.session not in (None, event.session)
        and is_generation_stale(before.generation, event.generation)
    ]
    if kept:
        yield RuleMatch(
            "The generation stayed the same across a session switch",
            "A late event or callback of the old session cannot be distinguished from a current one.",
            "Increment the generation before binding the new session.",
            severity="warning",
            events=kept,
        )


@rule("switch.approval-open", section=14, layer="host", stage=Stage.STATE, pi_source=[SESSION_RUNTIME])
def check_switch_approval_open(context: RuleContext) -> Iterator[RuleMatch]:
    """The host did not cancel a pending approval on a session switch."""
    events: list[int] = []
    for log in split_host_logs(context):
        pending: dict[str | None, int] = {}
        stale: dict[str | None, tuple[int, int]] = {}
        for index, event in log:
            if event.event == "session_switch":
                stale |= {call: (request_index, index) for call, request_index in pending.items()}
                pending = {}
            elif event.event == "approval" and event.outcome == "pending":
                pending[event.call_id] = index
            elif event.event == "approval":
                pending.pop(event.call_id, None)
                if event.outcome != "approved":
                    stale.pop(event.call_id, None)
        events += [index for pair in stale.values() for index in pair]
    if events:
        yield RuleMatch(
            "An approval of the old session stayed open after the switch",
            f"{format_count(len(events) // 2, 'request')} could still be approved while another session was showing.",
            "Cancel every pending approval in setBeforeSessionInvalidate.",
            severity="warning",
            events=events,
        )


@rule("worker.same-generation", section=3, layer="host", stage=Stage.STATE)
def check_worker_same_generation(context: RuleContext) -> Iterator[RuleMatch]:
    """The host replaced an exited worker without incrementing its generation counter."""
    events: list[int] = []
    for log in split_host_logs(context):
        worker_events = [(index, event) for index, event in log if event.event in ("worker_start", "worker_exit")]
        for (_, old), (exited, middle), (started, new) in zip(
            worker_events, worker_events[1:], worker_events[2:], strict=False
        ):
            replaced = (old.event, middle.event, new.event) == ("worker_start", "worker_exit", "worker_start")
            if replaced and is_generation_stale(old.generation, new.generation):
                events += [exited, started]
    if events:
        yield RuleMatch(
            "A new worker reused the generation of the exited one",
            "Stale state, such as a running flag or a pending command, is attributed to the new worker.",
            RECOVERY_ORDER,
            severity="warning",
            events=events,
        )
