"""Recovery of JSON Lines from a log whose collector added a prefix or an envelope to every line."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from bundler.limits import KIB
from bundler.pi.log_formats import LogLine, iter_log_lines, strip_terminal_codes
from bundler.text_input import buffer_as_utf8

_SAMPLE_BYTES = 256 * KIB
_PLAIN_RECORD = rb'\{\s*"(?:type|id|v)"\s*:\s*(?!"(?:out|err)")'
_UNKNOWN_PREFIX = r'[^{]{0,200}[\w>\]|:][^{\w]{0,20}(?=\{\s*")'


def unframe_records(file: BinaryIO) -> tuple[BinaryIO, bool]:
    """Return the rest of `file` as plain JSON Lines, and whether its lines end in CR alone.

    A file that needs no change is returned as it is. Any other is closed, and converted in memory. Raises
    `OSError` if it is larger than `MAX_CONVERTED_LOG_BYTES`.
    """
    start = file.tell()
    sample = file.read(_SAMPLE_BYTES)
    file.seek(start)
    has_cr_line_ends = b"\n" not in sample.rstrip() and re.search(rb"\}\r(?!\n)", sample) is not None
    is_plain = re.match(_PLAIN_RECORD, sample) is not None
    record_sources = set() if is_plain else _find_record_sources(sample.decode(errors="replace"))
    if not (has_cr_line_ends or record_sources):
        return file, False
    with io.TextIOWrapper(file, "utf-8", "replace", newline=None if has_cr_line_ends else "\n") as text:
        lines = _extract_records(text, record_sources) if record_sources else text
        return buffer_as_utf8(lines), has_cr_line_ends


def _find_record_sources(sample: str) -> set[str]:
    """Return the sources of the framed records in `sample`, or an empty set if it has a record without framing.

    Text before some records only is output of another program, which the diagnosis must see.
    """
    records = []
    for line in iter_log_lines(strip_terminal_codes(sample).replace("\r", "\n").split("\n")):
        if not line.is_framed and line.text.startswith("{") and line.text.endswith("}"):
            return set()
        if _find_record(line):
            records.append(line)
    is_systematic = len(records) > 1 or any(line.is_framed for line in records)
    return {line.source for line in records} if is_systematic else set()


def _extract_records(text: io.TextIOWrapper, record_sources: set[str]) -> Iterator[str]:
    """Yield each line of `text` without framing. A line of the collector, or of another process, becomes blank."""
    for line in iter_log_lines(strip_terminal_codes(line.rstrip("\r\n")) for line in text):
        if record := _find_record(line):
            record_sources.add(line.source)
            yield record + "\n"
        else:
            yield line.text + "\n" if line.is_framed and line.source in record_sources else "\n"


def _find_record(line: LogLine) -> str:
    if line.text.startswith("{"):
        return line.text if line.is_framed else ""
    prefix = re.match(_UNKNOWN_PREFIX, line.text)
    return line.text[prefix.end() :] if prefix and line.text.endswith("}") else ""
