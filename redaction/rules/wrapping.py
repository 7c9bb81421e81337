"""The continuation of a token that a terminal or a mail client wrapped onto the next line."""

from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.rules.detector import get_line_prefix
from redaction.rules.opaque import ID_PREFIXES
from redaction.rules.randomness import looks_random
from redaction.values import Detection

WRAP = r"(?: {0,4}│)?(?:\\?\r?\n|(?:\\r)?\\n)(?:[ >]|│){0,16}+"
"""A line break, with the indentation or the border that a wrapping program adds."""

_MIN_WRAP_WIDTH = 72
_MIN_HEAD_LENGTH = 12
_CONTINUATION = compile_lazily(rf"{WRAP}((?:[\w+/-]|\.(?=[\w-]{{8}})){{4,}}+=*+)(?![:(@]|\.\w|(?<==)[^\s\\])")
_HEX = compile_lazily(r"[0-9a-fA-F-]+")


def find_continuations(data: bytes, detections: list[Detection]) -> Iterator[Detection]:
    """Yield the rows that continue each secret of `detections` in `data`, with that secret's value."""
    detected_starts = {detection[0] for detection in detections}
    for start, end, kind, value in detections:
        if end - start < _MIN_HEAD_LENGTH:
            continue
        while (row := _CONTINUATION.match(data, end)) and row.start(1) not in detected_starts:
            if not _is_continuation(data, start, end, row[1]):
                break
            start, end = row.span(1)
            detected_starts.add(start)
            yield start, end, kind, value


def _is_continuation(data: bytes, start: int, end: int, tail: bytes) -> bool:
    head = data[start:end]
    if head.endswith(b"=") or tail.startswith((head[:4], *ID_PREFIXES)) or not looks_random(tail):
        return False
    if not looks_random(head[-24:]) or bool(_HEX.fullmatch(tail)) != bool(_HEX.fullmatch(head[-_MIN_HEAD_LENGTH:])):
        return False
    is_mixed_case = not (tail.islower() or tail.isupper())
    return (is_mixed_case and len(tail) >= 8) or len(get_line_prefix(data, end, _MIN_WRAP_WIDTH)) >= _MIN_WRAP_WIDTH
