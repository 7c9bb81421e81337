"""Wording and thresholds that the rules, the checklist and the CLI share for the results of `doctor` and `bisect`."""

from typing import TYPE_CHECKING

from bundler.diagnose.error_format import shorten_path
from bundler.limits import MIB
from bundler.model.bundle import Bundle

if TYPE_CHECKING:
    from bundler.model.probes import BisectOutcome, McpState, NetworkCheck, StartupStep

MIN_FREE_DISK_BYTES = 100 * MIB
STEP_DESCRIPTIONS: dict[StartupStep, str] = {
    "import": "import",
    "factory": "factory function",
    "session_start": "session_start handler",
    "resources_discover": "resources_discover handler",
}
MCP_STATE_DESCRIPTIONS: dict[McpState, str] = {
    "connected": "is connected",
    "failed": "failed to start",
    "needs-sign-in": "needs a sign-in",
    "timed-out": "did not respond",
    "not-installed": "is not downloaded yet, and doctor installs nothing",
}
BISECT_OUTCOME_DESCRIPTIONS: dict[BisectOutcome, tuple[str, str]] = {
    "found": ("An extension causes the fault", "Turn it off, and report the fault to its author."),
    "not-extensions": (
        "The fault also occurs without extensions",
        "The cause is in Pi, its configuration or the provider. Run it once with pi -ne and read the error. "
        "pi-bundle doctor checks the configuration and the connection, but not the credential.",
    ),
    "no-fault": (
        "The fault did not occur with all extensions enabled",
        "Describe it with -- PI_ARGS, --test or --interactive. If it is intermittent, add --repeat 5.",
    ),
    "flaky": (
        "The fault is flaky: the same extensions gave different results",
        "Add --repeat 5, so that a set is good only after five good runs.",
    ),
    "inconclusive": (
        "The search is inconclusive: too many runs were skipped or needed",
        "Pass --keep for each extension that the test needs.",
    ),
}
"""A summary and a next step for each outcome."""
_STAGE_NAMES = {
    "dns": "The DNS lookup",
    "tcp": "The TCP connection",
    "proxy": "The proxy tunnel",
    "tls": "The TLS handshake",
}


def get_extension_name(bundle: Bundle, path: str) -> str:
    """Return the name that `bundle` has for the extension at `path`."""
    return next((item.name for item in bundle.resources.extensions if item.path == path), None) or shorten_path(path)


def describe_network_failure(check: NetworkCheck) -> str:
    """Return the stage of `check` that failed and its error, without a final period."""
    stage = _STAGE_NAMES.get(check.failed_stage or "", "The HTTP request")
    target = " for the proxy" if check.proxied and check.failed_stage in ("dns", "tcp") else ""
    error = f"status {check.status}" if check.status else check.code
    return f"{stage}{target} " + (
        "timed out" if "TIME" in (check.code or "") else f"failed with {error or 'no error code'}"
    )


def is_disk_full(free_bytes: int | None) -> bool:
    """Return whether `free_bytes` is known and below `MIN_FREE_DISK_BYTES`."""
    return free_bytes is not None and free_bytes < MIN_FREE_DISK_BYTES
