"""A bound on the work of the detectors that examine a long window at each hit."""

from collections.abc import Iterator

from redaction.limits import DENSE_RUN_HIT_COUNT, MIN_HIT_SPACING_BYTES
from redaction.rules.detector import Finder, TriggerHit
from redaction.values import UNSCANNED, Detection


def limit_density(find: Finder) -> Finder:
    """Return `find`, except that a run of hits that is denser than any real text is withheld without a scan."""

    def find_outside_dense_runs(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
        sparse_hits: list[TriggerHit] = []
        for index in range(0, len(hits), DENSE_RUN_HIT_COUNT):
            run = hits[index : index + DENSE_RUN_HIT_COUNT]
            start, end = run[0][1], run[-1][1] - 1
            if len(run) == DENSE_RUN_HIT_COUNT and _is_dense(data, start, end):
                yield start, end, UNSCANNED, data[start:end]
                run = [run[0], run[-1]]
            sparse_hits += run
        yield from find(data, sparse_hits)

    return find_outside_dense_runs


def _is_dense(data: bytes, start: int, end: int) -> bool:
    """A JSON array of small objects is dense too. It is exempt, as a quote ends each window early."""
    return end - start < DENSE_RUN_HIT_COUNT * MIN_HIT_SPACING_BYTES and data.find(b'":', start, end) < 0
