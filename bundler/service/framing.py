"""Message framing: one JSON object per line, terminated by LF only."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from bundler.archive import strict_json
from bundler.errors import BundleError
from bundler.limits import KIB, MAX_REQUEST_BYTES, MIB

_ID = rb'\s*"id"\s*:\s*("[\w.:-]{1,200}"|0|[1-9][0-9]{0,14})\s*'


class InvalidRequest(NamedTuple):
    """A line that could not be parsed, with the request id if that could be recovered."""

    reason: str
    id: str | int | None


def read_requests(stream: BinaryIO) -> Iterator[dict[str, Any] | InvalidRequest]:
    """Yield one item per non-blank line of `stream`. An oversize line is skipped in bounded memory."""
    while line := stream.readline(MAX_REQUEST_BYTES + 1):
        if len(line) > MAX_REQUEST_BYTES and not line.endswith(b"\n"):
            reason = f"the request is larger than the limit of {MAX_REQUEST_BYTES:,} bytes"
            yield InvalidRequest(reason, _recover_request_id(line, _skip_to_end(line, stream)))
        elif (line := line.removeprefix(codecs.BOM_UTF8)).strip():
            yield _parse_request(line)


def encode_reply(reply: dict[str, Any]) -> bytes:
    """Serialize `reply` as one ASCII line, so that U+2028 cannot split it and lone surrogates are preserved."""
    return json.dumps(reply, separators=(",", ":"), allow_nan=False).encode() + b"\n"


def _parse_request(line: bytes) -> dict[str, Any] | InvalidRequest:
    try:
        request = strict_json.load_json(line, "the request")
    except BundleError as error:
        return InvalidRequest(str(error), _recover_request_id(line, line))
    return request if isinstance(request, dict) else InvalidRequest("the request is not a JSON object", None)


def _skip_to_end(tail: bytes, stream: BinaryIO) -> bytes:
    while not tail.endswith(b"\n") and (more := stream.readline(MIB)):
        tail = tail[-KIB:] + more
    return tail


def _recover_request_id(head: bytes, tail: bytes) -> str | int | None:
    """Return the id if it is the first or last member. A client would wait forever for a reply without its id."""
    match = re.match(rb"\s*\{" + _ID + b",", head[:KIB]) or re.search(b"," + _ID + rb"\}\s*$", tail[-KIB:])
    found: str | int | None = json.loads(match[1]) if match else None
    return found
