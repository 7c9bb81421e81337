"""Run a scenario of faulty/scenarios.mjs on real Pi."""

import json
import subprocess
from pathlib import Path

from bundler.hosts.extension import NODE_DIRECTORY
from tests.hosts.crash_helpers import PI_BUNDLE, get_crash_environment
from tests.support.canaries import PROMPT
from tests.support.environment import TIMEOUT_SECONDS


def run_host_scenario(environment, live_pi, scenario, variant, command_prefix=()):
    host = Path(__file__).parent / "faulty" / "host.mjs"
    arguments = [
        live_pi.package_dir,
        NODE_DIRECTORY / "host.mjs",
        environment.root / "host-events.jsonl",
        PROMPT,
        scenario,
        variant,
    ]
    env = {**get_crash_environment(environment), "REPORTER": json.dumps(PI_BUNDLE)}
    command = [*command_prefix, "node", host, *arguments]
    return subprocess.run(
        command, env=env, cwd=environment.cwd, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
