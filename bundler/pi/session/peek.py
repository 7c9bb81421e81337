"""Facts that the first or last lines of a session file give, without a scan of the whole file."""

import io
import re
from itertools import islice
from pathlib import Path

from bundler.files import open_regular
from bundler.limits import KIB
from bundler.pi.json_values import Record, as_list, as_object, as_text
from bundler.pi.jsonl import REFORMATTED_MESSAGE, is_reformatted, parse_line, read_lines
from bundler.pi.protocol import ENTRY_TYPES

_LINES_TO_RECOGNIZE = 200
_TAIL_BYTES = 256 * KIB


def read_first_prompt(path: Path) -> str:
    """Return the first user message of the session `path`. It is private: display it only on the user's terminal."""
    for line in islice(read_lines(path), _LINES_TO_RECOGNIZE):
        message = as_object((line.record or {}).get("message"))
        if message.get("role") == "user":
            content = message.get("content")
            return as_text(content) or " ".join(as_text(as_object(block).get("text")) for block in as_list(content))
    return ""


def read_header(path: Path) -> Record:
    """Return the header record of the session `path`, or an empty dict."""
    try:
        records = (line.record for line in islice(read_lines(path), _LINES_TO_RECOGNIZE) if line.record is not None)
        first = next(records, {})
    except OSError:
        return {}
    return first if first.get("type") == "session" else {}


def get_rejection_reason(path: Path) -> str | None:
    """Return the reason why `path` is not a session file, or None. A damaged session is accepted."""
    lines = list(islice(read_lines(path), _LINES_TO_RECOGNIZE))
    records = [line.record for line in lines if line.record is not None]
    types = [as_text(record.get("type")) for record in records]
    if "agent_start" in types or "response" in types:
        return "this is Pi's JSON or RPC output, not a session file; pass it as --events"
    has_entry = any(kind in ENTRY_TYPES and "timestamp" in record for kind, record in zip(types, records, strict=True))
    if has_entry or "session" in types or (lines and re.match(rb'\{"type": ?"session"', lines[0].data)):
        return None
    if is_reformatted(path):
        return f"not a Pi session file: {REFORMATTED_MESSAGE}"
    return "not a Pi session file (no line is a session entry)" if lines else "the file is empty"


def is_session(path: Path) -> bool:
    """Whether `path` is a readable session file."""
    try:
        return get_rejection_reason(path) is None
    except OSError, ValueError:  # a path from a log can contain NUL
        return False


def has_session_failed(path: Path) -> bool:
    """Whether the last assistant message of the session `path` is an error. False if the file is unreadable."""
    try:
        with open_regular(path) as file:
            file.seek(max(0, file.seek(0, io.SEEK_END) - _TAIL_BYTES))
            lines = file.read(_TAIL_BYTES).split(b"\n")
    except OSError:
        return False
    for line in reversed(lines):
        message = as_object(as_object(parse_line(line)[0]).get("message")) if b'"assistant"' in line else {}
        if message.get("role") == "assistant":
            return message.get("stopReason") == "error"
    return False
