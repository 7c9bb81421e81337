"""Read the warning and error notices that extensions send to an RPC host."""

from collections import deque

from bundler.files import Source
from bundler.limits import MAX_FAULTS
from bundler.model.faults import FaultKind
from bundler.pi.crash.raw_fault import RawFault
from bundler.pi.crash.stacks import RawError
from bundler.pi.json_values import as_text
from bundler.pi.jsonl import JsonlReader, parse_line

_MARKER = b'"notifyType"'
_KINDS: dict[str, FaultKind] = {"warning": "warning-notice", "error": "error-notice"}


def read_rpc_notices(events: Source) -> list[RawFault]:
    """Return the latest `notify` requests in the event log `events`, oldest first. Raises `OSError`."""
    notices: deque[RawFault] = deque(maxlen=MAX_FAULTS // 2)
    with JsonlReader(events) as reader:
        chunks = (chunk for _, chunk in reader.iter_chunks() if _MARKER in chunk)
        for line in (line for chunk in chunks for line in chunk.split(b"\n") if _MARKER in line):
            record = parse_line(line)[0] or {}
            if record.get("type") == "extension_ui_request" and (kind := _KINDS.get(as_text(record.get("notifyType")))):
                notices.append(RawFault("events", kind, [RawError(None, as_text(record.get("message")))]))
    return list(notices)
