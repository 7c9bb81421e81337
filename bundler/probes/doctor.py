"""`doctor`: start Pi once, and run the active checks."""

import errno
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from bundler.limits import MAX_NETWORK_CHECK_SECONDS
from bundler.pi.layout import Layout
from bundler.probes.launcher import PROBE_FLAGS, STARTUP_FLAGS, start_probed_run
from bundler.probes.observations import Observation, ObservationLog
from bundler.probes.sandbox import open_sandbox

type ProgressCallback = Callable[[ObservationLog], object]

_SHUTDOWN_SECONDS = 2


class StartupRun(NamedTuple):
    """The unredacted result of one start of Pi."""

    log: ObservationLog
    duration_ms: int
    exit_code: int | None
    """None unless Pi exited by itself."""
    model_requested: bool
    stderr: bytes
    """Preceded by the errors of startup handlers, as Pi prints them outside RPC mode."""


class DoctorResult(NamedTuple):
    run: StartupRun | None
    """None if no Pi was found."""
    network_enabled: bool
    agent_dir_errno: str | None


def run_doctor(
    layout: Layout,
    command: Sequence[str] | None,
    *,
    timeout: float,
    network: bool,
    on_progress: ProgressCallback,
) -> DoctorResult:
    """Start Pi with `command` in `layout`, and check its MCP servers, its shell and, with `network`, its provider.

    `timeout` limits the startup, and again the checks, in seconds. `on_progress` is called repeatedly while Pi runs.
    Raises `BundleError` if `command` cannot be executed.
    """
    run = _start_pi(layout, command, timeout, network, on_progress) if command else None
    return DoctorResult(run, network, _check_writable(layout.agent_dir))


def _start_pi(
    layout: Layout, command: Sequence[str], timeout: float, network: bool, on_progress: ProgressCallback
) -> StartupRun:
    probe_options = {
        "unattended": True,
        "checks": ["mcp", "shell", *(["network"] if network else [])],
        "timeoutMs": round(timeout * 1000),
        "networkTimeoutMs": round(min(timeout, MAX_NETWORK_CHECK_SECONDS) * 1000),
    }
    with (
        open_sandbox() as sandbox,
        start_probed_run(sandbox, layout, [*command, *PROBE_FLAGS, *STARTUP_FLAGS], probe_options) as run,
    ):
        run.wait_for("started", timeout, lambda: on_progress(run.log))
        elapsed_ms = round((time.monotonic() - run.start_time) * 1000)
        if started := run.log.get_last("started"):
            elapsed_ms = started["time_ms"]
            run.wait_for("done", timeout + _SHUTDOWN_SECONDS, lambda: on_progress(run.log))
        handler_errors = b"".join(map(_format_handler_error, run.log.get_all("handler-error")))
        stderr = handler_errors + run.process.read_output("stderr")
        result = StartupRun(run.log, elapsed_ms, run.process.exit_code, "--model" in command, stderr)
        if run.log.get_last("done"):
            run.process.close_stdin()  # so that extensions get `session_shutdown`, also on Windows
            run.process.wait(_SHUTDOWN_SECONDS)
    return result


def _format_handler_error(error: Observation) -> bytes:
    first_line = error["message"].partition("\n")[0]
    frames = (line for line in error["stack"].split("\n") if line.startswith("    at "))
    return "\n".join([f"Extension error ({error['path']}): {first_line}", *frames, ""]).encode()


def _check_writable(directory: Path) -> str | None:
    """Write an unnamed file in `directory`, or in the ancestor in which Pi would create it. Return the errno's name."""
    existing = next((path for path in (directory, *directory.parents) if os.path.exists(path)), directory)
    try:
        with tempfile.TemporaryFile(dir=existing, buffering=0) as file:
            file.write(b"\0")
    except OSError as error:
        return errno.errorcode.get(error.errno or 0, "EIO")
    return None
