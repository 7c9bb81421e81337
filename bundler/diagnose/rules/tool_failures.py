"""Section 4: tool calls that ran and failed, and calls that the model repeats without progress."""

from collections.abc import Iterator
from functools import cache
from itertools import takewhile

from bundler.diagnose.context import PI_TOOLS, RuleContext
from bundler.diagnose.error_format import normalize_error_message, quote_error, strip_alias_numbers
from bundler.diagnose.extensions import (
    describe_enabled_extensions,
    describe_incompatibility,
    find_tool_owners,
    format_extension,
)
from bundler.diagnose.known_errors import is_defect_error
from bundler.diagnose.pi_sources import AGENT_LOOP, SHELL
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.diagnose.tables import Explanation, load_table
from bundler.diagnose.tool_outcomes import FailureSeries, find_failure_series
from bundler.limits import MAX_FINDINGS
from bundler.model.entries import NestedCall
from bundler.model.verdict import Severity
from bundler.text import format_count, format_list

MIN_LOOP_FAILURES = 3
MIN_LOOP_CALLS = 6
_COMMAND_NOT_FOUND = 127


@rule(
    "tool.failing",
    section=4,
    layer="tool",
    stage=Stage.REQUEST,
    pi_source=[AGENT_LOOP],
    explains=["tool.maybe-blocked"],
)
def check_tool_failing(context: RuleContext) -> Iterator[RuleMatch]:
    """A tool returned an error, and no later call of it succeeded."""
    unrecovered = [series for series in find_failure_series(context) if not series.is_recovered]
    for series in unrecovered[-MAX_FINDINGS:]:
        if (series.last.error or _get_reason(series)) and not _is_argument_loop(context, series):
            yield _build_match(context, series, f"The tool {series.tool} failed", _get_severity(context, series))


@rule("tool.loop", section=4, layer="tool", stage=Stage.REQUEST, pi_source=[AGENT_LOOP])
def check_tool_loop(context: RuleContext) -> Iterator[RuleMatch]:
    """The model repeated a failing call, or ended the session by repeating one identical call."""
    loops = {series.tool: series for series in find_failure_series(context) if _is_argument_loop(context, series)}
    for series in list(loops.values())[-MAX_FINDINGS:]:
        is_current = not series.is_recovered and context.is_in_last_turn(series.events[-1])
        title = f"{series.tool} failed {len(series.failures):,} times in a row"
        yield _build_match(context, series, title, "error" if is_current else "info")
    if not context.calls or any(not series.is_recovered for series in loops.values()):
        return
    last = context.calls[-1][1]
    repeats = list(
        takewhile(lambda pair: (pair[1].tool, pair[1].same) == (last.tool, last.same), reversed(context.calls))
    )
    turn_indexes = {index for index, _ in repeats if context.is_in_last_turn(index)}
    if last.same is not None and len(turn_indexes) >= MIN_LOOP_CALLS:
        is_finished = context.last_stop_reason == "stop"  # as after polling for a result
        yield RuleMatch(
            f"The model is in a loop: it called {last.tool} {len(repeats):,} times with the same arguments",
            "Pi does not limit the number of turns, and runs each call again.",
            "Abort, go back with /tree and rephrase, or switch models. For a local model, check its sampling "
            "parameters, and that its context window is not truncating the history.",
            severity="info" if is_finished else "warning",
            confidence="likely",
            events=sorted(turn_indexes),
            signature=["identical", strip_alias_numbers(last.tool)],
        )


@rule(
    "tool.command-not-found",
    section=4,
    layer="tool",
    stage=Stage.REQUEST,
    pi_source=[SHELL],
)
def check_tool_command_not_found(context: RuleContext) -> Iterator[RuleMatch]:
    """The last shell commands all exited with status 127."""
    results = ((index, result) for index, result in reversed(context.results) if result.tool == "bash")
    failed = list(takewhile(lambda pair: pair[1].exit_code == _COMMAND_NOT_FOUND, results))
    if len(failed) >= MIN_LOOP_FAILURES:
        yield RuleMatch(
            f"The shell did not find the command in the last {len(failed):,} bash calls",
            "Each exited with status 127. Pi runs a non-interactive shell, which has no aliases and does not read "
            "the PATH changes in a shell's startup files.",
            "Install the program, or start Pi with it on PATH. shellCommandPrefix in settings.json can load a profile.",
            severity="warning",
            confidence="likely",
            events=[index for index, _ in failed],
        )


def _build_match(context: RuleContext, series: FailureSeries, title: str, severity: Severity) -> RuleMatch:
    error, reason, owners = series.last.error, _get_reason(series), find_tool_owners(context, series.tool)
    explanation = next((group[reason] for group in _load_explanations().values() if reason in group), None)
    origin = " from a script" if isinstance(series.last, NestedCall) else ""
    detail = f"{format_count(len(series.failures), 'call')}{origin} failed"
    detail += f", the last with {quote_error(error)}." if error else "."
    if owners:
        detail += f" It comes from {format_list(map(format_extension, owners))}."
        detail += describe_incompatibility(context, owners[0])
    elif series.tool not in PI_TOOLS and not series.tool.startswith("mcp__"):
        detail += describe_enabled_extensions(context)
    if series.is_recovered:
        detail += " A later call succeeded."
    is_defect = is_defect_error(series.last.error)
    if explanation:
        next_step = explanation.next_step
    elif is_defect and series.tool not in PI_TOOLS:
        next_step = "Update the extension that provides the tool. If it still fails, report this error to its author."
    else:
        next_step = "Correct what the error names. The tool's result in the session has the whole message."
    return RuleMatch(
        f"{title}: {explanation.reason}" if explanation else title,
        detail,
        next_step,
        severity=severity,
        confidence="certain" if explanation and severity == "error" else "likely",
        events=series.events,
        files=[owner.path for owner in owners],
        signature=[strip_alias_numbers(series.tool), reason or normalize_error_message(error)],
        layer="extension" if owners and is_defect else None,
    )


def _get_severity(context: RuleContext, series: FailureSeries) -> Severity:
    """A healthy session has failed calls too, such as a missing file or a web page that returns 404."""
    reason, last_index, count = _get_reason(series), series.events[-1], len(series.failures)
    if _is_argument_error(series):
        return "info"
    if is_defect_error(series.last.error) or (
        reason in _load_explanations()["environment"] and reason != "permission-denied"
    ):
        return "error"
    if not context.is_in_last_turn(last_index):
        return "warning" if count > 1 and not series.follows_success else "info"
    if count >= MIN_LOOP_FAILURES:
        return "error"
    has_continued = context.last_completed_index > last_index
    return "info" if has_continued and (series.follows_success or count == 1) else "warning"


def _is_argument_loop(context: RuleContext, series: FailureSeries) -> bool:
    """Probing different paths is exploration, so only edits and scripts count as a loop with varying arguments."""
    recent = [call for _, call in series.failures[-MIN_LOOP_FAILURES:]]
    if len(recent) < MIN_LOOP_FAILURES or not _is_argument_error(series):
        return False
    if series.tool in ("edit", "codemode") or series.last.failure == "timeout":
        return True
    return len({context.argument_ids.get(getattr(call, "call_id", "")) for call in recent}) == 1


def _is_argument_error(series: FailureSeries) -> bool:
    return series.tool in PI_TOOLS and _get_reason(series) in _load_explanations()["arguments"]


def _get_reason(series: FailureSeries) -> str:
    return "timeout" if series.last.failure == "timeout" else series.last.reason or ""


@cache
def _load_explanations() -> dict[str, dict[str, Explanation]]:
    return load_table("tool_failures", dict[str, dict[str, Explanation]])
