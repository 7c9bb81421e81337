"""Run-time evidence that an MCP server is unavailable."""

import re
from collections.abc import Sequence

from msgspec import Struct

from bundler.diagnose.context import RuleContext, cache_per_context
from bundler.diagnose.rule import RuleMatch
from bundler.diagnose.tool_outcomes import find_failure_series, find_missing_tools
from bundler.model.config import McpServer
from bundler.model.faults import ErrorText

_CLIENT_ERROR = (
    r"MCP server .{0,80}(?:failed to connect|requires sign-in|is shut down|is still starting)|MCP error -3200[01]"
    r"|MCP connection closed|MCP request timed out"
    r"|MCP servers need attention:.*?(?:failed|sign-in)|MCP failed to load|MCP: Failed to connect"
)
_TRANSPORT_ERROR = r"(?i)connection closed|not connected|failed to connect|transport closed|request timed out|EPIPE"
_ADAPTER_CODES = (
    *("auth_required", "connect_failed", "init_failed", "init_timeout", "not_authenticated", "not_connected"),
    *("server_backoff", "server_not_connected", "server_unavailable"),
)


class McpError(Struct, frozen=True):
    error: ErrorText
    event: int | None = None
    """The timeline index of the failed call. None for a notice or a line of stderr."""
    tool: str = ""


@cache_per_context
def find_connection_errors(context: RuleContext) -> list[McpError]:
    """Return the MCP connection errors in `context`: notices first, then calls that did not recover."""
    notices = (fault.error for fault in context.bundle.faults.faults if fault.error)
    errors = [McpError(error) for error in notices if _is_client_error(error)]
    for series in find_failure_series(context):
        for index, call in () if series.is_recovered else series.failures:
            if call.error and _is_connection_error(call.tool, call.error):
                errors.append(McpError(call.error, index, call.tool))
    return errors


def find_named_servers(context: RuleContext, errors: Sequence[McpError]) -> list[McpServer]:
    """Return the servers in `context` that `errors` mention, or else the only enabled server."""
    text = "\n".join(dict.fromkeys(f"{item.tool} {item.error.message}" for item in errors))
    servers = context.bundle.mcp.servers
    enabled = [server for server in servers if server.enabled]
    return [server for server in servers if _is_mentioned(server, text)] or (enabled if len(enabled) == 1 else [])


def escalate_for_mcp_failures(context: RuleContext, match: RuleMatch, servers: Sequence[McpServer]) -> RuleMatch:
    """Return `match` as an error if the session in `context` failed to use one of `servers`."""
    errors = find_connection_errors(context)
    failed_calls = {item.event: f"{item.tool} {item.error.message}" for item in errors if item.event is not None}
    texts = find_missing_tools(context) | failed_calls
    relevant = {text for text in set(texts.values()) if any(_is_mentioned(server, text) for server in servers)}
    events = [index for index, text in texts.items() if text in relevant or (not servers and text.startswith("mcp"))]
    return match._replace(severity="error", events=events) if events else match


def list_missing_command_servers(context: RuleContext) -> list[McpServer]:
    """Return the enabled, valid servers in `context` whose executable does not exist."""
    return [
        server
        for server in context.bundle.mcp.servers
        if server.enabled and server.command_found is False and not server.problem
    ]


def find_unavailable_servers(context: RuleContext) -> dict[int, McpServer]:
    """Map each call in `context` of an unknown MCP tool to its enabled server, if no tool of that server ever ran."""
    missing = find_missing_tools(context)
    if not missing:
        return {}
    servers = [server for server in context.bundle.mcp.servers if server.enabled]
    executed = " ".join({result.tool for _, result in context.completed_results})
    # Successful nested calls are not named, so one after the failure may have reached the server.
    last_script = max((index for index, result in context.completed_results if result.nested_call_count), default=-1)
    return {
        index: server
        for server in servers
        if not _is_mentioned(server, executed)
        for index, tool in missing.items()
        if index > last_script and tool.startswith("mcp__") and _is_mentioned(server, tool)
    }


def _is_client_error(error: ErrorText) -> bool:
    return "MCP" in error.message and re.search(_CLIENT_ERROR, error.message, re.DOTALL) is not None


def _is_connection_error(tool: str, error: ErrorText) -> bool:
    if error.code in _ADAPTER_CODES or _is_client_error(error):
        return True
    return tool.startswith("mcp") and re.search(_TRANSPORT_ERROR, error.message) is not None


def _is_mentioned(server: McpServer, text: str) -> bool:
    """In a tool's name, Pi replaces each `-` of the server's name with `_`."""
    pattern = "[-_]".join(map(re.escape, re.split("[-_]", server.name)))
    return re.search(rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])", text) is not None
