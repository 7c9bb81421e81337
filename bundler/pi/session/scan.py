"""A single-pass index of a session file. Content is skipped, and each entry takes 17 bytes."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from operator import attrgetter
from typing import TYPE_CHECKING, Literal

import msgspec

from bundler.model.entries import StopReason
from bundler.model.stream import LineProblem
from bundler.pi.json_values import Record, as_list, as_object, as_text
from bundler.pi.jsonl import JsonlReader, parse_line
from bundler.pi.protocol import ENTRY_TYPES, ROLES

# One byte per entry, so that `bytearray.count` and `bytearray.find` can count and search entries.
PROMPT, REPLY, RESULT, SYSTEM, COMPACTION, MODEL, THINKING, OTHER, UNKNOWN = b"uarscmto?"
_BY_TYPE = dict.fromkeys(ENTRY_TYPES, OTHER) | {
    "compaction": COMPACTION,
    "model_change": MODEL,
    "thinking_level_change": THINKING,
}
_BY_ROLE = dict.fromkeys(ROLES, OTHER) | {"user": PROMPT, "system": SYSTEM}
_USER_ROLE_TYPES = frozenset(["user", "custom", "hookMessage", "bashExecution", "custom_message", "branch_summary"])
_TOKEN_KINDS = ("input", "output", "cache_read", "cache_write")
NO_ID = hash("")

if TYPE_CHECKING:
    type _EntryType = str
    type _Role = str
    type _BlockType = str
    type _StopReason = str
else:
    # msgspec allocates no string for a literal. A line with any other value is parsed by `_decode_leniently`.
    _EntryType = Literal["", "session", *ENTRY_TYPES]
    _Role = Literal["", *ROLES]
    _BlockType = Literal["", "text", "thinking", "image", "toolCall"]
    _StopReason = Literal["", StopReason]


class _ScannedObject(msgspec.Struct, gc=False):
    """Any JSON object. Its content is skipped."""


class _ScannedBlock(msgspec.Struct, gc=False):
    type: _BlockType = ""
    id: str = ""
    arguments: _ScannedObject | None = None


class _ScannedUsage(msgspec.Struct, gc=False, rename="camel"):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class _ScannedMessage(msgspec.Struct, gc=False, rename="camel"):
    role: _Role = ""
    content: list[_ScannedBlock] | str = ""
    usage: _ScannedUsage | None = None
    stop_reason: _StopReason = ""
    tool_call_id: str = ""
    is_error: bool = False


class _ScannedEntry(msgspec.Struct, gc=False, rename="camel"):
    type: _EntryType = ""
    id: str = ""
    parent_id: str | None = None
    message: _ScannedMessage | None = None


_decode = msgspec.json.Decoder(_ScannedEntry).decode


class SessionIndex:
    """The result of `SessionScanner`. Lines are identified by byte offset."""

    def __init__(self) -> None:
        self.offsets, self.ids, self.kinds = array("q"), array("q"), bytearray()
        """For each entry: its byte offset, the hash of its id, and its kind byte."""
        self.skipped = array("q")
        """The offsets of the lines that are not entries."""
        self.jumps: dict[int, int] = {}
        """The parent id hash of each entry that does not directly follow its parent, by offset."""
        self.marks: defaultdict[str, list[int]] = defaultdict(list)
        """The offsets of notable lines, by reason."""
        self.tokens = dict.fromkeys(_TOKEN_KINDS, 0)


class SessionScanner:
    """Builds a `SessionIndex`, and pairs tool calls with their results."""

    def __init__(self) -> None:
        self._index = SessionIndex()
        self._previous_id: str | None = None
        self._pending_call_ids: list[str] = []
        """The tool calls of the latest assistant message that have no result yet."""
        self._reply_offset = 0

    def scan_log(self, log: JsonlReader) -> SessionIndex:
        """Index every line of `log`."""
        for offset, lines in log.iter_blocks():
            offsets, entries = self._decode_block(offset, lines)
            self._index_links(offsets, entries)
            self._index_messages(offsets, entries)
        if self._pending_call_ids:
            self._close_pending_calls()
        return self._index

    def _decode_block(self, start: int, lines: list[bytes]) -> tuple[list[int], list[_ScannedEntry]]:
        offsets = list(accumulate(map(len, lines[:-1]), initial=start))
        with suppress(ValueError, RecursionError):
            entries = list(map(_decode, lines))
            if "session" not in map(attrgetter("type"), entries):
                return offsets, entries
        entry_offsets, entries = [], []
        for offset, data in zip(offsets, lines, strict=True):
            entry = _decode_leniently(data)
            if isinstance(entry, _ScannedEntry) and entry.type != "session":
                entry_offsets.append(offset)
                entries.append(entry)
                continue
            self._index.skipped.append(offset)
            if isinstance(entry, str) and entry != "blank":
                self._index.marks["torn-line" if entry == "torn" else "bad-line"].append(offset)
        return entry_offsets, entries

    def _index_links(self, offsets: list[int], entries: list[_ScannedEntry]) -> None:
        index = self._index
        ids = [entry.id for entry in entries]
        index.offsets.fromlist(offsets)
        index.ids.fromlist(list(map(hash, ids)))
        parents = [entry.parent_id or "" for entry in entries]
        *preceding_ids, self._previous_id = self._previous_id, *ids
        if parents != preceding_ids:
            links = zip(offsets, parents, preceding_ids, strict=True)
            index.jumps |= {offset: hash(parent) for offset, parent, previous in links if parent != previous}

    def _index_messages(self, offsets: list[int], entries: list[_ScannedEntry]) -> None:
        marks, add_kind, usages = self._index.marks, self._index.kinds.append, []
        for offset, entry in zip(offsets, entries, strict=True):
            message = entry.message if entry.type == "message" else None
            if message is None:
                add_kind(self._index_other_entry(offset, entry.type, _BY_TYPE))
            elif message.role == "assistant":
                add_kind(REPLY)
                usages.append(message.usage)
                self._index_reply(offset, message)
            elif message.role == "toolResult":
                add_kind(RESULT)
                if message.tool_call_id in self._pending_call_ids and message.tool_call_id:
                    self._pending_call_ids.remove(message.tool_call_id)
                else:
                    marks["unpaired"].append(offset)
                if message.is_error:
                    marks["failed-tool"].append(offset)
            else:
                add_kind(self._index_other_entry(offset, message.role, _BY_ROLE))
        self._add_tokens(list(filter(None, usages)))

    def _index_reply(self, offset: int, message: _ScannedMessage) -> None:
        if self._pending_call_ids:
            self._close_pending_calls()
        self._reply_offset = offset
        if message.stop_reason in ("error", "aborted"):
            self._index.marks[message.stop_reason].append(offset)
        elif not isinstance(message.content, str):
            for block in message.content:
                if block.type == "toolCall":
                    self._pending_call_ids.append(block.id)
                    if block.arguments is None:
                        self._index.marks["arguments-not-object"].append(offset)

    def _index_other_entry(self, offset: int, name: str, kinds_by_name: dict[str, int]) -> int:
        if name in _USER_ROLE_TYPES and self._pending_call_ids:
            self._close_pending_calls()
        if name in ("compaction", "context_edit"):
            self._index.marks[name].append(offset)
        elif name == "message":
            self._index.marks["missing-message"].append(offset)
        return kinds_by_name.get(name, UNKNOWN)

    def _close_pending_calls(self) -> None:
        self._index.marks["no-result"].append(self._reply_offset)
        self._pending_call_ids = []

    def _add_tokens(self, usages: Sequence[_ScannedUsage]) -> None:
        for kind in _TOKEN_KINDS:
            self._index.tokens[kind] += sum(map(attrgetter(kind), usages))


def _decode_leniently(data: bytes) -> _ScannedEntry | LineProblem | None:
    try:
        return _decode(data)
    except ValueError, RecursionError:
        record, problem = parse_line(data)
    if record is None:
        return problem
    message = _coerce_message(record["message"]) if type(record.get("message")) is dict else None
    return _ScannedEntry(
        as_text(record.get("type")), as_text(record.get("id")), as_text(record.get("parentId")), message
    )


def _coerce_message(message: Record) -> _ScannedMessage:
    """Convert `message`, replacing each field of the wrong type with its default."""
    tokens = map(as_object(message.get("usage")).get, ("input", "output", "cacheRead", "cacheWrite"))
    return _ScannedMessage(
        role=as_text(message.get("role")),
        content=[_coerce_block(as_object(block)) for block in as_list(message.get("content"))],
        usage=_ScannedUsage(*(count if type(count) is int else 0 for count in tokens)),
        stop_reason=as_text(message.get("stopReason")),
        tool_call_id=as_text(message.get("toolCallId")),
        is_error=message.get("isError") is True,
    )


def _coerce_block(block: Record) -> _ScannedBlock:
    arguments = _ScannedObject() if type(block.get("arguments")) is dict else None
    return _ScannedBlock(as_text(block.get("type")), as_text(block.get("id")), arguments)
