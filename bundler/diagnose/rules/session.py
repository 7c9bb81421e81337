"""Session files that are corrupt, too new, or not the one with the fault."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from bundler.diagnose.branch import get_context_entries
from bundler.diagnose.context import RuleContext
from bundler.diagnose.evidence import find_matching_errors, get_history_severity
from bundler.diagnose.pi_sources import SESSION_MANAGER, TRANSFORM_MESSAGES
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.timeline import Damage
from bundler.text import format_count, format_list

NEWEST_KNOWN_SESSION_FORMAT = 3
_BACKUP_ADVICE = "Quit Pi and keep a copy of the session file."
_SYMPTOMS_OF_LOST_ENTRIES = ["session.tool-pairing", "model.failed:tool-pairing"]
_SYMPTOMS_OF_A_CRASH = ["worker.crashed", "worker.killed", "worker.exited", "worker.bad-exit", "rpc.unanswered"]
_UNREADABLE = {
    "utf-16": ("is saved as UTF-16", "Save it as UTF-8 with no byte-order mark."),
    "byte-order-mark": ("starts with a byte-order mark", "Save it as UTF-8 with no byte-order mark."),
    "no-header": (
        "does not start with a session header",
        "Put back its first line: copy that of another session of this project, and give it a new id.",
    ),
}


def _find_damage(context: RuleContext, *problems: str) -> list[Damage]:
    session = context.bundle.timeline.session
    return [damage for damage in session.damage if damage.problem in problems] if session else []


def _format_locations(found: Sequence[Damage]) -> str:
    locations = [f"line {damage.line}" + (f" (entry {damage.entry})" if damage.entry else "") for damage in found]
    more = sum(damage.repeats for damage in found)
    return format_list(locations) + (f", and {more:,} earlier" if more else "")


def _find_damaged_events(context: RuleContext, found: Sequence[Damage]) -> list[int]:
    """Return the index of the entry on, or else after, each damaged line."""
    entries = [(entry.line, index) for index, entry in context.entries if entry.line]
    positions = (bisect_left(entries, (damage.line or 0, 0)) for damage in found)
    return [entries[min(position, len(entries) - 1)][1] for position in positions if entries]


def _is_on_branch(found: Sequence[Damage]) -> bool:
    return any(damage.on_branch for damage in found)


def _format_off_branch_note(found: Sequence[Damage]) -> str:
    return "" if _is_on_branch(found) else " The branch that Pi resumes is not affected."


@rule(
    "session.unreadable",
    section=None,
    layer="session",
    stage=Stage.START,
    pi_source=[SESSION_MANAGER],
    explains=["session.bad-line", "session.missing-parent", *_SYMPTOMS_OF_A_CRASH],
)
def check_session_unreadable(context: RuleContext) -> Iterator[RuleMatch]:
    """The session header is missing, truncated or wrongly encoded."""
    for damage in _find_damage(context, *_UNREADABLE)[:1]:
        fault, remedy = _UNREADABLE[damage.problem]
        yield RuleMatch(
            f"The session file {fault}",
            "Pi refuses to open it as not a valid session, and --continue and /resume silently skip it.",
            f"{_BACKUP_ADVICE} {remedy}",
            signature=[damage.problem],
        )


@rule(
    "session.bad-line",
    section=None,
    layer="session",
    stage=Stage.STATE,
    pi_source=[SESSION_MANAGER],
    explains=["session.missing-parent", *_SYMPTOMS_OF_LOST_ENTRIES],
)
def check_session_bad_line(context: RuleContext) -> Iterator[RuleMatch]:
    """A session line is truncated or is not an entry, so Pi silently skips it."""
    if found := _find_damage(context, "bad-line"):
        count = len(found) + sum(damage.repeats for damage in found)
        cuts_history = _is_on_branch(_find_damage(context, "missing-parent"))
        yield RuleMatch(
            f"The session file has {format_count(count, 'line')} that Pi cannot read",
            f"See {_format_locations(found)}. Pi silently skips such a line, so the entry on it is lost. A write that "
            "was cut short leaves one, as do two processes that write to one file.",
            f"{_BACKUP_ADVICE} Repair the line, or delete it and give the next entry the id of the entry before as "
            "parentId.",
            severity="error" if cuts_history else "warning",
            events=_find_damaged_events(context, found),
            signature=["bad-line"],
        )
    if found := _find_damage(context, "torn-line"):
        yield RuleMatch(
            "The session file ends in the middle of an entry",
            f"Pi was stopped, or the disk filled, while it wrote {_format_locations(found)}. That entry is lost. "
            "Before 0.84.4, Pi joins the next entry to the torn one, which loses that too and cuts off all earlier "
            "history.",
            f"{_BACKUP_ADVICE} Delete the last line before you resume, and check the free disk space.",
            severity="warning",
            events=_find_damaged_events(context, found),
            signature=["torn-line"],
        )


@rule(
    "session.missing-parent",
    section=None,
    layer="session",
    stage=Stage.STATE,
    pi_source=[SESSION_MANAGER],
    explains=_SYMPTOMS_OF_LOST_ENTRIES,
)
def check_session_missing_parent(context: RuleContext) -> Iterator[RuleMatch]:
    """A session entry has no id or references a missing parent, which truncates the history."""
    for problem, fault in (("missing-parent", "names a parent that is not in the file"), ("missing-id", "has no id")):
        if found := _find_damage(context, problem):
            yield RuleMatch(
                f"A session entry {fault}",
                f"See {_format_locations(found)}. Pi follows parents back from the last entry and stops at the break, "
                f"so neither the user nor the model sees what came before it.{_format_off_branch_note(found)}",
                f"{_BACKUP_ADVICE} Give the entry an id of its own, and the id of the entry before it as parentId.",
                severity="error" if _is_on_branch(found) else "info",
                events=_find_damaged_events(context, found),
                signature=[problem],
            )


@rule(
    "session.duplicate-id",
    section=None,
    layer="session",
    stage=Stage.START,
    pi_source=[SESSION_MANAGER],
    explains=["session.cycle", "session.two-writers", *_SYMPTOMS_OF_LOST_ENTRIES],
)
def check_session_duplicate_id(context: RuleContext) -> Iterator[RuleMatch]:
    """Two session entries have the same id."""
    if found := _find_damage(context, "duplicate-id"):
        loops = _is_on_branch(_find_damage(context, "cycle"))
        ids = {damage.entry for damage in found}
        yield RuleMatch(
            "Session entries share an id",
            f"An id is used again on {_format_locations(found)}. Pi knows only the later entry, so the children of "
            "the earlier one get the wrong "
            f"parent{', which here closes a loop' if loops else ''}.{_format_off_branch_note(found)}",
            f"{_BACKUP_ADVICE} Delete the repeated lines, or give them new ids. Look for a sync tool, a merge or a "
            "second process that wrote to the file.",
            severity="error" if loops else "warning" if _is_on_branch(found) else "info",
            events=[index for index, entry in context.entries if entry.id in ids],
        )


@rule(
    "session.cycle",
    section=None,
    layer="session",
    stage=Stage.START,
    pi_source=[SESSION_MANAGER],
    explains=_SYMPTOMS_OF_A_CRASH,
)
def check_session_cycle(context: RuleContext) -> Iterator[RuleMatch]:
    """A session entry is its own ancestor, so Pi loops until it runs out of memory."""
    if found := _find_damage(context, "cycle"):
        yield RuleMatch(
            "The session's entries form a loop",
            f"The parents of {_format_locations(found)} lead back to it. When Pi opens such a branch it hangs, and "
            f"then fails with an out-of-memory error.{_format_off_branch_note(found)}",
            f"{_BACKUP_ADVICE} Give that entry the id of the entry before it as parentId.",
            severity="error" if _is_on_branch(found) else "info",
            events=_find_damaged_events(context, found),
        )


@rule(
    "session.empty-entry",
    section=None,
    layer="session",
    stage=Stage.START,
    pi_source=[SESSION_MANAGER],
    explains=_SYMPTOMS_OF_A_CRASH,
)
def check_session_empty_entry(context: RuleContext) -> Iterator[RuleMatch]:
    """A message entry has no message, so Pi throws a TypeError on opening the branch."""
    if found := _find_damage(context, "missing-message"):
        yield RuleMatch(
            "A message entry of the session holds no message",
            f"See {_format_locations(found)}. Pi reads the role of each message on a branch, and "
            f"throws.{_format_off_branch_note(found)}",
            f"{_BACKUP_ADVICE} Delete the entry, and give its parentId to the entry after it.",
            severity="error" if _is_on_branch(found) else "info",
            events=_find_damaged_events(context, found),
        )


@rule(
    "session.bad-arguments",
    section=None,
    layer="session",
    stage=Stage.STATE,
    pi_source=[TRANSFORM_MESSAGES],
    explains=["model.failed:bad-request"],
)
def check_session_bad_arguments(context: RuleContext) -> Iterator[RuleMatch]:
    """A stored tool call's arguments are not a JSON object."""
    if found := _find_damage(context, "arguments-not-object"):
        events = _find_damaged_events(context, found)
        sent = [index for index, _ in get_context_entries(context.branch) if index in events]
        yield RuleMatch(
            "A stored tool call has arguments that are not an object",
            f"See {_format_locations(found)}. Pi sends the call again with each request, and a provider that checks "
            f"it refuses them all.{_format_off_branch_note(found)}",
            f"Go back to before that reply with /tree. Or: {_BACKUP_ADVICE} Make the call's arguments an object.",
            severity=get_history_severity(context, max(sent), "bad-request") if sent else "info",
            events=events,
        )


@rule(
    "session.missing-usage",
    section=None,
    layer="session",
    stage=Stage.START,
    pi_source=[SESSION_MANAGER],
    explains=_SYMPTOMS_OF_A_CRASH,
)
def check_session_missing_usage(context: RuleContext) -> Iterator[RuleMatch]:
    """A stored reply has no `usage`, and Pi threw a TypeError on reading its token counts."""
    events = [index for index, reply in context.replies if reply.id and not reply.usage]
    if events and find_matching_errors(
        context, r"reading '(?:input|output|cacheRead|totalTokens|cost|total)'|\.usage\."
    ):
        yield RuleMatch(
            "A reply in the session file has no usage field",
            f"Pi reads the token counts of every reply, and fails on {format_count(len(events), 'reply', 'replies')}. "
            "A converter, an extension or a host wrote them.",
            f"{_BACKUP_ADVICE} Add a usage object with zero counts and costs to those entries.",
            confidence="likely",
            events=events,
        )


@rule("session.newer-format", section=None, layer="session", stage=Stage.INSTALL)
def check_session_newer_format(context: RuleContext) -> Iterator[RuleMatch]:
    """The session file's format version is newer than any that this release reads."""
    session = context.bundle.timeline.session
    if session and session.version and session.version > NEWEST_KNOWN_SESSION_FORMAT:
        yield RuleMatch(
            f"Session format {session.version} is newer than this pi-bundle knows",
            f"The file was read as format {NEWEST_KNOWN_SESSION_FORMAT}, so the timeline can be incomplete or wrong.",
            "Upgrade pi-bundle, then collect again.",
            severity="info",
        )


@rule("session.other-failed", section=None, layer="session", stage=Stage.STATE)
def check_session_other_failed(context: RuleContext) -> Iterator[RuleMatch]:
    """Another session of this directory ended in an error in the last 24 hours."""
    other = context.bundle.timeline.other_failed_session
    if other and context.last_stop_reason != "error":
        yield RuleMatch(
            "Another recent session of this directory ended in an error",
            "This report describes the current or latest session, which did not. The other session is not included.",
            f"If that is the problem, run pi-bundle collect --session {other.id}, or select it with collect -i.",
            severity="info",
        )
