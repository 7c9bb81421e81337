"""Group the event list by run, and lay out the bar of each row."""

from collections.abc import Sequence
from itertools import batched, groupby
from typing import NamedTuple

from bundler.model.timeline import Event
from bundler.report.html.axis import Axis
from bundler.report.html.spans import TimelineSpan

# Rows whose bars share a time scale. On one scale, the bars of a long run would be too narrow to compare.
ROWS_PER_SCALE = 40


class RowBar(NamedTuple):
    """`left` and `width` are percentages of the time that the row's batch of `ROWS_PER_SCALE` rows covers."""

    event_index: int
    left: float
    width: float
    lane: str
    state: str


class RunSection(NamedTuple):
    run: int | None
    started: int | None
    bars: list[RowBar]


def build_run_sections(events: Sequence[Event], spans: Sequence[TimelineSpan], axis: Axis) -> list[RunSection]:
    """Return `events` split at each change of run, with each event's span from `spans` placed on `axis`."""
    spans_by_event = {span.event_index: span for span in reversed(spans) if span.lane != "run"}
    sections = []
    for run, members in groupby(range(len(events)), _assign_runs(events).__getitem__):
        indexes = list(members)
        started = next((events[index].time for index in indexes if events[index].time is not None), None)
        batches = batched(indexes, ROWS_PER_SCALE, strict=False)
        bars = [bar for batch in batches for bar in _build_row_bars(batch, spans_by_event, axis)]
        sections.append(RunSection(run, started, bars))
    return sections


def _assign_runs(events: Sequence[Event]) -> list[int | None]:
    """An event with no run, such as a host's, is listed in the run that surrounds it."""
    runs = [event.run for event in events]
    last_index = None
    for index, event in enumerate(events):
        if event.run is not None:
            if last_index is not None and runs[last_index] == event.run:
                runs[last_index:index] = [event.run] * (index - last_index)
            last_index = index
    return runs


def _build_row_bars(indexes: Sequence[int], spans_by_event: dict[int, TimelineSpan], axis: Axis) -> list[RowBar]:
    """An event with no span has a bar of zero width."""
    extents = []
    for index in indexes:
        span = spans_by_event.get(index)
        start, end = (span.start_index, span.end_index) if span else (index, index)
        extents.append((index, span, axis.get_position(start), axis.get_position(end)))
    origin = min(left for _, _, left, _ in extents)
    scale = 100 / (max(right for _, _, _, right in extents) - origin or 1)
    return [
        RowBar(
            index,
            (left - origin) * scale,
            (right - left) * scale,
            span.lane if span else "instant",
            span.state if span else "ok",
        )
        for index, span, left, right in extents
    ]
