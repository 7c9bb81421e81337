"""Direct and nested tool calls in one form, grouped into series of failures."""

from collections.abc import Iterator

from msgspec import Struct

from bundler.diagnose.context import RuleContext, cache_per_context
from bundler.diagnose.extensions import find_event_handlers, find_tool_owners
from bundler.diagnose.known_errors import is_defect_error
from bundler.model.entries import NestedCall, ToolResult


class FailureSeries(Struct):
    """Failed calls of one tool with no successful call of that tool between them."""

    tool: str
    failures: list[tuple[int, ToolResult | NestedCall]]
    """Each with the timeline index of its result, or of the result of the script that made the call."""
    follows_success: bool
    is_recovered: bool = False

    @property
    def events(self) -> list[int]:
        return [index for index, _ in self.failures]

    @property
    def last(self) -> ToolResult | NestedCall:
        return self.failures[-1][1]


@cache_per_context
def find_failure_series(context: RuleContext) -> list[FailureSeries]:
    """Return the series of calls in `context` that ran and failed. A shell's non-zero exit code is not a failure."""
    finished: list[FailureSeries] = []
    open_series: dict[str, FailureSeries] = {}
    succeeded: set[str] = set()
    nested_tools: set[str] = set()
    for index, result in context.results:
        recovered: set[str] = {result.tool} if result.failure in (None, "exit-code") else set()
        if result.nested_call_count and not result.nested_calls:  # successful nested calls are not named
            recovered |= nested_tools
            nested_tools = set()
        succeeded |= recovered
        for tool in recovered & open_series.keys():
            open_series[tool].is_recovered = True
            finished.append(open_series.pop(tool))
        if not (result.failure or result.nested_calls):
            continue
        for call in _iter_failed_calls(context, result):
            series = open_series.setdefault(call.tool, FailureSeries(call.tool, [], call.tool in succeeded))
            series.failures.append((index, call))
        nested_tools.update(call.tool for call in result.nested_calls)
    return [*finished, *open_series.values()]


@cache_per_context
def find_missing_tools(context: RuleContext) -> dict[int, str]:
    """Map the index of each result in `context` to the unknown tool that the model or its script called."""
    return {
        index: call.tool
        for index, result in context.results
        if result.failure or result.nested_calls
        for call in list[ToolResult | NestedCall]([result, *result.nested_calls])
        if call.failure == "not-found" and call.reason != "indirect-only"
    }


def is_error_of_replacement(context: RuleContext, result: ToolResult) -> bool:
    """Return whether `result` was inferred to be a block, but comes from a tool that replaces the built-in one.

    A host's replacement is not on disk, so a defect with no `tool_call` handler in `context` counts too.
    """
    if not result.inferred or find_event_handlers(context, "tool_call"):
        return False
    return is_defect_error(result.error) or bool(find_tool_owners(context, result.tool))


def _iter_failed_calls(context: RuleContext, result: ToolResult) -> Iterator[ToolResult | NestedCall]:
    yield from (call for call in result.nested_calls if call.failure in ("failed", "timeout"))
    # A script that throws because of a nested call only repeats that call's error.
    if not result.nested_calls and (
        result.failure in ("failed", "timeout") or is_error_of_replacement(context, result)
    ):
        yield result
