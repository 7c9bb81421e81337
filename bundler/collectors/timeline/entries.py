"""Convert session entries, and the same messages in Pi's output, to events."""

import re
from collections.abc import Collection
from typing import TypedDict, get_args

from bundler.collectors.timeline.builder import EventBuilder, match_choice, redact_optional_id
from bundler.collectors.timeline.content import (
    get_blocks,
    join_text_blocks,
    summarize_block,
    summarize_prompt,
    summarize_reply_block,
    summarize_tool_call,
)
from bundler.collectors.timeline.tool_results import read_call_failure, read_nested_failures
from bundler.model.base import parse_count, parse_time
from bundler.model.entries import (
    AssistantMessage,
    Compaction,
    ModelChange,
    OtherEntry,
    OtherEntryKind,
    StopReason,
    SystemMessage,
    ThinkingLevel,
    ToolResult,
    Usage,
    UserMessage,
)
from bundler.pi.json_values import Record, as_list, as_object, as_text
from bundler.pi.protocol import parse_iso_timestamp
from bundler.pi.session.file import RawEntry
from bundler.privacy.scrubber import Scrubber
from redaction import Redacted

_STOP_REASONS = get_args(StopReason)
_OTHER_TYPES: dict[str, OtherEntryKind] = {
    "custom_message": "custom-message",
    "branch_summary": "branch-summary",
    "context_edit": "context-edit",
    "thinking_level_change": "thinking-level",
    "custom": "custom",
    "label": "label",
    "session_info": "session-info",
    "usage": "usage",
}
_OTHER_ROLES: dict[str, OtherEntryKind] = {
    "bashExecution": "user-shell",
    "custom": "custom-message",
    "hookMessage": "custom-message",
    "branchSummary": "branch-summary",
    "compactionSummary": "branch-summary",
}


class _EntryFields(TypedDict):
    """The fields that every `Entry` has."""

    time: int | None
    id: Redacted | None
    parent: Redacted | None
    parent_omitted: bool
    line: int | None
    abandoned: bool


class EntryReader:
    """Reads the entries of one log, in order.

    `executed_call_ids` are the redacted ids of the tool calls that other logs prove to have run.
    """

    def __init__(self, scrubber: Scrubber, executed_call_ids: Collection[str]) -> None:
        self._scrubber, self._executed_call_ids = scrubber, executed_call_ids
        self._has_durations = False

    def read_entry(self, entry: RawEntry, time: int | None = None) -> EventBuilder:
        """Return the event for `entry`. `time`, if given, overrides the entry's own timestamp."""
        record, scrubber = entry.record, self._scrubber
        kind = as_text(record.get("type"))
        message = as_object(record.get("message")) if kind == "message" else {}
        entry_time = parse_time(parse_iso_timestamp(record.get("timestamp")))
        fields = _EntryFields(
            time=time or entry_time or parse_time(message.get("timestamp")),
            id=redact_optional_id(scrubber, entry.id),
            parent=redact_optional_id(scrubber, entry.parent),
            parent_omitted=entry.parent_omitted,
            line=entry.line,
            abandoned=entry.abandoned,
        )
        if kind == "message":
            builder = self._read_message(message, fields)
        elif kind == "compaction":
            builder = self._read_compaction(record, fields)
        elif kind == "model_change":
            provider, model = (scrubber.redact_optional_name(record.get(key)) for key in ("provider", "modelId"))
            builder = EventBuilder(ModelChange(kind="model-change", provider=provider, model=model, **fields))
        else:
            builder = self._read_other_entry(_OTHER_TYPES.get(kind, "unknown"), record, fields)
        builder.key = builder.key or entry.id
        return builder

    def _read_message(self, message: Record, fields: _EntryFields) -> EventBuilder:
        role, blocks = as_text(message.get("role")), get_blocks(message.get("content"))
        if role == "assistant":
            builder = self._read_assistant_message(message, blocks, fields)
        elif role == "toolResult":
            builder = self._read_tool_result(message, blocks, fields)
        elif role == "user":
            builder = self._read_user_message(blocks, fields)
        elif role == "system":
            builder = self._read_system_message(message, blocks, fields)
        else:
            builder = self._read_other_entry(_OTHER_ROLES.get(role, "unknown"), message, fields)
        call_id = builder.event.call_id if builder.event.kind == "tool-result" else None
        builder.key = builder.key or (role, parse_time(message.get("timestamp")), call_id)
        return builder

    def _read_user_message(self, blocks: list[Record], fields: _EntryFields) -> EventBuilder:
        prompt = summarize_prompt(self._scrubber, join_text_blocks(blocks))
        event = UserMessage(
            kind="user",
            blocks=tuple(map(summarize_block, blocks)),
            same=prompt.equality_id,
            skill=prompt.skill,
            skill_expanded=prompt.is_skill_expanded,
            **fields,
        )
        return EventBuilder(event)

    def _read_assistant_message(self, message: Record, blocks: list[Record], fields: _EntryFields) -> EventBuilder:
        scrubber, response_id = self._scrubber, as_text(message.get("responseId"))
        self._has_durations = "durationMs" in message
        summaries = [
            summarize_tool_call(scrubber, block) if block.get("type") == "toolCall" else summarize_reply_block(block)
            for block in blocks
        ]
        event = AssistantMessage(
            kind="assistant",
            blocks=tuple(summaries),
            provider=scrubber.redact_optional_name(message.get("provider")),
            model=scrubber.redact_optional_name(message.get("model")),
            api=scrubber.redact_optional_name(message.get("api")),
            stop=match_choice(message.get("stopReason"), _STOP_REASONS) or "other",
            raw_stop=scrubber.redact_optional_name(message.get("rawStopReason")),
            usage=_read_usage(as_object(message.get("usage"))),
            response_id=scrubber.redact_request_id(response_id) if response_id else None,
            started=parse_time(message.get("timestamp")),
            **fields,
        )
        return EventBuilder(event, raw_error=as_text(message.get("errorMessage")) or None)

    def _read_tool_result(self, message: Record, blocks: list[Record], fields: _EntryFields) -> EventBuilder:
        scrubber, text = self._scrubber, join_text_blocks(blocks)
        truncation = as_object(as_object(message.get("details")).get("truncation"))
        call_id = scrubber.redact_id(as_text(message.get("toolCallId")))
        tool = scrubber.redact_tool_name(as_text(message.get("toolName")))
        ran = "durationMs" in message or call_id in self._executed_call_ids
        failure = read_call_failure(message, text, ran=ran if ran or self._has_durations else None)
        nested = read_nested_failures(message, text, scrubber)
        event = ToolResult(
            kind="tool-result",
            call_id=call_id,
            tool=tool,
            blocks=tuple(map(summarize_block, blocks)),
            duration_ms=parse_count(message.get("durationMs")),
            truncated=truncation.get("truncated") is True or text.endswith(" to continue.]"),
            failure=failure.kind,
            reason=failure.reason,
            inferred=failure.is_inferred,
            exit_code=failure.exit_code,
            nested_call_count=nested.call_count,
            nested_calls=nested.calls,
            **fields,
        )
        return EventBuilder(event, raw_error=failure.error, nested_errors=nested.errors)

    def _read_system_message(self, message: Record, blocks: list[Record], fields: _EntryFields) -> EventBuilder:
        sections = as_object(message.get("sections"))
        skills = re.findall(r"^    <name>(.*)</name>$", as_text(sections.get("skills")), re.MULTILINE)
        event = SystemMessage(
            kind="system",
            size=len(join_text_blocks(blocks)) + sum(len(as_text(section)) for section in sections.values()),
            tools_added=self._redact_tool_names(message.get("toolsAdded")),
            tools_removed=self._redact_tool_names(message.get("toolsRemoved")),
            skills=tuple(map(self._scrubber.redact_name, skills)) if "skills" in sections else None,
            **fields,
        )
        return EventBuilder(event)

    def _read_compaction(self, record: Record, fields: _EntryFields) -> EventBuilder:
        event = Compaction(
            kind="compaction",
            first_kept=redact_optional_id(self._scrubber, record.get("firstKeptEntryId")),
            tokens_before=parse_count(record.get("tokensBefore")),
            size=len(as_text(record.get("summary"))),
            from_extension=record.get("fromHook") is True,
            has_system_message=bool(record.get("systemMessage")),
            **fields,
        )
        return EventBuilder(event, key=("compaction", event.first_kept, event.size))

    def _read_other_entry(self, kind: OtherEntryKind, record: Record, fields: _EntryFields) -> EventBuilder:
        if kind == "unknown":
            return EventBuilder(OtherEntry(kind=kind, **fields))
        replacement = as_object(record.get("replacement")).get("content")
        blocks = get_blocks(record.get("content") or replacement or record.get("summary") or record.get("output"))
        exit_code = record.get("exitCode")
        event = OtherEntry(
            kind=kind,
            size=len(join_text_blocks(blocks)),
            target=redact_optional_id(self._scrubber, record.get("targetId") or record.get("fromId")),
            removes_target=kind == "context-edit" and record.get("replacement", ...) is None,
            drops_calls=replacement is not None and all(block.get("type") != "toolCall" for block in blocks),
            excluded=bool(record.get("excludeFromContext")),
            level=match_choice(record.get("thinkingLevel"), get_args(ThinkingLevel)),
            exit_code=exit_code if type(exit_code) is int and abs(exit_code) < 2**32 else None,
            **fields,
        )
        # The session gives a custom message a new timestamp, so the timestamp cannot be its key.
        return EventBuilder(event, key=(kind, event.size) if kind == "custom-message" else None)

    def _redact_tool_names(self, tools: object) -> tuple[Redacted, ...]:
        return tuple(self._scrubber.redact_name(as_text(as_object(tool).get("name"))) for tool in as_list(tools))


def _read_usage(usage: Record) -> Usage | None:
    if not usage:
        return None
    return Usage(
        input=parse_count(usage.get("input")) or 0,
        output=parse_count(usage.get("output")) or 0,
        cache_read=parse_count(usage.get("cacheRead")) or 0,
        cache_write=parse_count(usage.get("cacheWrite")) or 0,
    )
