"""Convert timeline entries to Pi's session records."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from bundler.model.entries import (
    AssistantMessage,
    Compaction,
    Entry,
    ModelChange,
    OtherEntry,
    SystemMessage,
    ToolResult,
    Usage,
    UserMessage,
)
from bundler.model.faults import ErrorText
from bundler.replay.filler import Filler, Json

_ZERO_COST = dict.fromkeys(["input", "output", "cacheRead", "cacheWrite", "total"], 0)


def format_iso_timestamp(time: int | None) -> str:
    """Format `time`, in epoch milliseconds, as Pi does in a session file."""
    timestamp = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=time or 0)
    return timestamp.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def format_error_message(error: ErrorText | None) -> str:
    """Return the message of `error`, with the status and codes from which Pi decides whether to retry or compact."""
    if error is None:
        return ""
    labels = dict.fromkeys(str(label) for label in (error.status, error.type, error.code, error.errno) if label)
    missing = " ".join(label for label in labels if label not in error.message)
    return f"{missing}: {error.message}" if missing else error.message


class RecordBuilder:
    """Builds the session records for `entries`, with content from `filler`."""

    def __init__(self, entries: Sequence[Entry], filler: Filler) -> None:
        self._filler = filler
        self._replies = {entry.id: entry for entry in entries if isinstance(entry, AssistantMessage)}

    def build_record(self, entry: Entry) -> Json:
        """Return the record for `entry`, without its `id`, `parentId` and `timestamp`."""
        if isinstance(entry, Compaction):
            return self._build_compaction(entry)
        if isinstance(entry, ModelChange):
            return {"type": "model_change", "provider": entry.provider or "faux", "modelId": entry.model or "replay"}
        if isinstance(entry, OtherEntry) and entry.kind != "user-shell":
            return self._build_other_entry(entry)
        started = entry.started if isinstance(entry, AssistantMessage) else None
        return {"type": "message", "message": {**self._build_message(entry), "timestamp": started or entry.time or 0}}

    def _build_message(self, entry: Entry) -> Json:
        filler = self._filler
        if isinstance(entry, UserMessage):
            return {"role": "user", "content": filler.make_blocks(entry.blocks, entry.same)}
        if isinstance(entry, AssistantMessage):
            return self._build_reply(entry)
        if isinstance(entry, ToolResult):
            call = {"toolCallId": entry.call_id, "toolName": entry.tool}
            return {
                "role": "toolResult",
                **call,
                "content": filler.make_blocks(entry.blocks),
                "isError": bool(entry.failure),
            }
        if isinstance(entry, SystemMessage):
            tools = [{"name": n, "description": "filler", "parameters": {"type": "object"}} for n in entry.tools_added]
            changes = {"toolsAdded": tools, "toolsRemoved": [{"name": name} for name in entry.tools_removed]}
            return {"role": "system", "content": filler.make_text(entry.size), **changes}
        assert isinstance(entry, OtherEntry)
        shell = {"command": "filler", "output": filler.make_text(entry.size), "exitCode": entry.exit_code}
        flags = {"cancelled": False, "truncated": False, "excludeFromContext": entry.excluded}
        return {"role": "bashExecution", **shell, **flags}

    def _build_reply(self, reply: AssistantMessage) -> Json:
        usage = reply.usage or Usage()
        tokens = {
            "input": usage.input,
            "output": usage.output,
            "cacheRead": usage.cache_read,
            "cacheWrite": usage.cache_write,
        }
        return {
            "role": "assistant",
            "content": self._filler.make_blocks(reply.blocks),
            "api": reply.api or "faux",
            "provider": reply.provider or "faux",
            "model": reply.model or "replay",
            "usage": {**tokens, "totalTokens": sum(tokens.values()), "cost": _ZERO_COST},
            "stopReason": "stop" if reply.stop == "other" else reply.stop,
            **({"errorMessage": format_error_message(reply.error)} if reply.error else {}),
        }

    def _build_compaction(self, entry: Compaction) -> Json:
        system = {"role": "system", "content": "filler", "timestamp": entry.time or 0}
        return {
            "type": "compaction",
            "summary": self._filler.make_text(entry.size),
            "firstKeptEntryId": entry.first_kept,
            "tokensBefore": entry.tokens_before or 0,
            "fromHook": entry.from_extension,
            **({"systemMessage": system} if entry.has_system_message else {}),
        }

    def _build_other_entry(self, entry: OtherEntry) -> Json:
        text = self._filler.make_text(entry.size)
        if entry.kind == "context-edit":
            # The bundle does not record which calls an edit keeps, so an edit that keeps any keeps all.
            # Each reply is copied at most once, so that many edits of a long reply cannot multiply its size.
            kept = None if entry.drops_calls or entry.removes_target else self._replies.pop(entry.target, None)
            content = self._filler.make_blocks(kept.blocks) if kept else [{"type": "text", "text": text}]
            replacement = None if entry.removes_target else {"content": content}
            return {"type": "context_edit", "targetId": entry.target, "replacement": replacement}
        records_by_kind: dict[str, Json] = {
            "custom-message": {"type": "custom_message", "customType": "filler", "content": text, "display": True},
            "branch-summary": {"type": "branch_summary", "fromId": entry.target, "summary": text},
            "thinking-level": {"type": "thinking_level_change", "thinkingLevel": entry.level or "off"},
            "label": {"type": "label", "targetId": entry.target, "label": "filler"},
            "session-info": {"type": "session_info", "name": "filler"},
        }
        return records_by_kind.get(entry.kind, {"type": "custom", "customType": entry.kind})
