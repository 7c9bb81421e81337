"""The checklist of `doctor`, built from a bundle and its findings."""

from collections.abc import Iterator, Sequence, Set
from typing import Literal, NamedTuple

from bundler.diagnose.finding import Finding
from bundler.diagnose.probe_format import (
    MCP_STATE_DESCRIPTIONS,
    STEP_DESCRIPTIONS,
    describe_network_failure,
    get_extension_name,
    is_disk_full,
)
from bundler.model.bundle import Bundle
from bundler.model.probes import CheckSkipReason, MachineCheck, McpCheck, NetworkCheck, Startup
from bundler.report.screen import TerminalWriter
from bundler.text import format_byte_size, format_count, format_duration

type CheckState = Literal["passed", "warning", "failed", "skipped"]

CHECKLIST_TITLE = "Doctor checks"
SKIPPED_PREFIX = "skipped: "
_MIN_DETAIL_WIDTH = 24
MAX_LISTED_EXTENSIONS = 10
CHECK_SYMBOLS: dict[CheckState, tuple[str, str]] = {
    "passed": ("✓", "green"),
    "warning": ("▲", "yellow"),
    "failed": ("✗", "red"),
    "skipped": ("-", "dim"),
}
_SKIP_REASONS: dict[CheckSkipReason, str] = {
    "disabled": "--no-network was given",
    "no-pi": "no runnable Pi was found; pass its path with --pi",
    "not-started": "Pi did not start",
    "no-model": "Pi has no model",
    "no-url": "the provider has no fixed base URL",
    "no-mcp-client": "neither Pi's own MCP support nor pi-mcp-adapter is active",
    "unsupported": "this version of Pi does not support the check",
    "no-result": "Pi exited or blocked during the check",
}


class CheckRow(NamedTuple):
    state: CheckState
    label: str
    """Empty for a row that continues the one above."""
    detail: str


class _ExtensionCheck(NamedTuple):
    state: CheckState
    duration_ms: int
    detail: str


def list_checks(bundle: Bundle, findings: Sequence[Finding]) -> list[CheckRow]:
    """Return the checks of `doctor` in `bundle`, if it has any. `findings` mark the rows that have a warning."""
    probes = bundle.probes
    if not (probes and probes.mcp and probes.network and probes.machine):
        return []
    problems = [finding for finding in findings if finding.severity != "info"]
    return [
        *(
            _list_startup_checks(bundle, probes.startup, problems)
            if probes.startup
            else [_make_skipped_row("Startup", "no-pi")]
        ),
        *_list_mcp_checks(probes.mcp),
        _make_network_row(probes.network, problems),
        *_list_machine_checks(bundle, probes.machine, problems),
    ]


def write_checklist(writer: TerminalWriter, rows: Sequence[CheckRow]) -> None:
    """Write `rows` to `writer` in aligned columns."""
    width = max((len(row.label) for row in rows), default=0)
    for state, label, detail in rows:
        symbol, style = CHECK_SYMBOLS[state]
        prefixes = [(f"{symbol} ", style), (f"{label:{width}}  ", "bold")]
        if not writer.has_width(width + _MIN_DETAIL_WIDTH):
            writer.write_columns(prefixes[:1], label, "bold")
            prefixes = [("  ", "")]
        writer.write_columns(prefixes, detail, "dim" if state == "skipped" else "")


def write_checks_section(writer: TerminalWriter, bundle: Bundle, findings: Sequence[Finding]) -> None:
    """Write `list_checks` of `bundle` and `findings` to `writer` under a heading, if there are any."""
    if rows := list_checks(bundle, findings):
        writer.write_heading(CHECKLIST_TITLE)
        write_checklist(writer, rows)


def _list_startup_checks(bundle: Bundle, startup: Startup, problems: Sequence[Finding]) -> Iterator[CheckRow]:
    duration = format_duration(startup.duration_ms)
    if startup.exit_code is not None:
        yield CheckRow("failed", "Startup", f"Pi exited with code {startup.exit_code}")
    elif startup.outcome == "timed-out":
        yield CheckRow("failed", "Startup", f"Pi had not started after {duration}")
    else:
        yield CheckRow("passed", "Startup", f"Pi started in {duration}")
    yield from _list_extension_checks(bundle, startup, problems)
    if startup.outcome != "started":
        yield _make_skipped_row("Resources", "not-started")
        return
    enabled_count = sum(skill.enabled for skill in bundle.resources.skills)
    skills = f"{format_count(startup.skill_count, 'skill')} loaded ({enabled_count:,} enabled on disk)"
    state: CheckState = "warning" if startup.missing_skills or startup.missing_extensions else "passed"
    yield CheckRow(state, "Resources", f"{format_count(len(startup.tools), 'active tool')}, {skills}")
    model = f"{startup.provider}/{startup.model} in use" if startup.model else "none in use"
    yield CheckRow(_get_state(problems, "startup.model-"), "Models", f"{model}, {startup.model_count:,} available")


def _list_extension_checks(bundle: Bundle, startup: Startup, problems: Sequence[Finding]) -> Iterator[CheckRow]:
    """Extensions with a problem come first, then the slowest."""
    problem_paths = {path for finding in problems for path in finding.files}
    checks = sorted(
        _iter_extension_checks(bundle, startup, problem_paths),
        key=lambda check: (check.state == "passed", -check.duration_ms, check.state, check.detail),
    )
    for index, check in enumerate(checks[:MAX_LISTED_EXTENSIONS]):
        yield CheckRow(check.state, "" if index else "Extensions", check.detail)
    if remaining := checks[MAX_LISTED_EXTENSIONS:]:
        total_ms = sum(check.duration_ms for check in remaining)
        yield CheckRow(remaining[0].state, "", f"{len(remaining):,} more: {total_ms:,} ms in total")
    if not checks and startup.outcome == "started":
        yield CheckRow("passed", "Extensions", "none loaded")


def _iter_extension_checks(bundle: Bundle, startup: Startup, problem_paths: Set[str]) -> Iterator[_ExtensionCheck]:
    for extension in startup.extensions:
        duration_ms = extension.import_ms + extension.factory_ms + extension.handler_ms
        state: CheckState = "warning" if extension.path in problem_paths else "passed"
        detail = f"{duration_ms:,} ms"
        if extension.path == startup.pending_extension and startup.pending_step:
            state, detail = "failed", f"its {STEP_DESCRIPTIONS[startup.pending_step]} did not finish"
        elif extension.loaded is False:
            state, detail = "failed", "failed to load"
        yield _ExtensionCheck(state, duration_ms, f"{get_extension_name(bundle, extension.path)}: {detail}")


def _list_mcp_checks(check: McpCheck) -> Iterator[CheckRow]:
    if check.skipped:
        yield _make_skipped_row("MCP", check.skipped)
    elif not check.servers:
        yield CheckRow("passed", "MCP", "no server is enabled")
    states: dict[str, CheckState] = {"connected": "passed", "failed": "failed", "not-installed": "skipped"}
    for index, server in enumerate(check.servers):
        detail = f"{server.name} {MCP_STATE_DESCRIPTIONS[server.state]}"
        if server.state == "connected":
            detail += f", with {format_count(server.tool_count, 'tool')}"
        yield CheckRow(states.get(server.state, "warning"), "" if index else "MCP", detail)


def _make_network_row(check: NetworkCheck, problems: Sequence[Finding]) -> CheckRow:
    if check.skipped:
        return _make_skipped_row("Network", check.skipped)
    if check.failed_stage:
        return CheckRow("failed", "Network", describe_network_failure(check))
    stages = ["DNS", "TCP", *["proxy"] * check.proxied, *["TLS"] * check.https]
    detail = f"{', '.join(stages)} and an HTTP response in {check.duration_ms or 0:,} ms"
    return CheckRow(_get_state(problems, "network."), "Network", detail)


def _list_machine_checks(bundle: Bundle, check: MachineCheck, problems: Sequence[Finding]) -> Iterator[CheckRow]:
    if check.agent_dir_errno:
        yield CheckRow("failed", "Agent directory", f"not writable ({check.agent_dir_errno})")
    else:
        yield CheckRow("passed", "Agent directory", "writable")
    lock_count = len(bundle.config.locks)
    yield CheckRow(
        _get_state(problems, "config.lock"), "Locks", format_count(lock_count, "lock file") if lock_count else "none"
    )
    if (free_bytes := bundle.system.disk_free_bytes) is None:
        yield CheckRow("skipped", "Disk", f"{SKIPPED_PREFIX}the free space could not be read")
    else:
        yield CheckRow(
            "warning" if is_disk_full(free_bytes) else "passed", "Disk", f"{format_byte_size(free_bytes)} free"
        )
    if check.shell_skipped:
        yield _make_skipped_row("Shell", check.shell_skipped)
    else:
        yield CheckRow(
            "passed" if check.shell_works else "failed",
            "Shell",
            "works" if check.shell_works else "cannot run a command",
        )


def _get_state(problems: Sequence[Finding], rule_prefix: str) -> CheckState:
    severities = {finding.severity for finding in problems if finding.rule.startswith(rule_prefix)}
    return "failed" if "error" in severities else "warning" if severities else "passed"


def _make_skipped_row(label: str, reason: CheckSkipReason) -> CheckRow:
    return CheckRow("skipped", label, SKIPPED_PREFIX + _SKIP_REASONS[reason])
