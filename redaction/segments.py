"""Splitting of a stream into segments that can be scanned independently."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from redaction.limits import MAX_CONTEXT_BYTES, MAX_PRIVATE_KEY_BYTES, MAX_SEGMENT_BYTES, MAX_TOKEN_BYTES
from redaction.rules.private_keys import find_unfinished_key

type OffsetFinder = Callable[[bytes], int | None]


class Segment(NamedTuple):
    """`text[start:end]` is new input. The rest is context, after the leading newline that offsets count from."""

    text: bytes
    start: int
    end: int

    @property
    def scan_text(self) -> memoryview:
        """`text` without its leading newline, which the scanner adds again."""
        return memoryview(self.text)[1:]


PAUSE = Segment(b"\n", 1, 1)


def split_stream(chunks: Iterable[bytes], find_open_phrase: OffsetFinder) -> Iterator[Segment]:
    """Yield the segments of `chunks`. Detectors only look back, so a complete line is yielded at once.

    Lines are buffered while they end inside a private key, or inside a phrase that `find_open_phrase` reports. An empty
    chunk signals a pause, and yields `PAUSE`.
    """
    context, pending = b"\n", bytearray()
    for chunk in chunks:
        if not chunk:
            yield PAUSE
        for offset in range(0, len(chunk), MAX_SEGMENT_BYTES):
            part = chunk[offset : offset + MAX_SEGMENT_BYTES]
            may_cut = b"\n" in part or len(pending) % MAX_SEGMENT_BYTES + len(part) >= MAX_SEGMENT_BYTES
            pending += part
            while may_cut and (boundary := _find_next_cut(pending, find_open_phrase)):
                cut, scan_end = boundary
                segment = Segment(context + memoryview(pending)[:scan_end], len(context), len(context) + cut)
                yield segment
                context = b"\n" + segment.text[max(segment.end - MAX_CONTEXT_BYTES, 1) : segment.end]
                del pending[:cut]
    if pending:
        yield Segment(context + pending, len(context), len(context) + len(pending))


def _find_next_cut(pending: bytearray, find_open_phrase: OffsetFinder) -> tuple[int, int] | None:
    """Return the offsets at which to cut and to end the scan. Those in a long line do not depend on chunking."""
    for scan_end in range(MAX_SEGMENT_BYTES, MAX_TOKEN_BYTES + 1, MAX_SEGMENT_BYTES):
        if pending.find(b"\n", 0, scan_end) >= 0 and (cut := _find_complete_lines_end(pending, find_open_phrase)):
            return cut, cut
        if len(pending) < scan_end:
            return None
        latest = scan_end - MAX_CONTEXT_BYTES  # a value that starts before the cut must end before `scan_end`
        if cut := max(pending.rfind(mark, 0, latest) for mark in b" \t\"'") + 1:
            return cut, scan_end
    return latest, scan_end


def _find_complete_lines_end(pending: bytearray, find_open_phrase: OffsetFinder) -> int:
    cut = pending.rfind(b"\n") + 1
    for find_open_value in (find_unfinished_key, find_open_phrase):
        lower_bound = max(cut - MAX_PRIVATE_KEY_BYTES, 0)
        if (offset := find_open_value(bytes(pending[lower_bound:cut]))) is not None:
            cut = pending.rfind(b"\n", 0, lower_bound + offset) + 1
    tail = pending[cut : cut + 3] if cut else b""
    return cut + len(tail) - len(tail.lstrip(b"\x00"))  # a newline in UTF-16 or UTF-32 can end in NULs
