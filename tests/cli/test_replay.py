import json
import os
import subprocess

import psutil
import pytest

from bundler.archive.receive import open_bundle
from tests.support.archives import pack_bundle
from tests.support.cli import ROOT, run_pi_bundle
from tests.support.installs import posix_only, write_executable, write_pi_package
from tests.support.live import latest_pi_only
from tests.support.replays import PAIRING_FAULTS, make_long_faulty_session, run_fixture, write_session_bundle
from tests.support.sessions import SessionLog, encode_jsonl

needs_pi = pytest.mark.usefixtures("live_pis")


@pytest.fixture
def bundle(tmp_path):
    PAIRING_FAULTS["edited"](log := SessionLog().add_turns())
    return write_session_bundle(tmp_path, encode_jsonl(*log.records))


def run_replay(*arguments, **options):
    process = run_pi_bundle("replay", *arguments, "--json", **options)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def test_only_writes_fixture_without_run_option(bundle, tmp_path):
    result = run_replay(bundle, "-o", tmp_path / "out")
    assert (result["outcome"], result["rule"], result["runs"]) == ("not-run", "session.tool-pairing", [])
    assert "node run.mjs" in (tmp_path / "out/README.md").read_text("utf-8")


def test_reports_bundle_without_fault(tmp_path):
    (tmp_path / "b.zip").write_bytes(pack_bundle().data)
    assert run_pi_bundle("replay", tmp_path / "b.zip", "-o", tmp_path / "out").stdout.startswith("The bundle shows no")


@pytest.mark.parametrize(("name", "cause"), [(".", "is not empty"), ("original.jsonl", "cannot write to")])
def test_rejects_existing_output_path(bundle, tmp_path, name, cause):
    before = set(tmp_path.rglob("*"))
    process = run_pi_bundle("replay", bundle, "-o", tmp_path / name)
    assert (process.returncode, cause in process.stderr, set(tmp_path.rglob("*"))) == (1, True, before)


def test_writes_no_fixture_for_corrupt_bundle(bundle, tmp_path):
    bundle.write_bytes(bundle.read_bytes().replace(b"tool result", b"tool RESULT"))
    assert run_pi_bundle("replay", bundle, "-o", tmp_path / "out").returncode == 1
    assert not (tmp_path / "out").exists()


def test_escapes_bundle_text(tmp_path):
    events = [{"kind": "tool-result", "call_id": "1", "tool": "\x1b[2J<img>", "failure": "not-found"}]
    (tmp_path / "b.zip").write_bytes(pack_bundle(timeline={"events": events}).data)
    process = run_pi_bundle("replay", tmp_path / "b.zip", "-o", tmp_path / "out")
    assert "\\x1b[2J<img>" in process.stdout
    assert "`\\x1b[2J<img>`" in (tmp_path / "out/README.md").read_text("utf-8")


@needs_pi
def test_compares_pi_versions_and_removes_temporary_files(bundle, tmp_path, live_pis):
    (scratch := tmp_path / "scratch").mkdir()
    pis = [argument for pi in live_pis for argument in ("--pi", pi.package_dir)]
    process = run_pi_bundle("replay", bundle, "--run", *pis, env={**os.environ, "TMPDIR": str(scratch)})
    rows = [line.split()[:2] for line in process.stdout.splitlines()[-len(live_pis) :]]
    assert rows == [[pi.version, "not-reproduced" if pi.version == "0.82.0" else "reproduced"] for pi in live_pis]
    assert (process.returncode, list(scratch.iterdir())) == (0, [])


@latest_pi_only
def test_minimizes_fault_in_long_session(live_pi, tmp_path):
    bundle = write_session_bundle(tmp_path, encode_jsonl(*make_long_faulty_session(tmp_path).records))
    process = run_pi_bundle(
        "replay", bundle, "--minimize", "--pi", live_pi.executable, "-o", tmp_path / "out", "--json"
    )
    result = json.loads(process.stdout)
    assert (result["outcome"], result["entries"], result["runs"][0]["version"]) == ("reproduced", 3, live_pi.version)
    assert "3 of 1,003 entries" in process.stderr
    assert (tmp_path / "out/session.jsonl").read_bytes().count(b"\n") == 4
    assert run_fixture(tmp_path / "out", live_pi.executable)["outcome"] == "reproduced"


HANGING_PI = """
const { spawn } = require("node:child_process");
const forever = ["-e", "setInterval(() => {}, 1000)"];
const children = [false, true].map((detached) => spawn(process.execPath, forever, { detached }));
const seen = { pids: [process.pid, ...children.map((child) => child.pid)], env: process.env };
require("node:fs").appendFileSync(__dirname + "/seen", JSON.stringify(seen) + "\\n");
"""


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@needs_pi
def test_kills_hung_process_tree_and_passes_no_secret(bundle, tmp_path, scratch_home):
    script = write_executable(write_pi_package(tmp_path / "hung"), HANGING_PI)
    result = run_replay(bundle, "--run", "--pi", script, "--timeout", 3, env={**os.environ, "ACME_API_KEY": "private"})
    assert (result["outcome"], result["reason"]) == ("not-run", "Even with no session, Pi timed out.")
    starts = [json.loads(line) for line in script.with_name("seen").read_text("utf-8").splitlines()]
    assert not [pid for start in starts for pid in start["pids"] if is_alive(pid)]
    env = starts[0]["env"]
    assert (env["PI_OFFLINE"], "ACME_API_KEY" in env, env["HOME"] == str(scratch_home)) == ("1", False, False)


@needs_pi
@posix_only
def test_startup_failure_is_not_reported_as_crash(tmp_path):
    launcher = write_executable(tmp_path / "launcher", "#!/bin/sh\necho 'Error: not a valid anything' >&2; exit 1\n")
    bundle = write_session_bundle(tmp_path, encode_jsonl(*SessionLog().add_turns().records[1:]))
    assert run_replay(bundle, "--run", "--pi", launcher)["outcome"] == "not-run"


def collect_replay_outcome(directory, *arguments, env=None):
    PAIRING_FAULTS["compacted"](log := SessionLog(directory).add_turns())
    session = log.write_file(directory / "s.jsonl")
    process = run_pi_bundle(
        "collect", "--try-replay", "--session", session, "-o", "b.zip", *arguments, cwd=directory, env=env
    )
    assert process.returncode == 0, process.stderr
    return open_bundle(directory / "b.zip").bundle.report.replay


@latest_pi_only
def test_collect_records_replay_outcome(live_pi, tmp_path):
    assert collect_replay_outcome(tmp_path, "--pi", live_pi.executable) == "reproduced"


def test_collect_writes_bundle_without_pi(tmp_path):
    assert collect_replay_outcome(tmp_path, env={**os.environ, "PATH": str(tmp_path)}) == "not-run"


def test_quotes_printed_command(tmp_path):
    process = run_pi_bundle("replay", ROOT / "tests/golden/format-1-crash.zip", "-o", "my fixture", cwd=tmp_path)
    assert "Run it with: node 'my fixture/run.mjs'" in process.stdout


@needs_pi
@pytest.mark.parametrize("arguments", [["--help"], ["--seconds", "soon"], ["one-pi", "another"]])
def test_fixture_runner_rejects_invalid_arguments(bundle, tmp_path, arguments):
    run_replay(bundle, "-o", tmp_path / "out")
    process = subprocess.run(["node", tmp_path / "out/run.mjs", *arguments], capture_output=True, text=True)
    assert (process.returncode, process.stdout, process.stderr.partition(":")[0]) == (2, "", "Usage")
