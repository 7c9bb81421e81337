"""Convert Pi's JSON or RPC output and the host's commands to events."""

from collections.abc import Iterable, Iterator, Mapping
from typing import cast, get_args

from bundler.collectors.timeline.builder import EventBuilder, get_text_equality_id, match_choice, redact_optional_id
from bundler.collectors.timeline.entries import EntryReader
from bundler.model.base import parse_count, parse_time
from bundler.model.faults import ErrorText
from bundler.model.stream import (
    PROMPT_COMMANDS,
    BadLine,
    Command,
    CompactionReason,
    Dialog,
    DialogMethod,
    DialogOutcome,
    Disposition,
    ExtensionError,
    Lifecycle,
    LifecycleKind,
    LineProblem,
    Response,
    StreamingBehavior,
    ToolExecution,
)
from bundler.model.timeline import Gap
from bundler.pi.json_values import Record, as_list, as_object, as_text
from bundler.pi.session.file import RawEntry
from bundler.pi.stream.outline import StreamIndex, StreamLine
from bundler.privacy.error_text import ExtensionMessage, RawMessage
from bundler.privacy.scrubber import Scrubber
from redaction import Redacted

_LIST_KEYS = ("messages", "entries", "models", "commands", "tree", "levels")


class StreamReader:
    """Reads the records of `streams`, which are keyed by name. `entries` reads the messages among them."""

    def __init__(self, scrubber: Scrubber, streams: Mapping[str, StreamIndex], entries: EntryReader) -> None:
        self._scrubber, self._streams, self._entries = scrubber, streams, entries

    def read_lines(self, lines: Iterable[StreamLine | int]) -> Iterator[EventBuilder]:
        """Yield the events of `lines`. An integer is a count of omitted lines, and becomes a `Gap`."""
        for line in lines:
            if isinstance(line, int):
                yield EventBuilder(Gap(kind="gap", omitted=line, source="streams"))
            else:
                yield from self._read_line(line, parse_time(line.timestamp) or None)

    def _read_line(self, line: StreamLine, time: int | None) -> list[EventBuilder]:
        if line.problem:
            return [EventBuilder(self._read_bad_line(line, time))]
        record = self._streams[line.stream].log.read_record(line.offset)
        if line.stream == "commands":
            read_command = self._read_dialog_response if line.type == "extension_ui_response" else self._read_command
            return [EventBuilder(read_command(line, record, time))]
        if line.type == "compaction_end" and (result := as_object(record.get("result"))):
            compaction = self._entries.read_entry(RawEntry({**result, "type": "compaction"}), time)
            return [compaction, _read_lifecycle_event(line, record, time)]
        return [self._read_output(line, record, time)]

    def _read_output(self, line: StreamLine, record: Record, time: int | None) -> EventBuilder:
        match line.type:
            case "message_end":
                return self._entries.read_entry(RawEntry({"type": "message", "message": record.get("message")}), time)
            case "entry_appended":
                entry = as_object(record.get("entry"))
                builder = self._entries.read_entry(RawEntry(entry), time)
                builder.key = builder.key or as_text(entry.get("id"))
                return builder
            case "response":
                return EventBuilder(self._read_response(line, record, time), as_text(record.get("error")) or None)
            case "extension_ui_request":
                return EventBuilder(self._read_dialog_request(line, record, time))
            case "extension_error":
                return EventBuilder(self._read_extension_error(record, time), self._read_handler_message(record))
            case "tool_execution_start" | "tool_execution_end":
                return EventBuilder(self._read_tool_execution(line, record, time))
        return _read_lifecycle_event(line, record, time)

    def _is_answered(self, line: StreamLine, answering_stream: str) -> bool | None:
        return line.counterpart is not None if answering_stream in self._streams else None

    def _read_bad_line(self, line: StreamLine, time: int | None) -> BadLine:
        return BadLine(
            kind="bad-line",
            time=time,
            stream="commands" if line.stream == "commands" else "events",
            problem=cast("LineProblem", line.problem),
            line=line.line,
            size=line.size,
            is_null=line.is_null,
            answered=self._is_answered(line, "events") if line.stream == "commands" else None,
        )

    def _read_handler_message(self, record: Record) -> RawMessage:
        text = as_text(record.get("error"))
        is_public = self._scrubber.packages.is_public_file(as_text(record.get("extensionPath")))
        return text if is_public else ExtensionMessage(text, "thrown")

    def _read_extension_error(self, record: Record, time: int | None) -> ExtensionError:
        return ExtensionError(
            kind="extension-error",
            time=time,
            extension=self._scrubber.redact_optional_name(record.get("extensionPath")),
            event=self._scrubber.redact_optional_name(record.get("event")),
            error=ErrorText(message=self._scrubber.redact_text("")),  # `build_event` replaces it
        )

    def _read_tool_execution(self, line: StreamLine, record: Record, time: int | None) -> ToolExecution:
        return ToolExecution(
            kind="tool-start" if line.type == "tool_execution_start" else "tool-end",
            time=time,
            call_id=self._scrubber.redact_id(as_text(record.get("toolCallId"))),
            tool=self._scrubber.redact_tool_name(as_text(record.get("toolName"))),
            produced_output=line.produced_output,
        )

    def _read_command(self, line: StreamLine, record: Record, time: int | None) -> Command:
        scrubber, message = self._scrubber, as_text(record.get("message"))
        model = record if line.type == "set_model" else {}
        return Command(
            kind="command",
            time=time,
            id=None if line.id is None else scrubber.redact_id(line.id),
            command=scrubber.redact_name(line.type or "undefined"),
            line=line.line,
            size=line.size,
            same=get_text_equality_id(scrubber, "prompt", message) if line.type in PROMPT_COMMANDS else None,
            answered=self._is_answered(line, "events"),
            unterminated=line.unterminated and self._is_answered(line, "events") is False,
            slash=message.startswith("/"),
            streaming_behavior=match_choice(record.get("streamingBehavior"), get_args(StreamingBehavior)),
            provider=scrubber.redact_optional_name(model.get("provider")),
            model=scrubber.redact_optional_name(model.get("modelId")),
        )

    def _read_dialog_request(self, line: StreamLine, record: Record, time: int | None) -> Dialog:
        return Dialog(
            kind="dialog-request",
            time=time,
            id=self._scrubber.redact_id(line.id or ""),
            method=match_choice(record.get("method"), get_args(DialogMethod)),
            timeout_ms=parse_count(record.get("timeout")),
            answered=self._is_answered(line, "commands"),
        )

    def _read_dialog_response(self, line: StreamLine, record: Record, time: int | None) -> Dialog:
        outcome: DialogOutcome | None = "value" if "value" in record else None
        if record.get("cancelled"):
            outcome = "cancelled"
        elif "confirmed" in record:
            outcome = "confirmed" if record["confirmed"] else "refused"
        return Dialog(kind="dialog-response", time=time, id=self._scrubber.redact_id(line.id or ""), outcome=outcome)

    def _read_response(self, line: StreamLine, record: Record, time: int | None) -> Response:
        scrubber, data = self._scrubber, as_object(record.get("data"))
        model = data if line.name == "set_model" else as_object(data.get("model"))
        lists_commands = line.name == "get_commands" and not line.failed
        lists_models = line.name == "get_available_models" and not line.failed
        commands = list(map(as_object, as_list(data.get("commands")))) if lists_commands else []
        return Response(
            kind="response",
            time=time,
            id=None if line.id is None else scrubber.redact_id(line.id),
            command=scrubber.redact_name(line.name or "undefined"),
            success=not line.failed,
            answers_line=line.counterpart.line if line.counterpart else None,
            disposition=match_choice(data.get("disposition"), get_args(Disposition)),
            items=next((len(data[key]) for key in _LIST_KEYS if type(data.get(key)) is list), None),
            cancelled=data.get("cancelled") is True,
            session=redact_optional_id(scrubber, data.get("sessionId")),
            provider=scrubber.redact_optional_name(model.get("provider")),
            model=scrubber.redact_optional_name(model.get("id")),
            context_window=parse_count(model.get("contextWindow")),
            max_tokens=parse_count(model.get("maxTokens")),
            streaming=data.get("isStreaming") is True,
            compacting=data.get("isCompacting") is True,
            from_project=any(as_object(command.get("sourceInfo")).get("scope") == "project" for command in commands),
            skills=self._redact_skills(commands) if lists_commands else None,
            providers=self._redact_providers(data.get("models")) if lists_models else None,
        )

    def _redact_skills(self, commands: list[Record]) -> tuple[Redacted, ...]:
        names = (as_text(command.get("name")) for command in commands if command.get("source") == "skill")
        return tuple(self._scrubber.redact_name(name.removeprefix("skill:")) for name in names)

    def _redact_providers(self, models: object) -> tuple[Redacted, ...]:
        providers = (as_text(as_object(model).get("provider")) for model in as_list(models))
        return tuple(map(self._scrubber.redact_name, dict.fromkeys(providers)))


def _read_lifecycle_event(line: StreamLine, record: Record, time: int | None) -> EventBuilder:
    success = bool(record.get("result")) if line.type == "compaction_end" else record.get("success")
    queued_count = len(as_list(record.get("steering"))) + len(as_list(record.get("followUp")))
    event = Lifecycle(
        kind=cast("LifecycleKind", line.type.removeprefix("auto_").replace("_", "-")),
        time=time,
        will_retry=record.get("willRetry") is True,
        aborted=record.get("aborted") is True,
        success=success if isinstance(success, bool) else None,
        attempt=parse_count(record.get("attempt")),
        max_attempts=parse_count(record.get("maxAttempts")),
        delay_ms=parse_count(record.get("delayMs")),
        queued=queued_count if line.type == "queue_update" else None,
        reason=match_choice(record.get("reason"), get_args(CompactionReason)),
    )
    return EventBuilder(event, raw_error=as_text(record.get("errorMessage") or record.get("finalError")) or None)
