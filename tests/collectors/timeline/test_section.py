import copy
import json

import pytest

from bundler.model.timeline import Timeline
from tests.support.sessions import START, SessionLog, encode_jsonl
from tests.support.timelines import build_timeline, diagnose_timeline, list_event_kinds

MARKER = "zq private words"


def build_session_with_all_entry_types():
    log = SessionLog()
    log.add_message(
        "system", content="rules", sections={"skills": "    <name>pdf</name>"}, toolsAdded=[{"name": "read"}]
    )
    prompt = log.add_user_message("/skill:pdf now")
    log.add_message("user", content=[{"type": "image", "data": "R0lGODlhAwACAA==", "mimeType": "image/gif"}])
    log.add_reply(
        "call_1", tool="read", arguments={"path": "/s/pdf/SKILL.md", "limit": 5}, responseId="r", rawStopReason="x"
    )
    log.add_tool_result(
        "call_1", "head\n\n[9 more lines in file. Use offset=6 to continue.]", tool="read", details={"a": "b"}
    )
    log.add_failed_reply()
    log.add_entry("context_edit", targetId=log.leaf, replacement={"content": "new"})
    log.add_compaction(prompt)
    log.add_message("bashExecution", command="ls", output="a b", exitCode=2)
    log.add_entry("model_change", provider="mock", modelId="m2")
    log.add_entry("thinking_level_change", thinkingLevel="high")
    log.add_entry("custom_message", customType="note", content="hello")
    log.add_entry("custom", customType="state", data={"a": "b"})
    log.add_entry("label", targetId=prompt["id"], label="mine")
    log.add_entry("session_info", name="mine")
    log.add_entry("branch_summary", fromId=prompt["id"], summary="tried")
    return log


OUTPUT = [
    {"type": "response", "id": "1", "command": "get_state", "success": True, "data": {"model": {"id": "m"}}},
    {"type": "response", "command": "get_commands", "success": True, "data": {"commands": [{"name": "n"}]}},
    {"type": "response", "command": "prompt", "success": False, "error": "busy", "data": {"disposition": "queued"}},
    {"type": "tool_execution_start", "toolCallId": "call_1", "toolName": "bash", "args": {"a": "b"}, "at": START},
    {"type": "extension_ui_request", "id": "d1", "method": "confirm", "title": "t", "timeout": 5},
    {"type": "extension_error", "extensionPath": "a.ts", "event": "input", "error": "failed"},
    {"type": "queue_update", "steering": ["a"], "followUp": []},
    {"type": "auto_retry_start", "attempt": 1, "errorMessage": "failed"},
    {"type": "compaction_end", "reason": "manual", "result": {"summary": "s", "firstKeptEntryId": "a"}},
    {"type": "entry_appended", "entry": {"type": "custom", "id": "a", "data": "b"}},
    {"type": "message_end", "message": {"role": "user", "content": "hi", "timestamp": START}},
]
COMMANDS = [
    {"type": "prompt", "id": "1", "message": "hi", "streamingBehavior": "steer", "at": START},
    {"type": "set_model", "provider": "p", "modelId": "m"},
    {"type": "extension_ui_response", "id": "d1", "value": "v"},
]


def iter_mutations(value, replacement):
    """Yield copies of the JSON `value`, each with one part set to `replacement`."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        for part in (replacement, *iter_mutations(value[key], replacement)):
            changed = copy.copy(value)
            changed[key] = part
            yield changed


def test_preserves_structure_of_every_entry_type(tmp_path):
    timeline = build_timeline(tmp_path, build_session_with_all_entry_types())
    system, prompt, image_prompt, reply, result, failure, edit, compaction, shell, model, level, *_ = timeline.events
    assert list_event_kinds(timeline)[-5:] == ["custom-message", "custom", "label", "session-info", "branch-summary"]
    assert (system.skills, system.tools_added, prompt.skill, prompt.skill_expanded) == (
        ("pdf",),
        ("read",),
        "pdf",
        False,
    )
    assert (image_prompt.blocks[0].size, image_prompt.blocks[0].width, image_prompt.blocks[0].height) == (10, 3, 2)
    assert (reply.blocks[1].reads_skill, reply.blocks[1].partial_read, result.truncated) == ("pdf", True, True)
    assert (reply.time, reply.started, reply.line, reply.parent) == (START + 4000, START + 3900, 5, image_prompt.id)
    assert (failure.error.status, edit.target, compaction.first_kept) == (500, failure.id, prompt.id)
    assert (shell.exit_code, shell.size, model.model, level.level) == (2, 3, "m2", "high")
    assert (timeline.totals.entries, timeline.totals.failed_replies, timeline.totals.usage.cache_read) == (16, 1, 140)


@pytest.mark.parametrize(
    "replacement", [MARKER, {MARKER: MARKER}, [MARKER], [{"type": MARKER}], None, True, -1, 1e300, 10**30]
)
def test_arbitrary_field_values_neither_raise_nor_leak(tmp_path, replacement):
    def add_mutations(records):
        return [*records, *(changed for record in records for changed in iter_mutations(record, replacement))]

    timeline = build_timeline(
        tmp_path,
        encode_jsonl(*add_mutations(build_session_with_all_entry_types().records)),
        events=add_mutations(OUTPUT),
        commands=add_mutations(COMMANDS),
    )
    stored = timeline.to_json()
    assert len(timeline.events) > 250
    assert "zq" not in stored
    assert diagnose_timeline(Timeline.model_validate_json(stored))


def test_omits_content_that_resembles_names(tmp_path):
    log = SessionLog()
    log.add_user_message("/skill:请审阅zqmerger")
    log.add_reply("call_1", text="zqreply", tool="read", arguments={"path": "/zqfolder/SKILL.md", "zqkey": 1})
    log.add_tool_result("call_1", "zqoutput", error=True)
    log.add_entry("zqtype", zqfield="zqvalue")
    log.add_message("zqrole", content="zqtext")
    log.add_entry("custom", customType="zqcustom")
    log.add_entry("thinking_level_change", thinkingLevel="zqlevel")
    log.add_reply(stop="zqstop")
    output = [{"type": "agent_start"}, {"type": "zqevent"}, {"type": "extension_ui_request", "method": "zqmethod"}]
    timeline = build_timeline(tmp_path, log, events=output)
    assert "zq" not in timeline.to_json()
    assert (timeline.totals.unknown, timeline.totals.unknown_output) == (2, 1)


def test_assigns_version_1_ids_like_pi_migration(tmp_path):
    log = SessionLog(version=1).add_turns(2)
    log.add_entry("compaction", summary="s", firstKeptEntryIndex=5, tokensBefore=1)
    log.add_message("hookMessage", content="note")
    log.records.insert(2, "not an entry, so not counted")
    events = build_timeline(tmp_path, log).events
    assert [event.parent for event in events] == [None, *(event.id for event in events[:-1])]
    assert (events[8].first_kept, events[4].line, events[9].kind) == (events[4].id, 7, "custom-message")


def test_marks_abandoned_branches(tmp_path):
    log = SessionLog().add_turns(2)
    log.leaf = log.records[4]["id"]
    log.add_user_message()
    assert [event.abandoned for event in build_timeline(tmp_path, log).events] == [False] * 4 + [True] * 4 + [False]


def test_equal_prompts_and_arguments_share_equality_id(tmp_path):
    log = SessionLog()
    log.add_user_message('<skill name="pdf" location="/s/SKILL.md">\nbody\n</skill>\n\nnow')
    log.add_user_message("other")
    for arguments in ({"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 2}):
        log.add_reply("call_1", arguments=arguments)
    *entries, command = build_timeline(tmp_path, log, commands=[{"type": "prompt", "message": "/skill:pdf now"}]).events
    first, second, third = (reply.blocks[1].same for reply in entries[2:])
    assert (entries[0].skill_expanded, command.answered) == (True, None)
    assert entries[0].same == command.same != entries[1].same
    assert first == second != third


def test_starts_run_at_each_prompt_to_idle_agent(tmp_path):
    log = SessionLog().add_turns()
    log.add_entry("thinking_level_change", thinkingLevel="off")
    log.add_user_message()
    log.add_reply("call_1")
    log.add_tool_result("call_1")
    log.add_user_message("steering")
    log.add_reply("call_2")
    log.add_user_message("after a crash")
    assert [event.run for event in build_timeline(tmp_path, log).events] == [1] * 4 + [None] + [2] * 5 + [3]


def test_orders_host_events_by_timestamp(tmp_path):
    reload = {"v": 1, "at": START + 2500, "event": "reload"}
    timeline = build_timeline(tmp_path, SessionLog().add_turns(), host_events=[reload])
    assert list_event_kinds(timeline) == ["user", "assistant", "host", "tool-result", "assistant"]
    assert timeline.sources == ("session", "host-events")


def test_tolerates_crlf_blank_lines_and_lone_surrogates(tmp_path):
    log = SessionLog().add_turns()
    log.add_user_message("\ud83d")
    clean = build_timeline(tmp_path, log)
    saved = build_timeline(tmp_path, "\r\n".join(map(json.dumps, log.records)).encode() + b"\r\n\r\n")
    assert (saved.events, saved.session.damage, len(clean.events)) == (clean.events, (), 5)


def test_section_is_empty_without_logs(tmp_path):
    assert build_timeline(tmp_path) == Timeline()
