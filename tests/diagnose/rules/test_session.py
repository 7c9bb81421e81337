import codecs
import subprocess

import pytest

from tests.support.bundles import filter_problems, prepare_test_bundle
from tests.support.sessions import SessionLog, build_modified_session
from tests.support.timelines import build_timeline, diagnose_session, get_pi_request_context

LINES = build_modified_session(0).splitlines(keepends=True)
VALID_SESSION = b"".join(LINES)
BAD_ARGUMENTS = VALID_SESSION.replace(b'{"command":"ls"}', b'"ls"')
# (content, first rule, severity, Pi's error or the number of the 12 messages that Pi sends)
DAMAGE = {
    "no-header": (b"".join(LINES[1:]), "session.unreadable", "error", "not a valid"),
    "torn-header": (VALID_SESSION[30:], "session.unreadable", "error", "not a valid"),
    "byte-order-mark": (codecs.BOM_UTF8 + VALID_SESSION, "session.unreadable", "error", "not a valid"),
    "utf-16": (VALID_SESSION.decode().encode("utf-16"), "session.unreadable", "error", "not a valid"),
    "torn-line": (VALID_SESSION[:-40], "session.bad-line", "warning", 11),
    "joined-lines": (b"".join([*LINES[:5], LINES[5][:50], *LINES[6:]]), "session.bad-line", "error", 6),
    "stray-line": (VALID_SESSION + b"<<<<<<< HEAD\n", "session.bad-line", "warning", 12),
    "missing-parent": (build_modified_session(9, parentId="deadbeef"), "session.missing-parent", "error", 4),
    "missing-id": (build_modified_session(12, id=None, parentId=None), "session.missing-parent", "error", 0),
    "duplicate-id": (VALID_SESSION + LINES[-1], "session.duplicate-id", "warning", 12),
    "no-message": (build_modified_session(5, message=None), "session.empty-entry", "error", "TypeError"),
    "bad-arguments": (BAD_ARGUMENTS, "session.bad-arguments", "info", 12),
}
CYCLES = {
    "session.cycle": build_modified_session(1, parentId="e0000004"),
    "session.duplicate-id": build_modified_session(12, id="e0000004"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_reports_damage_first_and_others_as_symptoms(tmp_path, name):
    content, rule, severity, _ = DAMAGE[name]
    first, *others = diagnose_session(build_timeline(tmp_path, content))
    assert (first.rule, first.severity) == (rule, severity)
    assert all(other.symptom_of is not None for other in others)


@pytest.mark.parametrize("rule", CYCLES)
def test_reports_parent_cycle(tmp_path, rule):
    findings = diagnose_session(build_timeline(tmp_path, CYCLES[rule]))
    assert [finding.rule for finding in findings] == list(dict.fromkeys([rule, "session.cycle"]))
    assert {finding.severity for finding in findings} == {"error"}


def test_session_with_multiple_roots_is_healthy(tmp_path):
    assert not diagnose_session(build_timeline(tmp_path, build_modified_session(5, parentId=None)))


@pytest.mark.parametrize("parent", ["deadbeef", "e0000006"])
def test_damage_on_abandoned_branch_is_info(tmp_path, parent):
    log = SessionLog().add_turns(3)
    log.records[5]["parentId"], log.records[9]["parentId"] = parent, log.records[4]["id"]
    assert [finding.severity for finding in diagnose_session(build_timeline(tmp_path, log))] == ["info"]


def test_bad_arguments_are_error_when_provider_rejects_them(tmp_path):
    log = SessionLog()
    log.add_reply("call_1", arguments="ls")
    log.add_tool_result("call_1")
    log.add_failed_reply("400 messages.1.content.1.tool_use.input: Input should be a valid dictionary")
    assert [(f.rule, f.severity) for f in diagnose_session(build_timeline(tmp_path, log))] == [
        ("session.bad-arguments", "error")
    ]


@pytest.mark.runs_no_rules
def test_real_pi_behavior_matches_damage_findings(live_pi, tmp_path):
    for name, (content, *_) in DAMAGE.items():
        (tmp_path / name).write_bytes(content)
    for (name, (*_, expected)), sent in zip(
        DAMAGE.items(), get_pi_request_context(live_pi, *(tmp_path / n for n in DAMAGE)), strict=True
    ):
        assert expected in sent if isinstance(expected, str) else len(sent) == expected, name


@pytest.mark.runs_no_rules
def test_real_pi_exhausts_heap_on_cycle(live_pi, tmp_path):
    (tmp_path / "loop").write_bytes(CYCLES["session.duplicate-id"])
    with pytest.raises(subprocess.CalledProcessError) as raised:
        get_pi_request_context(live_pi, tmp_path / "loop", node_options=["--max-old-space-size=64"])
    assert b"heap" in raised.value.stderr


def test_resuming_torn_session_loses_history_only_on_old_pi(environment, live_pi):
    path = SessionLog(environment.cwd).add_turns(2).write_file(environment.root / "s.jsonl")
    assert not [
        f for f in filter_problems(prepare_test_bundle(environment, session=path).findings) if f.layer == "session"
    ]
    path.write_bytes(path.read_bytes()[:-40])
    environment.run_json_mode("--session", path)
    first = prepare_test_bundle(environment, session=path).findings[0]
    assert (first.rule, first.severity) == ("session.bad-line", "error" if live_pi.version == "0.82.0" else "warning")
