"""`pi-bundle run` with small scripts in place of Pi."""

import json
import os
import random
import shlex
import signal
import subprocess
import sys

import psutil
import pytest

from bundler.archive.receive import verify
from tests.hosts.crash_helpers import (
    PI_BUNDLE,
    SUPERVISED,
    PtyProcess,
    get_crash_environment,
    list_bundles,
    open_single_bundle,
)
from tests.support.canaries import CANARIES
from tests.support.cli import run_pi_bundle

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal and POSIX signals")

ECHO = "import shutil, sys; shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)"
READY = "import time; print('ready', flush=True); time.sleep(50)"


@pytest.fixture
def env(offline_environment):
    return get_crash_environment(offline_environment)


@pytest.fixture
def crash_directory(offline_environment):
    return offline_environment.root / "crashes"


def build_supervised_command(code, *arguments):
    return [*SUPERVISED, sys.executable, "-c", code, *arguments]


def run_command(env, command, **options):
    return subprocess.run(command, env=env, capture_output=True, timeout=60, **{"input": b"", **options})


def test_rpc_relays_arbitrary_bytes(env, crash_directory):
    data = random.Random(1).randbytes(3_000_000) + "\r\n\u2028{}".encode()
    result = run_command(env, build_supervised_command(ECHO, "--mode", "rpc"), input=data)
    assert (result.returncode, result.stdout == data, result.stderr, crash_directory.exists()) == (0, True, b"", False)


def test_passes_arguments_unchanged(env):
    arguments = ["--help", "--", "--key", "*", "~", "$HOME", ""]
    result = run_command(env, build_supervised_command("import json, sys; print(json.dumps(sys.argv[1:]))", *arguments))
    assert json.loads(result.stdout) == arguments


def test_slow_reader_applies_backpressure(env):
    writer_script = "import os\nos.set_blocking(1, False)\nimport select\nsent = 0\n"
    writer_script += "while select.select([], [1], [], 0.5)[1] and sent < 1e8: sent += os.write(1, bytes(4096))\n"
    writer_script += "os.write(2, b'%d\\n' % sent)"
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(build_supervised_command(writer_script, "--mode", "json"), env=env, **pipes) as process:
        sent = int(process.stderr.readline())
        assert sent < 5_000_000
        assert len(process.stdout.read()) == sent


def test_starts_child_before_heavy_imports(env):
    script = "import sys; from bundler.hosts.run import run_supervised; run_supervised([sys.executable, '-V'])"
    result = run_command(env, [sys.executable, "-X", "importtime", "-c", script])
    assert b"bundler.hosts.supervisor" in result.stderr
    assert b"pydantic" not in result.stderr
    assert b"psutil" not in result.stderr


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_forwards_stop_signal_without_bundle(env, crash_directory, name):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(build_supervised_command(READY), env=env, **pipes) as process:
        process.stdout.readline()
        process.send_signal(getattr(signal, name))
        assert process.wait(30) == -getattr(signal, name)
    assert not crash_directory.exists()


def test_delivers_ctrl_c_once(env, crash_directory, tmp_path):
    counts = "import signal, time\nseen = []\nsignal.signal(2, lambda *_: seen.append(1))\nprint('ready')\n"
    counts += "while not seen: time.sleep(0.01)\ntime.sleep(0.3)\nprint('seen', len(seen))\nexit(1)"
    with PtyProcess(build_supervised_command(counts), env, tmp_path) as terminal:
        terminal.expect("ready")
        terminal.send_keys("\x03")
        assert terminal.wait() == 1
        assert "seen 1" in terminal.screen
    assert not crash_directory.exists()


def test_restores_terminal_after_killed_tui(env, tmp_path):
    import termios

    with PtyProcess(
        build_supervised_command("import os, tty; tty.setraw(0); os.kill(os.getpid(), 9)"), env, tmp_path
    ) as terminal:
        assert terminal.wait() == -9
        assert termios.tcgetattr(terminal.master_fd)[3] & termios.ECHO
        assert "\x1b[?7h" in terminal.screen  # Pi turns line wrap off, which would truncate the bundle's path
        assert "\x1b[J" in terminal.screen  # otherwise its footer would overlap that path


def test_records_orphan_without_waiting(env, crash_directory):
    script = "import os, subprocess\nchild = subprocess.Popen(['sleep', '50'], start_new_session=True)\n"
    command = build_supervised_command(script + "print(child.pid, flush=True); os._exit(3)", "--mode", "json")
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        orphan = psutil.Process(int(process.stdout.readline()))
        assert process.wait(45) == 3
        assert orphan.status() != psutil.STATUS_ZOMBIE
        orphan.kill()
    bundle, _ = open_single_bundle(crash_directory)
    assert [(process.pid, process.name) for process in bundle.faults.orphans] == [(orphan.pid, "sleep")]
    assert "worker.left-children" in [verdict.rule for verdict in bundle.diagnosis.findings]


def test_timeline_has_timestamps_and_no_content(env, crash_directory):
    slow = 'import os, time\ninput()\ntime.sleep(0.2)\nprint(\'{"type":"agent_start"}\', flush=True)\nos._exit(1)'
    prompt = json.dumps({"id": "1", "type": "prompt", "message": CANARIES["prompt"]}) + "\n"
    run_command(env, build_supervised_command(slow, "--mode", "rpc"), input=prompt.encode())
    command, started = open_single_bundle(crash_directory)[0].timeline.events
    assert (command.kind, started.kind) == ("command", "agent-start")
    assert started.time - command.time >= 200


def test_redacts_api_key_argument(env, crash_directory):
    run_command(env, build_supervised_command("import sys; sys.exit('Error: no such model')", "--api-key", "model"))
    (fault,) = open_single_bundle(crash_directory)[0].faults.faults
    assert "no such" in fault.error.message
    assert "model" not in fault.error.message


def test_on_bundle_receives_path_and_digest_and_preserves_status(env, crash_directory):
    callback = shlex.join([sys.executable, "-c", "import sys; print('got', *sys.argv[1:]); exit(9)"])
    result = run_command(env, [*PI_BUNDLE, "run", "--on-bundle", callback, "--", sys.executable, "-c", "exit(4)"])
    (path,) = list_bundles(crash_directory)
    assert (result.returncode, result.stdout) == (4, b"")
    assert f"got {path} {verify(path).digest}" in result.stderr.decode()


def test_writes_bundle_despite_invalid_pi_flags(env, crash_directory):
    run_command(env, build_supervised_command("exit(1)", "--session", "nothing", "--agent-dir", "nowhere"))
    assert len(list_bundles(crash_directory)) == 1


def test_missing_command_exits_127(env, crash_directory):
    result = run_pi_bundle("run", "--", "no-such-command", env=env)
    assert (result.returncode, crash_directory.exists()) == (127, False)
    assert result.stderr == "pi-bundle: cannot run no-such-command: No such file or directory\n"


def test_reports_unwritable_crash_directory(env, crash_directory):
    crash_directory.mkdir(0o500)
    if os.access(crash_directory, os.W_OK):  # as root
        (crash_directory / "file").touch()
        env["PI_BUNDLE_DIR"] = str(crash_directory / "file" / "below")
    result = run_command(env, build_supervised_command("exit(5)"))
    assert (result.returncode, list_bundles(crash_directory)) == (5, [])
    assert result.stderr.startswith(b"pi-bundle: no bundle: cannot ")


def test_full_disk_leaves_no_partial_file(env, crash_directory):
    import resource

    result = run_command(
        env,
        build_supervised_command("exit(5)"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )
    assert result.returncode == 5
    assert result.stderr.startswith(b"pi-bundle: no bundle: cannot write")
    assert [path.name for path in crash_directory.iterdir()] == [".crashes.sqlite"]
    run_command(env, build_supervised_command("exit(5)"))
    assert open_single_bundle(crash_directory)[0].faults.exit_code == 5


def test_nested_handler_inherits_options(env, crash_directory, tmp_path):
    signers = tmp_path / "signers"
    signers.write_text(run_pi_bundle("keygen", tmp_path / "key").stdout)
    host = "import bundler, os\nos.chdir(os.sep)\nbundler.install_crash_handler()\n"
    host += "def bluebird(): raise ValueError\ndef kestrel(): bluebird()\nkestrel()"
    outer = [*PI_BUNDLE, "run", "--hide", "bluebird", "--app", "desk@1.0", "--key", "key", "--"]
    run_command(env, [*outer, *PI_BUNDLE, "run", "--hide", "kestrel", "--", sys.executable, "-c", host], cwd=tmp_path)
    (path,) = list_bundles(crash_directory)
    verification = verify(path, allowed_signers=signers)
    report = verification.bundle.report
    assert (verification.state, report.trigger, report.app.name) == ("trusted", "python-host", "desk")
    assert [word for word in ("bluebird", "kestrel") if word in verification.bundle.to_json()] == []


def test_passes_command_flags_without_double_dash(env):
    result = run_command(
        env, [*PI_BUNDLE, "run", "--app", "desk", sys.executable, "-c", "import sys; print(sys.argv[1])", "--key"]
    )
    assert (result.returncode, result.stdout) == (0, b"--key\n")


def test_relays_output_of_background_child_after_exit(env):
    # The background child reads stdin, so it writes only after the supervisor has exited.
    command = [*SUPERVISED, "sh", "-c", "exec 3<&0; (read line <&3; echo late >&2) & exit 0"]
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.wait(60) == 0
        assert process.communicate(b"\n", timeout=60)[1] == b"late\n"


def test_hidden_words_are_absent_from_child_environment(env, tmp_path):
    temporary_directory = tmp_path / "tmp"
    temporary_directory.mkdir()
    (temporary_directory / f"pi-bundle-hide-{2**22 + 1}-stale.json").touch()
    command = [*PI_BUNDLE, "run", "--hide", "Bluebird", "--", "env"]
    output = run_command({**env, "TMPDIR": str(temporary_directory)}, command).stdout
    assert b"PI_BUNDLE_OPTIONS=" in output
    assert b"Bluebird" not in output
    assert list(temporary_directory.iterdir()) == []
