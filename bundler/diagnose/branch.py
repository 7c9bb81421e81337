"""Reconstruct from the timeline the messages that Pi would send to the provider on resume."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from bundler.model.entries import (
    AssistantMessage,
    BaseEvent,
    Compaction,
    Entry,
    OtherEntry,
    SystemMessage,
    ToolCall,
    ToolResult,
    UserMessage,
)
from bundler.version import parse_version

type IndexedEntry = tuple[int, Entry]
"""An entry with its index in the timeline."""
type Role = Literal["system", "user", "assistant", "toolResult"]

_CONTEXT_EDITS_SINCE = (0, 87)


class RequestMessage(Struct, frozen=True):
    """One message of a model request."""

    role: Role
    event: int
    """Timeline index. For a synthetic result, the index of the reply that made the call."""
    call_ids: tuple[str, ...] = ()
    """The ids of a reply's tool calls, or the one call id of a tool result."""
    synthetic: bool = False
    """True for the "No result provided" result that Pi inserts for an unanswered call."""


def list_entries(events: Sequence[BaseEvent]) -> list[IndexedEntry]:
    """Return the session entries among `events`."""
    return [(index, event) for index, event in enumerate(events) if isinstance(event, Entry)]


def get_active_branch(entries: Sequence[IndexedEntry]) -> list[IndexedEntry]:
    """Return the stored `entries` from the root to the last one. A parent cycle is traversed once."""
    unvisited = {pair[1].id: pair for pair in entries if pair[1].id}
    current = next((pair for pair in reversed(entries) if pair[1].id or pair[1].line), None)
    if current and current[1].id:
        del unvisited[current[1].id]
    path = []
    while current:
        path.append(current)
        parent_id = current[1].parent
        current = unvisited.pop(parent_id, None) if parent_id else None
    return path[::-1]


def get_context_entries(branch: Sequence[IndexedEntry]) -> list[IndexedEntry]:
    """Return the last compaction of `branch`, the entries that it retained, and the entries after it."""
    last = next(
        (position for position in reversed(range(len(branch))) if type(branch[position][1]) is Compaction), None
    )
    if last is None:
        return list(branch)
    first_kept = getattr(branch[last][1], "first_kept", None)
    start = next((position for position in range(last) if first_kept and branch[position][1].id == first_kept), last)
    kept = [(index, entry) for index, entry in branch[start:last] if not isinstance(entry, SystemMessage)]
    return [branch[last], *kept, *branch[last + 1 :]]


def build_request_messages(branch: Sequence[IndexedEntry], pi_version: str | None = None) -> list[RequestMessage]:
    """Return the messages that Pi `pi_version` would build from `branch`.

    Pi omits failed replies, and inserts a synthetic result for each call that is still open at the next turn.
    """
    sent: list[RequestMessage] = []
    pending_results: dict[str, RequestMessage] = {}
    deferred: list[RequestMessage] = []
    entries = get_context_entries(branch)
    failed_indexes = {
        index for index, entry in entries if isinstance(entry, AssistantMessage) and entry.stop in ("error", "aborted")
    }
    for message in _iter_messages(entries, _supports_context_edits(pi_version)):
        if message.role == "system":
            (deferred if pending_results else sent).append(message)
        elif message.role == "toolResult":
            pending_results.pop(message.call_ids[0], None)
            sent.append(message)
        else:
            sent += [*pending_results.values(), *deferred]
            pending_results, deferred = {}, []
            if message.event not in failed_indexes:
                sent.append(message)
                pending_results = {
                    call: RequestMessage("toolResult", message.event, (call,), True) for call in message.call_ids
                }
    return [*sent, *pending_results.values(), *deferred]


def get_call_ids(reply: AssistantMessage) -> tuple[str, ...]:
    """Return the ids of the tool calls in `reply`."""
    return tuple([block.id for block in reply.blocks if isinstance(block, ToolCall)])


def _iter_messages(context: Sequence[IndexedEntry], supports_edits: bool) -> Iterator[RequestMessage]:
    edits = {
        e.target: e for _, e in context if supports_edits and isinstance(e, OtherEntry) and e.kind == "context-edit"
    }
    for position, (index, entry) in enumerate(context):
        edit = edits.get(entry.id)
        if edit and edit.removes_target:
            continue
        if isinstance(entry, AssistantMessage):
            yield RequestMessage("assistant", index, () if edit and edit.drops_calls else get_call_ids(entry))
        elif isinstance(entry, ToolResult):
            yield RequestMessage("toolResult", index, (entry.call_id,))
        elif isinstance(entry, SystemMessage) and supports_edits:
            yield RequestMessage("system", index)
        elif isinstance(entry, Compaction) and not (position and supports_edits):  # older Pi repeats earlier summaries
            if entry.has_system_message and supports_edits:
                yield RequestMessage("system", index)
            yield RequestMessage("user", index)
        elif _has_user_role(entry):
            yield RequestMessage("user", index)


def _has_user_role(entry: Entry) -> bool:
    if not isinstance(entry, OtherEntry):
        return isinstance(entry, UserMessage)
    has_user_role = {"custom-message": True, "user-shell": not entry.excluded, "branch-summary": entry.size > 0}
    return has_user_role.get(entry.kind, False)


def _supports_context_edits(version: str | None) -> bool:
    """Treat an unknown `version` as the latest."""
    return version is None or parse_version(version) >= _CONTEXT_EDITS_SINCE
