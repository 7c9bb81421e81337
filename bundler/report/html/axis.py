"""The waterfall's time axis. Long pauses are compressed, so that idle hours do not hide short operations."""

from collections.abc import Sequence
from itertools import accumulate
from statistics import median
from typing import NamedTuple

from bundler.model.timeline import Event

MAX_STEP_MS = 120_000
MAX_STEP_RATIO = 20
IDLE_STEP_RATIO = 0.4
OPEN_END_PERCENT = 86
UNIFORM_SHARE = 0.2
"""The share of the axis that is spread evenly over the events, so that untimed events do not overlap."""


class Pause(NamedTuple):
    event_index: int
    """The event that ends the pause."""
    milliseconds: int


class Axis(NamedTuple):
    positions: list[float]
    """The position of each event, increasing from above 0 to at most 100."""
    pauses: list[Pause]
    """The pauses that were compressed."""

    def get_position(self, index: int) -> float:
        """Return the position of the event at `index`: 0 before the first event, and 100 after the last."""
        if 0 <= index < len(self.positions):
            return self.positions[index]
        return 0 if index < 0 else 100

    def get_pause_position(self, pause: Pause) -> float:
        """Return the position of the middle of `pause`."""
        return (self.get_position(pause.event_index - 1) + self.get_position(pause.event_index)) / 2


def build_axis(events: Sequence[Event], *, open_ended: bool = False) -> Axis:
    """Return the axis of `events`. `open_ended` reserves space after the last event for unfinished spans."""
    elapsed = _compute_elapsed_times(events)
    idle = _find_events_after_idle(events)
    active_steps = [step for index, step in enumerate(elapsed) if step and index not in idle]
    median_step = median(active_steps) if active_steps else 1_000
    max_step = min(MAX_STEP_MS, max(5_000, median_step * MAX_STEP_RATIO))
    limits = [
        min(median_step, max_step) * IDLE_STEP_RATIO if index in idle else max_step for index in range(len(events))
    ]
    steps = list(map(min, elapsed, limits, strict=False))
    uniform_step = sum(steps) * UNIFORM_SHARE / len(steps) if any(steps) else 1
    ends = list(accumulate(step + uniform_step for step in steps))
    pauses = [Pause(index, step) for index, step in enumerate(elapsed) if step > max_step]
    return Axis([end * (OPEN_END_PERCENT if open_ended else 100) / ends[-1] for end in ends], pauses)


def _compute_elapsed_times(events: Sequence[Event]) -> list[int]:
    """Return the milliseconds from the previous timed event to each of `events`, or 0 if the clock went back."""
    steps, last_timestamp = [], None
    for event in events:
        steps.append(0 if last_timestamp is None or event.time is None else max(0, event.time - last_timestamp))
        last_timestamp = last_timestamp if event.time is None else event.time
    return steps


def _find_events_after_idle(events: Sequence[Event]) -> set[int]:
    """Return the indexes of `events` before which Pi was idle: a run's first timed event, and those outside runs."""
    idle, run = set(), None
    for index, event in enumerate(events):
        if event.time is not None:
            if event.run is None or event.run != run:
                idle.add(index)
            run = event.run
    return idle
