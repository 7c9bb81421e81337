"""Run the CLI in a subprocess."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "bundler"]


def run_pi_bundle(*arguments, env=None, cwd=None, stdin=b"", timeout=120):
    """Return the completed process, with `stdout` and `stderr` decoded. `env` replaces the environment."""
    env = {**(os.environ if env is None else env), "PYTHONPATH": str(ROOT)}
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)], env=env, cwd=cwd, input=stdin, capture_output=True, timeout=timeout
    )
    result.stdout, result.stderr = result.stdout.decode(errors="replace"), result.stderr.decode(errors="replace")
    return result
