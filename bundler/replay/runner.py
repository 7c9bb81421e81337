"""Run a fixture through its own `run.mjs`."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from bundler.limits import MAX_PROBE_OUTPUT_BYTES, MAX_REPLAY_SECONDS
from bundler.model.report import ReplayOutcome
from bundler.probes.sandbox import open_sandbox
from bundler.replay.files import write_fixture
from bundler.replay.plan import ReplayPlan

_GRACE_SECONDS = 20


class ReplayResult(NamedTuple):
    outcome: ReplayOutcome
    reason: str


def run_plan(plan: ReplayPlan, node: Path, program: Path, timeout: int = MAX_REPLAY_SECONDS) -> ReplayResult:
    """Write `plan` to a temporary directory, and run it with `node` on the Pi at `program`.

    `timeout` limits each start of Pi, in seconds.
    """
    with open_sandbox() as sandbox:
        fixture = sandbox.directory / "fixture"
        write_fixture(plan, fixture)
        command = [str(node), str(fixture / "run.mjs"), "--json", f"--seconds={timeout}", str(program)]
        environ = {**os.environ, **dict.fromkeys(("TMPDIR", "TEMP"), str(sandbox.directory))}
        with sandbox.start_process(command, environ) as runner:
            # The runner enforces `timeout` itself, and may start Pi a second time as a control.
            has_exited = runner.wait(2 * timeout + _GRACE_SECONDS)
        if not has_exited:
            return ReplayResult("not-run", "The fixture's runner timed out.")
        if runner.exit_code:
            return ReplayResult("not-run", f"The fixture's runner exited with code {runner.exit_code}.")
        result = json.loads(runner.read_output("stdout", MAX_PROBE_OUTPUT_BYTES))
    return ReplayResult(result["outcome"], result["reason"])
