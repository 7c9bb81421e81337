"""Classify the failure of a tool result, and of the calls that the tool made."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bundler.limits import MAX_NESTED_CALLS
from bundler.model.entries import NestedCall, ToolFailure, ToolFailureReason
from bundler.pi.json_values import Record, as_list, as_object, as_text
from bundler.pi.session.tool_errors import ToolError, extract_tool_error
from bundler.pi.session.tool_failures import classify_tool_failure
from bundler.privacy.scrubber import Scrubber

_MISSING_MCP_TOOL = r"Script error:\nTypeError: tools\.(mcp__\w{1,64}) does not exist"


class CallFailure(NamedTuple):
    """The failure of one call. The defaults describe a success."""

    kind: ToolFailure | None = None
    exit_code: int | None = None
    is_inferred: bool = False
    error: ToolError | None = None

    @property
    def reason(self) -> ToolFailureReason | None:
        return self.error.reason if self.error else None


class NestedFailures(NamedTuple):
    call_count: int
    """The number of nested calls, including those that succeeded."""
    calls: tuple[NestedCall, ...]
    errors: Sequence[ToolError | None]
    """The raw error of each of `calls`."""


_SUCCESS, _NO_NESTED_CALLS = CallFailure(), NestedFailures(0, (), ())


def read_call_failure(message: Record, text: str, *, ran: bool | None) -> CallFailure:
    """Return the failure of the tool result `message`, whose content is `text`.

    `ran` is whether the tool was executed, or None if that is unknown.
    """
    code = _get_adapter_error_code(as_object(message.get("details")))
    if message.get("isError") is not True and not code:
        return _SUCCESS
    return _classify_failure(as_text(message.get("toolName")), text, ran=True if code else ran, code=code)


def read_nested_failures(message: Record, text: str, scrubber: Scrubber) -> NestedFailures:
    """Return the last `MAX_NESTED_CALLS` failed or unfinished calls in the tool result `message`.

    `scrubber` redacts their names. The result's `text` names an MCP tool that a script could not find, which Pi does
    not record as a call.
    """
    if "nestedCalls" not in message and message.get("toolName") != "codemode":
        return _NO_NESTED_CALLS
    records = [as_object(call) for call in as_list(as_object(message.get("nestedCalls")).get("calls"))]
    calls, errors = [], []
    for record in [record for record in records if record.get("status") != "ok"][-MAX_NESTED_CALLS:]:
        tool, is_unfinished = as_text(record.get("name")), record.get("status") != "error"
        failure = _SUCCESS if is_unfinished else _classify_failure(tool, as_text(record.get("error")), ran=None)
        call = NestedCall(
            tool=scrubber.redact_tool_name(tool),
            is_unfinished=is_unfinished,
            # Pi stores only the start of the error. A shell's status line may be missing, so no block is inferred.
            failure="failed" if failure.is_inferred else failure.kind,
            reason=failure.reason,
            exit_code=failure.exit_code,
        )
        calls.append(call)
        errors.append(failure.error)
    if message.get("toolName") == "codemode" and (missing := re.search(_MISSING_MCP_TOOL, text)):
        calls.append(NestedCall(tool=scrubber.redact_tool_name(missing[1]), failure="not-found"))
        errors.append(None)
    return NestedFailures(len(records), tuple(calls), errors)


def _get_adapter_error_code(details: Record) -> str | None:
    """pi-mcp-adapter returns a failure as a success, with a code in `details.error`."""
    code = as_text(details.get("error"))
    return code if code and re.fullmatch("[a-z_]{1,40}", code) and details.keys() & {"mode", "server"} else None


def _classify_failure(tool: str, text: str, *, ran: bool | None, code: str | None = None) -> CallFailure:
    failure = classify_tool_failure(tool, text, ran=ran)
    # The text of these kinds is a shell's output and its status line.
    is_output = failure.kind in ("exit-code", "timeout", "aborted")
    error = None if is_output else extract_tool_error(tool, text, is_blocked=failure.kind == "blocked", code=code)
    return CallFailure(failure.kind, failure.exit_code, failure.inferred, error)
