"""Place the waterfall's text labels. The page shows each label once its track is wide enough."""

from bisect import bisect, insort
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bundler.model.timeline import Event
from bundler.report.html.axis import Axis
from bundler.text import format_date, format_duration, format_time_of_day

MAX_TRACK_PIXELS = 64_000
CHARACTER_PIXELS = 6.8
PADDING_PIXELS = 14
# Percentages of the track, from a phone's width to the highest zoom.
_SPACINGS = [56 / 1.5**level for level in range(14)]


class Label(NamedTuple):
    left: float
    """A percentage of the track."""
    text: str
    min_track_pixels: int


def position_bar_label(text: str, left: float, width: float) -> Label | None:
    """Return `text` as the label of a bar at `left`, or None if the bar's `width` is too small at every zoom."""
    if _measure_text(text) * 100 > MAX_TRACK_PIXELS * width:
        return None
    return Label(left, text, round(_measure_text(text) * 100 / width))


def position_time_labels(events: Sequence[Event], axis: Axis) -> list[Label]:
    """Return labels for the times of `events` on `axis`. They include the date if `events` span several days."""
    positions: dict[str, float] = {}
    has_several_days = len({format_date(event.time) for event in events if event.time is not None}) > 1
    for event, left in zip(events, axis.positions, strict=True):
        if event.time is not None:
            date = f"{format_date(event.time)} " if has_several_days else ""
            positions.setdefault(date + format_time_of_day(event.time), left)
    return _position_labels([(left, text) for text, left in positions.items()])


def position_pause_labels(axis: Axis) -> list[Label]:
    """Return labels for the durations of the compressed pauses of `axis`. Longer pauses appear at lower zoom."""
    pauses = sorted(axis.pauses, key=lambda pause: -pause.milliseconds)
    return _position_labels([(axis.get_pause_position(pause), format_duration(pause.milliseconds)) for pause in pauses])


def _position_labels(candidates: Sequence[tuple[float, str]]) -> list[Label]:
    """Accept each (position, text) of `candidates` at the widest spacing at which it overlaps no accepted label."""
    labels, occupied_positions = [], [100.0]
    text_pixels = max((_measure_text(text) for _, text in candidates), default=0)
    for spacing in _SPACINGS:
        for left, text in candidates:
            if all(abs(left - other) >= spacing for other in _get_neighbors(occupied_positions, left)):
                insort(occupied_positions, left)
                labels.append(Label(left, text, round(text_pixels * 100 / spacing)))
    return labels


def _get_neighbors(positions: list[float], position: float) -> Iterable[float]:
    index = bisect(positions, position)
    return positions[max(0, index - 1) : index + 1]


def _measure_text(text: str) -> float:
    return len(text) * CHARACTER_PIXELS + PADDING_PIXELS
