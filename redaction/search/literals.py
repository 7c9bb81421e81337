"""Case-insensitive search for many short literals."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from redaction.search.bulk import BulkSearch

GRAM_LENGTH = 6
"""The maximum length of a literal."""

_BYTES_PER_LITERAL = 150  # a dictionary search of this many bytes costs as much as compiling one literal
_MAX_SUBSTRING_SEARCHES = 80  # this many cost as much as looking up each n-gram of a long text


class LiteralWindow(NamedTuple):
    """A longer string around a literal. Six characters of a password are often a common word, but eight rarely are."""

    text: bytes
    offset: int
    """The offset of the literal in `text`."""
    prefix_pattern: str = ""
    """A pattern that must end where `text` starts."""


class LiteralSearch:
    """Searches for each literal or looks up each n-gram, and compiles the literals after enough text."""

    def __init__(self, literals: Collection[bytes], get_windows: Callable[[bytes], Iterable[LiteralWindow]]) -> None:
        """`literals` is a lower-case set. An occurrence outside the windows from `get_windows` may be omitted."""
        self._get_windows = get_windows
        self._literals = literals
        self._short_literals = [literal for literal in literals if len(literal) < GRAM_LENGTH]
        self._scanned_bytes = 0

    def find_hits(self, data: bytes, *, may_use_bulk: bool) -> list[tuple[int, bytes]]:
        """Return the sorted pairs of offset and literal in `data`. `may_use_bulk` allows a Hyperscan search."""
        self._scanned_bytes += len(data)
        if may_use_bulk and self._scanned_bytes > _BYTES_PER_LITERAL * len(self._literals):
            return sorted(set(self._find_bulk_hits(data)))
        lowered, known = data.lower(), self._literals
        hits: list[tuple[int, bytes]] = []
        remaining = known
        if len(known) > _MAX_SUBSTRING_SEARCHES or len(known) > 2 * len(data):
            offsets, remaining = range(len(data) - GRAM_LENGTH + 1), self._short_literals
            hits = [(offset, gram) for offset in offsets if (gram := lowered[offset : offset + GRAM_LENGTH]) in known]
        for literal in remaining:
            if lowered.find(literal) >= 0:
                hits += [(offset, literal) for offset in iter_offsets(lowered, literal)]
        hits.sort()
        return hits

    def _find_bulk_hits(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        targets, search = self._bulk
        for index, hits in search.find_hits(data).items():
            literal, window = targets[index]
            yield from ((end - len(window.text) + window.offset, literal) for _, end in hits)

    @cached_property
    def _bulk(self) -> tuple[list[tuple[bytes, LiteralWindow]], BulkSearch]:
        from redaction.search import bulk

        targets = [(literal, window) for literal in self._literals for window in self._get_windows(literal)]
        return targets, bulk.build_literal_search([(window.prefix_pattern, window.text) for _, window in targets])


def iter_offsets(data: bytes, literal: bytes) -> Iterator[int]:
    """Yield the offset of each occurrence of `literal` in `data`, including those that overlap."""
    offset = -1
    while (offset := data.find(literal, offset + 1)) >= 0:
        yield offset
