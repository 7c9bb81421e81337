"""Selection of the parts of a large stderr log that can contain an error."""

import io
from typing import BinaryIO

from bundler.limits import KIB, MAX_STDERR_BYTES

_BLOCK_BYTES = 64 * KIB
_MAX_MARKER_BYTES = 32
# Each group has its own budget, so that routine error messages cannot displace a crash.
_MARKER_GROUPS = (
    (b"Node.js v", b"Bun v", b"uncaughtException", b"FATAL ERROR", b"Failed to load extension", b"Startup Timings"),
    (b"    at ", b"Traceback (most"),
    (b"Error", b"not found", b"No API key"),
)


def read_log_excerpt(file: BinaryIO) -> tuple[bytes, int]:
    """Return the lines of `file` to parse, starting at its current position, and the count of omitted lines.

    The excerpt has the last `MAX_STDERR_BYTES`, and as much again around the latest markers of each group.
    """
    start = file.tell()
    offsets = range(start, file.seek(0, io.SEEK_END), _BLOCK_BYTES)
    max_count = MAX_STDERR_BYTES // _BLOCK_BYTES
    selected = set(range(len(offsets))[-max_count - 1 :])
    budgets = dict.fromkeys(_MARKER_GROUPS, max_count)
    line_counts = {}
    for index in reversed(range(len(offsets) - len(selected))):
        file.seek(offsets[index])
        block = file.read(_BLOCK_BYTES + _MAX_MARKER_BYTES)  # a marker can span two blocks
        line_counts[index] = block.count(b"\n", 0, _BLOCK_BYTES)
        for markers, budget in budgets.items():
            if budget > 0 and any(marker in block for marker in markers):
                neighbors = set(range(max(0, index - 1), index + 2)) - selected
                selected |= neighbors
                budgets[markers] -= len(neighbors)
                break
    parts: list[bytes] = []
    for index in sorted(selected):
        file.seek(offsets[index])
        block = file.read(_BLOCK_BYTES)
        is_after_gap = index > 0 and index - 1 not in selected
        parts.append(b"\n" + block.partition(b"\n" if b"\n" in block else b"\r")[2] if is_after_gap else block)
    return b"".join(parts), sum(count for index, count in line_counts.items() if index not in selected)
