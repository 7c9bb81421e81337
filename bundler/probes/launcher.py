"""Start the user's Pi, with their configuration and the probe extension."""

import json
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from bundler.pi.layout import Layout
from bundler.probes.observations import ObservationLog
from bundler.probes.sandbox import Sandbox, SandboxedProcess

NODE_DIRECTORY = Path(__file__).with_name("node")
PROBE_FLAGS = ("-e", str(NODE_DIRECTORY / "probe.js"))
STARTUP_FLAGS = ("--mode", "rpc", "--no-session")
"""With these, Pi starts up and then waits for commands on stdin."""
_OFFLINE_PI_VARIABLES = {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}
"""Without these, Pi installs missing packages at startup. They do not block model requests."""
_OFFLINE_RUNNER_VARIABLES = {"npm_config_offline": "true", "UV_OFFLINE": "1"}
"""Without these, npx and uvx download MCP servers."""


class ProbedRun:
    """A running command, and the observations of the Pi in it."""

    def __init__(self, process: SandboxedProcess, log: ObservationLog) -> None:
        self.process, self.log = process, log
        self.start_time = time.monotonic()

    def wait_for(self, observation_type: str, timeout: float, on_poll: Callable[[], object] = bool) -> bool:
        """Wait for an observation of `observation_type`, or for the command's exit, calling `on_poll` meanwhile.

        Return False after `timeout` seconds.
        """

        def is_done() -> bool:
            on_poll()
            self.log.read_new_lines()
            return bool(self.log.get_last(observation_type))

        return self.process.wait(timeout, is_done)


@contextmanager
def start_probed_run(
    sandbox: Sandbox,
    layout: Layout,
    command: str | Sequence[str],
    probe_options: Mapping[str, object],
    *,
    variables: Mapping[str, str] | None = None,
    use_terminal: bool = False,
) -> Iterator[ProbedRun]:
    """Start `command` in `sandbox`, with the directories and environment of `layout` and the extra `variables`.

    The probe receives `probe_options`. With the option `unattended`, stdin remains open and the probe cancels dialogs.
    `use_terminal` attaches the process to the user's terminal.
    """
    log_path = sandbox.directory / "observations.jsonl"
    log_path.write_bytes(b"")
    session_directory = sandbox.directory / "sessions"
    shutil.rmtree(session_directory, ignore_errors=True)  # a run must not continue the session of an earlier one
    unattended = bool(probe_options.get("unattended"))
    environ = {
        **layout.environ,
        **_OFFLINE_PI_VARIABLES,
        **(_OFFLINE_RUNNER_VARIABLES if unattended else {}),  # in other runs, the user's own commands may need them
        f"{layout.env_prefix}_CODING_AGENT_DIR": str(layout.agent_dir),
        f"{layout.env_prefix}_CODING_AGENT_SESSION_DIR": str(session_directory),
        "PI_BUNDLE_PROBE_OPTIONS": json.dumps({"file": str(log_path), **probe_options}),
        **(variables or {}),
    }
    with sandbox.start_process(
        command, environ, layout.cwd, keep_stdin_open=unattended, use_terminal=use_terminal
    ) as process:
        yield ProbedRun(process, ObservationLog(log_path))
