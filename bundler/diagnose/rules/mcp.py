"""MCP server failures."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.error_format import describe_violations
from bundler.diagnose.evidence import find_matching_errors
from bundler.diagnose.extensions import get_enabled_extensions
from bundler.diagnose.mcp_evidence import escalate_for_mcp_failures, list_missing_command_servers
from bundler.diagnose.pi_sources import AGENT_SESSION, MCP_CONFIG
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.config import McpProblem
from bundler.text import format_list

NOT_INITIALIZED = "MCP not initialized"
_PROBLEMS: dict[McpProblem, tuple[str, str]] = {
    "bad-name": ("its name is not allowed", "Use only letters, digits, _ and - in the name."),
    "bad-url": (
        "its url is not an HTTP address",
        "Start the url with https:// or http://, and use no variable for it.",
    ),
    "no-command-or-url": ("it has no command or url that fits its type", "Give stdio a command, and http a url."),
    "unsupported-transport": (
        "its transport is not supported",
        "Use stdio or http. A server with an /sse address often has an /mcp one too.",
    ),
    "wrong-shape": (
        "a field has an invalid value",
        "Make args a list of strings, and quote the values of env and headers.",
    ),
    "command-line": ("its command is a whole command line", "Keep the program in command, and move the rest to args."),
    "name-collision": ("its name differs from another server's only in - and _", "Rename one of the two."),
    "project-auth": ("a project's mcp.json cannot set auth", "Move the server to the mcp.json in the agent directory."),
}
_SYMPTOMS = ["tool.not-found", "mcp.server-failed", "mcp.notice"]
# Field names of other MCP clients, with Pi's equivalent.
_FOREIGN_FIELDS = {
    "disabled": '"enabled": false',
    "environment": "env",
    "httpUrl": "url",
    "mcp": "mcpServers",
    "serverUrl": "url",
    "servers": "mcpServers",
}


@rule("mcp.invalid-server", section=None, layer="config", stage=Stage.SETUP, pi_source=[MCP_CONFIG], explains=_SYMPTOMS)
def check_mcp_invalid_server(context: RuleContext) -> Iterator[RuleMatch]:
    """An mcp.json entry has an invalid name, transport or field."""
    candidates = [server for server in context.bundle.mcp.servers if server.why_not in (None, "invalid")]
    for problem, (reason, next_step) in _PROBLEMS.items():
        if servers := [server for server in candidates if server.problem == problem]:
            violations = [violation for server in servers for violation in server.violations]
            has_details = problem == "wrong-shape" and violations
            match = RuleMatch(
                f"The MCP server {format_list(server.name for server in servers)} cannot start: {reason}",
                f"Pi skips it and starts the others. {describe_violations(violations)}".rstrip(),
                "Correct that field in mcp.json, and check it with `pi mcp list`." if has_details else next_step,
                severity="warning",
                files=["mcp.json"],
                signature=[problem],
            )
            yield escalate_for_mcp_failures(context, match, servers)


@rule("mcp.unknown-field", section=None, layer="config", stage=Stage.SETUP, pi_source=[MCP_CONFIG], explains=_SYMPTOMS)
def check_mcp_unknown_field(context: RuleContext) -> Iterator[RuleMatch]:
    """mcp.json has a misspelled field, or one of another MCP client, which Pi silently ignores."""
    mcp = context.bundle.mcp
    files = [file for file in context.applied_files if file.name == "mcp.json" and not mcp.uses_adapter]
    violations = [violation for file in files for violation in file.violations]
    violations += [violation for server in mcp.servers if server.enabled for violation in server.violations]
    corrections = {
        violation.unknown_key: correction
        for violation in violations
        if violation.unknown_key and (correction := _FOREIGN_FIELDS.get(violation.unknown_key, violation.expected))
    }
    if corrections:
        match = RuleMatch(
            f"Pi ignores the field {format_list(corrections)} in mcp.json",
            "The field is not in Pi's schema, and Pi reports nothing when it loads the file.",
            f"Write {format_list(corrections.values())} instead.",
            severity="info" if list(corrections) == ["disabled"] else "warning",
            confidence="likely",
            files=["mcp.json"],
            signature=sorted(corrections.values()),
        )
        yield escalate_for_mcp_failures(context, match, [server for server in mcp.servers if server.violations])


@rule("mcp.disabled", section=None, layer="config", stage=Stage.SETUP, pi_source=[MCP_CONFIG], explains=_SYMPTOMS)
def check_mcp_disabled(context: RuleContext) -> Iterator[RuleMatch]:
    """Configured MCP servers do not start because the built-in client is off, or their file is not read."""
    mcp = context.bundle.mcp
    has_other_client = _has_mcp_extension(context) and not mcp.uses_adapter
    if (servers := [server for server in mcp.servers if server.why_not == "builtin-disabled"]) and not has_other_client:
        names = format_list(server.name for server in servers)
        match = RuleMatch(
            f"-builtin:mcp in settings.json turns MCP off, so {names} never starts",
            "No other MCP extension is enabled. pi-mcp-adapter adds this entry, and it remains after an uninstall.",
            'Remove "-builtin:mcp" from `extensions` in settings.json, or enable mcp with `pi config`.',
            severity="warning",
            files=["settings.json"],
            signature=["builtin"],
        )
        yield escalate_for_mcp_failures(context, match, servers)
    if mcp.ignored_files and not has_other_client:
        reader = "This version of pi-mcp-adapter" if mcp.uses_adapter else "Pi"
        match = RuleMatch(
            f"{reader} does not read the MCP servers in {format_list(mcp.ignored_files)}",
            "The file may be meant for another MCP client.",
            "Rename it to mcp-adapter.json."
            if mcp.uses_adapter
            else "To use them in Pi, copy them to Pi's own mcp.json, or install pi-mcp-adapter.",
            severity="warning" if mcp.uses_adapter else "info",
            confidence="likely",
            files=mcp.ignored_files,
            signature=["ignored-file"],
        )
        yield match if mcp.servers else escalate_for_mcp_failures(context, match, [])


def _has_mcp_extension(context: RuleContext) -> bool:
    """An extension whose name is an alias could be an MCP client too, if it registers tools."""
    return any(
        "mcp" in extension.path.lower()
        or ("[" in extension.name and (not extension.source or extension.source.has_tools))
        for extension in get_enabled_extensions(context)
    )


@rule(
    "mcp.command-missing", section=None, layer="config", stage=Stage.SETUP, pi_source=[MCP_CONFIG], explains=_SYMPTOMS
)
def check_mcp_command_missing(context: RuleContext) -> Iterator[RuleMatch]:
    """The executable of an enabled MCP server does not exist."""
    if missing := list_missing_command_servers(context):
        probes = context.bundle.probes
        checks = probes.mcp.servers if probes and probes.mcp else ()
        has_failed = any(c.state == "failed" and c.name == server.name for c in checks for server in missing)
        match = RuleMatch(
            f"The command of the MCP server {format_list(server.name for server in missing)} was not found",
            f"{format_list(server.command or 'Its program' for server in missing)} is not on PATH or at the path "
            "given.",
            "Install it, or give its full path as command in mcp.json.",
            severity="error" if has_failed else "warning",
            confidence="likely",
            files=["mcp.json"],
        )
        yield escalate_for_mcp_failures(context, match, missing)


@rule("mcp.unset-variable", section=None, layer="config", stage=Stage.SETUP, pi_source=[MCP_CONFIG], explains=_SYMPTOMS)
def check_mcp_unset_variable(context: RuleContext) -> Iterator[RuleMatch]:
    """An enabled MCP server references an unset environment variable."""
    if servers := [server for server in context.bundle.mcp.servers if server.enabled and server.unset_variables]:
        names = format_list(name for server in servers for name in server.unset_variables)
        match = RuleMatch(
            f"The MCP server {format_list(server.name for server in servers)} needs {names}, which is not set",
            "This was checked where the bundle was collected. If Pi lacks it too, the server does not connect.",
            "Export it where Pi is started.",
            severity="info",
            confidence="undetermined",
        )
        escalated = escalate_for_mcp_failures(context, match, servers)
        yield escalated._replace(confidence="likely") if escalated.events else match


@rule("mcp.pi-too-old", section=None, layer="config", stage=Stage.SETUP, explains=_SYMPTOMS)
def check_mcp_pi_too_old(context: RuleContext) -> Iterator[RuleMatch]:
    """mcp.json lists servers, but neither this Pi version nor an extension reads it."""
    servers = [server for server in context.bundle.mcp.servers if server.why_not == "pi-too-old"]
    probes = context.bundle.probes
    if servers and not _has_mcp_extension(context):
        match = RuleMatch(
            f"This Pi does not read mcp.json, so {format_list(server.name for server in servers)} never starts",
            "MCP is built in from Pi 0.99.0 on.",
            "Update Pi, or install an MCP extension.",
            severity="warning" if probes and probes.mcp else "info",  # `doctor` was asked to check every server
        )
        yield escalate_for_mcp_failures(context, match, servers)


@rule(
    "mcp.not-initialized",
    section=15,
    layer="host",
    stage=Stage.STATE,
    pi_source=[AGENT_SESSION],
    explains=["tool.failing"],
)
def check_mcp_not_initialized(context: RuleContext) -> Iterator[RuleMatch]:
    """An MCP extension reports that it is not initialized, which indicates a missing `session_start`."""
    # The extension returns this as a successful result, of which older bundles store only the size.
    sizes = {
        index: [block.size for block in result.blocks] for index, result in context.results if result.tool == "mcp"
    }
    by_size = bool(sizes) and all(size == [len(NOT_INITIALIZED)] for size in sizes.values())
    error_evidence = find_matching_errors(context, NOT_INITIALIZED)
    if error_evidence or by_size:
        explanation = (
            "It reported this error."
            if error_evidence
            else f'Each result of the mcp tool is as long as "{NOT_INITIALIZED}".'
        )
        yield RuleMatch(
            "The MCP extension was never initialized",
            f"{explanation} It connects on session_start, which an SDK host gets only by binding the extensions.",
            "Await session.bindExtensions(...) after creating the session, and again after replacing it.",
            confidence="likely",
            events=error_evidence.events if error_evidence else list(sizes),
        )
