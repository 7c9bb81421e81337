"""Tool results that would reach the provider without their calls."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from bundler.diagnose.branch import (
    RequestMessage,
    build_request_messages,
    get_call_ids,
    get_context_entries,
)
from bundler.diagnose.context import RuleContext
from bundler.diagnose.evidence import get_history_severity
from bundler.diagnose.pi_sources import SESSION_MANAGER, TRANSFORM_MESSAGES
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.entries import AssistantMessage, Compaction, Entry, OtherEntry, ToolResult
from bundler.text import format_list

# Each value is (title, explanation).
_SHAPES = {
    "empty-id": ("A tool call or result has an empty id", "Nothing can pair a result with such a call."),
    "compacted": (
        "A compaction separated a tool result from its call",
        "The compaction keeps the result, but the call went into the summary.",
    ),
    "interrupted": (
        "A message separates a tool call from its result",
        'At that message Pi answers the call with "No result provided", and the real result then has no call.',
    ),
    "failed-reply": (
        "A tool result belongs to a failed or aborted reply",
        "Pi leaves such a reply out of each request, but still sends the result.",
    ),
    "edited": ("A context edit removed a tool call and left its result", "An edit changes only the entry it names."),
    "repeated": ("A tool call has two results", "Providers accept one result for each call."),
    "no-call": ("A tool result has no call", "No earlier reply on the branch makes that call."),
}


class PairingFault(Struct, frozen=True):
    shape: str
    call_id: str
    events: tuple[int, ...]
    """Timeline indexes of the call, any intervening entry, and the result."""


@rule(
    "session.tool-pairing",
    section=1,
    layer="session",
    stage=Stage.STATE,
    pi_source=[TRANSFORM_MESSAGES, SESSION_MANAGER],
    explains=["model.failed:tool-pairing"],
)
def check_session_tool_pairing(context: RuleContext) -> Iterator[RuleMatch]:
    """The rebuilt context contains a tool result that does not follow its call, or an empty call id.

    A call without a result is valid, because Pi inserts a synthetic result.
    """
    by_shape: defaultdict[str, list[PairingFault]] = defaultdict(list)
    for fault in find_pairing_faults(context):
        by_shape[fault.shape].append(fault)
    for shape, faults in by_shape.items():
        title, reason = _SHAPES[shape]
        events = sorted({index for fault in faults for index in fault.events})
        severity = get_history_severity(context, events[-1], "tool-pairing")
        consequences = {
            "error": "The provider refuses every request that holds this.",
            "warning": "Most providers will refuse the next request.",
            "info": "This provider has answered since, but a stricter one would refuse.",
        }
        calls = "" if shape == "empty-id" else f" Calls: {format_list(fault.call_id for fault in faults)}."
        yield RuleMatch(
            title,
            f"{reason} {consequences[severity]} Entries: "
            f"{format_list(_format_entry(context, index) for index in events)}.{calls}",
            f"Use /tree to go back to before {_format_entry(context, faults[0].events[0])}, or start a new session. A "
            "retry sends the same history again.",
            severity=severity,
            cause="tool-pairing",
            events=events,
            signature=[shape],
        )


def find_pairing_faults(context: RuleContext) -> Iterator[PairingFault]:
    """Yield each pairing fault in the request that Pi would build from `context`."""
    pi = context.bundle.install.pi
    sent = build_request_messages(context.branch, pi.version if pi else None)
    analyzer = _PairingAnalyzer(context, sent)
    open_calls: dict[str, int] = {}
    for message in sent:
        if message.role == "toolResult" and not message.synthetic:
            if open_calls.get(message.call_ids[0]):
                open_calls[message.call_ids[0]] -= 1
            elif not getattr(context.events[message.event], "parent_omitted", False):
                yield analyzer.classify_result(message.event, message.call_ids[0])
        elif message.role in ("user", "assistant"):
            open_calls = Counter(message.call_ids) if message.call_ids else {}
            if "" in open_calls:
                yield PairingFault("empty-id", "", (message.event,))


class _PairingAnalyzer:
    """Determines why a tool result has no matching call."""

    def __init__(self, context: RuleContext, sent: list[RequestMessage]) -> None:
        self._rule_context, self._sent = context, sent

    def classify_result(self, result: int, call_id: str) -> PairingFault:
        if not call_id:
            return PairingFault("empty-id", "", (result,))
        call = self._calls.get(result)
        if call is None:
            return PairingFault("no-call", call_id, (result,))
        shape, intervening = self._classify_shape(call, result)
        return PairingFault(shape, call_id, (call, *intervening, result))

    def _classify_shape(self, call: int, result: int) -> tuple[str, list[int]]:
        reply = self._rule_context.events[call]
        if call not in self._context_entries:
            return "compacted", [next(iter(self._context_entries))]
        if isinstance(reply, AssistantMessage) and reply.stop in ("error", "aborted"):
            return "failed-reply", []
        if (edit := self._edits.get(getattr(reply, "id", None))) is not None:
            return "edited", [edit]
        following = bisect_right(self._turns, call)
        between = [index for index in self._turns[following : following + 1] if index < result]
        return "interrupted" if between else "repeated", between

    @cached_property
    def _context_entries(self) -> dict[int, Entry]:
        return dict(get_context_entries(self._rule_context.branch))

    @cached_property
    def _calls(self) -> dict[int, int | None]:
        """Map each result's index to that of the latest preceding reply with its call id."""
        latest: dict[str, int] = {}
        calls = {}
        for index, entry in self._rule_context.branch:
            if isinstance(entry, AssistantMessage):
                latest |= dict.fromkeys(get_call_ids(entry), index)
            elif isinstance(entry, ToolResult):
                calls[index] = latest.get(entry.call_id)
        return calls

    @cached_property
    def _edits(self) -> dict[str | None, int]:
        others = ((index, entry) for index, entry in self._context_entries.items() if isinstance(entry, OtherEntry))
        return {entry.target: index for index, entry in others if entry.removes_target or entry.drops_calls}

    @cached_property
    def _turns(self) -> list[int]:
        """Indexes at which Pi closes open calls. This excludes the last compaction, whose summary is sent first."""
        turn_indexes = {message.event for message in self._sent if message.role in ("user", "assistant")}
        replies = {index for index, entry in self._context_entries.items() if isinstance(entry, AssistantMessage)}
        summary = {index for index, entry in list(self._context_entries.items())[:1] if isinstance(entry, Compaction)}
        return sorted((turn_indexes | replies) - summary)


def _format_entry(context: RuleContext, index: int) -> str:
    event = context.events[index]
    line = getattr(event, "line", None)
    return f"{event.kind} {getattr(event, 'id', None) or 'entry'}" + (f" (line {line})" if line else "")
