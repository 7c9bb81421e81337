"""Section 4: MCP servers that failed at run time, and MCP tools that the model cannot call directly."""

import re
from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.error_format import normalize_error_message, quote_error
from bundler.diagnose.known_errors import is_defect_error
from bundler.diagnose.mcp_evidence import find_connection_errors, find_named_servers, find_unavailable_servers
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.text import format_count, format_list

_SIGN_IN = r"(?i)sign-in|auth_required|not_authenticated|\b401\b|unauthorized|OAuth"
_TIMEOUT = r"(?i)timed out|timeout"


@rule(
    "mcp.server-failed",
    section=4,
    layer="tool",
    stage=Stage.REQUEST,
    explains=["tool.failing", "tool.not-found", "tool.loop"],
)
def check_mcp_server_failed(context: RuleContext) -> Iterator[RuleMatch]:
    """An MCP server failed to connect, exited, timed out or requires sign-in."""
    errors, unavailable = find_connection_errors(context), find_unavailable_servers(context)
    check = "pi-mcp-adapter doctor" if context.bundle.mcp.uses_adapter else "pi mcp list"
    if not errors:
        if unavailable:
            yield RuleMatch(
                f"The MCP server {format_list(server.name for server in unavailable.values())} may not have started",
                "It is enabled in the configuration, but Pi did not have the tool that the model called.",
                f"Run `{check}` or `pi-bundle doctor` to see whether it connects and which tools it lists.",
                confidence="likely",
                events=list(unavailable),
                signature=["connection"],
            )
        return
    error = errors[-1].error
    servers = find_named_servers(context, errors)
    subject = f"The MCP server {format_list(server.name for server in servers)}" if servers else "An MCP server"
    text = f"{error.code} {error.message}"
    if re.search(_SIGN_IN, text):
        kind, state, next_step = "auth", "requires sign-in", "Sign in from /mcp, or correct its Authorization header."
    elif re.search(_TIMEOUT, text):
        kind, state = "timeout", "timed out"
        next_step = f"Run `{check}`. If the server is only slow, raise its timeout, or install it instead of using npx."
    else:
        kind, state = "connection", "failed to connect or exited"
        next_step = f"Run `{check}`, or the server's command with its args and env, and read its error output."
    events = [item.event for item in errors if item.event is not None] + list(unavailable)
    yield RuleMatch(
        f"{subject} {state}",
        f"The client reported {quote_error(error)}. The server's tools are unavailable.",
        next_step,
        severity="error" if events else "warning",
        events=events,
        signature=[kind],
    )


@rule("mcp.indirect-tool", section=4, layer="tool", stage=Stage.REQUEST)
def check_mcp_indirect_tool(context: RuleContext) -> Iterator[RuleMatch]:
    """The model directly called a tool that is available only from a codemode script."""
    calls = [(index, result) for index, result in context.failed_results if result.reason == "indirect-only"]
    if calls:
        is_recovered = any(
            index > calls[-1][0] and result.tool == "codemode" for index, result in context.completed_results
        )
        yield RuleMatch(
            f"The model called {format_list(result.tool for _, result in calls)} directly instead of through codemode",
            f"Pi rejected {format_count(len(calls), 'call')}. MCP tools have the exposure `codemode` by default, so "
            "only a script can call them. No extension blocked the call.",
            'Set "exposure": "direct" on the server in mcp.json, or use toolExposure for single tools. If '
            'codemode.mode is "only" in settings.json, set it to "on".',
            severity="info" if is_recovered else "error",
            events=[index for index, _ in calls],
        )


@rule("mcp.notice", section=None, layer="config", stage=Stage.SETUP)
def check_mcp_notice(context: RuleContext) -> Iterator[RuleMatch]:
    """The MCP client reported a problem other than a failed connection."""
    connection_errors = [item.error for item in find_connection_errors(context)]
    faults = (
        fault for fault in context.bundle.faults.faults if fault.kind in ("warning-notice", "error-notice", "warning")
    )
    notices = [fault.error for fault in faults if fault.error and fault.error.message.startswith("MCP")]
    if notices := [notice for notice in notices if notice not in connection_errors]:
        yield RuleMatch(
            "The MCP client reported a problem",
            f"It reported {quote_error(notices[-1])}.",
            "Correct what the message names. /mcp shows the state of each server.",
            severity="warning",
            confidence="undetermined",
            signature=[normalize_error_message(notices[-1])],
            layer="extension" if is_defect_error(notices[-1]) else None,
        )
