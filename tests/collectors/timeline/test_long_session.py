import pytest

from bundler.diagnose.branch import build_request_messages, get_active_branch, list_entries
from bundler.pi.session import excerpt as session_excerpt
from bundler.pi.session import file as session_file
from bundler.pi.session import tree as session_tree
from tests.support.sessions import SessionLog
from tests.support.timelines import build_timeline, diagnose_session, diagnose_timeline, list_event_kinds


@pytest.fixture(autouse=True)
def short_limits(monkeypatch):
    monkeypatch.setattr(session_file, "MAX_WHOLE_ENTRIES", 100)
    monkeypatch.setattr(session_excerpt, "_LAST_ENTRIES", 20)
    monkeypatch.setattr(session_tree, "_IDS_PER_SET", 50)


@pytest.mark.parametrize("version", [1, 3])
@pytest.mark.parametrize("extra", range(6))
def test_excerpt_retains_tail_and_failures_without_false_findings(tmp_path, version, extra):
    log = SessionLog(version=version).add_turns(40)
    log.add_user_message()
    log.add_reply(*(calls := [f"call_x{n}" for n in range(12)]))
    for call in calls:
        log.add_tool_result(call, "Command exited with code 1", error=call == "call_x6")
    log.add_failed_reply()
    log.add_turns(40)
    for _ in range(extra):
        log.add_user_message()
    timeline = build_timeline(tmp_path, log)
    entries = [event for event in timeline.events if event.kind != "gap"]
    assert list_event_kinds(timeline).count("gap") == 2
    assert len(entries) + timeline.totals.omitted == timeline.totals.entries == log.count == entries[-1].line - 1
    assert [entry.parent for entry in entries[1:]] == [entry.id for entry in entries[:-1]]
    assert sum(entry.parent_omitted for entry in entries) == 2
    assert [entry.error.status for entry in entries if getattr(entry, "error", None)] == [500]
    assert not any(
        message.synthetic for message in build_request_messages(get_active_branch(list_entries(timeline.events)))
    )
    assert [finding.rule for finding in diagnose_timeline(timeline) if finding.severity != "info"] == [
        "model.no-reply"
    ] * bool(extra)


def test_retains_old_pairing_fault_until_compacted(tmp_path):
    log = SessionLog().add_turns(40)
    orphan_result = log.add_tool_result("call_stray1")
    prompt = log.add_turns(40).add_user_message()
    log.add_turns(40)
    timeline = build_timeline(tmp_path, log)
    (finding,) = diagnose_session(timeline)
    assert [timeline.events[index].id for index in finding.events] == [orphan_result["id"]]

    log.add_compaction(prompt)
    timeline = build_timeline(tmp_path, log.add_turns(40))
    assert not diagnose_session(timeline)
    assert (
        timeline.events[build_request_messages(get_active_branch(list_entries(timeline.events)))[1].event].id
        == prompt["id"]
    )


@pytest.mark.parametrize("shape", ["compacted", "edited"])
def test_retains_distant_cause_of_fault(tmp_path, shape):
    log = SessionLog().add_turns(40)
    reply, result = log.add_reply("call_far1"), log.add_tool_result("call_far1")
    log.add_turns(40)
    if shape == "compacted":
        log.add_compaction(result)
    else:
        log.add_entry("context_edit", targetId=reply["id"], replacement=None)
    assert [finding.signature for finding in diagnose_session(build_timeline(tmp_path, log.add_turns(40)))] == [
        (shape,)
    ]


def test_relinks_entry_to_nearest_retained_ancestor(tmp_path):
    log = SessionLog().add_turns(40)
    fork = log.leaf
    log.add_turns(20).add_failed_reply()
    log.add_turns(20)
    log.leaf = fork
    events = build_timeline(tmp_path, log.add_turns(40)).events
    sent = [events[message.event] for message in build_request_messages(get_active_branch(list_entries(events)))]
    assert sent == [event for event in events if event.kind != "gap" and not event.abandoned]
    assert [event.abandoned for event in events if getattr(event, "error", None)] == [True]


def test_detects_and_retains_damage_throughout_file(tmp_path):
    log = SessionLog().add_turns(200)
    log.records[101] = "{cut"
    log.records[500]["id"] = log.records[501]["parentId"] = log.records[300]["id"]
    timeline = build_timeline(tmp_path, log)
    found = {damage.problem: damage.line for damage in timeline.session.damage}
    assert found == {"bad-line": 102, "missing-parent": 103, "duplicate-id": 501, "cycle": 302}
    assert {103, 301, 302, 501} <= {getattr(event, "line", None) for event in timeline.events}


def test_excerpt_is_bounded_when_every_entry_fails(tmp_path):
    log = SessionLog()
    for number in range(3000):
        log.add_failed_reply()
        log.add_tool_result(f"call_{number}", error=True)
        log.add_compaction(log.add_user_message())
        log.records.append("noise")
    timeline = build_timeline(tmp_path, log)
    assert len(timeline.events) < 2_500
    assert sum(1 + damage.repeats for damage in timeline.session.damage) == 3000


def test_output_does_not_restore_omitted_entries(tmp_path):
    log = SessionLog().add_turns(100)
    output = [{"type": "message_end", "message": record["message"]} for record in log.records[1:]]
    assert build_timeline(tmp_path, log, events=output).events == build_timeline(tmp_path, log).events
