"""Selection of the entries to keep from a long session.

Ranges start at an assistant message, where Pi closes all open tool calls, so a call is never separated from its result.
"""

from collections.abc import Iterable, Mapping, Sequence

from bundler.limits import MAX_EXCERPT_ENTRIES, MAX_WHOLE_ENTRIES
from bundler.pi.session.scan import COMPACTION, MODEL, REPLY, RESULT, SYSTEM, THINKING, SessionIndex
from bundler.pi.session.tree import SessionTree

_LAST_ENTRIES = 500
_ENTRIES_BEFORE_MARK, _ENTRIES_AFTER_MARK = 3, 2
_MAX_TURN_ENTRIES = 200
# For each mark, the number of most recent entries to keep with their context, in priority order.
_MAX_COUNT_BY_REASON = {
    "unpaired": 40,
    "error": 100,
    "no-result": 20,
    "failed-tool": 20,
    "aborted": 10,
    "compaction": 5,
}


class SessionExcerpt:
    """Selects from `index`. `targets` maps each compaction to its first kept entry, and each edit to its target."""

    def __init__(self, index: SessionIndex, tree: SessionTree, targets: Mapping[int, int]) -> None:
        self._kinds, self._tree, self._targets = index.kinds, tree, targets
        self._kept: set[int] = set()

    def select_entries(self, damaged: Iterable[int], marks: Mapping[str, Sequence[int]]) -> list[int]:
        """Return the sorted indexes to keep: the tail, and the context of the entries in `damaged` and `marks`."""
        size, on_branch = len(self._kinds), self._tree.on_branch
        self._keep_between(size - _LAST_ENTRIES, size)
        self._keep_between(0, _ENTRIES_BEFORE_MARK)
        # The last compaction determines Pi's request context, and therefore which earlier faults are relevant.
        self._keep_around([entry for entry in marks["compaction"] if on_branch[entry]][-1:])
        self._keep_around(damaged)
        self._keep_around([entry for entry in self._tree.list_branch_points() if on_branch[entry]][-10:])
        edited = self._list_edited_entries()
        self._keep_around([entry for entry in edited if RESULT in self._kinds[entry + 1 : entry + 2]][-10:])
        self._kept.update(max(0, self._kinds.rfind(kind)) for kind in (MODEL, THINKING, SYSTEM))
        for reason, max_count in _MAX_COUNT_BY_REASON.items():
            self._keep_around(sorted(marks[reason], key=on_branch.__getitem__)[-max_count:][::-1])
        self._keep_references()
        return sorted(self._kept)

    def _list_edited_entries(self) -> list[int]:
        return [target for entry, target in self._targets.items() if self._kinds[entry] != COMPACTION]

    def _keep_around(self, entries: Iterable[int]) -> None:
        for entry in entries:
            if len(self._kept) < MAX_EXCERPT_ENTRIES:
                self._keep_between(entry - _ENTRIES_BEFORE_MARK, entry + _ENTRIES_AFTER_MARK + 1)

    def _keep_between(self, start: int, end: int) -> None:
        kinds = self._kinds
        start, end = max(start, 0), min(end, len(kinds))
        earliest, latest = max(start - _MAX_TURN_ENTRIES, 0), min(end + _MAX_TURN_ENTRIES, len(kinds))
        start = max(kinds.rfind(REPLY, earliest, start + 1), earliest)
        following = kinds.find(REPLY, end, latest)
        self._kept.update(range(start, following if following >= 0 else latest))

    def _keep_references(self) -> None:
        """Add the targets of kept entries, latest first, because a target's range can include an earlier compaction."""
        for entry, target in reversed(list(self._targets.items())):
            if self._kinds[entry] == COMPACTION and entry in self._kept and len(self._kept) < MAX_WHOLE_ENTRIES:
                self._keep_between(target, target + 1)
        edits = (entry for entry, target in self._targets.items() if target in self._kept)
        self._kept.update([entry for entry in edits if self._kinds[entry] != COMPACTION])
