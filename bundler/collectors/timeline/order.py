"""Merge the session, the streams and the host events into one sequence that preserves the order of each."""

from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import accumulate

from bundler.collectors.timeline.builder import EventBuilder
from bundler.model.base import MAX_TIMESTAMP_MS

# Most output has no timestamp. These kinds take that of the next event, and the others that of the previous one.
_LEADING_KINDS = frozenset(["command", "response", "bad-line", "agent-start", "turn-start", "compaction-start"])


def merge_streams(session: Sequence[EventBuilder], stream: Sequence[EventBuilder]) -> list[EventBuilder]:
    """Merge `session` and `stream`. An entry in both appears once: the session's copy, at the stream's position."""
    duplicates = _match_duplicates(session, stream)
    redundant = _find_redundant_entries(session, stream) - duplicates.keys()
    retained = (builder for builder in stream if builder not in redundant)
    stream = [session[duplicates[builder]] if builder in duplicates else builder for builder in retained]
    session_indexes = {builder: index for index, builder in enumerate(session)}
    reversed_indexes = (session_indexes.get(builder, len(session)) for builder in reversed(stream))
    next_duplicate_indexes = list(accumulate(reversed_indexes, min))[::-1]
    session_times = _infer_timestamps(session)

    merged, merged_count = list[EventBuilder](), 0
    for builder, time, limit in zip(stream, _infer_timestamps(stream), next_duplicate_indexes, strict=True):
        while merged_count < limit and (builder in session_indexes or session_times[merged_count] < time):
            merged.append(session[merged_count])
            merged_count += 1
        merged.append(builder)
        merged_count += builder in session_indexes
    return [*merged, *session[merged_count:]]


def merge_by_time(events: Sequence[EventBuilder], others: Sequence[EventBuilder]) -> list[EventBuilder]:
    """Merge `events` and `others` by their recorded or inferred timestamps."""
    timed = [*zip(_infer_timestamps(events), events, strict=True), *zip(_infer_timestamps(others), others, strict=True)]
    return [builder for _, builder in sorted(timed, key=lambda pair: pair[0])]


def _match_duplicates(session: Sequence[EventBuilder], stream: Sequence[EventBuilder]) -> dict[EventBuilder, int]:
    """Map each entry of `stream` to its index in `session`. Matching starts at the end, which both contain."""
    indexes_by_key: defaultdict[object, deque[int]] = defaultdict(deque)
    for index, builder in enumerate(session):
        indexes_by_key[builder.key].append(index)
    duplicates, limit = {}, len(session)
    for builder in reversed(stream):
        candidates = indexes_by_key.get(builder.key) if builder.key else None
        while candidates and candidates[-1] >= limit:
            candidates.pop()
        if candidates:
            duplicates[builder] = limit = candidates.pop()
    return duplicates


def _find_redundant_entries(session: Sequence[EventBuilder], stream: Sequence[EventBuilder]) -> set[EventBuilder]:
    """Return the entries of `stream` that `session` contains, or that its excerpt omitted."""
    keys, times = {builder.key for builder in session}, _infer_timestamps(session)
    last_gap = max((index for index, builder in enumerate(session) if builder.event.kind == "gap"), default=None)
    omitted_times = range(0) if last_gap is None else range(times[0], times[last_gap + 1] + 1)
    entries = (builder for builder in stream if builder.key)
    return {entry for entry in entries if entry.key in keys or (entry.event.time or -1) in omitted_times}


def _infer_timestamps(builders: Sequence[EventBuilder]) -> list[int]:
    """Return a non-decreasing timestamp for each of `builders`."""
    events = [builder.event for builder in builders]
    next_time, next_times = MAX_TIMESTAMP_MS, []
    for event in reversed(events):
        next_time = event.time or next_time
        next_times.append(next_time)
    current_time, times = 0, []
    for event, next_time in zip(events, reversed(next_times), strict=True):
        if event.time or event.kind in _LEADING_KINDS or not current_time:
            current_time = max(current_time, next_time)
        times.append(current_time)
    return times
