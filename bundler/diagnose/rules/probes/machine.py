"""Rules for the checks that `doctor` makes of the MCP servers and the machine."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.error_format import normalize_error_message, quote_error
from bundler.diagnose.mcp_evidence import list_missing_command_servers
from bundler.diagnose.probe_format import MCP_STATE_DESCRIPTIONS, is_disk_full
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.limits import MIB

_MCP_NEXT_STEPS = {
    "failed": "Run its command, or open its URL, yourself; /mcp in Pi shows the server's output.",
    "needs-sign-in": "Run /mcp in Pi, and sign in to it.",
    "timed-out": "Check that it speaks MCP on stdout and waits for no input. If it is only slow, raise --timeout.",
}


@rule(
    "mcp.check-failed",
    section=4,
    layer="tool",
    stage=Stage.SETUP,
    explains=["mcp.server-failed"],
)
def check_mcp_check_failed(context: RuleContext) -> Iterator[RuleMatch]:
    """An enabled MCP server did not list its tools when `doctor` started Pi."""
    probes = context.bundle.probes
    # mcp.command-missing reports these servers.
    missing_names = {server.name for server in list_missing_command_servers(context)}
    for server in probes.mcp.servers if probes and probes.mcp else ():
        if server.state in _MCP_NEXT_STEPS and server.name not in missing_names:
            reports = [
                f" {source} reported {quote_error(error)}."
                for source, error in zip(("Pi", "The server"), server.errors, strict=False)
            ]
            yield RuleMatch(
                f"The MCP server {server.name} {MCP_STATE_DESCRIPTIONS[server.state]}",
                "Its tools are unavailable." + "".join(reports),
                _MCP_NEXT_STEPS[server.state],
                "error" if server.state == "failed" else "warning",
                signature=[server.state, *map(normalize_error_message, server.errors)],
            )


@rule("machine.not-writable", section=None, layer="config", stage=Stage.INSTALL, explains=["startup.exited"])
def check_machine_not_writable(context: RuleContext) -> Iterator[RuleMatch]:
    """`doctor` could not write a file in the agent directory."""
    probes = context.bundle.probes
    if code := probes and probes.machine and probes.machine.agent_dir_errno:
        yield RuleMatch(
            "The agent directory is not writable",
            f"Writing a file in it failed with {code}. Pi needs it for sessions, credentials and lock files.",
            "Free disk space." if code in ("ENOSPC", "EDQUOT") else "Check its owner, its permissions and its mount.",
            signature=[code],
        )


@rule("machine.disk-full", section=None, layer="config", stage=Stage.SETUP)
def check_machine_disk_full(context: RuleContext) -> Iterator[RuleMatch]:
    """`doctor` found less than 100 MiB free on the disk of the agent directory."""
    probes, free_bytes = context.bundle.probes, context.bundle.system.disk_free_bytes
    if probes and probes.machine and is_disk_full(free_bytes):
        yield RuleMatch(
            "The disk is almost full",
            f"{(free_bytes or 0) // MIB} MiB are free. A failed write truncates the session file.",
            "Free disk space.",
            "warning",
        )


@rule("machine.shell-failed", section=4, layer="config", stage=Stage.SETUP)
def check_machine_shell_failed(context: RuleContext) -> Iterator[RuleMatch]:
    """The shell of Pi's bash tool exists, but it did not run the `echo` command of `doctor`."""
    probes = context.bundle.probes
    has_failed = probes and probes.machine and probes.machine.shell_works is False
    if has_failed and context.bundle.system.tool_shell in ("found", None):
        yield RuleMatch(
            "The bash tool's shell does not work",
            "It failed to run an echo command, so every call of the bash tool will fail.",
            "Set shellPath in settings.json to an executable bash, and check the script that BASH_ENV names.",
        )
