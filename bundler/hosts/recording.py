"""The supervisor's bounded, in-memory recording of the child's streams."""

import re
import threading
import time
from collections import deque
from typing import Literal

from bundler.limits import MAX_EVENTS, MAX_RECORDED_BYTES, MAX_RECORDED_LINE_BYTES, MAX_STDERR_BYTES

type RecordedStream = Literal["events", "commands"]

_ENVELOPE_BYTES = 4096
_DELTA_PREFIX = b'{"type":"message_update"'
_PROGRESS_PREFIX = b'{"type":"tool_execution_update"'
_SESSION_LINE_PATTERN = rb'\{"type":"session"|\{(?:"id":"[^"]*",)?"type":"response","command":"get_state"'
_ENVELOPE_FIELD_PATTERN = (
    rb'"(id|type|command|success|toolCallId|toolName|method)"\s*:\s*("[^"\\]{0,200}"|true|false|[0-9]+)'
)


class StderrTail:
    """The last `MAX_STDERR_BYTES` of stderr."""

    def __init__(self) -> None:
        self._data = bytearray()

    def add_chunk(self, chunk: bytes) -> None:
        """Append `chunk`, and drop the oldest bytes past the limit."""
        self._data += chunk
        del self._data[:-MAX_STDERR_BYTES]

    def get_content(self) -> bytes:
        """Return the retained bytes, without a truncated first line."""
        is_full = len(self._data) == MAX_STDERR_BYTES
        return bytes(self._data.partition(b"\n")[2] if is_full else self._data)


class StreamRecording:
    """The latest lines of both streams in one queue, so that a response is never evicted before its command.

    Text deltas are dropped. Complete messages are retained, because echo detection needs them and the session file may
    not exist.
    """

    def __init__(self) -> None:
        self._lines: deque[tuple[RecordedStream, int, bytes]] = deque()
        self._size = 0
        self._partial_lines = {"events": bytearray(), "commands": bytearray()}
        self._last_progress = b""
        self._session_line = b""
        self._lock = threading.Lock()

    def add_chunk(self, stream: RecordedStream, chunk: bytes) -> None:
        """Record the lines of `stream` that `chunk` completes."""
        timestamp = time.time_ns() // 1_000_000
        *lines, rest = chunk.split(b"\n")
        with self._lock:
            partial_line = self._partial_lines[stream]
            if lines and partial_line:
                lines[0] = bytes(partial_line + lines[0])
                partial_line.clear()
            for line in lines:
                if not line.startswith(_DELTA_PREFIX):
                    self._store_line(stream, timestamp, line)
            if len(partial_line) <= MAX_RECORDED_LINE_BYTES:
                partial_line += rest

    def get_content(self, stream: RecordedStream) -> bytes:
        """Return the retained lines of `stream` as JSON Lines, each with its timestamp in `at`."""
        with self._lock:
            lines = [_add_timestamp(line, timestamp) for source, timestamp, line in self._lines if source == stream]
            first = [self._session_line] if stream == "events" and self._session_line else []
            return b"\n".join([*first, *lines, bytes(self._partial_lines[stream])])

    def _store_line(self, stream: RecordedStream, timestamp: int, line: bytes) -> None:
        if line.startswith(_PROGRESS_PREFIX):  # one update proves that the tool ran
            line = _extract_envelope(line.partition(b',"args"')[0])
            if line == self._last_progress:
                return
            self._last_progress = line
        elif len(line) > MAX_RECORDED_LINE_BYTES:
            line = _extract_envelope(line)
        self._lines.append((stream, timestamp, line))
        self._size += len(line)
        while self._size > MAX_RECORDED_BYTES or len(self._lines) > MAX_EVENTS:
            _, _, evicted_line = self._lines.popleft()
            self._size -= len(evicted_line)
            if re.match(_SESSION_LINE_PATTERN, evicted_line):
                self._session_line = evicted_line


def _extract_envelope(line: bytes) -> bytes:
    """Reduce `line` to the fields that pair a command with its response."""
    fields = dict(reversed(re.findall(_ENVELOPE_FIELD_PATTERN, line[:_ENVELOPE_BYTES])))
    return b"{" + b",".join(b'"%s":%s' % field for field in fields.items()) + b"}"


def _add_timestamp(line: bytes, timestamp: int) -> bytes:
    return b'{"at":%d,%s' % (timestamp, line[1:]) if line.startswith(b'{"') else line
