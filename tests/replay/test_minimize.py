"""The search algorithm, without Pi. tests/cli/test_replay.py runs it on real Pi."""

import pytest

from bundler.archive.receive import open_bundle
from bundler.replay.minimize import minimize_plan
from bundler.replay.plan import build_plan
from tests.support.replays import make_long_faulty_session, write_session_bundle
from tests.support.sessions import SessionLog, encode_jsonl


def build_log_plan(directory, log):
    return build_plan(open_bundle(write_session_bundle(directory, encode_jsonl(*log.records))).bundle)


@pytest.mark.parametrize(
    ("shape", "kinds"),
    [
        ("compacted", ["assistant", "tool-result", "compaction"]),
        ("interrupted", ["assistant", "custom-message", "tool-result"]),
        ("repeated", ["assistant", "tool-result", "tool-result"]),
        ("no-call", ["tool-result"]),
    ],
)
def test_preserves_fault_signature(tmp_path, shape, kinds):
    runs = []

    def reproduces_fault(plan):
        runs.append(plan)
        return True

    smallest = minimize_plan(build_log_plan(tmp_path, make_long_faulty_session(tmp_path, shape)), reproduces_fault)
    assert [event.kind for event in smallest.context.events] == kinds
    assert smallest.finding.signature == (shape,)
    assert len(runs) < 25


def test_keeps_required_entries_outside_evidence(tmp_path):
    required_ids = {"e0000010", "e00001f5", "e0000300"}
    plan = build_log_plan(tmp_path, make_long_faulty_session(tmp_path, "no-call"))
    smallest = minimize_plan(plan, lambda plan: required_ids <= {event.id for event in plan.context.events})
    assert {event.id for event in smallest.context.events} == required_ids


def test_keeps_both_entries_of_duplicate_id(tmp_path):
    log = SessionLog().add_turns(5)
    log.records[12]["id"], log.records[13]["parentId"] = "e0000004", "e0000004"
    smallest = minimize_plan(build_log_plan(tmp_path, log), lambda plan: True)
    assert [event.id for event in smallest.context.events] == ["e0000004"] * 2
