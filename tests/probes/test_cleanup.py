"""No process, temporary file or configuration change outlives a probe, however it ends."""

import os
import random
import signal
import subprocess
import sys
import time

import psutil
import pytest

from bundler.errors import BundleError
from bundler.probes.sandbox import open_sandbox
from tests.hosts.crash_helpers import wait_until
from tests.probes.helpers import list_processes_with
from tests.support.cli import COMMAND, ROOT, run_pi_bundle
from tests.support.installs import posix_only

CHILD_SCRIPT = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); print(flush=True); time.sleep(60)"
ORPHANING_PARENT = f"""
import subprocess, sys
child = subprocess.Popen([sys.executable, "-c", {CHILD_SCRIPT!r}], stdout=subprocess.PIPE, start_new_session=True)
child.stdout.readline()
print(child.pid)
"""
SPAWNING_EXTENSION = """
const { spawn } = process.getBuiltinModule("child_process");
const script = "process.on('SIGTERM', () => {}); setTimeout(() => {}, 60000)";
spawn(process.execPath, ["-e", script], { detached: true, stdio: "ignore" });
process.getBuiltinModule("fs").writeFileSync(process.env.HOME + "/spawned", "");
pi.on("session_start", () => new Promise(() => {}));
"""


def test_kills_detached_orphan_that_ignores_sigterm():
    with open_sandbox() as sandbox:
        with sandbox.start_process([sys.executable, "-c", ORPHANING_PARENT], os.environ) as process:
            assert process.wait(60)
            orphan = psutil.Process(int(process.read_output("stdout")))
        assert not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE
    assert not sandbox.directory.exists()


def test_removes_directory_when_program_is_missing(tmp_path):
    with (
        pytest.raises(BundleError, match=r"cannot start .*absent"),
        open_sandbox() as sandbox,
        sandbox.start_process([tmp_path / "absent"], {}),
    ):
        pass
    assert not sandbox.directory.exists()


def test_watchdog_rejects_other_directories(tmp_path):
    assert (run_pi_bundle("--sandbox-watchdog", tmp_path).returncode, tmp_path.exists()) == (2, True)


@posix_only
@pytest.mark.parametrize(
    ("command", "signal_name"),
    [("doctor", "SIGINT"), ("doctor", "SIGHUP"), ("bisect", "SIGTERM"), ("bisect", "SIGKILL")],
)
def test_signal_leaves_nothing_behind(environment, live_pi, command, signal_name):
    environment.write_extension("daemon.ts", SPAWNING_EXTENSION)
    config_paths = [path for path in environment.agent.rglob("*") if path.is_file()]
    before = [path.read_bytes() for path in config_paths]
    env = {**environment.env, "PYTHONPATH": str(ROOT)}
    with subprocess.Popen([*COMMAND, command, "--pi", environment.pi], env=env, cwd=environment.cwd) as process:
        wait_until((environment.home / "spawned").exists)
        time.sleep(random.Random(f"{command}{signal_name}{live_pi.version}").random() / 2)
        process.send_signal(signal.Signals[signal_name])
    assert process.returncode == {"SIGHUP": 129, "SIGINT": 130, "SIGTERM": 143, "SIGKILL": -9}[signal_name]
    if signal_name == "SIGKILL":  # the watchdog outlives the command
        wait_until(lambda: not list_processes_with("HOME", env["HOME"]))
    assert list_processes_with("HOME", env["HOME"]) == []
    assert [*(environment.home / "tmp").glob("pi-bundle-*"), *environment.agent.rglob("*.lock")] == []
    assert [path.read_bytes() for path in config_paths] == before
