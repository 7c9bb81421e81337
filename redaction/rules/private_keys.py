"""Private keys in PEM, PGP and PuTTY form: multi-line, escaped, truncated, or with a log prefix on each row."""

import re
from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.limits import MAX_PRIVATE_KEY_BYTES
from redaction.rules.detector import Detector, TriggerHit
from redaction.rules.randomness import is_random_mixed_case
from redaction.values import Detection
from redaction.words import is_ordinary_word

# The other text between two rows: prefixes, and the lines of other processes that write to the same log.
_MAX_GAP_BYTES = 1500
_MAX_GAP_LINES = 6
_MIN_ROW_LENGTH = 40

_BEGIN = r"(?:BEGIN [A-Z0-9 ]{0,24}(?:PRIVATE KEY|Static key V1)(?: BLOCK)? ?-{3,5}|Private-Lines: \d+)"
# Between adjacent rows: line breaks, escaped or not, and the line decorations of source code, diffs and quoted mail.
_BETWEEN = (
    r"""(?:[\s>#*|]|\\{1,4}[nrt]|\\\r?\n|\\*["'](?=[ +,.\\]*\s)[ +,.]*|(?<=\s)\\*["']"""
    r"""|(?<=\n)-(?!-)|&#1[03];|#012){1,80}+"""
)
_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]{0,100}+"
_ROW = r"(?:[A-Za-z0-9+/=]|\\/)"
_KEY = compile_lazily(
    rf"{_BEGIN}(?:(?:{_BETWEEN})?{_HEADER})*+(?:{_BETWEEN})?"
    rf"(?P<body>{_ROW}{{16,}}+(?:{_BETWEEN}{_ROW}{{16,}}+)*+"
    rf"(?:{_BETWEEN}{_ROW}++(?=(?:{_BETWEEN}=\w[\w+/]{{3}})?(?:{_BETWEEN})?-{{3,5}} ?END)|{_BETWEEN}{_ROW}+=)?)?"
)
_ROW_START = r"(?:(?<![A-Za-z0-9+/=\\])|(?<=\\[nrt])|(?<=[a-z]=))"
_LONG_RUN = compile_lazily(rf"{_ROW_START}(?:[A-Za-z0-9+/]|\\/){{{_MIN_ROW_LENGTH},}}+=*+")
_ANY_RUN = compile_lazily(rf"{_ROW_START}(?:[A-Za-z0-9+/]|\\/)++=*+")
_BOUNDARY = compile_lazily(r"-{3,5} ?(?:(?P<end>END)|BEGIN) |(?P<mac>Private-MAC)")
_LINE_BREAK = compile_lazily(r"\n|\\n")
_NOT_KEY = compile_lazily(r"\\+[nrt]|#012|[^A-Za-z0-9+/]")


def _find_private_keys(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    covered = 0
    for start, _ in hits:
        if start >= covered and (key := _KEY.match(data, start, start + MAX_PRIVATE_KEY_BYTES)):
            spans = _read_key(data, key)
            value = b"".join(_NOT_KEY.sub(b"", data[first:last]) for first, last in spans)
            for first, covered in spans:
                yield first, covered, "private-key", value


def _read_key(data: bytes, key: re.Match[bytes]) -> list[tuple[int, int]]:
    """Return the spans of the key's rows: one for the adjacent rows in `key`, and one for each prefixed row."""
    header_line = data[max(key.start() - 300, 0) : key.start()]
    has_body = key["body"] and key["body"] not in header_line  # a prefix can start with a long path
    spans = [key.span("body")] if has_body else []
    offset = key.end() if has_body or not key["body"] else key.start("body")
    while offset < key.start() + MAX_PRIVATE_KEY_BYTES:
        boundary = _BOUNDARY.search(data, offset - 1, offset + _MAX_GAP_BYTES)
        gap_end = boundary.start() if boundary else offset + _MAX_GAP_BYTES
        runs = _LONG_RUN.finditer(data, offset, gap_end)
        row = next((run for run in runs if is_random_mixed_case(run[0]) and run[0] not in header_line), None)
        if not row or data.count(b"\n", offset, row.start()) > _MAX_GAP_LINES:
            is_complete = boundary is not None and boundary.lastgroup is not None
            return spans + _read_last_row(data, offset, gap_end, is_complete) if spans else []
        offset = (_LONG_RUN.match(data, row.start()) or row).end()
        spans.append((row.start(), offset))
    return spans


def _is_unpadded_row(run: bytes, is_complete: bool) -> bool:
    return len(run) % 4 == 0 and (is_random_mixed_case(run) or (is_complete and not is_ordinary_word(run)))


def _read_last_row(data: bytes, offset: int, gap_end: int, is_complete: bool) -> list[tuple[int, int]]:
    """Return the span of the short last row, which is followed by the same text as the row that ends at `offset`."""
    suffix = data[offset : offset + 3].partition(b"\n")[0] or b"\n"
    for run in _ANY_RUN.finditer(data, offset, gap_end):
        is_last_row = run[0].endswith(b"=") or _is_unpadded_row(run[0], is_complete)
        if is_last_row and data.startswith(suffix, run.end()) and _LINE_BREAK.search(data, offset, run.start()):
            return [run.span()]
    return []


def find_unfinished_key(text: bytes) -> int | None:
    """Return the offset in `text` of a key that the following lines could continue."""
    start = max(text.rfind(b"BEGIN "), text.rfind(b"Private-Lines: "))
    if start < 0 or not (key := _KEY.match(text, start)):
        return None
    offset = spans[-1][1] if (spans := _read_key(text, key)) else key.end()
    is_recent = len(text) - offset < _MAX_GAP_BYTES and text.count(b"\n", offset) <= _MAX_GAP_LINES
    return start if is_recent and not _BOUNDARY.search(text, offset - 1) else None


DETECTORS = (
    Detector(
        "begin private-lines", r"BEGIN [A-Z0-9 ]{0,24}(?:PRIVATE KEY|Static key)|Private-Lines: ", _find_private_keys
    ),
)
