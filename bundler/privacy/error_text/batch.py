"""Convert a batch of raw errors to `ErrorText`: parse each envelope, mask its fields, and build the model."""

import re
from collections.abc import Iterable, Mapping, Sequence

from bundler.files import Source
from bundler.limits import MAX_FULL_MESSAGES_CHARS, MAX_MESSAGE_CHARS, MAX_OLD_MESSAGE_CHARS
from bundler.model.base import NAME_CHARS
from bundler.model.faults import ErrorText
from bundler.pi.layout import Layout
from bundler.pi.session.tool_errors import ToolError
from bundler.privacy.error_text import ExtensionMessage, MessageKind, RawMessage
from bundler.privacy.error_text.envelope import ErrorEnvelope, parse_envelope
from bundler.privacy.error_text.message import Message, MessageOrigin, is_known_message, normalize_message
from bundler.privacy.scrubber import Scrubber
from redaction import Redacted

_FIELDS = ("type", "code", "param", "errno")
# A prefix and a random part, hex, or a timestamp and a random part. A bare random string may be a key.
_GENERATED_REQUEST_ID = (
    r"(?:(?:req|request|chatcmpl|gen|trace|vrtx|bdrk)[_-])+(?:(?=[A-Za-z]*[0-9])[A-Za-z0-9]{4,80}|[0-9a-f-]{8,64})"
    r"|[0-9a-fA-F:-]{8,64}|20[0-9]{12}[A-Za-z0-9]{0,40}"
)
# Pi's wording before the error of a summarization request.
_COMPACTION_PREFIX = (
    r"(?:(?:Auto-compaction|Compaction|Context overflow recovery|Summarization|(?:Turn prefix|Branch) summarization)"
    r" failed: ){1,4}(?=\S)"
)


def redact_errors(
    first_seen: Mapping[RawMessage, float],
    scrubber: Scrubber,
    layout: Layout,
    logs: list[Source],
    code_paths: Sequence[str],
) -> dict[RawMessage, ErrorText]:
    """Redact the keys of `first_seen`, whose values are epoch milliseconds, with `scrubber`.

    `logs` are searched for echoes, and `code_paths` and the programs in `layout` for templates.
    """
    errors = sorted(first_seen, key=first_seen.__getitem__)
    envelopes = {raw: _parse_error(raw) for raw in errors}
    private_tools = _find_private_tools(errors, scrubber, layout, code_paths)
    kinds = {raw: _get_message_kind(raw, envelopes[raw], private_tools) for raw in errors}
    max_chars = _allocate_lengths(envelopes[raw].message for raw in reversed(errors))
    fields = {raw: _get_text_fields(raw, envelopes[raw], kinds[raw], max_chars) for raw in errors}
    times: dict[Message, float] = {}
    for raw in errors:
        for message in filter(_needs_masking, fields[raw].values()):
            times[message] = times.pop(message, first_seen[raw])  # a message that recurs moves to the end
    masked: dict[Message, str] = {}
    if times:
        from bundler.privacy.error_text.evidence import mask_messages  # the usual errors need no detector

        local = (fields[raw]["message"] for raw in reversed(errors) if kinds[raw] or not envelopes[raw].is_response)
        local_texts = [message.text for message in local if message in times]
        masked = mask_messages(times, local_texts, scrubber, layout, logs, code_paths)
    return {
        raw: _build_error_text(_get_compaction_prefix(raw), envelopes[raw], fields[raw], masked, scrubber)
        for raw in errors
    }


def _allocate_lengths(messages: Iterable[str]) -> dict[str, int]:
    """Return the maximum length of each of `messages`, which are ordered newest first."""
    max_chars, total = {}, 0
    for message in dict.fromkeys(messages):
        max_chars[message] = MAX_MESSAGE_CHARS if total < MAX_FULL_MESSAGES_CHARS else MAX_OLD_MESSAGE_CHARS
        total += min(len(message), MAX_MESSAGE_CHARS)
    return max_chars


def _needs_masking(message: Message) -> bool:
    return message.origin == "unverified" or (message.origin != "built-in" and not is_known_message(message.text))


def _get_compaction_prefix(raw: RawMessage) -> str:
    text = raw if isinstance(raw, str) else raw.text
    if isinstance(raw, ToolError) or " failed: " not in text:
        return ""
    prefix = re.match(_COMPACTION_PREFIX, text)
    return prefix[0] if prefix else ""


def _find_private_tools(
    errors: Sequence[RawMessage], scrubber: Scrubber, layout: Layout, code_paths: Sequence[str]
) -> set[str]:
    """Return the tools of `errors` that a private extension declares. A session does not record a tool's owner."""
    tools = {raw.tool for raw in errors if isinstance(raw, ToolError) and raw.tool}
    if not tools or not code_paths:
        return set()

    from bundler.privacy.error_text.templates.sources import find_private_declarations

    return tools & find_private_declarations(layout, scrubber.packages, code_paths)


def _get_message_kind(raw: RawMessage, envelope: ErrorEnvelope, private_tools: set[str]) -> MessageKind | None:
    if isinstance(raw, str) or (envelope.is_response and str(envelope.status) not in envelope.message):
        return None
    if isinstance(raw, ToolError):
        return "thrown" if raw.tool in private_tools else None
    return None if raw.kind == "notice" and _get_compaction_prefix(raw) else raw.kind


def _parse_error(raw: RawMessage) -> ErrorEnvelope:
    if isinstance(raw, str | ExtensionMessage):
        text = raw if isinstance(raw, str) else raw.text
        return parse_envelope(text.removeprefix(_get_compaction_prefix(raw)))
    start, end = raw.path_span
    envelope = parse_envelope(raw.text[:start] + raw.text[end:])
    if raw.origin != "tool":  # a path or a command's output is not an envelope
        errno = envelope.fields.get("errno", "")
        envelope = ErrorEnvelope(raw.text)
        envelope.fields |= {"errno": errno} if errno else {}
    envelope.fields |= {name: value for name, value in (("code", raw.code), ("param", raw.param)) if value}
    return envelope


def _get_text_fields(
    raw: RawMessage, envelope: ErrorEnvelope, kind: MessageKind | None, max_chars: Mapping[str, int]
) -> dict[str, Message]:
    origin: MessageOrigin = "server" if envelope.status or envelope.is_response else "program"
    if isinstance(raw, ToolError) and raw.origin != "tool":
        text = raw.text if raw.origin == "built-in" else normalize_message(raw.text, MAX_MESSAGE_CHARS)
        message = Message(text, raw.origin, raw.path_span)
    else:
        text = normalize_message(envelope.message, max_chars[envelope.message])
        is_provider_notice = isinstance(raw, ExtensionMessage) and raw.kind == "notice" and kind is None
        has_user_data = not (isinstance(raw, str) or is_provider_notice)
        message = Message(text, origin, has_layers=envelope.has_layers, kind=kind, has_user_data=has_user_data)
    values = {name: envelope.fields[name] for name in _FIELDS if name in envelope.fields}
    return {"message": message} | {
        name: Message(normalize_message(value, MAX_MESSAGE_CHARS), origin) for name, value in values.items()
    }


def _build_error_text(
    prefix: str,
    envelope: ErrorEnvelope,
    fields: Mapping[str, Message],
    masked: Mapping[Message, str],
    scrubber: Scrubber,
) -> ErrorText:
    rendered = {
        name: masked[message] if message in masked else _alias_path(message, scrubber)
        for name, message in fields.items()
    }
    rendered["message"] = (prefix + rendered["message"])[: max(MAX_MESSAGE_CHARS, len(rendered["message"]))]
    texts = {name: scrubber.redact_text(text) for name, text in rendered.items()}
    texts = {name: text for name, text in texts.items() if name == "message" or len(text) <= NAME_CHARS}
    return ErrorText(**texts, status=envelope.status, request_id=_redact_request_id(envelope, scrubber))


def _alias_path(message: Message, scrubber: Scrubber) -> str:
    """Return the text of `message`, which is fixed wording except for its `path_span`."""
    start, end = message.path_span
    if message.text[start:end] in ("", "/", "\\", "."):
        return message.text
    return message.text[:start] + scrubber.get_alias("path", message.text[start:end]) + message.text[end:]


def _redact_request_id(envelope: ErrorEnvelope, scrubber: Scrubber) -> Redacted | None:
    raw = envelope.fields.get("request_id")
    if raw is None:
        return None
    is_generated = re.fullmatch(_GENERATED_REQUEST_ID, raw)
    return scrubber.redact_request_id(raw) if is_generated else scrubber.get_alias("id", raw)
