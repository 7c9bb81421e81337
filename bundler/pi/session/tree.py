"""The parent links of an indexed session. Entries are identified by their index in the file.

Almost every entry directly follows its parent, so the tree is stored as linear segments and the jumps between them.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress, count

from bundler.pi.session.scan import NO_ID, SessionIndex

_IDS_PER_SET = 150_000  # limits the memory of the duplicate search


class SessionTree:
    """The tree of the entries in `index`. `linear` is true for format version 1, whose entries have no ids."""

    def __init__(self, index: SessionIndex, *, linear: bool) -> None:
        self._ids = index.ids
        self._jumps: dict[int, int | None] = {0: None}
        self.faults: dict[str, list[int]] = {}
        self.duplicates: dict[int, int] = {}
        """Maps each entry with a duplicate id to the previous entry with that id."""
        if not linear:
            self._link_parents({bisect_left(index.offsets, offset): parent for offset, parent in index.jumps.items()})
        self._starts = sorted(self._jumps)
        self.faults["cycle"] = self._find_cycles()
        self.on_branch = self._mark_active_branch()

    def get_parent(self, entry: int) -> int | None:
        """Return the index of the parent of `entry`, or None for a root."""
        return self._jumps.get(entry, entry - 1)

    def find_entries(self, hashes: Collection[int]) -> dict[int, int]:
        """Map each id hash in `hashes` to its entry. As in Pi, the last entry with a duplicate id wins."""
        return {self._ids[entry]: entry for entry in self._filter_by_hash(hashes)}

    def find_nearest_ancestor(self, entry: int | None, kept: Sequence[int]) -> int | None:
        """Return `entry` or its nearest ancestor that is in the sorted sequence `kept`."""
        seen = set()
        while entry is not None and (start := self._get_segment_start(entry)) not in seen:
            seen.add(start)
            position = bisect_right(kept, entry)
            if position and kept[position - 1] >= start:
                return kept[position - 1]
            entry = self._jumps[start]
        return None

    def list_branch_points(self) -> list[int]:
        """Return the entries whose parent is not the preceding entry."""
        return [start for start, parent in self._jumps.items() if start and parent != start - 1]

    def _link_parents(self, parents: dict[int, int]) -> None:
        ids = self._ids
        repeated = _find_duplicate_ids(ids)
        candidates = self._filter_by_hash(repeated | set(parents.values()) | {NO_ID})
        latest: dict[int, int] = {}
        for entry in candidates:
            if ids[entry] in repeated or ids[entry] == NO_ID:
                parents.setdefault(entry + 1, ids[entry])
            if ids[entry] in latest:
                self.duplicates[entry] = latest[ids[entry]]
            if ids[entry] != NO_ID:
                latest[ids[entry]] = entry
        parents.pop(len(ids), None)
        self._jumps |= {entry: latest.get(parent) for entry, parent in parents.items()}
        self.faults["duplicate-id"] = list(self.duplicates)
        self.faults["missing-id"] = [entry for entry in candidates if ids[entry] == NO_ID]
        self.faults["missing-parent"] = sorted(
            entry for entry, parent in parents.items() if parent != NO_ID and parent not in latest
        )

    def _filter_by_hash(self, hashes: Collection[int]) -> list[int]:
        return list(compress(count(), map(hashes.__contains__, self._ids))) if hashes else []

    def _get_segment_start(self, entry: int) -> int:
        return self._starts[bisect_right(self._starts, entry) - 1]

    def _find_cycles(self) -> list[int]:
        """Return one entry of each cycle. Every cycle has a forward link, so the search starts only from those."""
        found, origin_by_segment = [], dict[int, int]()
        for origin in (start for start, parent in self._jumps.items() if parent is not None and parent >= start):
            entry: int | None = origin
            while entry is not None and (start := self._get_segment_start(entry)) not in origin_by_segment:
                origin_by_segment[start] = origin
                entry = self._jumps[start]
            if entry is not None and origin_by_segment[self._get_segment_start(entry)] == origin:
                found.append(self._get_segment_start(entry))
        return sorted(found)

    def _mark_active_branch(self) -> bytearray:
        active = bytearray(len(self._ids))
        entry = len(active) - 1 if active else None
        while entry is not None and not active[entry]:
            start = self._get_segment_start(entry)
            active[start : entry + 1] = b"\1" * (entry + 1 - start)
            entry = self._jumps[start]
        return active


def _find_duplicate_ids(ids: array[int]) -> set[int]:
    parts = [ids]
    if (part_count := len(ids) // _IDS_PER_SET + 1) > 1:
        parts = [array("q") for _ in range(part_count)]
        for value in ids:
            parts[value % part_count].append(value)
    with_repeats = (part for part in parts if len(set(part)) < len(part))
    return {value for part in with_repeats for value, occurrence_count in Counter(part).items() if occurrence_count > 1}
