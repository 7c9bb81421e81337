"""Find the spans that the waterfall draws: runs, turns, tools, retries and compactions."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from bundler.model.entries import AssistantMessage, ToolCall, ToolResult
from bundler.model.stream import ToolExecution
from bundler.model.timeline import Event
from bundler.report.view.events import has_failed

Lane = Literal["run", "turn", "tool", "retry", "compaction"]
SpanState = Literal["ok", "failed", "open"]


class TimelineSpan(NamedTuple):
    lane: Lane
    start_index: int
    """The event at which the span starts, or -1 for the start of the timeline."""
    end_index: int
    """The event at which the span ends, or the event count if it ends after the last one."""
    event_index: int
    """The event that represents the span."""
    name: str
    state: SpanState = "ok"
    """`open` if no end was recorded."""


def find_spans(events: Sequence[Event]) -> list[TimelineSpan]:
    """Return the spans of all lanes in `events`."""
    runs = list(_iter_run_spans(events))
    run_ends = {events[run.event_index].run: run.end_index + 1 for run in runs}
    return [
        *runs,
        *_iter_turn_spans(events),
        *_iter_tool_spans(events, run_ends),
        *_iter_retry_spans(events),
        *_iter_compaction_spans(events),
    ]


def _iter_run_spans(events: Sequence[Event]) -> Iterator[TimelineSpan]:
    members: dict[int, list[int]] = {}
    for index, event in enumerate(events):
        if event.run is not None:
            members.setdefault(event.run, []).append(index)
    for run, indexes in members.items():
        replies = [index for index in indexes if events[index].kind == "assistant"]
        prompt = next((index for index in indexes if events[index].kind == "user"), indexes[0])
        state: SpanState = "failed" if replies and has_failed(events[replies[-1]]) else "ok"
        yield TimelineSpan("run", prompt, indexes[-1], prompt, f"run {run}", state)


def _iter_turn_spans(events: Sequence[Event]) -> Iterator[TimelineSpan]:
    for index, event in enumerate(events):
        if isinstance(event, AssistantMessage):
            yield TimelineSpan("turn", index - 1, index, index, event.model or "reply", _get_span_state(event))


def _iter_tool_spans(events: Sequence[Event], run_ends: dict[int | None, int]) -> Iterator[TimelineSpan]:
    pending: dict[str, TimelineSpan] = {}
    for index, event in enumerate(events):
        if isinstance(event, ToolResult):
            start = pending.pop(event.call_id).start_index if event.call_id in pending else index - 1
            yield TimelineSpan("tool", start, index, index, event.tool, _get_span_state(event))
        for call_id, tool in _list_started_calls(event):
            pending[call_id] = TimelineSpan("tool", index, run_ends.get(event.run, index + 1), index, tool, "open")
    # The result of a call before a gap may be among the omitted events.
    last_gap = max((index for index, event in enumerate(events) if event.kind == "gap"), default=-1)
    yield from (span for span in pending.values() if span.start_index > last_gap)


def _list_started_calls(event: Event) -> list[tuple[str, str]]:
    if isinstance(event, ToolExecution) and event.kind == "tool-start":
        return [(event.call_id, event.tool)]
    if isinstance(event, AssistantMessage) and event.stop not in ("error", "aborted"):
        return [(block.id, block.tool) for block in event.blocks if isinstance(block, ToolCall)]
    return []


def _iter_retry_spans(events: Sequence[Event]) -> Iterator[TimelineSpan]:
    """Session files record no retries, so infer one from a reply that follows a failed one with no prompt between."""
    start = None
    for index, event in enumerate(events):
        if event.kind == "retry-start":
            start = index if start is None else start
        elif event.kind in ("user", "gap"):
            start = None
        elif isinstance(event, AssistantMessage):
            if start is not None:
                yield TimelineSpan("retry", start, index, index, "retry")
            start = index if event.stop == "error" else None


def _iter_compaction_spans(events: Sequence[Event]) -> Iterator[TimelineSpan]:
    """Pi's output has a start and an end event for a compaction; a session file has one entry."""
    start = None
    for index, event in enumerate(events):
        if event.kind == "compaction-start":
            start = index
        elif event.kind == "compaction-end" and start is not None:
            yield TimelineSpan("compaction", start, index, index, "compaction", _get_span_state(event))
            start = None
        elif event.kind == "compaction" and start is None:
            yield TimelineSpan("compaction", index - 1, index, index, "compaction")
    if start is not None:
        yield TimelineSpan("compaction", start, len(events), start, "compaction", "open")


def _get_span_state(event: Event) -> SpanState:
    return "failed" if has_failed(event) else "ok"
