"""The JSON Lines reader for sessions, event logs, command logs and host-event logs.

As in Pi, only LF ends a line. A growing file is read up to its size at open time.
"""

import io
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO, Literal

import msgspec
from msgspec import Struct

from bundler.files import Source
from bundler.limits import KIB, MAX_LINE_BYTES, MAX_RECORD_DEPTH
from bundler.pi.framed_records import unframe_records
from bundler.pi.json_values import Record
from bundler.text_input import BinaryInputError, open_utf8

if TYPE_CHECKING:
    from bundler.model.stream import LineProblem

REFORMATTED_MESSAGE = "expected one JSON record per line; convert it with `jq -c .`, or `jq -c '.[]'` for an array"
_BLOCK_BYTES = 128 * KIB  # fits in the CPU cache while it is split and decoded

EncodingMarker = Literal["byte-order-mark", "utf-16"]

_DECODER = msgspec.json.Decoder(float_hook=float)
_LONE_SURROGATE = rb"(?i)\\ud(?:[89ab][0-9a-f]{2}(?!\\ud[c-f])|(?<!\\ud[89ab]..\\ud)[c-f][0-9a-f]{2})"
_STRING_OR_BRACKET = rb'"(?:[^"\\]++|\\.)*+"?|([\[{])|([\]}])'


class JsonlLine(Struct, frozen=True):
    number: int
    offset: int
    data: bytes
    """The raw line, including its terminator."""
    record: Record | None
    problem: LineProblem | None
    """The reason why `record` is None."""


class JsonlReader:
    """Reads `source` decompressed, as UTF-8 and without log prefixes. Offsets refer to that text. Raises `OSError`."""

    def __init__(self, source: Source) -> None:
        self.encoding_marker: EncodingMarker | None = None
        try:
            text = open_utf8(source)
        except BinaryInputError:
            if not isinstance(source, bytes):
                raise
            file: BinaryIO = io.BytesIO(source)  # binary output of a crashed process must not prevent its bundle
        else:
            file = text.file
            if text.encoding.startswith(("utf-16", "utf-32")):
                self.encoding_marker = "utf-16"
            elif text.has_byte_order_mark:
                self.encoding_marker = "byte-order-mark"
        self._file, self.has_cr_line_ends = unframe_records(file)
        self.start = self._file.tell()
        self.end = self._file.seek(0, io.SEEK_END)

    def __enter__(self) -> JsonlReader:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def iter_chunks(self) -> Iterator[tuple[int, bytes]]:
        """Yield runs of whole raw lines, each with its offset."""
        offset, end = self.start, self.end
        while offset < end:
            self._file.seek(offset)
            chunk = self._file.read(min(_BLOCK_BYTES, end - offset))
            if not chunk:
                return  # the file was truncated
            if not chunk.endswith(b"\n"):
                chunk += self._read_rest_of_line()
            next_offset = self._file.tell()
            yield offset, chunk
            offset = next_offset

    def iter_blocks(self) -> Iterator[tuple[int, list[bytes]]]:
        """Yield batches of raw lines, each with the offset of its first line."""
        return ((offset, io.BytesIO(chunk).readlines()) for offset, chunk in self.iter_chunks())

    def iter_lines(self) -> Iterator[JsonlLine]:
        """Yield every line, including blank lines, numbered from 1."""
        number = 0
        for offset, block in self.iter_blocks():
            for data in block:
                number += 1
                yield JsonlLine(number, offset, data, *parse_line(data))
                offset += len(data)

    def read_first_line(self) -> bytes:
        """Return the start of the first line, without surrounding whitespace."""
        self._file.seek(self.start)
        return self._file.readline(KIB).strip()

    def read_record(self, offset: int) -> Record:
        """Return the record at `offset`, or an empty dict if the line is no longer valid."""
        self._file.seek(offset)
        return parse_line(self._file.readline(MAX_LINE_BYTES))[0] or {}

    def _read_rest_of_line(self) -> bytes:
        rest = skipped = self._file.readline(MAX_LINE_BYTES + 1)
        while skipped and not skipped.endswith(b"\n") and len(rest) > MAX_LINE_BYTES:
            skipped = self._file.readline(_BLOCK_BYTES)
        return rest


def read_lines(source: Source) -> Iterator[JsonlLine]:
    """Yield the non-blank lines of `source`. Raises `OSError`."""
    with JsonlReader(source) as log:
        yield from (line for line in log.iter_lines() if line.problem != "blank")


def is_reformatted(source: Source) -> bool:
    """Whether `source` starts as a JSON array or a pretty-printed object does. Raises `OSError`."""
    with JsonlReader(source) as log:
        first_line = log.read_first_line()
    return first_line in (b"[", b"{") or first_line.startswith(b'[{"')


def parse_line(data: bytes) -> tuple[Record | None, LineProblem | None]:
    """Parse `data` as `JSON.parse` does, and return the record or the problem. Lone surrogates become U+FFFD."""
    if len(data) > MAX_LINE_BYTES:
        return None, "too-long"
    try:
        value = _decode_json(data)
    except ValueError as error:
        return None, _classify_invalid_line(data, str(error))
    return (value, None) if type(value) is dict else (None, "not-an-object")


def _decode_json(data: bytes) -> object:
    try:
        return _DECODER.decode(data)
    except ValueError, RecursionError:
        # Escaped backslashes are rewritten first, so that every remaining backslash starts an escape.
        repaired = re.sub(_LONE_SURROGATE, rb"\\ufffd", data.replace(rb"\\", rb"\u005c"))
        repaired = repaired.decode(errors="replace").encode()
    try:
        return _DECODER.decode(repaired)
    except RecursionError:
        return _DECODER.decode(_truncate_nesting(repaired))


def _truncate_nesting(data: bytes) -> bytes:
    """Replace each value in `data` that is nested `MAX_RECORD_DEPTH` deep with `null`."""
    kept, depth, resume = [], 0, 0
    for token in re.finditer(_STRING_OR_BRACKET, data):
        if token[1]:
            depth += 1
            if depth == MAX_RECORD_DEPTH:
                kept.append(data[resume : token.start()] + b"null")
        elif token[2]:
            if depth == MAX_RECORD_DEPTH:
                resume = token.end()
            depth -= 1
    if depth:
        raise ValueError("truncated")
    return b"".join(kept) + data[resume:]


def _classify_invalid_line(data: bytes, error_message: str) -> LineProblem:
    text = data.strip()
    if not text:
        return "blank"
    if text.startswith(b"{") and "trailing characters" in error_message and re.search(rb"\}[^{}]{0,8}\{", text):
        return "several-records"
    if text.startswith(b"{") and not data.endswith(b"\n"):
        return "torn"
    opens = text.startswith((b"{", b"[")) and ("truncated" in error_message or text.count(b'"') % 2 == 1)
    return "part-of-a-record" if opens or text.startswith((b'"', b"}", b"]")) else "not-json"
