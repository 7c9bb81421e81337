"""Recipes for faults in the host's RPC commands. Pi receives the same sequence of lines, with placeholder content."""

from collections.abc import Collection, Sequence

from bundler.diagnose.context import RuleContext
from bundler.diagnose.finding import Finding
from bundler.limits import MAX_LEAD_IN_LINES, MAX_PLAYED_EVENTS
from bundler.model.stream import BadLine, Command, Response
from bundler.replay.filler import Json
from bundler.replay.recipes.scenario import Recipe, ReplayScenario, expect_reproduced, expect_scripted
from bundler.replay.script import UNKNOWN_COMMAND, HostLine, build_line_step, build_step, is_inert_command


def _index_host_lines(context: RuleContext) -> dict[int, HostLine]:
    """Return the lines that the host sent, keyed by timeline index."""
    if not context.has_source("commands"):
        return dict(context.get_events(Response))
    bad = [(index, line) for index, line in context.get_events(BadLine) if line.stream == "commands"]
    return dict(sorted([*context.get_events(Command), *bad], key=lambda indexed_line: indexed_line[0]))


def _find_faulty_lines(context: RuleContext, finding: Finding) -> dict[int, HostLine]:
    """Return the lines that `finding` references, directly or through their responses."""
    responses = (event for index in finding.events if isinstance(event := context.events[index], Response))
    answered = {response.answers_line for response in responses if response.answers_line}
    lines = _index_host_lines(context).items()
    return {index: line for index, line in lines if index in finding.events or getattr(line, "line", None) in answered}


def _build_sequence_scenario(
    context: RuleContext, faulty: dict[int, HostLine], expected: Sequence[Json], overlap: Collection[int] = ()
) -> ReplayScenario | None:
    """Send the `faulty` lines, preceded by the valid commands before them."""
    if not faulty:
        return None
    last = max(faulty)
    valid_commands = [
        (index, line) for index, line in context.get_events(Command) if index < last and not line.unterminated
    ]
    lines = dict(valid_commands[-MAX_LEAD_IN_LINES:]) | faulty
    unknown = {
        reply.command for _, reply in context.get_events(Response) if reply.error and "Unknown" in reply.error.message
    }
    steps = [
        build_line_step(line, overlaps=index in overlap, unknown=getattr(line, "command", None) in unknown)
        for index, line in sorted(lines.items())
    ]
    first = min(lines)
    return ReplayScenario(expected, steps, first, context.events[first : first + MAX_PLAYED_EVENTS])


def _list_command_ids(faulty: dict[int, HostLine]) -> list[str]:
    return sorted({line.id for line in faulty.values() if isinstance(line, Command) and line.id is not None})


def _build_framing_scenario(context: RuleContext, finding: Finding) -> ReplayScenario | None:
    lines = _find_faulty_lines(context, finding).items()
    faulty = {index: line for index, line in lines if not (isinstance(line, BadLine) and line.problem == "too-long")}
    expected = [expect_reproduced("exits-with-error", text="properties of null")]
    if finding.rule != "rpc.null-command":
        expected.append(expect_reproduced("line-rejected"))
    return _build_sequence_scenario(context, faulty, expected)


def _build_duplicate_id_scenario(context: RuleContext, finding: Finding) -> ReplayScenario | None:
    faulty = _find_faulty_lines(context, finding)
    overlap = [index for index in list(faulty)[:-1] if getattr(faulty[index], "command", None) != "prompt"]
    expected = [expect_reproduced("id-answered-twice", ids=_list_command_ids(faulty))]
    return _build_sequence_scenario(context, faulty, expected, overlap)


def _build_resent_scenario(context: RuleContext, finding: Finding) -> ReplayScenario | None:
    faulty = _find_faulty_lines(context, finding)
    ids = _list_command_ids(faulty)
    if any(reply.id in ids and not reply.success for _, reply in context.get_events(Response)):
        return _build_busy_scenario(context, finding)
    return _build_sequence_scenario(context, faulty, [expect_reproduced("prompt-ran-twice", ids=ids)])


def _build_unknown_command_scenario(context: RuleContext, finding: Finding) -> ReplayScenario | None:
    faulty = _find_faulty_lines(context, finding)
    names = {
        line.command for line in faulty.values() if not isinstance(line, BadLine) and is_inert_command(line.command)
    }
    expected = [expect_reproduced("command-rejected", text=f"Unknown command: {name}") for name in sorted(names)]
    expected.append(expect_scripted("command-rejected", text=UNKNOWN_COMMAND))
    return _build_sequence_scenario(context, faulty, expected)


def _build_unanswered_scenario(context: RuleContext, finding: Finding) -> ReplayScenario | None:
    """A missing line feed is the only cause of an unanswered command that a bundle records."""
    lines = _find_faulty_lines(context, finding).items()
    unterminated = [(index, line) for index, line in lines if isinstance(line, Command) and line.unterminated]
    scenario = _build_sequence_scenario(context, dict(unterminated[:1]), [])
    # Pi responds to every other line, and to the runner's initial command.
    return scenario and scenario._replace(expected=[expect_reproduced("unanswered", count=len(scenario.steps))])


def _build_busy_scenario(context: RuleContext, finding: Finding) -> ReplayScenario:
    prompts = [build_step("for-answer", id=f"replay-{number}", type="prompt", message="filler") for number in (1, 2)]
    return ReplayScenario([expect_reproduced("command-rejected", text="already processing")], prompts, stall="reply")


def _build_context_only_scenario(context: RuleContext, finding: Finding) -> ReplayScenario:
    steps = [build_step("for-answer", id=f"replay-{name}", type=f"get_{name}") for name in ("messages", "entries")]
    return ReplayScenario([expect_reproduced("messages-fewer-than-entries")], steps)


RECIPES: dict[str, Recipe] = {
    "rpc.bad-framing": _build_framing_scenario,
    "rpc.null-command": _build_framing_scenario,
    "rpc.duplicate-id": _build_duplicate_id_scenario,
    "rpc.unknown-command": _build_unknown_command_scenario,
    "rpc.unanswered": _build_unanswered_scenario,
    "prompt.resent": _build_resent_scenario,
    "prompt.while-busy": _build_busy_scenario,
    "history.context-only": _build_context_only_scenario,
}
