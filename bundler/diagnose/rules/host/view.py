"""Sections 2, 3 and 13: a host's UI state differs from Pi's state."""

from collections import defaultdict
from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.pi_sources import AGENT_LOOP, AGENT_SESSION, RPC_MODE
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.diagnose.rules.host._logs import HostLogSegment, split_host_logs
from bundler.limits import MAX_FINDINGS
from bundler.model.host import HostEvent
from bundler.text import format_count

UI_LAG_MS = 1_000
_RECONCILE = "At message_end, replace what was streamed with the final message."
_MISMATCHES = {
    "longer": (
        "The host showed streamed text more than once",
        "Append only assistantMessageEvent.delta, never the whole message, and only where message.role is assistant.",
    ),
    "shorter": (
        "The host lost some of the streamed text",
        "Subscribe before prompting, and after a reconnect take a snapshot before applying new deltas.",
    ),
    "other": (
        "The host showed text that differs from Pi's",
        "Key each message by its entry id, and branch on its role.",
    ),
}
_RUN_ENDINGS = {
    "exited": ("the worker has exited", "Leave the running state when the worker exits: no agent_settled will come."),
    "handled": (
        "an extension handled the prompt, so no run started",
        "Leave the running state when a prompt's response says that it was handled.",
    ),
    "settled": (
        "Pi has since sent agent_settled",
        "Leave the running state on agent_settled, and check that this listener survives a session switch.",
    ),
}
_RUN_STARTS, _RUN_ENDS = ("agent-start", "run_start"), ("agent-settled", "run_settled")


@rule("view.text-differs", section=2, layer="host", stage=Stage.STATE, pi_source=[AGENT_LOOP])
def check_view_text_differs(context: RuleContext) -> Iterator[RuleMatch]:
    """The text that the host rendered differs from the message's final text."""
    latest = {
        (event.owner, event.entry_id or index): (index, event) for index, event in context.get_host_events("render")
    }
    mismatches: dict[str, HostLogSegment] = defaultdict(list)
    for index, render in latest.values():
        if kind := _classify_mismatch(render):
            mismatches[kind].append((index, render))
    for kind, renders in mismatches.items():
        title, advice = _MISMATCHES[kind]
        last = renders[-1][1]
        yield RuleMatch(
            title,
            f"{format_count(len(renders), 'message')} ended with the wrong text on screen. The last showed "
            f"{format_count(last.size or 0, 'character')} where Pi's has {last.expected_size or 0:,}.",
            f"{advice} {_RECONCILE}",
            events=[index for index, _ in renders],
            signature=[kind],
        )


def _classify_mismatch(render: HostEvent) -> str | None:
    if render.size is not None and render.expected_size not in (None, render.size):
        return "longer" if render.size > (render.expected_size or 0) else "shorter"
    return "other" if render.same is not None and render.expected_same not in (None, render.same) else None


@rule("view.stuck-running", section=3, layer="host", stage=Stage.SYMPTOM, pi_source=[AGENT_SESSION])
def check_view_stuck_running(context: RuleContext) -> Iterator[RuleMatch]:
    """The host's UI remained in the running state after the run or the worker ended."""
    final = {event.owner: (index, event) for index, event in context.get_host_events("ui_state")}
    running = [(index, state) for index, state in final.values() if state.running]
    for index, state in running[-MAX_FINDINGS:]:
        if end_event := _find_end_event(context, index, state):
            end_index, kind = end_event
            description, advice = _RUN_ENDINGS[kind]
            detail = f"The host's last ui_state is running, but {description}."
            yield RuleMatch(
                "The UI stayed in its running state", detail, advice, events=[index, end_index], signature=[kind]
            )
            return


def _find_end_event(context: RuleContext, state_index: int, state: HostEvent) -> tuple[int, str] | None:
    """Return the index and the `_RUN_ENDINGS` key of the event that should have ended the running `state`."""
    worker_events = context.get_host_events("worker_start", "worker_exit")
    workers = [(index, event) for index, event in worker_events if event.owner == state.owner]
    if workers and workers[-1][1].event == "worker_exit":
        # Any other bundle was made at the exit, before the host could react.
        return (workers[-1][0], "exited") if context.bundle.report.trigger == "manual" else None

    steps: list[tuple[int, str]] = [(index, step.kind) for index, step in context.lifecycle_steps]
    steps += [(index, event.event) for index, event in context.host_events]
    last_start = max((index for index, name in steps if name in _RUN_STARTS), default=-1)
    last_end = max((index for index, name in steps if name in _RUN_ENDS), default=-1)
    last_handled = max((index for index, reply in context.responses if reply.disposition == "handled"), default=-1)
    end_index = max(last_end, last_handled)
    if last_start > last_end or end_index < state_index:
        return None
    if context.bundle.created - (context.events[end_index].time or 0) < UI_LAG_MS:
        return None
    return end_index, "handled" if last_handled > last_end else "settled"


@rule("view.entry-twice", section=13, layer="host", stage=Stage.STATE, pi_source=[RPC_MODE])
def check_view_entry_twice(context: RuleContext) -> Iterator[RuleMatch]:
    """The host appended an entry to its view twice, or retained its provisional copy."""
    duplicates: dict[str, list[int]] = defaultdict(list)
    for log in split_host_logs(context):
        for kind, first, second in _iter_duplicates(log):
            duplicates[kind] += [first, second]
    barrier = "" if context.get_host_events("snapshot_barrier") else " The host logged no snapshot barrier."
    if events := duplicates.get("entry"):
        yield RuleMatch(
            "The host showed the same entry twice",
            f"{format_count(len(events) // 2, 'entry', 'entries')} went into a view that already held them.{barrier}",
            "Buffer events first, then ask get_entries and take its response as the barrier. Replay only what came "
            "after it, and skip entry ids that the view has.",
            events=events,
            signature=["entry"],
        )
    if events := duplicates.get("provisional"):
        yield RuleMatch(
            "The host kept a provisional message beside its entry",
            f"{format_count(len(events) // 2, 'message')} shown from events, which carry no entry id, came again from "
            f"a snapshot.{barrier}",
            "Replace a provisional message with its entry, and drop message events from before the snapshot barrier.",
            events=events,
            signature=["provisional"],
        )


def _iter_duplicates(log: HostLogSegment) -> Iterator[tuple[str, int, int]]:
    entries: dict[object, int] = {}
    provisional: dict[object, int] = {}
    for index, event in log:
        entry, text = (event.session, event.entry_id), (event.session, event.same)
        if event.event in ("view_cleared", "session_switch"):
            entries, provisional = {}, {}
        elif event.event == "reconcile":
            provisional.pop(text, None)
            entries[entry] = index
        elif event.event == "append" and event.entry_id is None:
            provisional[text] = index
        elif event.event == "append":
            if entry in entries:
                yield "entry", entries[entry], index
            elif event.same is not None and text in provisional:
                yield "provisional", provisional.pop(text), index
            entries[entry] = index
