"""Reader for session files of every format version."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from msgspec import Struct

from bundler.limits import MAX_DAMAGE_PER_KIND, MAX_WHOLE_ENTRIES
from bundler.pi.json_values import Record, as_text
from bundler.pi.jsonl import JsonlReader
from bundler.pi.session.excerpt import SessionExcerpt
from bundler.pi.session.scan import COMPACTION, PROMPT, REPLY, RESULT, UNKNOWN, SessionScanner
from bundler.pi.session.tree import SessionTree

_BAD_LINES = ("torn-line", "bad-line")
_BAD_ENTRIES = ("missing-message", "arguments-not-object")


class RawEntry(Struct, frozen=True):
    """An unredacted session entry and its position in the session tree."""

    record: Record
    id: str | None = None
    parent: str | None = None
    parent_omitted: bool = False
    line: int | None = None
    abandoned: bool = False
    omitted_before: int = 0


class RawDamage(NamedTuple):
    """A structural problem in the session file. The fields correspond to those of `Damage`."""

    problem: str
    line: int | None = None
    entry: str | None = None
    on_branch: bool = False
    repeats: int = 0


class SessionReader:
    """Indexes the session in `log`, whose header record is `header`, and reads the selected entries on demand."""

    def __init__(self, log: JsonlReader, header: Record) -> None:
        self._log, self._header = log, header
        self._index = index = SessionScanner().scan_log(log)
        self.version = self._detect_version()
        self._tree = SessionTree(index, linear=self.version == 1)
        # The offset of a non-entry line maps to the index of the next entry.
        find_entry = partial(bisect_left, index.offsets)
        marks = {reason: list(map(find_entry, offsets)) for reason, offsets in index.marks.items()}
        self._marks = defaultdict(list, marks | self._tree.faults)

    def count_totals(self) -> dict[str, int]:
        """Return the entry counts of the whole session, keyed by the field names of `Totals`."""
        kinds = self._index.kinds
        counted_kinds = {"prompts": PROMPT, "replies": REPLY, "tool_results": RESULT, "compactions": COMPACTION}
        return {
            "entries": len(kinds),
            **{name: kinds.count(kind) for name, kind in counted_kinds.items()},
            "unknown": kinds.count(UNKNOWN),
            "failed_replies": len(self._marks["error"]),
            "failed_tools": len(self._marks["failed-tool"]),
        }

    def get_token_totals(self) -> dict[str, int]:
        """Return the token usage of the whole session, keyed by the field names of `Usage`."""
        return self._index.tokens

    def iter_damage(self) -> Iterator[RawDamage]:
        """Yield up to `MAX_DAMAGE_PER_KIND` occurrences of each structural problem."""
        if self._log.encoding_marker:
            yield RawDamage(self._log.encoding_marker, line=1)
        if not isinstance(self._header.get("id"), str):
            yield RawDamage("no-header", line=1)
        for problem in _BAD_LINES:
            offsets = self._index.marks[problem]
            listed = [RawDamage(problem, self._get_line_number(offset)) for offset in offsets[-MAX_DAMAGE_PER_KIND:]]
            yield from _add_repeat_count(listed, len(offsets))
        for problem in (*self._tree.faults, *_BAD_ENTRIES):
            listed = [self._build_entry_damage(problem, entry) for entry in self._select_damaged_entries(problem)]
            yield from _add_repeat_count(listed, len(set(self._marks[problem])))

    def iter_entries(self, tail_count: int | None = None) -> Iterator[RawEntry]:
        """Yield the selected entries, or at most the last `tail_count`. They are parsed one at a time."""
        kept = self._select_entries() if tail_count is None else self._select_tail(tail_count)
        is_kept, expected = set(kept), 0
        for entry in kept:
            offset = self._index.offsets[entry]
            record = self._read_record(entry)
            parent = self._tree.get_parent(entry)
            parent_omitted = parent is not None and parent not in is_kept
            if parent_omitted:
                parent = self._tree.find_nearest_ancestor(parent, kept)
            parent_id = self._get_entry_id(parent) if parent_omitted or self.version == 1 else record.get("parentId")
            yield RawEntry(
                record=record,
                id=as_text(record.get("id")) or None,
                parent=as_text(parent_id) or None,
                parent_omitted=parent_omitted,
                line=self._get_line_number(offset),
                abandoned=not self._tree.on_branch[entry],
                omitted_before=entry - expected,
            )
            expected = entry + 1

    def _detect_version(self) -> int:
        version = self._header.get("version")
        if type(version) is int:
            return max(version, 1)
        if self._header:
            return 1 if version is None else 3
        return 3 if self._index.offsets and "parentId" in self._log.read_record(self._index.offsets[0]) else 1

    def _read_record(self, entry: int) -> Record:
        """Parse `entry`. Version 1 entries get sequential ids, where Pi's migration assigns random ones."""
        record = self._log.read_record(self._index.offsets[entry])
        if self.version == 1:
            record["id"] = self._get_entry_id(entry)
            if (first_kept := _get_first_kept_index(record, entry)) is not None:
                record["firstKeptEntryId"] = self._get_entry_id(first_kept)
        return record

    def _get_entry_id(self, entry: int | None) -> str | None:
        if entry is None:
            return None
        return f"{entry + 1:08x}" if self.version == 1 else as_text(self._read_record(entry).get("id")) or None

    def _get_line_number(self, offset: int) -> int:
        return bisect_left(self._index.offsets, offset) + bisect_left(self._index.skipped, offset) + 1

    def _select_damaged_entries(self, problem: str) -> list[int]:
        """Return the latest entries with `problem`, preferring those on the active branch."""
        ranked = sorted(dict.fromkeys(self._marks[problem]), key=self._tree.on_branch.__getitem__)
        return sorted(ranked[-MAX_DAMAGE_PER_KIND:])

    def _build_entry_damage(self, problem: str, entry: int) -> RawDamage:
        line = self._get_line_number(self._index.offsets[entry])
        return RawDamage(problem, line, self._get_entry_id(entry), bool(self._tree.on_branch[entry]))

    def _select_entries(self) -> list[int]:
        size = len(self._index.kinds)
        if size <= MAX_WHOLE_ENTRIES:
            return list(range(size))
        damaged = [
            entry for problem in (*self._tree.faults, *_BAD_ENTRIES) for entry in self._select_damaged_entries(problem)
        ]
        damaged += [self._tree.duplicates[entry] for entry in self._select_damaged_entries("duplicate-id")]
        damaged += [entry for problem in _BAD_LINES for entry in self._marks[problem][-MAX_DAMAGE_PER_KIND:]]
        return SessionExcerpt(self._index, self._tree, self._resolve_targets()).select_entries(damaged, self._marks)

    def _select_tail(self, count: int) -> list[int]:
        """A partial tail starts at an assistant message if it can, so that no result is separated from its call."""
        kinds = self._index.kinds
        start = max(0, len(kinds) - count)
        return list(range(start and max(start, kinds.find(REPLY, start)), len(kinds)))

    def _resolve_targets(self) -> dict[int, int]:
        referring = sorted(self._marks["compaction"] + self._marks["context_edit"])
        records = ((entry, self._log.read_record(self._index.offsets[entry])) for entry in referring)
        if self.version == 1:
            found = {entry: _get_first_kept_index(record, entry) for entry, record in records}
        else:
            ids = {
                entry: as_text(record.get("firstKeptEntryId") or record.get("targetId")) for entry, record in records
            }
            positions = self._tree.find_entries({hash(target) for target in ids.values() if target})
            found = {entry: positions.get(hash(target)) for entry, target in ids.items()}
        return {entry: target for entry, target in found.items() if target is not None}


def _get_first_kept_index(compaction: Record, entry: int) -> int | None:
    """Convert a version 1 `firstKeptEntryIndex`, which counts the header. Pi ignores an index after `entry`."""
    index = compaction.get("firstKeptEntryIndex")
    return index - 1 if type(index) is int and 1 <= index <= entry + 1 else None


def _add_repeat_count(listed: list[RawDamage], total: int) -> list[RawDamage]:
    return [listed[0]._replace(repeats=total - len(listed)), *listed[1:]] if listed else []
