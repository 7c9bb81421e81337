"""Search bytes for many literal patterns at once."""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from bundler.limits import MIB
from redaction.search.literals import iter_offsets
from redaction.search.triggers import has_hyperscan

if TYPE_CHECKING:
    from redaction.search.bulk import BulkSearch

# Above this product of bytes and patterns, loading Hyperscan costs less than one pass per pattern.
PLAIN_SEARCH_BUDGET = 16 * MIB


class LiteralSearcher:
    """Finds `patterns`, which must not be empty. With `first_only`, each is reported once per call."""

    def __init__(self, patterns: Sequence[bytes], *, first_only: bool = False) -> None:
        self._patterns, self._first_only = patterns, first_only
        self._plain_search_cost = 0
        self._bulk: BulkSearch | None = None

    def find_all(self, data: bytes) -> list[tuple[bytes, int]]:
        """Return each pattern that occurs in `data` with its offset, in no particular order."""
        self._plain_search_cost += len(data) * len(self._patterns)
        if self._bulk is None and self._plain_search_cost > PLAIN_SEARCH_BUDGET and has_hyperscan():
            from redaction.search.bulk import build_exact_search

            self._bulk = build_exact_search(self._patterns, first_only=self._first_only)
        if self._bulk is None:
            max_count = 1 if self._first_only else None
            present = (pattern for pattern in self._patterns if pattern in data)
            return [(found, offset) for found in present for offset in islice(iter_offsets(data, found), max_count)]
        matches = ((self._patterns[index], hits) for index, hits in self._bulk.find_hits(data).items())
        return [(pattern, end - len(pattern)) for pattern, hits in matches for _, end in hits]
