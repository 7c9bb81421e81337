"""Recipes for faults in the session file. Pi opens the file and receives one prompt."""

from bundler.diagnose.context import RuleContext
from bundler.diagnose.finding import Finding
from bundler.model.entries import ToolResult
from bundler.replay.filler import Json
from bundler.replay.recipes.scenario import Recipe, ReplayScenario, expect_reproduced
from bundler.replay.session import TORN_LINE, list_stored_entries

_MIN_MESSAGE_CHARS = 10  # a shorter message could match an unrelated crash


def expect_any_unpaired_result(context: RuleContext) -> Json:
    """Expect any tool result in `context` to be unpaired, except one whose call was omitted from the excerpt."""
    ids = {result.call_id for _, result in context.get_events(ToolResult) if not result.parent_omitted}
    return expect_reproduced("unpaired-result", ids=sorted(ids))


def _build_pairing_scenario(context: RuleContext, finding: Finding) -> ReplayScenario:
    events = (context.events[index] for index in finding.events)
    call_ids = [event.call_id for event in events if isinstance(event, ToolResult)]
    ids = [""] if finding.signature == ("empty-id",) else call_ids
    return ReplayScenario([expect_reproduced("unpaired-result", ids=ids)])


def _build_lost_entries_scenario(context: RuleContext, finding: Finding) -> ReplayScenario:
    timeline = context.bundle.timeline
    damage = timeline.session.damage if timeline.session else ()
    unlinked_ids = [item.entry for item in damage if item.problem in ("missing-parent", "missing-id")]
    expected = []
    if finding.signature == ("torn-line",):
        expected.append(expect_reproduced("joins-torn-line", text=TORN_LINE))
    elif unlinked_ids and (entries := list_stored_entries(timeline)):
        _, first_entry = entries[0]
        expected.append(expect_reproduced("history-truncated", ids=unlinked_ids, first=first_entry.id))
    expected.append(expect_any_unpaired_result(context))
    return ReplayScenario(expected, caveat="It skipped the damaged line and kept the history.")


def _build_cycle_scenario(context: RuleContext, finding: Finding) -> ReplayScenario:
    return ReplayScenario(
        [expect_reproduced("session-never-opens"), expect_any_unpaired_result(context)],
        caveat="It found no cycle on the branch.",
    )


def _build_crash_scenario(context: RuleContext, finding: Finding) -> ReplayScenario | None:
    """Replay a crash in Pi's own code, since the session's structure may cause it even if no rule identifies how."""
    crashes = [fault for fault in context.bundle.faults.faults if fault.kind == "uncaught"]
    if not crashes or not crashes[-1].error or len(crashes[-1].error.message) < _MIN_MESSAGE_CHARS:
        return None
    if any(frame.owner in ("extension", "host") for frame in crashes[-1].frames):
        return None
    caveat = "The crash needs more than the session's structure, such as its content or a terminal."
    return ReplayScenario([expect_reproduced("exits-with-error", text=crashes[-1].error.message)], caveat=caveat)


RECIPES: dict[str, Recipe] = {
    "session.tool-pairing": _build_pairing_scenario,
    "session.bad-arguments": lambda *_: ReplayScenario([expect_reproduced("arguments-not-object")]),
    "session.unreadable": lambda *_: ReplayScenario([expect_reproduced("exits-with-error", text="not a valid")]),
    "session.empty-entry": lambda *_: ReplayScenario(
        [expect_reproduced("exits-with-error", text="Cannot read properties of")]
    ),
    "session.bad-line": _build_lost_entries_scenario,
    "session.missing-parent": _build_lost_entries_scenario,
    "session.duplicate-id": _build_cycle_scenario,
    "session.cycle": _build_cycle_scenario,
    "worker.crashed": _build_crash_scenario,
}
