"""Section 5: a tool ran twice."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from operator import itemgetter

from msgspec import Struct

from bundler.diagnose.context import RuleContext, cache_per_context
from bundler.diagnose.pi_sources import AGENT_LOOP, RPC_MODE, SESSION_MANAGER
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.entries import AssistantMessage, ToolCall, ToolResult, UserMessage
from bundler.model.timeline import Gap
from bundler.text import format_count, format_list

_RETRY_ADVICE = (
    "Undo the duplicate effect if it matters. When a response is lost, ask get_state and get_entries whether the "
    "prompt arrived instead of sending it again, and give side effects an idempotency key of your own."
)


class RepeatedPrompt(Struct, frozen=True):
    """Two consecutive prompts with equal text."""

    equality_id: int
    calls: list[tuple[int, ToolCall]]
    """Calls with side effects that both prompts caused."""
    is_new_session: bool
    """The first prompt was answered in a different session."""
    is_premature: bool
    """The second prompt arrived while the first was running, or after it failed."""


@cache_per_context
def _find_repeated_prompts(context: RuleContext) -> list[RepeatedPrompt]:
    prompts, calls = context.get_events(UserMessage), context.side_effect_calls
    reply_indexes = [index for index, reply in context.replies if reply.stop == "stop"]
    premature_indexes = _find_premature_prompts(context)
    end_indexes = [index for index, _ in prompts[2:]] + [len(context.events)]
    repeats = []
    for ((first, earlier), (second, later)), end in zip(pairwise(prompts), end_indexes, strict=False):
        if earlier.same is None or earlier.same != later.same or earlier.abandoned:
            continue
        start, middle, stop = (bisect(calls, index, key=itemgetter(0)) for index in (first, second, end))
        first_keys = {_get_call_key(call) for _, call in calls[start:middle] if call.same is not None}
        shared_keys = first_keys.intersection(_get_call_key(call) for _, call in calls[middle:stop])
        duplicates = [(index, call) for index, call in calls[start:stop] if _get_call_key(call) in shared_keys]
        is_across_sessions = (earlier.id is None) != (later.id is None)  # only the chosen session's entries have ids
        is_new_session = is_across_sessions and bisect(reply_indexes, first) < bisect(reply_indexes, second)
        repeats.append(RepeatedPrompt(earlier.same, duplicates, is_new_session, second in premature_indexes))
    return repeats


def _find_premature_prompts(context: RuleContext) -> set[int]:
    """Return the indexes of prompts sent before the previous run settled, or sent by a host after it failed."""
    found: set[int] = set()
    if not any(step.kind == "agent-settled" for _, step in context.lifecycle_steps):
        return found  # no output, or a Pi version without agent_settled
    running = failed = prompted = False
    for index, event in enumerate(context.events):
        if isinstance(event, UserMessage):
            found.update([index] if prompted or failed else [])
            prompted, failed = running, False
        elif isinstance(event, AssistantMessage):
            failed = running and event.stop == "error" and context.has_source("commands")
        elif event.kind == "agent-start":
            running = True
        elif event.kind in ("agent-settled", "gap"):
            running = prompted = False
    return found


def _get_call_key(call: ToolCall) -> tuple[str, int | None]:
    return call.tool, call.same


@rule(
    "prompt.resent",
    section=5,
    layer="host",
    stage=Stage.STATE,
    pi_source=[RPC_MODE],
    explains=["rpc.duplicate-id", "prompt.resent-blindly", "prompt.while-busy", "tool.repeated"],
)
def check_prompt_resent(context: RuleContext) -> Iterator[RuleMatch]:
    """The host sent a prompt twice with the same id, which Pi does not deduplicate."""
    transmissions: dict[tuple[str, int], list[int]] = defaultdict(list)
    for index, command in context.commands:
        if command.id is not None and command.same is not None:
            transmissions[command.id, command.same].append(index)
    duplicates = {key: indexes for key, indexes in transmissions.items() if len(indexes) > 1}
    repeats = _find_repeated_prompts(context)
    unrelated = {repeat.equality_id for repeat in repeats if repeat.is_new_session}
    unrelated -= {repeat.equality_id for repeat in repeats if not repeat.is_new_session}
    duplicates = {key: indexes for key, indexes in duplicates.items() if key[1] not in unrelated}
    if not duplicates:
        return
    texts = {same for _, same in duplicates}
    calls = [call for repeat in repeats if repeat.equality_id in texts for call in repeat.calls]
    tools = format_list(call.tool for _, call in calls)
    yield RuleMatch(
        f"A prompt was sent twice, so {tools} ran twice" if calls else "A prompt was sent twice",
        f"Command {format_list(command_id for command_id, _ in duplicates)} came again with the same id and text. "
        "Pi runs every prompt that it receives, whatever its id.",
        _RETRY_ADVICE,
        severity="error" if calls else "warning",
        events=[*(index for indexes in duplicates.values() for index in indexes), *(index for index, _ in calls)],
    )


@rule(
    "prompt.resent-blindly",
    section=5,
    layer="host",
    stage=Stage.REQUEST,
    pi_source=[RPC_MODE],
    explains=["tool.repeated", "tool.indeterminate"],
)
def check_prompt_resent_blindly(context: RuleContext) -> Iterator[RuleMatch]:
    """A prompt was resent during or after a failed first run, and repeated a call with side effects."""
    if calls := [call for repeat in _find_repeated_prompts(context) if repeat.is_premature for call in repeat.calls]:
        yield RuleMatch(
            f"A prompt was sent again before it had finished, so {format_list(call.tool for _, call in calls)} ran "
            "twice",
            "The second was queued behind the first, or followed a failed request or a worker crash. Both led to the "
            "same call with the same arguments.",
            _RETRY_ADVICE,
            severity="warning",
            confidence="likely",
            events=[index for index, _ in calls],
        )


@rule("tool.repeated", section=5, layer="tool", stage=Stage.SYMPTOM, pi_source=[AGENT_LOOP])
def check_tool_repeated(context: RuleContext) -> Iterator[RuleMatch]:
    """A call with side effects was repeated after an identical prompt or a failed request."""
    calls = [call for repeat in _find_repeated_prompts(context) if not repeat.is_new_session for call in repeat.calls]
    for failure_index, _ in context.failed_replies:
        position = bisect(context.side_effect_calls, failure_index, key=itemgetter(0))
        if 0 < position < len(context.side_effect_calls):
            earlier, later = context.side_effect_calls[position - 1 : position + 1]
            if earlier[1].same is not None and _get_call_key(earlier[1]) == _get_call_key(later[1]):
                calls += [earlier, later]
    if calls:
        yield RuleMatch(
            f"{format_list(call.tool for _, call in calls)} ran again with the same arguments",
            "The session cannot distinguish a deliberate repeat from a prompt or a turn that was retried.",
            "If it should have run once, look for a host that sends a prompt again under a new id. A host that logs "
            "its `command` and `timeout` events (--host-events) shows that.",
            severity="info",
            confidence="undetermined",
            events=[index for index, _ in calls],
        )


@rule("tool.called-twice", section=5, layer="provider", stage=Stage.REQUEST, pi_source=[AGENT_LOOP])
def check_tool_called_twice(context: RuleContext) -> Iterator[RuleMatch]:
    """One reply contains the same call with side effects twice, and Pi ran both."""
    succeeded = {result.call_id for _, result in context.results if result.failure is None}
    calls = context.side_effect_calls
    counts = Counter([(index, call.tool, call.same) for index, call in calls if call.id in succeeded])
    if duplicates := [(index, tool) for (index, tool, same), count in counts.items() if count > 1 and same is not None]:
        is_latest = context.events[duplicates[-1][0]].run == context.replies[-1][1].run
        yield RuleMatch(
            f"One reply called {format_list(tool for _, tool in duplicates)} twice with the same arguments",
            "Pi runs every call of a reply. The model repeated itself, or a gateway duplicated part of the stream.",
            "Undo the duplicate effect if it matters. If it happens again, try the provider without a gateway.",
            severity="warning" if is_latest else "info",
            confidence="likely",
            events=[index for index, _ in duplicates],
        )


@rule(
    "session.two-writers",
    section=5,
    layer="session",
    stage=Stage.STATE,
    pi_source=[SESSION_MANAGER],
)
def check_session_two_writers(context: RuleContext) -> Iterator[RuleMatch]:
    """Two runs wrote to one session file concurrently."""
    gap_indexes = [index for index, _ in context.get_events(Gap)]
    # Navigating the tree resumes with a prompt or a summary. Only a second writer separates a reply from its parent.
    separated = [
        (index, entry.parent)
        for (previous_index, previous), (index, entry) in pairwise(context.entries)
        if previous.id not in (entry.parent, entry.id, None)
        and isinstance(entry, (AssistantMessage, ToolResult))
        and bisect(gap_indexes, previous_index) == bisect(gap_indexes, index)
    ]
    entry_indexes = {entry.id: index for index, entry in context.entries if entry.id} if separated else {}
    interleaved = [index for index, parent in separated if parent and entry_indexes.get(parent, index) < index]
    if interleaved:
        yield RuleMatch(
            "Two processes wrote to this session at once",
            f"In {format_count(len(interleaved), 'location')}, an entry continues one run while the line above belongs "
            "to another. Each process saw only its own branch, and either may have repeated the other's work.",
            "Let one window or worker own a session file. Use /fork or /clone for a second one.",
            severity="warning",
            confidence="likely",
            events=interleaved,
        )
