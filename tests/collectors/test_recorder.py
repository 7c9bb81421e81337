"""The selection of a recorded process, and its redaction."""

import os
import socket
import time

import pytest

from bundler.pi.session.directories import encode_directory_name
from tests.support.bundles import get_shared_text, prepare_test_bundle
from tests.support.canaries import CANARIES, find_leaked_canaries
from tests.support.environment import write_file
from tests.support.sessions import SessionLog, encode_jsonl

EXITED_PID = 2**22 + 1


def write_session(environment, session_id, age_seconds):
    log = SessionLog().add_turns()
    log.records[0] |= {"id": session_id, "cwd": str(environment.cwd)}
    path = environment.agent / "sessions" / encode_directory_name(str(environment.cwd)) / f"{session_id}.jsonl"
    write_file(path, encode_jsonl(*log.records).decode())
    os.utime(path, (time.time() - age_seconds,) * 2)
    return str(path)


def write_state(environment, session_id, *, pid=EXITED_PID, age_seconds=0, **fields):
    now = int(time.time() * 1000)
    since = now - 1000 * age_seconds
    state = {"v": 1, "host": socket.gethostname(), "pid": pid, "since": since, "updated": now}
    state |= {"cwd": str(environment.cwd), "sessionId": session_id, "sessionIds": [session_id], **fields}
    write_file(environment.agent / f"pi-bundle/processes/{since}-{pid}.json", state)


def make_pending(kind="handler", idle_ms=20_000, **fields):
    return [{"kind": kind, "started": int(time.time() * 1000) - idle_ms, "idleMs": idle_ms, **fields}]


def get_selection(environment, **options):
    bundle = prepare_test_bundle(environment, **options).bundle
    return bundle.timeline.session and bundle.timeline.session.id, bundle.recorder.pid


def test_running_hung_pi_takes_precedence_over_latest_session(offline_environment):
    hung_session = write_session(offline_environment, "aaaaaa01", 100)
    write_session(offline_environment, "bbbbbb02", 1)
    write_state(offline_environment, "aaaaaa01", pid=os.getpid(), session=hung_session, pending=make_pending())
    assert get_selection(offline_environment) == ("aaaaaa01", os.getpid())
    assert get_selection(offline_environment, session="bbbbbb02") == ("bbbbbb02", None)


@pytest.mark.parametrize(
    ("session_age_seconds", "fields", "expected"),
    [
        (100, {"pending": make_pending()}, (None, EXITED_PID)),
        (100, {"pending": make_pending("request", 0), "session": "unsaved.jsonl"}, (None, EXITED_PID)),
        (100, {"pending": make_pending("request", 0)}, ("bbbbbb02", None)),
        (100, {"session": "unsaved.jsonl"}, ("bbbbbb02", None)),
        (100, {"pending": make_pending(), "cwd": "/another/project"}, ("bbbbbb02", None)),
        (0, {"pending": make_pending()}, ("bbbbbb02", None)),
    ],
    ids=["hung", "first-request", "healthy-subagent", "no-prompt", "other-project", "newer-session"],
)
def test_unsaved_session_takes_precedence_only_with_newer_evidence(
    offline_environment, session_age_seconds, fields, expected
):
    write_session(offline_environment, "bbbbbb02", session_age_seconds and 3600)
    write_state(offline_environment, "aaaaaa01", **fields)
    assert get_selection(offline_environment) == expected


@pytest.mark.parametrize(
    ("run_count", "expected_pid"), [(0, EXITED_PID), (1, os.getpid())], ids=["no-run", "after-run"]
)
def test_resumed_session_uses_earlier_process_until_next_run(offline_environment, run_count, expected_pid):
    session = write_session(offline_environment, "aaaaaa01", 100)
    write_state(offline_environment, "aaaaaa01", age_seconds=90, session=session, pending=make_pending())
    write_state(offline_environment, "aaaaaa01", pid=os.getpid(), session=session, runCount=run_count)
    assert get_selection(offline_environment) == ("aaaaaa01", expected_pid)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({}, "running"), ({"updated": 1}, "killed"), ({"exitCode": 0}, "exited"), ({"host": "elsewhere"}, "unknown")],
    ids=["running", "reused-pid", "exited", "other-host"],
)
def test_determines_process_status(offline_environment, fields, expected):
    write_session(offline_environment, "aaaaaa01", 100)
    write_state(offline_environment, "aaaaaa01", pid=os.getpid(), **fields)
    assert prepare_test_bundle(offline_environment).bundle.recorder.process == expected


@pytest.mark.parametrize("content", ["", '{"v":1,"host":', "[]", '{"v":2}', "[" * 100_000], ids=len)
def test_ignores_invalid_state_file(offline_environment, content):
    write_file(offline_environment.agent / "pi-bundle/processes/1-1.json", content)
    assert prepare_test_bundle(offline_environment).bundle.recorder.status == "empty"


@pytest.mark.parametrize("private", [f"about the {CANARIES['prompt']}", CANARIES["env_key"]])
def test_no_field_leaks_content(offline_environment, private):
    frame = {"function": private, "file": f"/srv/{private}/main.js"}
    extension = dict.fromkeys(["replacedTools", "providers", "replacedProviders"], (private,))
    write_state(
        offline_environment,
        private,
        pending=make_pending(name=private, extension=f"builtin:{private}", callId=private),
        blocks=[{"started": 1, "durationMs": 9000, "isOngoing": False, "frames": [frame]}],
        handles=[{"type": private, "callback": frame}],
        extensions=[{"path": frame["file"], "slowestEvent": private, **extension}],
    )
    prepared = prepare_test_bundle(offline_environment)
    assert prepared.findings[0].rule == "hang.handler"
    assert find_leaked_canaries(get_shared_text(prepared)) == []
