"""A content-free line index of Pi's JSON or RPC output, or of the host's command log."""

import re

import msgspec

from bundler.errors import BundleError
from bundler.files import Source, make_file_error
from bundler.limits import MAX_WHOLE_STREAM
from bundler.pi.json_values import Record, as_object, as_text
from bundler.pi.jsonl import REFORMATTED_MESSAGE, JsonlLine, JsonlReader
from bundler.pi.protocol import COMMANDS, DIALOG_METHODS, ENTRY_TYPES, OUTPUT_TYPES

# These record types duplicate another record or contain only content.
_IGNORED_TYPES = frozenset(
    [
        *("session", "message_start", "message_update", "tool_execution_update", "bash_execution_update"),
        *("session_info_changed", "thinking_level_changed"),
        *(kind for kind in OUTPUT_TYPES if kind.startswith("summarization_")),
    ]
)
_PAIRED_TYPES = ("response", "extension_ui_request")
_OWN_TYPES = {"events": OUTPUT_TYPES, "commands": COMMANDS}
_DESCRIPTIONS = {"events": "Pi's JSON or RPC output", "commands": "a log of RPC commands"}
_LINES_TO_RECOGNIZE = 10_000  # rejects a large file of the wrong type early
# Lines that are added when a log is saved or pasted. A comment or a shell command counts only as the first line.
_DELIMITERS = (b"```", b"Script started on ", b"Script done on ")
_HEADINGS = (b"# ", b"// ", b"$ ")
_TYPE_FIELD = rb"""type["']?\s*:\s*["']([a-z_]+)"""


class StreamLine(msgspec.Struct, eq=False):
    """The metadata of one line. Its record is parsed again only if the timeline includes it."""

    stream: str
    line: int
    offset: int
    size: int
    type: str = ""
    id: str | None = None
    name: str = ""
    """The `command` of a response, or the `role` of a message."""
    timestamp: int | None = None
    problem: str | None = None
    failed: bool = False
    is_null: bool = False
    unterminated: bool = False
    produced_output: bool = False
    counterpart: StreamLine | None = None
    """The paired request or response in the other stream."""

    @property
    def is_fault(self) -> bool:
        """Whether the line reports an error. Tool failures are routine and are excluded."""
        return (self.failed and self.name != "toolResult") or bool(self.problem) or self.type == "extension_error"


class StreamIndex:
    """Indexes `source`. `name` is `events` or `commands`. Raises `BundleError` if `source` is unreadable."""

    def __init__(self, name: str, source: Source) -> None:
        self.name, self._source = name, source
        try:
            self.log = JsonlReader(source)
        except OSError as error:
            raise make_file_error(f"--{name}", source, error) from None
        self.items: list[StreamLine] = []
        self.unknown_count = 0
        self._types: set[str] = set()
        self._running: dict[str, StreamLine] = {}
        self._placeholders: dict[tuple[str, str, bool], StreamLine] = {}

    @property
    def has_session_header(self) -> bool:
        """Whether the log has the session header, which Pi prints in JSON mode and not in RPC mode."""
        return "session" in self._types

    @property
    def has_records(self) -> bool:
        """Whether any line is, or resembles, a JSON record with a `type`."""
        return bool(self._types)

    def read_lines(self) -> StreamIndex:
        """Index every line into `items`. Raises `BundleError` if the file has the wrong type."""
        for line in self.log.iter_lines():
            if line.number == _LINES_TO_RECOGNIZE:
                self.validate_log_type()
            if line.record is None:
                self._add_bad_line(line)
            elif self.name == "commands":
                self._add_command(line, line.record)
            else:
                self._add_output(line, line.record)
        return self

    def validate_log_type(self) -> None:
        """Raise `BundleError` if the file is another type of log. A log that a host passed in memory is always
        accepted.
        """
        if isinstance(self._source, bytes) or not (self._types or any(item.problem != "blank" for item in self.items)):
            return
        other = "commands" if self.name == "events" else "events"
        own = self._types & _OWN_TYPES[self.name]
        if own <= {"session"} and self._types & ENTRY_TYPES:
            reason = "this is a session file; pass it as --session"
        elif not own and self._types & _OWN_TYPES[other]:
            reason = f"this is {_DESCRIPTIONS[other]}; pass it as --{other}"
        elif own and self._is_reformatted():
            reason = REFORMATTED_MESSAGE
        elif own or (self.name == "commands" and any(item.id or item.type or item.is_null for item in self.items)):
            return
        else:
            reason = f"not {_DESCRIPTIONS[self.name]} (no line is one of its JSON records)"
        raise BundleError(f"--{self.name} {self._source}: {reason}")

    def _is_reformatted(self) -> bool:
        """Whether the records were pretty-printed or wrapped in an array."""
        # The last element of an array parses as a record. One multi-line command is a fault of the host.
        problems = {item.problem for item in self.items}
        is_multiline = "part-of-a-record" in problems and len(self.items) > 2
        return self.log.read_first_line() == b"[" or (
            None not in problems and (is_multiline or "not-an-object" in problems)
        )

    def _add_line(self, line: JsonlLine) -> StreamLine:
        record = line.record or {}
        item = StreamLine(
            self.name, line.number, line.offset, len(line.data), as_text(record.get("type")), get_record_id(record)
        )
        item.timestamp = record["at"] if type(record.get("at")) is int else None
        self.items.append(item)
        if len(self.items) > MAX_WHOLE_STREAM and self.name == "events":
            self._replace_with_placeholder(len(self.items) - MAX_WHOLE_STREAM - 1)
        return item

    def _replace_with_placeholder(self, position: int) -> None:
        """Replace the routine line at `position` with a shared instance, because old lines are only counted."""
        old = self.items[position]
        if not old.is_fault and old.type not in _PAIRED_TYPES:
            self.items[position] = self._placeholders.setdefault((old.type, old.name, old.failed), old)

    def _add_bad_line(self, line: JsonlLine) -> None:
        if line.problem == "blank" and (self.name == "events" or not line.data.endswith(b"\n")):
            return
        if line.data.startswith(_DELIMITERS) or (line.number == 1 and line.data.startswith(_HEADINGS)):
            return
        item = self._add_line(line)
        item.problem, item.is_null = line.problem, line.data.strip() == b"null"
        if b"\0" not in line.data:
            named = {match.decode() for match in re.findall(_TYPE_FIELD, line.data[:10_000])}
            self._types |= named & _OWN_TYPES[self.name]
        if line.problem == "torn" and line.data.startswith((b'{"type"', b'{"id"')):
            self._types.add("response" if self.name == "events" else "prompt")

    def _add_command(self, line: JsonlLine, record: Record) -> None:
        item = self._add_line(line)
        item.unterminated = self.log.has_cr_line_ends or not line.data.endswith(b"\n")
        self._types.add(item.type)
        self.unknown_count += item.type not in COMMANDS

    def _add_output(self, line: JsonlLine, record: Record) -> None:
        kind = as_text(record.get("type"))
        self._types.add(kind)
        if kind == "tool_execution_update" and (start := self._running.get(as_text(record.get("toolCallId")))):
            start.produced_output = True
        if kind not in OUTPUT_TYPES:
            self.unknown_count += 1
            return
        if kind in _IGNORED_TYPES or (
            kind == "extension_ui_request" and as_text(record.get("method")) not in DIALOG_METHODS
        ):
            return
        item, message = self._add_line(line), as_object(record.get("message"))
        if kind == "response":
            item.name, item.failed = as_text(record.get("command")), record.get("success") is not True
        elif kind == "message_end":
            item.name = as_text(message.get("role"))
            item.failed = message.get("stopReason") == "error" or message.get("isError") is True
        elif kind == "tool_execution_start":
            item.id = as_text(record.get("toolCallId"))
            self._running[item.id] = item
        elif kind == "tool_execution_end":
            self._running.pop(as_text(record.get("toolCallId")), None)


def get_record_id(record: Record) -> str | None:
    """Return the `id` of `record` as a string. Pi echoes an id of any JSON type."""
    value = record.get("id")
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()
