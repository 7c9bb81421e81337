"""Replays of session faults: on each Pi, the fixture must behave as the original session does."""

import codecs
import json
import subprocess

import pytest

from tests.support.provider import MockProviderHandler
from tests.support.replays import (
    CALL_ID,
    PAIRING_FAULTS,
    export_fixture,
    replay_environment,
    run_fixture,
    write_session_bundle,
)
from tests.support.sessions import SessionLog, build_modified_session, encode_jsonl, write_large_session
from tests.support.timelines import get_pi_request_context, make_random_session


def find_unpaired_results(messages):
    pending_ids, found = [], []
    for role, ids in messages:
        if role == "toolResult" and ids[0] and ids[0] in pending_ids:
            pending_ids.remove(ids[0])
        elif role == "toolResult":
            found += ids
        elif role != "system":
            pending_ids = list(ids)
    return found


def add_valid_edge_cases(log):
    log.add_reply(CALL_ID)
    log.add_user_message()
    log.add_reply(CALL_ID, "call_78")
    log.add_tool_result("call_78")
    log.add_entry("custom", data={})
    log.add_tool_result(CALL_ID)
    log.add_compaction(log.records[5])


@pytest.mark.parametrize("shape", [*PAIRING_FAULTS, "healthy"])
def test_pairing_fault_matches_original(live_pi, tmp_path, shape):
    PAIRING_FAULTS.get(shape, add_valid_edge_cases)(log := SessionLog().add_turns())
    fixture = export_fixture(write_session_bundle(tmp_path, encode_jsonl(*log.records), live_pi.executable))
    [original] = get_pi_request_context(live_pi, tmp_path / "original.jsonl")
    harmless = shape == "healthy" or (shape, live_pi.version) == ("edited", "0.82.0")  # 0.82.0 has no context edits
    assert bool(find_unpaired_results(original)) != harmless
    assert run_fixture(fixture, live_pi.executable)["outcome"] == ("not-reproduced" if harmless else "reproduced")


def test_runner_captures_same_request_as_provider(environment, monkeypatch):
    requests = []

    def record_request(handler):
        requests.append(json.loads(handler.rfile.read(int(handler.headers["Content-Length"]))))
        handler.send_error(400)

    monkeypatch.setattr(MockProviderHandler, "do_POST", record_request)
    PAIRING_FAULTS["interrupted"](log := SessionLog(environment.cwd).add_turns())
    seen = replay_environment(environment, session=log.write_file(environment.root / "s.jsonl"))
    environment.run_json_mode("--session", environment.root / "s.jsonl")
    assert [(m["role"], m.get("answers")) for m in seen["request"][1:]] == [
        (m["role"], m.get("tool_call_id")) for m in requests[0]["messages"][1:]
    ]


def test_fixture_yields_same_roles_and_tool_ids(live_pi, tmp_path):
    sessions = [encode_jsonl(*make_random_session(seed).records) for seed in range(20)]
    sessions.append(encode_jsonl(*SessionLog(version=1).add_turns(3).records))
    sessions.append(write_large_session(tmp_path / "busy.jsonl", "/project", 1_000_000).read_bytes())
    files = []
    for number, content in enumerate(sessions):
        (directory := tmp_path / str(number)).mkdir()
        files += [
            directory / "original.jsonl",
            export_fixture(write_session_bundle(directory, content)) / "session.jsonl",
        ]
    sent = get_pi_request_context(live_pi, *files)
    assert all(isinstance(messages, list) for messages in sent)
    assert sent[1::2] == sent[::2]


VALID_SESSION = build_modified_session(0)
LINES = VALID_SESSION.splitlines(keepends=True)
# The file's content, and the expected reason. None means that Pi tolerates the damage.
DAMAGE = {
    "no-header": (b"".join(LINES[1:]), "not a valid"),
    "byte-order-mark": (codecs.BOM_UTF8 + VALID_SESSION, "not a valid"),
    "no-message": (build_modified_session(5, message=None), "Cannot read properties"),
    "joined-lines": (b"".join([*LINES[:5], LINES[5][:50], *LINES[6:]]), "without the entries before"),
    "missing-parent": (build_modified_session(9, parentId="deadbeef"), "without the entries before"),
    "missing-id": (build_modified_session(12, id=None, parentId=None), "without the entries before"),
    "stray-line": (VALID_SESSION + b"<<<<<<< HEAD\n", None),
    "repeated-line": (VALID_SESSION + LINES[-1], None),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_outcome_matches_original(live_pi, tmp_path, name):
    content, expected_reason = DAMAGE[name]
    fixture = export_fixture(write_session_bundle(tmp_path, content, live_pi.executable))
    [original] = get_pi_request_context(live_pi, tmp_path / "original.jsonl")
    assert (isinstance(original, str) or len(original) < 12) == bool(expected_reason)
    result = run_fixture(fixture, live_pi.executable)
    assert result["outcome"] == ("reproduced" if expected_reason else "not-reproduced")
    assert (expected_reason or "showed no fault") in result["reason"]


def test_reproduces_cycle_from_duplicate_id(live_pi, tmp_path):
    fixture = export_fixture(write_session_bundle(tmp_path, build_modified_session(12, id="e0000004")))
    with pytest.raises(subprocess.CalledProcessError):
        get_pi_request_context(live_pi, tmp_path / "original.jsonl", node_options=["--max-old-space-size=64"])
    result = run_fixture(fixture, live_pi.executable)
    assert (result["outcome"], result["reason"]) == ("reproduced", "Pi ran out of memory while it opened the session.")


def test_reproduces_non_object_arguments(live_pi, tmp_path):
    fixture = export_fixture(write_session_bundle(tmp_path, VALID_SESSION.replace(b'{"command":"ls"}', b'"ls"')))
    assert "arguments that are not an object" in run_fixture(fixture, live_pi.executable)["reason"]


def test_torn_line_reproduces_only_where_pi_appends_to_it(environment, live_pi):
    path = SessionLog(environment.cwd).add_turns(2).write_file(environment.root / "s.jsonl")
    path.write_bytes(torn := path.read_bytes()[:-40])
    outcome = replay_environment(environment, session=path)["outcome"]
    environment.run_json_mode("--session", path)
    joined = path.read_bytes().startswith(torn + b"{")
    assert joined == (live_pi.version == "0.82.0")
    assert outcome == ("reproduced" if joined else "not-reproduced")
