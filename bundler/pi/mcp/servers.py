"""Static validation of the MCP servers in mcp.json. No server is started."""

import os
import re
from itertools import islice
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bundler.limits import MAX_MCP_SERVERS
from bundler.model.base import Scope
from bundler.model.config import McpProblem, McpSkipReason, McpTransport
from bundler.pi.config.files import RawConfigFile
from bundler.pi.config.schemas import RawViolation
from bundler.pi.config.templates import expand_template
from bundler.pi.install.programs import expand_home, find_program, list_path_directories
from bundler.pi.json_values import as_list, as_object, as_text
from bundler.pi.layout import Layout
from bundler.pi.mcp.client import McpSetup, get_server_entries

_RUNNERS = ("npx", "bunx", "pnpx", "pnpm", "yarn", "uvx", "pipx", "cmd")
# Arguments that can precede the package name. After any other option, the next argument can be a secret value.
_BEFORE_PACKAGE = ("-y", "--yes", "-q", "--quiet", "--bun", "-p", "--package", "--from", "dlx", "run", "/c", "npx")

_COMMAND_LINE = r"^[^/\\\s]+\s|\s-"  # a space after a bare program name, or before an option


class RawMcpServer(Struct, frozen=True):
    """An unredacted server entry and its validation result."""

    name: str
    scope: Scope
    fields: dict[str, Any]
    transport: McpTransport
    problem: McpProblem | None
    why_not: McpSkipReason | None
    command_found: bool | None
    violations: list[RawViolation]
    file: RawConfigFile


def list_mcp_servers(layout: Layout, setup: McpSetup, *, trusted: bool) -> list[RawMcpServer]:
    """Return the servers of `setup` in file order, as the Pi of `layout` validates them. Project entries override user
    entries only if `trusted`.
    """
    servers: list[RawMcpServer] = []
    indexes: dict[str, int] = {}
    namespaces: dict[str, str] = {}
    for file, scope in setup.files:
        is_applied = (trusted or scope == "user") and (setup.uses_adapter or not file.rejected)
        for name, entry in islice(get_server_entries(file).items(), MAX_MCP_SERVERS + 1):
            if name in indexes and _is_partial_override(entry):
                base = servers[indexes[name]]
                if is_applied:
                    merged = {**base.fields, **entry}
                    servers[indexes[name]] = _build_server(name, base.scope, merged, layout, setup, base.file)
                continue
            server = _build_server(name, scope, entry, layout, setup, file)
            is_valid = not setup.uses_adapter and server.why_not in (None, "disabled")
            if scope == "project" and not trusted:
                server = replace(server, why_not="untrusted")
            elif is_applied and name in indexes:
                servers[indexes[name]] = replace(servers[indexes[name]], why_not="overridden")
            elif is_applied and is_valid and namespaces.setdefault(name.replace("-", "_"), name) != name:
                server = replace(server, problem="name-collision", why_not="invalid")
            if (is_applied or scope == "user") and server.problem != "name-collision":
                indexes[name] = len(servers)
            servers.append(server)
    return servers


def get_program_name(server: RawMcpServer) -> str | None:
    """Return the base name of the executable of `server`, or None if `command` is not a single path."""
    command = as_text(server.fields.get("command"))
    # If `command` is a whole command line, its last segment can be an argument.
    if not command or (len(command.split()) > 1 and not server.command_found):
        return None
    return re.split(r"[/\\]", command)[-1]


def parse_runner_package(server: RawMcpServer) -> tuple[str, str | None] | None:
    """Return the name and pinned version of the package that `server` runs with npx, uvx or a similar runner."""
    if (get_program_name(server) or "").partition(".")[0] not in _RUNNERS:
        return None
    first = next((word for word in as_list(server.fields.get("args")) if word not in _BEFORE_PACKAGE), None)
    spec = re.fullmatch(r"((?:@[a-z0-9._-]+/)?[a-z][a-z0-9._-]*)(?:(?:@|==)(\S+))?", as_text(first))
    return (spec[1], spec[2]) if spec else None


def _is_partial_override(entry: object) -> bool:
    return isinstance(entry, dict) and not entry.keys() & {"command", "url", "type"}


def _build_server(
    name: str, scope: Scope, entry: object, layout: Layout, setup: McpSetup, file: RawConfigFile
) -> RawMcpServer:
    fields = as_object(entry)
    transport = _detect_transport(fields)
    problem, violations = None, []
    if not setup.uses_adapter:  # the adapter accepts more transports and fields than Pi does
        violations = [violation for violation in file.violations or () if violation.user_key == name]
        problem = _validate_server(name, entry, transport)
        if not problem and scope == "project" and transport == "http" and fields.get("auth"):
            problem = "project-auth"
        if file.violations is None:
            has_bad_field = _has_wrong_type(fields, transport)
        else:
            has_bad_field = any(violation.kind != "unknown" for violation in violations)
        problem = problem or ("wrong-shape" if has_bad_field else None)
    why_not = setup.skip_reason
    if fields.get("enabled") is False or (setup.uses_adapter and fields.get("disabled") is True):
        why_not = "disabled"
    elif file.rejected and not setup.uses_adapter:
        why_not = why_not or "file-rejected"
    elif problem:
        why_not = why_not or "invalid"
    command = as_text(fields.get("command"))
    command_found = _command_exists(command, fields, layout) if transport == "stdio" else None
    if command_found is False and re.search(_COMMAND_LINE, command):
        problem = problem or "command-line"
    return RawMcpServer(name, scope, fields, transport, problem, why_not, command_found, violations, file)


def _detect_transport(fields: dict[str, Any]) -> McpTransport:
    declared = fields.get("type")
    if declared == "sse":
        return "sse"
    if as_text(fields.get("url")) and declared in (None, "http", "streamable-http"):
        return "http"
    return "stdio" if as_text(fields.get("command")) and declared in (None, "stdio") else "unknown"


def _validate_server(name: str, entry: object, transport: McpTransport) -> McpProblem | None:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        return "bad-name"
    if not isinstance(entry, dict):
        return "wrong-shape"
    if entry.get("type") not in (None, "stdio", "http", "streamable-http"):
        return "unsupported-transport"
    if transport == "unknown":
        return "no-command-or-url"
    has_bad_url = transport == "http" and not entry["url"].strip().lower().startswith(("http://", "https://"))
    return "bad-url" if has_bad_url else None


def _has_wrong_type(fields: dict[str, Any], transport: McpTransport) -> bool:
    """Check the types of `fields` for a Pi version that ships no schema of mcp.json."""
    items, values = fields.get("args", []), fields.get("env" if transport == "stdio" else "headers", {})
    well_formed = isinstance(items, list) and isinstance(values, dict) and isinstance(fields.get("enabled", True), bool)
    return not (well_formed and all(isinstance(item, str) for item in (*items, *values.values())))


def _command_exists(command: str, fields: dict[str, Any], layout: Layout) -> bool:
    if "/" in command or "\\" in command:
        directory = layout.cwd / expand_home(as_text(fields.get("cwd")), layout.home)
        path = directory / expand_home(command, layout.home)
        return find_program(path.name, layout.environ, [os.fspath(path.parent)]) is not None
    server_path = as_text(as_object(fields.get("env")).get("PATH"))
    directories = list_path_directories(
        {"PATH": expand_template(server_path, layout.environ)} if server_path else layout.environ
    )
    return find_program(command, layout.environ, directories) is not None
