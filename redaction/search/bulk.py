"""Multi-pattern search with Hyperscan."""

import marshal
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import hyperscan

from redaction.rules.detector import Detector, TriggerHit


class BulkSearch:
    """A thread-safe search over one or more Hyperscan `databases`."""

    def __init__(self, databases: Sequence[Any]) -> None:
        self._passes = [(database, hyperscan.Scratch(database)) for database in databases]
        self._lock = threading.Lock()  # a scratch space is not thread-safe

    def find_hits(self, data: bytes) -> dict[int, list[TriggerHit]]:
        """Return the matches in `data`, keyed by pattern index."""
        found: defaultdict[int, list[TriggerHit]] = defaultdict(list)

        def record_hit(index: int, start: int, end: int, flags: int, context: object) -> None:
            found[index].append((start, end))

        with self._lock:
            for database, scratch in self._passes:
                database.scan(data, record_hit, scratch=scratch)
        return found

    def serialize(self) -> bytes:
        """Return the compiled databases in the form that `load_databases` reads."""
        return marshal.dumps([hyperscan.dumpb(database) for database, _ in self._passes])


def load_databases(serialized: bytes) -> BulkSearch | None:
    """Return the search that `BulkSearch.serialize` returned as `serialized`, or None if this CPU cannot run it."""
    try:
        return BulkSearch([hyperscan.loadb(part, hyperscan.HS_MODE_BLOCK) for part in marshal.loads(serialized)])
    except hyperscan.error:
        return None


def build_detector_search(detectors: Sequence[Detector]) -> BulkSearch:
    """Compile the triggers of `detectors`, with one database for each of their scan passes."""
    databases = []
    for scan_pass in {detector.scan_pass for detector in detectors}:
        selected = {index: detector for index, detector in enumerate(detectors) if detector.scan_pass == scan_pass}
        flags = [0 if detector.ends_only else hyperscan.HS_FLAG_SOM_LEFTMOST for detector in selected.values()]
        databases.append(_compile_database({index: detector.trigger for index, detector in selected.items()}, flags))
    return BulkSearch(databases)


def build_exact_search(literals: Sequence[bytes], *, first_only: bool) -> BulkSearch:
    """Compile a case-sensitive search for `literals`. With `first_only`, each is reported once per scan."""
    database = hyperscan.Database()
    flags = hyperscan.HS_FLAG_SINGLEMATCH if first_only else 0
    database.compile(list(literals), ids=list(range(len(literals))), flags=flags, literal=True)
    return BulkSearch([database])


def build_literal_search(literals: Sequence[tuple[str, bytes]]) -> BulkSearch:
    """Compile a case-insensitive search for `literals`, which are pairs of prefix pattern and literal."""
    passes: defaultdict[bool, dict[int, str]] = defaultdict(dict)  # a pure-literal database compiles faster
    for index, (prefix_pattern, literal) in enumerate(literals):
        passes[bool(prefix_pattern)][index] = prefix_pattern + "".join(f"\\x{byte:02x}" for byte in literal)
    return BulkSearch([_compile_database(patterns, hyperscan.HS_FLAG_CASELESS) for patterns in passes.values()])


def _compile_database(patterns: Mapping[int, str], flags: int | list[int]) -> Any:
    database = hyperscan.Database()
    database.compile(expressions=[*map(_escape_non_ascii, patterns.values())], ids=list(patterns), flags=flags)
    return database


def _escape_non_ascii(pattern: str) -> bytes:
    """Encode `pattern` with each byte of a non-ASCII character as a hex escape."""
    return pattern.encode().decode("ascii", "backslashreplace").encode()
