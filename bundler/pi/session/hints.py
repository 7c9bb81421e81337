"""Identification of the session that a JSON or RPC event log belongs to."""

from itertools import chain
from typing import NamedTuple

from bundler.files import Source, make_file_error
from bundler.model.stream import SESSION_SWITCH_COMMANDS
from bundler.pi.json_values import as_object, as_text
from bundler.pi.jsonl import JsonlReader, parse_line


class SessionHints(NamedTuple):
    session_id: str = ""
    file: str = ""
    last_message: int | None = None
    """The timestamp of the last message, in epoch milliseconds."""


def read_session_hints(events: Source) -> SessionHints:
    """Return the id, file and last message time of the latest session in `events`.

    Raises `BundleError` if `events` is unreadable.
    """
    try:
        with JsonlReader(events) as log:
            return _scan_for_hints(log)
    except OSError as error:
        raise make_file_error("--events", events, error) from None


def _scan_for_hints(log: JsonlReader) -> SessionHints:
    hints, is_switched, last_message = SessionHints(), False, b""
    for data in chain.from_iterable(block for _, block in log.iter_blocks()):
        if b'"message_end"' in data:
            last_message = data
            if is_switched:  # the message belongs to a new session whose id is not in the log
                hints = SessionHints()
        elif b'"response"' in data or b'"session"' in data:
            record = parse_line(data)[0] or {}
            state = as_object(record.get("data"))
            if record.get("type") == "session":
                hints, is_switched = SessionHints(as_text(record.get("id"))), False
            elif "sessionId" in state:
                hints = SessionHints(as_text(state["sessionId"]), as_text(state.get("sessionFile")))
                is_switched = False
            elif record.get("command") in SESSION_SWITCH_COMMANDS and record.get("success"):
                is_switched = is_switched or not state.get("cancelled")
    time = as_object(as_object(parse_line(last_message)[0]).get("message")).get("timestamp")
    return hints._replace(last_message=time if type(time) is int else None)
