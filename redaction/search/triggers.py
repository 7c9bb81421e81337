"""Selection of the trigger search by input size. Both searches produce the same detections."""

from collections.abc import Sequence
from functools import cache, cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from redaction.limits import KIB
from redaction.rules.detector import Detector, TriggerHit
from redaction.search.plain import PlainSearch

if TYPE_CHECKING:
    from redaction.search.bulk import BulkSearch

# The input sizes at which `PlainSearch` costs as much as loading, or compiling, the Hyperscan databases.
LOAD_THRESHOLD_BYTES = 48 * KIB
COMPILE_THRESHOLD_BYTES = 400 * KIB
_CACHE_NAME = "triggers"


@cache
def has_hyperscan() -> bool:
    """Return whether Hyperscan, which has no wheel for some platforms, is installed."""
    return find_spec("hyperscan") is not None


class TriggerSearch:
    """Searches for the triggers of `detectors`, and switches to Hyperscan once enough text has been scanned."""

    def __init__(self, detectors: Sequence[Detector]) -> None:
        self._detectors = detectors
        self._scanned_bytes = 0
        self.bulk: BulkSearch | None = None

    def find_hits(self, data: bytes, secrets_only: bool) -> dict[int, list[TriggerHit]]:
        """Return the trigger matches in `data`, keyed by detector index. `secrets_only` may skip other detectors."""
        if self.bulk is None:
            self._scanned_bytes += len(data)
            if self._scanned_bytes > LOAD_THRESHOLD_BYTES:
                self._enable_bulk_search()
        return self.bulk.find_hits(data) if self.bulk else self._plain.find_hits(data, secrets_only)

    def _enable_bulk_search(self) -> None:
        if not has_hyperscan() or not (self._cached_databases or self._scanned_bytes > COMPILE_THRESHOLD_BYTES):
            return
        from redaction.cache import write_cache_entry
        from redaction.search import bulk

        if self._cached_databases:
            self.bulk = bulk.load_databases(self._cached_databases)
        if self.bulk is None:
            self.bulk = bulk.build_detector_search(self._detectors)
            write_cache_entry(_CACHE_NAME, self._get_cache_key(), self.bulk.serialize())

    def _get_cache_key(self) -> object:
        return [(detector.trigger, detector.ends_only, detector.scan_pass) for detector in self._detectors]

    @cached_property
    def _plain(self) -> PlainSearch:
        return PlainSearch(self._detectors)

    @cached_property
    def _cached_databases(self) -> bytes | None:
        from redaction.cache import read_cache_entry

        return read_cache_entry(_CACHE_NAME, self._get_cache_key())
