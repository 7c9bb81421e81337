"""Faults in a child session, or in another session of the same directory."""

import os
import time

import pytest

from bundler.pi.session.directories import encode_directory_name
from tests.support.bundles import collect_findings, filter_problems, get_shared_text, prepare_test_bundle
from tests.support.sessions import START, SessionLog, format_iso_timestamp

PARENT_ID, CHILD_ID = "0193a1b2-0000-7000-8000-000000000001", "0193ffff-0000-7000-8000-000000000002"
TASK = "merge the green account into the blue one"


def write_session(environment, log, name, age_seconds=0):
    path = log.write_file(environment.agent / "sessions" / encode_directory_name(str(environment.cwd)) / name)
    os.utime(path, (time.time() - age_seconds,) * 2)
    return path


def make_child_log(environment, error, **header):
    log = SessionLog(environment.cwd, session_id=CHILD_ID).add_turns(30)
    log.records[0] |= header
    log.add_user_message(TASK)
    log.add_reply(stop="error" if error else "stop", errorMessage=error)
    return log


@pytest.fixture
def parent(offline_environment):
    log = SessionLog(offline_environment.cwd, session_id=PARENT_ID).add_turns()
    return write_session(offline_environment, log, f"2023-11-14T22-13-20-000Z_{PARENT_ID}.jsonl")


@pytest.mark.parametrize("layout", ["{stem}/run/run-0/session.jsonl", "sibling.jsonl"])
def test_reports_failure_of_child_session_and_finds_it_by_id(offline_environment, parent, layout):
    log = make_child_log(offline_environment, f"400 Invalid request: {TASK}", parentSession=str(parent))
    write_session(offline_environment, log, layout.format(stem=parent.stem), age_seconds=5)
    prepared = prepare_test_bundle(offline_environment)
    [finding] = filter_problems(prepared.findings)
    assert (finding.rule, finding.cause, finding.severity) == ("model.failed", "bad-request", "error")
    assert finding.title.startswith("In a child session")
    assert f"--session {CHILD_ID}" in finding.next_step
    assert "green account" not in get_shared_text(prepared)
    assert prepare_test_bundle(offline_environment, session=CHILD_ID[:8]).bundle.timeline.session.id == CHILD_ID


def test_healthy_child_session_has_no_finding(offline_environment, parent):
    write_session(offline_environment, make_child_log(offline_environment, None), f"{parent.stem}/run/session.jsonl")
    prepared = prepare_test_bundle(offline_environment)
    assert [child.totals.entries for child in prepared.bundle.timeline.children] == [122]
    assert filter_problems(prepared.findings) == []


def test_later_fork_is_not_child_session(offline_environment, parent):
    os.utime(parent, (START / 1000 + 10,) * 2)
    header = {"parentSession": str(parent), "timestamp": format_iso_timestamp(START + 60_000)}
    write_session(offline_environment, make_child_log(offline_environment, "401 No", **header), "fork.jsonl")
    assert prepare_test_bundle(offline_environment, session=parent).bundle.timeline.children == ()


@pytest.mark.parametrize(
    ("error", "age_seconds", "is_reported"), [("401 No", 60, True), ("401 No", 200_000, False), (None, 60, False)]
)
def test_points_to_recent_failed_session(offline_environment, parent, error, age_seconds, is_reported):
    write_session(offline_environment, make_child_log(offline_environment, error), "other.jsonl", age_seconds)
    findings = [finding for finding in collect_findings(offline_environment) if finding.rule == "session.other-failed"]
    assert [f"--session {CHILD_ID}" in finding.next_step for finding in findings] == [True] * is_reported
