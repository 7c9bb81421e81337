"""Queries over host events that several rules share."""

from collections import defaultdict
from collections.abc import Iterable

from bundler.diagnose.context import RuleContext
from bundler.model.host import HostEvent
from bundler.model.timeline import Gap

type HostLogSegment = list[tuple[int, HostEvent]]


def split_host_logs(context: RuleContext) -> Iterable[HostLogSegment]:
    """Return the host events of `context` in segments with one owner and no timeline gap.

    An event that is absent from a segment did not occur during it.
    """
    gap_indexes = [index for index, _ in reversed(context.get_events(Gap))]
    segments: dict[tuple[int, int], HostLogSegment] = defaultdict(list)
    for index, event in context.host_events:
        while gap_indexes and gap_indexes[-1] < index:
            gap_indexes.pop()
        segments[event.owner, len(gap_indexes)].append((index, event))
    return segments.values()


def is_generation_stale(before: int | None, after: int | None) -> bool:
    """Return whether both generations are known and `after` is not greater than `before`."""
    return before is not None and after is not None and after <= before
