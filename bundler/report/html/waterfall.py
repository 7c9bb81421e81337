"""Lay out the waterfall's bars. Positions and widths are percentages of the track."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from bundler.model.entries import AssistantMessage, ToolResult
from bundler.model.timeline import Event
from bundler.report.html.axis import Axis
from bundler.report.html.labels import Label, position_bar_label
from bundler.report.html.spans import Lane, TimelineSpan
from bundler.report.view.events import get_reply_duration, has_failed
from bundler.report.view.fields import join_nonempty
from bundler.report.view.recorder import OperationView
from bundler.text import format_duration

LANE_TITLES: dict[Lane, str] = {
    "run": "Runs",
    "turn": "Turns",
    "tool": "Tools",
    "retry": "Retries",
    "compaction": "Compactions",
}
MAX_BAR_GAP = 0.15
MAX_BAR_GAP_SHARE = 0.15
MAX_TIMESTAMP_LOOKBACK = 10
_STATE_CAPTIONS = {"open": "no end recorded", "failed": "failed"}


class Bar(NamedTuple):
    left: float
    width: float
    lane: str
    state: str
    target_id: str
    """The id of the element that a click on the bar shows."""
    caption: str
    label_text: str = ""

    @property
    def label(self) -> Label | None:
        """`label_text` inside the bar, or None if it is empty or never fits."""
        return position_bar_label(self.label_text, self.left, self.width) if self.label_text else None


def build_lanes(
    events: Sequence[Event], spans: Sequence[TimelineSpan], operations: Sequence[OperationView], axis: Axis
) -> dict[str, list[Bar]]:
    """Return the bars on `axis` for the `spans` of `events` and for `operations`, by lane title. Failed bars are last,
    so they are drawn on top.
    """
    lanes: dict[str, list[Bar]] = {title: [] for title in LANE_TITLES.values()}
    for span in sorted(spans, key=lambda span: span.state != "ok"):
        left = axis.get_position(span.start_index)
        width = axis.get_position(span.end_index) - left
        width -= min(MAX_BAR_GAP, width * MAX_BAR_GAP_SHARE)
        duration_ms = _get_span_duration(events, span)
        caption = join_nonempty(
            span.name, duration_ms and format_duration(duration_ms), _STATE_CAPTIONS.get(span.state)
        )
        label_text = "" if span.lane == "turn" else caption  # turns would all repeat the model
        bar = Bar(left, width, span.lane, span.state, f"e{span.event_index}", caption, label_text)
        lanes[LANE_TITLES[span.lane]].append(bar)
    for operation, bar in zip(operations, _iter_operation_bars(events, operations, axis), strict=True):
        lanes.setdefault(operation.state.title(), []).append(bar)
    return lanes


def build_failure_markers(events: Sequence[Event], axis: Axis) -> list[Bar]:
    """Return a marker on `axis` for each failure in `events`. Markers have a fixed width at any zoom."""
    return [
        Bar(axis.get_position(index), 0, "marker", "failed", f"e{index}", f"#{index} {event.kind} failed")
        for index, event in enumerate(events)
        if has_failed(event)
    ]


def _iter_operation_bars(events: Sequence[Event], operations: Sequence[OperationView], axis: Axis) -> Iterator[Bar]:
    """Operations are not events, so each bar extends from the event before its start to the event after its end."""
    timestamps = list(accumulate((event.time or 0 for event in events), max))
    for index, operation in enumerate(operations):
        start_index = bisect_right(timestamps, operation.started) - 1
        ended = operation.started + operation.duration_ms
        end_index = len(events) if operation.is_ongoing else max(start_index + 1, bisect_right(timestamps, ended - 1))
        left, state = axis.get_position(start_index), "open" if operation.is_ongoing else "ok"
        width, label_text = axis.get_position(end_index) - left, format_duration(operation.duration_ms)
        yield Bar(left, width, "operation", state, f"operation{index}", operation.summary, label_text)


def _get_span_duration(events: Sequence[Event], span: TimelineSpan) -> int | None:
    """Prefer the duration that the event's row shows to the time between events, so that an event has only one."""
    event = events[span.event_index]
    if span.state == "open" or span.lane == "retry":
        return None
    if isinstance(event, AssistantMessage) and span.lane == "turn" and (reply_ms := get_reply_duration(event)):
        return reply_ms
    if isinstance(event, ToolResult) and span.lane == "tool" and event.duration_ms is not None:
        return event.duration_ms
    start, end = (_find_nearest_timestamp(events, index) for index in (span.start_index, span.end_index))
    return end - start if start is not None and end is not None and end > start else None


def _find_nearest_timestamp(events: Sequence[Event], index: int) -> int | None:
    """Events from Pi's output have no timestamp, so use that of a preceding entry."""
    nearby_events = reversed(events[max(0, index - MAX_TIMESTAMP_LOOKBACK) : index + 1])
    return next((event.time for event in nearby_events if event.time is not None), None)
