"""The search for values that were detected once and recur without their label."""

import threading
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from typing import TYPE_CHECKING

from redaction.lazy import compile_lazily
from redaction.limits import MAX_RECURRING_VALUE_BYTES, MAX_RECURRING_VALUES
from redaction.rules.detector import is_inside_word
from redaction.search.literals import iter_offsets
from redaction.search.triggers import has_hyperscan
from redaction.values import Detection
from redaction.words import is_ordinary_name

if TYPE_CHECKING:
    from redaction.search.bulk import BulkSearch

# The kinds that a label or a position identifies, and the length from which a value of each is distinctive.
_MIN_LENGTHS = {"secret": 6, "user": 3, "host": 3, "name": 4, "phone": 8, "national-id": 8, "account": 8}
_MIN_NUMBER_LENGTH = 8
_MIN_PHRASE_LENGTH = 16
_CASE_SENSITIVE_KINDS = ("secret", "name")

# Approximate costs in nanoseconds, which decide when compiling the values pays off.
_FIND_COST_PER_BYTE = 1
_FIND_COST_PER_CALL = 100
_WORD_SEARCH_COST_PER_BYTE = 60
_COMPILE_COST = 4_000_000
_COMPILE_COST_PER_VALUE = 40_000

_WORD = compile_lazily(r"[a-z0-9]+")
_UNESCAPED_WORD = compile_lazily(r"\\[nrt]|([a-z0-9]+)")
_DIGIT = compile_lazily(r"[0-9]")


class RecurrenceIndex:
    """A growing, thread-safe set of detected values. Values in `excluded` are never added.

    New values are searched for in Python, until that has cost as much as compiling all values with Hyperscan.
    """

    def __init__(self, excluded: Container[bytes] = ()) -> None:
        self._excluded = excluded
        self._entries: defaultdict[bytes, dict[bytes, str]] = defaultdict(dict)  # lower case -> value -> kind
        self._compiled: list[bytes] = []
        self._search: BulkSearch | None = None
        self._pending: list[bytes] = []
        # For the longest word of each pending value: its offset in the value, and the value's length.
        self._layouts: defaultdict[bytes, set[tuple[int, int]]] = defaultdict(set)
        self._pending_cost = 0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._entries)

    def add_detections(self, detections: Iterable[Detection]) -> None:
        """Add the distinctive values among `detections`."""
        candidates = {value: kind for _, _, kind, value in detections if kind in _MIN_LENGTHS}
        with self._lock:
            for value, kind in candidates.items():
                key = value.lower()
                if key in self._entries:
                    self._entries[key].setdefault(value, kind)
                elif len(self._entries) < MAX_RECURRING_VALUES and value not in self._excluded:
                    self._add_value(key, value, kind)

    def find_recurrences(self, data: bytes) -> list[Detection]:
        """Return the occurrences in `data`, which starts with a newline, that are not part of a longer word."""
        with self._lock:
            found = []
            for start, key in self._find_occurrences(data) if self._entries else ():
                end, entries = start + len(key), self._entries[key]
                if is_inside_word(data, start, end):
                    continue
                text = data[start:end]
                value = text if text in entries else next(iter(entries))
                if value == text or entries[value] not in _CASE_SENSITIVE_KINDS:
                    found.append((start, end, entries[value], value))
            return found

    def _add_value(self, key: bytes, value: bytes, kind: str) -> None:
        if _is_distinctive(kind, value):
            self._entries[key][value] = kind
            self._pending.append(key)
            if word := max(_WORD.finditer(key), key=lambda match: len(match[0]), default=None):
                self._layouts[word[0]].add((word.start(), len(key)))

    def _find_occurrences(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        find_cost = len(self._pending) * (len(data) * _FIND_COST_PER_BYTE + _FIND_COST_PER_CALL)
        word_cost = len(data) * _WORD_SEARCH_COST_PER_BYTE
        self._pending_cost += min(find_cost, word_cost)
        if self._pending_cost > _COMPILE_COST + _COMPILE_COST_PER_VALUE * len(self._entries) and has_hyperscan():
            self._compile_values()
        if self._search:
            for index, hits in self._search.find_hits(data).items():
                key = self._compiled[index]
                yield from ((end - len(key), key) for _, end in hits)
        if self._pending:
            yield from (self._find_each_value if find_cost < word_cost else self._look_up_each_word)(data.lower())

    def _compile_values(self) -> None:
        from redaction.search.bulk import build_literal_search

        self._compiled = list(self._entries)
        self._search = build_literal_search([("", key) for key in self._compiled])
        self._pending, self._pending_cost = [], 0
        self._layouts.clear()

    def _find_each_value(self, lowered: bytes) -> Iterator[tuple[int, bytes]]:
        present = (key for key in self._pending if lowered.find(key) >= 0)
        return ((offset, key) for key in present for offset in iter_offsets(lowered, key))

    def _look_up_each_word(self, lowered: bytes) -> Iterator[tuple[int, bytes]]:
        for word in _UNESCAPED_WORD.finditer(lowered):
            for offset, length in self._layouts.get(word[1], ()):
                start = word.start() - offset
                if start >= 0 and (key := lowered[start : start + length]) in self._entries:
                    yield start, key


def _is_distinctive(kind: str, value: bytes) -> bool:
    """Return whether `value` is unlikely to occur with another meaning, as an ordinary word or a short number would."""
    if not _MIN_LENGTHS[kind] <= len(value) <= MAX_RECURRING_VALUE_BYTES:
        return False
    if value.translate(None, b".,-").isdigit():
        return len(value) >= _MIN_NUMBER_LENGTH and len(set(value)) > 3
    if _DIGIT.search(value) or (kind == "secret" and len(value) >= _MIN_PHRASE_LENGTH and b"_" not in value):
        return True
    return not is_ordinary_name(value)
