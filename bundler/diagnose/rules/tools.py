"""Section 4: tool calls that did not run."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from bundler.diagnose.branch import get_call_ids
from bundler.diagnose.context import BUILT_IN_TOOLS, RuleContext
from bundler.diagnose.error_format import quote_error, strip_alias_numbers
from bundler.diagnose.extensions import (
    describe_enabled_extensions,
    describe_incompatibility,
    find_event_handlers,
    find_tool_owners,
    format_extension,
    format_extension_path,
    get_enabled_extensions,
)
from bundler.diagnose.pi_sources import AGENT_LOOP, EXTENSION_RUNNER
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.diagnose.tool_outcomes import is_error_of_replacement
from bundler.model.entries import SystemMessage, ToolFailure, ToolResult
from bundler.model.verdict import Confidence
from bundler.text import format_count, format_list

if TYPE_CHECKING:
    from bundler.model.stream import Dialog


class ToolFailureGroup(Struct, frozen=True):
    """Tool results with the same failure type and the same recovery state."""

    results: list[tuple[int, ToolResult]]
    recovered: bool

    @property
    def tools(self) -> str:
        return format_list(result.tool for _, result in self.results)

    def build_match(self, title: str, detail: str, next_step: str, *signature: str) -> RuleMatch:
        """Return a match with `title`, `detail` and `next_step`. The tool's name is added to `signature`."""
        after = " A later call succeeded." if self.recovered else ""
        return RuleMatch(
            title,
            f"{format_count(len(self.results), 'call')} did not run. {detail}{after}",
            next_step,
            severity="info" if self.recovered else "error",
            events=[index for index, _ in self.results],
            signature=[*signature, strip_alias_numbers(self.results[-1][1].tool)],
        )


def _group_failures(
    context: RuleContext, failure: ToolFailure, *, any_tool_recovers: bool = False
) -> Iterator[ToolFailureGroup]:
    failed = [
        (index, result)
        for index, result in context.get_failed_results(failure)
        if result.reason != "indirect-only" and not is_error_of_replacement(context, result)
    ]
    if not failed:
        return
    # A call of the same reply was made before the model saw the failure, so each counts from its reply.
    call_indexes = {call.id: index for index, call in context.calls}
    last_run = {
        result.tool: min(index, call_indexes.get(result.call_id, index)) for index, result in context.completed_results
    }
    last_of_any = max(last_run.values(), default=-1) if any_tool_recovers else -1
    for recovered in (False, True):
        results = [
            (index, r) for index, r in failed if recovered == (index < max(last_of_any, last_run.get(r.tool, -1)))
        ]
        if results:
            yield ToolFailureGroup(results, recovered)


@rule("tool.not-found", section=4, layer="tool", stage=Stage.REQUEST, pi_source=[AGENT_LOOP])
def check_tool_not_found(context: RuleContext) -> Iterator[RuleMatch]:
    """The model called a tool that is unregistered or excluded by an allow-list."""
    for failures in _group_failures(context, "not-found", any_tool_recovers=True):
        offered = [tool for _, message in context.get_events(SystemMessage) for tool in message.tools_added]
        known = f" The model was offered {format_list(offered)}." if offered else ""
        tool = failures.results[-1][1].tool
        if any(result.tool in BUILT_IN_TOOLS for _, result in failures.results):
            yield failures.build_match(
                f"The built-in tool {failures.tools} is disabled",
                f"Pi has this tool, but it was not among the active ones.{known}",
                "Add it to --tools, or to the host's `tools` list, or stop asking the model for it.",
                "built-in",
            )
        elif owners := [item for item in get_enabled_extensions(context) if item.source and tool in item.source.tools]:
            yield failures.build_match(
                f"The tool {tool} of {format_extension(owners[0])} is not active",
                f"The extension's source registers it.{known}{describe_incompatibility(context, owners[0])}",
                "Check that --tools, or the host's `tools` list, names it, and that the extension loaded.",
                "inactive",
            )._replace(files=[owners[0].path], confidence="likely")
        elif similar := _find_built_in_name(tool):
            yield failures.build_match(
                f"The model called {failures.tools} instead of {similar}",
                f"Tool names must match exactly.{known}",
                "Check the server's tool-call parser and chat template, and any prompt or skill that was written for "
                "another agent's tools.",
                "misnamed",
            )._replace(confidence="likely")
        else:
            yield failures.build_match(
                f"The model called {failures.tools}, which Pi does not have",
                f"Pi returns the same error for a filtered tool and for one that does not exist.{known}",
                "If an extension or MCP server should provide it, check that it loaded and that --tools names it: "
                "an allow-list filters custom tools too.",
            )


def _find_built_in_name(tool: str) -> str | None:
    """Match a built-in tool's name in another case, with a namespace, or followed by other text."""
    name = tool.partition("[")[0].rpartition(".")[2].lower()
    return name if name in BUILT_IN_TOOLS else None


@rule("tool.invalid-arguments", section=4, layer="tool", stage=Stage.REQUEST, pi_source=["ai/src/utils/validation.ts"])
def check_tool_invalid_arguments(context: RuleContext) -> Iterator[RuleMatch]:
    """A tool call's arguments failed schema validation."""
    for failures in _group_failures(context, "invalid-arguments"):
        last = failures.results[-1][1]
        owners = find_tool_owners(context, last.tool)
        if last.reason == "arguments-truncated":
            yield failures.build_match(
                f"The arguments for {failures.tools} were cut off at the output limit",
                "Pi does not run a call whose arguments are incomplete.",
                "Raise maxTokens in models.json, lower the thinking level, or ask for smaller writes and edits.",
                "truncated",
            )
            continue
        fields = format_list(
            result.error.param for _, result in failures.results if result.error and result.error.param
        )
        yield failures.build_match(
            f"The arguments for {failures.tools} failed its schema" + (f": {fields}" if fields else ""),
            (
                f"Pi reported {quote_error(last.error)}."
                if last.error
                else "Pi validates arguments before it runs a tool."
            )
            + (f" The schema comes from {format_extension(owners[0])}." if owners else ""),
            "Try another model, and for a local one check the server's tool-call parser. If the reply was cut at the "
            "output limit, raise maxTokens. If it is your tool, simplify its schema or describe the field better.",
        )._replace(files=[owner.path for owner in owners])


@rule(
    "tool.blocked",
    section=4,
    layer="extension",
    stage=Stage.REQUEST,
    pi_source=[AGENT_LOOP, EXTENSION_RUNNER],
)
def check_tool_blocked(context: RuleContext) -> Iterator[RuleMatch]:
    """A `tool_call` handler blocked a call or threw, or the call's approval was refused or timed out."""
    for failures in _group_failures(context, "blocked"):
        handlers = _get_tool_call_handlers(context)
        inferred = all(result.inferred for _, result in failures.results)
        approval = _find_preceding_approval(context, failures.results[-1][0])
        if approval is None:
            names = format_list(format_extension_path(context, path) for path in handlers)
            error = failures.results[-1][1].error
            match = failures.build_match(
                f"An extension {'may have ' * inferred}stopped {failures.tools} from running",
                (
                    "The error is not one that the tool itself produces."
                    if inferred
                    else "A tool_call handler blocked it or threw."
                )
                + (f" The result is {quote_error(error)}." if error else "")
                + (f" It may be {names}." if handlers else " No extension on disk handles tool_call."),
                "Read the reason in the tool's result. Try `pi -ne`, then add extensions back with -e one at a time.",
            )
        elif approval.kind == "dialog-request":
            match = failures.build_match(
                f"The approval for {failures.tools} timed out",
                "The dialog got no answer in time, which the extension treated as a refusal.",
                "Have the host answer extension_ui_request within the dialog's timeout, or lengthen the timeout.",
                "timed-out",
            )
        else:
            match = failures.build_match(
                f"The approval for {failures.tools} was refused",
                "The host answered the extension's dialog with a refusal or a cancel.",
                "If nobody refused it, check that the host sends `confirmed: true` with the dialog's own id.",
                "refused",
            )
            if not context.is_in_last_turn(failures.results[-1][0]):
                match = match._replace(severity="info")
        confidence: Confidence = "undetermined" if inferred else "likely"
        if handlers:
            confidence = "likely" if inferred else "certain"
        yield match._replace(files=handlers, confidence=confidence)


def _get_tool_call_handlers(context: RuleContext) -> list[str]:
    """Return the `tool_call` handlers that the recorder logged, or else the extensions that register one."""
    seen: list[str] = [path for _, event in context.get_host_events("tool_blocked") for path in event.extensions or ()]
    return seen or [extension.path for extension in find_event_handlers(context, "tool_call")]


def _find_preceding_approval(context: RuleContext, result_index: int) -> Dialog | None:
    """Return the last dialog event between the result at `result_index` and its call, unless it granted approval."""
    call_index = max((index for index, _ in context.replies if index < result_index), default=-1)
    dialog = next((dialog for index, dialog in reversed(context.dialogs) if call_index < index < result_index), None)
    if dialog is None or dialog.outcome in ("confirmed", "value"):
        return None
    has_timed_out = dialog.timeout_ms and context.has_source("commands")
    return dialog if dialog.kind == "dialog-response" or has_timed_out else None


@rule("tool.maybe-blocked", section=4, layer="extension", stage=Stage.SYMPTOM, pi_source=[AGENT_LOOP])
def check_tool_maybe_blocked(context: RuleContext) -> Iterator[RuleMatch]:
    """An extension tool returned an error on a Pi version that does not record whether it ran."""
    latest = {result.tool: (index, result) for index, result in context.results if result.tool not in BUILT_IN_TOOLS}
    failed = [(index, r) for index, r in latest.values() if r.failure == "failed" and r.duration_ms is None]
    is_recorded = bool(context.get_host_events("run_start"))  # the recorder would have logged a block
    if failed and find_event_handlers(context, "tool_call") and not is_recorded:
        yield RuleMatch(
            f"{format_list(result.tool for _, result in failed)} either failed or was stopped by an extension",
            "Before 1.1.0 Pi stores a tool's own error and a tool_call handler's block "
            f"alike.{describe_enabled_extensions(context)}",
            "Read the tool's result in the session. To have blocks recorded, run `pi-bundle hook install`.",
            severity="info",
            confidence="undetermined",
            events=[index for index, _ in failed],
        )


@rule("tool.aborted", section=4, layer="tool", stage=Stage.SYMPTOM, pi_source=[AGENT_LOOP])
def check_tool_aborted(context: RuleContext) -> Iterator[RuleMatch]:
    """An abort interrupted a tool or prevented it from starting."""
    results = [
        (index, result) for index, result in context.get_failed_results("aborted") if index < context.shutdown_index
    ]
    if results:
        yield RuleMatch(
            f"An abort stopped {format_list(result.tool for _, result in results)}",
            f"{format_count(len(results), 'call')} ended because the run was aborted.",
            "Nothing, if the user pressed Escape. Otherwise find what in the host or an extension calls abort.",
            severity="info",
            events=[index for index, _ in results],
        )


@rule("tool.call-lost", section=4, layer="provider", stage=Stage.REQUEST, pi_source=[AGENT_LOOP])
def check_tool_call_lost(context: RuleContext) -> Iterator[RuleMatch]:
    """The last reply has stop reason `toolUse` but contains no tool call."""
    for index, reply in context.replies[-1:]:
        if reply.stop == "toolUse" and not get_call_ids(reply):
            yield RuleMatch(
                "The provider announced a tool call and sent none",
                "The reply ended for tool use with no call in it, so Pi had nothing to run and ended the turn.",
                "If the call appears in the reply as text, turn on the server's tool-call parser for this model. "
                "Otherwise try the provider without a gateway.",
                severity="warning",
                events=[index],
            )
