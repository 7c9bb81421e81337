"""Collect each MCP server's source and whether Pi would start it."""

from typing import get_args

from bundler.collectors.auth import find_unset_variables
from bundler.collectors.config import describe_violations
from bundler.collectors.context import Context
from bundler.limits import MAX_MCP_SERVERS
from bundler.model.base import parse_version_string
from bundler.model.config import Mcp, McpExposure, McpServer
from bundler.pi.config.endpoints import classify_endpoint
from bundler.pi.json_values import as_object, as_text
from bundler.pi.mcp.client import resolve_mcp_setup
from bundler.pi.mcp.servers import RawMcpServer, get_program_name, list_mcp_servers, parse_runner_package
from bundler.privacy.scrubber import Scrubber
from redaction import Redacted


def collect_mcp(context: Context) -> Mcp:
    """Build the `mcp` section from `context`."""
    layout, redact_path = context.layout, context.scrubber.redact_path
    setup = resolve_mcp_setup(layout, context.config, trusted=context.is_trusted)
    servers = list_mcp_servers(layout, setup, trusted=context.is_trusted)
    invalid_files = [file for file, _ in setup.files if setup.uses_adapter and file.problem == "syntax"]
    has_content = servers or setup.ignored_files or invalid_files
    return Mcp(
        status="partial" if len(servers) > MAX_MCP_SERVERS else "ok" if has_content else "empty",
        servers=tuple(_describe_server(server, context) for server in servers[:MAX_MCP_SERVERS]),
        uses_adapter=setup.uses_adapter,
        ignored_files=tuple(redact_path(file.path) for file in setup.ignored_files),
        invalid_files=tuple(redact_path(file.path) for file in invalid_files),
    )


def _describe_server(server: RawMcpServer, context: Context) -> McpServer:
    scrubber, fields = context.scrubber, server.fields
    package, version = parse_runner_package(server) or (None, None)
    url = as_text(fields.get("url"))
    templates = [*as_object(fields.get("env")).values(), *as_object(fields.get("headers")).values()]
    return McpServer(
        name=scrubber.redact_private_name(server.name),
        scope=server.scope,
        transport=server.transport,
        enabled=server.why_not is None,
        why_not=server.why_not,
        problem=server.problem,
        command=scrubber.redact_optional_name(get_program_name(server)),
        command_found=server.command_found,
        package=_redact_package(package, scrubber) if package else None,
        version=parse_version_string(version),
        endpoint=("local" if classify_endpoint(url) == "local" else "remote") if url else None,
        exposure=fields["exposure"] if fields.get("exposure") in get_args(McpExposure) else None,
        violations=describe_violations(server.violations, scrubber),
        unset_variables=find_unset_variables(templates, context.layout.environ, scrubber),
    )


def _redact_package(name: str, scrubber: Scrubber) -> Redacted:
    return (
        scrubber.redact_public_name(name) if scrubber.packages.is_public_npm_name(name) else scrubber.redact_name(name)
    )
