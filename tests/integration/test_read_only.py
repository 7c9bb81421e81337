"""Privacy rule 8, watched through Python's audit hooks in a real `collect` process."""

import json
import subprocess
import sys

import bundler
from tests.support.cli import ROOT
from tests.support.environment import write_file

AUDIT_SCRIPT = """
import atexit, json, os, sys
seen = []
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        seen.append(["network", repr(arguments)])
    elif event in ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"):
        seen.append(["process", repr(arguments[:2])])
    elif event == "open" and not isinstance(arguments[0], int):
        seen.append(["write" if arguments[2] & WRITING else "read", os.fsdecode(arguments[0])])

sys.addaudithook(watch)
try:
    exec(sys.argv.pop(1))
finally:
    print(json.dumps(seen), file=sys.stderr)
"""
COLLECT = "from bundler.cli.main import run_command; run_command(sys.argv[1:])"


def run_audited(code, environment, *arguments):
    env = {**environment.env, "PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
    env["XDG_CACHE_HOME"] = str(environment.root.parent / "cache")
    command = [sys.executable, "-c", AUDIT_SCRIPT, code, *map(str, arguments)]
    done = subprocess.run(command, env=env, cwd=environment.cwd, capture_output=True, text=True, check=True)
    return json.loads(done.stderr.splitlines()[-1])


def snapshot_files(root):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in root.rglob("*")}


def test_collect_opens_no_connection_runs_nothing_of_the_users_and_changes_no_file(environment, tmp_path):
    environment.run_json_mode()
    environment.run_json_mode()
    older, latest = sorted((environment.agent / "sessions").rglob("*.jsonl"))
    ran = tmp_path / "ran"
    environment.write_extension(
        "spy.ts", "", head=f'import fs from "node:fs"; fs.writeFileSync({json.dumps(str(ran))}, "");'
    )
    write_file(environment.agent / "auth.json", {"mock": {"type": "api_key", "key": f"!touch {ran}"}})
    before = snapshot_files(environment.root)

    # The phone number and the address make Presidio load, and it is Presidio that could fetch a model or a list.
    describe = "Call +44 20 7946 0321 or write to orla@quillfern.example"
    seen = run_audited(
        COLLECT, environment, "collect", "--pi", environment.pi, "-o", tmp_path / "out.zip", "--describe", describe
    )

    assert (tmp_path / "out.zip").exists()
    assert [audit_target for kind, audit_target in seen if kind == "network"] == []
    assert [
        audit_target for kind, audit_target in seen if kind == "process" and str(environment.pi.parent) in audit_target
    ] == []
    assert not ran.exists()
    assert snapshot_files(environment.root) == before
    assert ["read", str(latest)] in seen
    document = bundler.verify(tmp_path / "out.zip").bundle.to_json()
    assert [path.stem.partition("_")[2] in document for path in (older, latest)] == [False, True]


def test_audit_hook_records_connection(offline_environment):
    code = f"import socket; socket.create_connection(('127.0.0.1', {offline_environment.server.server_port})).close()"
    assert "network" in [kind for kind, _ in run_audited(code, offline_environment)]
