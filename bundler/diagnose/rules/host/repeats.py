"""Sections 5 and 10: duplicate work that a host's event log explains."""

from collections import defaultdict
from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.pi_sources import AGENT_SESSION, EXTENSION_LOADER, RPC_MODE, SESSION_MANAGER
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.diagnose.rules.host._logs import HostLogSegment, split_host_logs
from bundler.model.host import HostEvent
from bundler.model.stream import PROMPT_COMMANDS
from bundler.text import format_count, format_list

_COMMANDS_WITH_EFFECTS = (*PROMPT_COMMANDS, "bash")


def _has_side_effects(event: HostEvent) -> bool:
    return event.event == "command" and event.name in _COMMANDS_WITH_EFFECTS


@rule(
    "prompt.resent-on-timeout",
    section=5,
    layer="host",
    stage=Stage.STATE,
    pi_source=[RPC_MODE],
    explains=["prompt.resent", "prompt.resent-blindly", "prompt.while-busy", "rpc.duplicate-id", "tool.repeated"],
)
def check_prompt_resent_on_timeout(context: RuleContext) -> Iterator[RuleMatch]:
    """The host resent a prompt after a timeout without checking whether it had arrived."""
    events = [index for log in split_host_logs(context) for indexes in _iter_retransmissions(log) for index in indexes]
    if events:
        yield RuleMatch(
            "The host sent a prompt again after a timeout",
            f"{format_count(len(events) // 3, 'command')} went out again with the same content. A timeout does not "
            "mean that Pi missed the first, and Pi runs both.",
            "After a timeout, ask get_state and get_entries whether the prompt arrived. Give each side effect an "
            "idempotency key that is constant across attempts.",
            events=events,
        )


def _iter_retransmissions(log: HostLogSegment) -> Iterator[tuple[int, int, int]]:
    sent: dict[str | None, tuple[int, object]] = {}
    timed_out: dict[object, tuple[int, int]] = {}
    for index, event in log:
        if _has_side_effects(event):
            content = event.name, event.command_id if event.same is None else event.same
            if content in timed_out:
                yield *timed_out.pop(content), index
            sent[event.command_id] = index, content
        elif event.event == "timeout" and event.command_id is not None and event.command_id in sent:
            first, lost = sent[event.command_id]
            timed_out[lost] = first, index
        elif event.event == "command" and event.name in ("get_entries", "get_messages"):
            timed_out = {}


@rule(
    "session.two-owners",
    section=5,
    layer="host",
    stage=Stage.STATE,
    pi_source=[SESSION_MANAGER],
    explains=["session.two-writers", "tool.repeated"],
)
def check_session_two_owners(context: RuleContext) -> Iterator[RuleMatch]:
    """Two windows or processes alternately prompted one session without reopening it."""
    last_owners: dict[object, tuple[int, int]] = {}
    active_owners: dict[object, set[int]] = defaultdict(set)
    events: list[int] = []
    for index, event in context.host_events:
        session = event.session, event.recorder  # the recorder and the host describe the same work
        if event.event in ("session_start", "session_created", "session_switch", "worker_start"):
            if event.reason != "reload":
                active_owners[session].discard(event.owner)
        elif event.session is not None and (event.event == "run_start" or _has_side_effects(event)):
            earlier_index, previous = last_owners.get(session, (index, event.owner))
            if previous != event.owner and event.owner in active_owners[session]:
                events += [earlier_index, index]
            last_owners[session] = index, event.owner
            active_owners[session].add(event.owner)
    if events:
        yield RuleMatch(
            "Two owners prompted one session",
            "A window or process continued the session after another one had prompted it. Neither knows what the other "
            "did, so work can be done twice.",
            "Let one owner hold a lease on a session and make the others read-only, or give each a fork.",
            severity="warning",
            events=events,
        )


def _find_duplicate_handlers(context: RuleContext, *, across_reload: bool) -> list[tuple[int, int, HostEvent]]:
    """Return `(earlier index, index, event)` for each registration of an already registered handler."""
    found = []
    for log in split_host_logs(context):
        registered: dict[object, tuple[int, HostEvent]] = {}
        last_reload = -1
        for index, event in log:
            handler = event.extension, event.name, event.same
            if event.event in ("reload", "session_switch"):
                last_reload = index
            elif event.event == "worker_exit":
                registered = {}
            elif event.event == "handler_removed":
                registered.pop(handler, None)
            elif event.event == "handler_registered":
                earlier_index, earlier = registered.get(handler, (index, event))
                dropped_by_pi = earlier.via == "runtime" and earlier_index < last_reload
                if earlier_index < index and (earlier_index < last_reload) == across_reload and not dropped_by_pi:
                    found.append((earlier_index, index, event))
                registered[handler] = index, event
    return found


def _build_handler_match(
    duplicates: list[tuple[int, int, HostEvent]], title: str, detail: str, advice: str
) -> RuleMatch:
    return RuleMatch(
        f"{format_list(event.extension or 'An extension' for _, _, event in duplicates)} {title}",
        f"{detail}: {format_list(event.name or 'a handler' for _, _, event in duplicates)}. Each event now runs both.",
        advice,
        events=[index for first, second, _ in duplicates for index in (first, second)],
    )


@rule("handler.registered-twice", section=5, layer="extension", stage=Stage.STATE, pi_source=[EXTENSION_LOADER])
def check_handler_registered_twice(context: RuleContext) -> Iterator[RuleMatch]:
    """One extension instance registered the same handler twice."""
    if duplicates := _find_duplicate_handlers(context, across_reload=False):
        advice = "Call pi.on once, in the factory, and not from another handler or a command."
        yield _build_handler_match(
            duplicates, "registered a handler twice", "Registered again while still active", advice
        )


@rule(
    "reload.leftover-handler",
    section=10,
    layer="extension",
    stage=Stage.STATE,
    pi_source=[AGENT_SESSION, EXTENSION_LOADER],
    explains=["reload.old-callback"],
)
def check_reload_leftover_handler(context: RuleContext) -> Iterator[RuleMatch]:
    """A timer, watcher or listener was not removed on reload and was registered again."""
    if duplicates := _find_duplicate_handlers(context, across_reload=True):
        advice = "Start timers, watchers and listeners in session_start, and stop them in session_shutdown."
        yield _build_handler_match(
            duplicates, "leaked a handler on reload", "Never removed, and then added again", advice
        )
