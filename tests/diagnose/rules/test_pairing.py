import pytest

from tests.support.bundles import prepare_test_bundle
from tests.support.provider import make_error_step
from tests.support.sessions import SessionLog
from tests.support.timelines import build_timeline, diagnose_session, get_pi_request_context, make_random_session

REFUSAL = "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'"
CALL = "call_77"
# Each function returns the faulty entries.
FAULTS = {
    "compacted": lambda log: [log.add_reply(CALL), result := log.add_tool_result(CALL), log.add_compaction(result)],
    "interrupted": lambda log: [
        log.add_reply(CALL),
        log.add_entry("custom_message", content="note"),
        log.add_tool_result(CALL),
    ],
    "failed-reply": lambda log: [log.add_reply(CALL, stop="aborted"), log.add_tool_result(CALL)],
    "edited": lambda log: [
        reply := log.add_reply(CALL),
        log.add_tool_result(CALL),
        log.add_entry("context_edit", targetId=reply["id"], replacement=None),
    ],
    "repeated": lambda log: [log.add_reply(CALL), log.add_tool_result(CALL), log.add_tool_result(CALL)][::2],
    "no-call": lambda log: [log.add_tool_result(CALL)],
    "empty-id": lambda log: [log.add_reply(""), log.add_tool_result("")][:1],
}
HEALTHY = {
    "no-result": lambda log: [log.add_reply(CALL), log.add_user_message()],
    "out-of-order": lambda log: [
        log.add_reply(CALL, "call_78"),
        log.add_tool_result("call_78"),
        log.add_tool_result(CALL),
    ],
    "silent-entry-between": lambda log: [
        log.add_reply(CALL),
        log.add_entry("custom", data={}),
        log.add_tool_result(CALL),
    ],
    "compaction-keeps-the-call": lambda log: [log.add_compaction(log.add_reply(CALL)), log.add_tool_result(CALL)],
    "compacted-away": lambda log: [log.add_tool_result(CALL), log.add_compaction(log.add_user_message())],
    "id-used-again": lambda log: [
        log.add_reply(CALL),
        log.add_tool_result(CALL),
        log.add_reply(CALL),
        log.add_tool_result(CALL),
    ],
}


@pytest.mark.parametrize("shape", FAULTS)
def test_reports_pairing_kind_and_faulty_entries(tmp_path, shape):
    log = SessionLog().add_turns()
    faulty_ids = [entry["id"] for entry in FAULTS[shape](log)]
    timeline = build_timeline(tmp_path, log)
    (finding,) = diagnose_session(timeline)
    assert (finding.section, finding.cause, finding.severity) == (1, "tool-pairing", "warning")
    assert (finding.signature, [timeline.events[index].id for index in finding.events]) == ((shape,), faulty_ids)
    assert all(entry_id in finding.detail for entry_id in faulty_ids)


@pytest.mark.parametrize("build", HEALTHY.values(), ids=HEALTHY)
def test_valid_history_has_no_finding(tmp_path, build):
    build(log := SessionLog().add_turns())
    assert not diagnose_session(build_timeline(tmp_path, log))


@pytest.mark.parametrize(
    ("error", "severity"), [(f"400 {REFUSAL}", "error"), ("401 Bad key", "warning"), (None, "info")]
)
def test_severity_depends_on_provider_error(tmp_path, error, severity):
    FAULTS["compacted"](log := SessionLog().add_turns())
    log.add_user_message()
    log.add_reply(stop="error" if error else "stop", errorMessage=error)
    assert [finding.severity for finding in diagnose_session(build_timeline(tmp_path, log))] == [severity]


def has_unpaired_result(messages):
    waiting = []
    for role, ids in messages:
        if role == "toolResult":
            if ids[0] not in waiting:
                return True
            waiting.remove(ids[0])
        elif role != "system":
            waiting = list(ids)
    return False


def test_matches_exactly_when_real_pi_sends_unpaired_result(live_pi, tmp_path):
    logs = [make_random_session(seed, steps=10) for seed in range(60)]
    sent = get_pi_request_context(live_pi, *(log.write_file(tmp_path / f"{n}.jsonl") for n, log in enumerate(logs)))
    fired = [bool(diagnose_session(build_timeline(tmp_path, log), pi_version=live_pi.version)) for log in logs]
    assert fired == list(map(has_unpaired_result, sent))
    assert 10 < sum(fired) < 50


def test_pairing_explains_provider_error_on_real_pi(environment):
    FAULTS["compacted"](log := SessionLog(environment.cwd).add_turns())
    environment.set_provider_script(make_error_step(400, "invalid_request_error", REFUSAL))
    environment.run_json_mode("--session", log.write_file(environment.root / "s.jsonl"))
    cause, symptom, *_ = prepare_test_bundle(environment, session=environment.root / "s.jsonl").findings
    assert (cause.rule, cause.severity) == ("session.tool-pairing", "error")
    assert (symptom.rule, symptom.symptom_of) == ("model.failed", 0)
