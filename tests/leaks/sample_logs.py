"""A sample of every record in the logs that `collect` reads."""

from tests.support.sessions import SESSION_ID, START, SessionLog

_TEXT = {"type": "text", "text": "words", "textSignature": "signed"}
_IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
_THINKING = {"type": "thinking", "thinking": "words", "thinkingSignature": "signed"}
_TOOL = {"name": "read", "description": "words", "parameters": {"type": "object", "title": "words"}}
_SKILLS = "<skills>\n    <name>{{listed skill=release}}</name>\n    <description>{{about=words}}</description>\n"
_SYSTEM = {"content": "words", "sections": {"skills": _SKILLS, "cwd": "/a", "project_context": "words"}}
_EXPANDED = '<skill name="{{expanded skill=release}}" location="/{{location=a}}">\n{{body=b}}\n</skill>\n\n{{rest=c}}'
_MODEL = {"provider": "mock", "id": "mock-large-1", "name": "Mock", "baseUrl": "https://a.test", "headers": {"a": "b"}}
_COMPACTION = {"summary": "words", "firstKeptEntryId": "e0000002", "details": {"readFiles": ["a.txt"]}}
_CALL = {"toolCallId": "call_1", "toolName": "bash", "args": {"command": "ls", "path": "a"}}


def make_session_records(cwd, version):
    log = SessionLog(cwd, version)
    log.records[0] |= {"parentSession": "/a/b.jsonl", "branchedFrom": "/a/c.jsonl", "provider": "a", "modelId": "b"}
    log.add_message("system", **_SYSTEM, toolsAdded=[_TOOL], toolsRemoved=[{"name": "write"}])
    log.add_message("user", content=[_TEXT, _IMAGE])
    log.add_message("user", content="words")
    log.add_user_message("/skill:{{asked skill=release}} {{after a skill=words}}")
    log.add_user_message("/{{slash command=review}} {{after a command=words}}")
    log.add_user_message(_EXPANDED)
    reply = log.add_reply(
        "call_1", responseId="resp_1", responseModel="a", rawStopReason="tool_calls", thinkingLevel="low"
    )
    reply["message"]["content"].append(_THINKING)
    reply["message"]["diagnostics"] = [{"type": "a", "error": {"message": "words", "stack": "words"}}]
    log.add_tool_result("call_1", details={"fullOutputPath": "/a", "truncation": {"content": "words"}}, durationMs=3)
    log.add_reply("call_2", tool="read", arguments={"path": "/{{directory=a}}/{{read skill=b}}/SKILL.md"})
    log.add_tool_result("call_2", "{{tool output=words}}\n\nCommand exited with code 1", tool="read", error=True)
    log.add_failed_reply()
    log.add_failed_reply('400 {"error":{"message":"Invalid input: {{echo=words}}","user":"{{other field=a}}"}}')
    log.add_message("bashExecution", command="ls", output="words", exitCode=1, fullOutputPath="/a")
    for role in ("custom", "hookMessage"):
        log.add_message(role, customType="note", content="words", details={"name": "a"})
    for role in ("branchSummary", "compactionSummary"):
        log.add_message(role, summary="words", fromId="e0000002")
    log.add_entry("model_change", provider="mock", modelId="mock-large-1")
    log.add_entry("thinking_level_change", thinkingLevel="high")
    log.add_entry("usage", kind="cache_warm", note="words", usage={"input": 1})
    log.add_entry("compaction", **_COMPACTION, systemMessage={"role": "system", **_SYSTEM})
    log.add_entry("context_edit", targetId="e0000002", replacement={"content": [_TEXT]})
    log.add_entry("branch_summary", fromId="e0000002", summary="words", details={"modifiedFiles": ["a.txt"]})
    log.add_entry("custom", customType="note", data={"name": "a"})
    log.add_entry("custom_message", customType="note", content=[_TEXT], details={"name": "a"})
    log.add_entry("label", targetId="e0000002", label="words")
    log.add_entry("session_info", name="words")
    return [*log.records, "{{stray line=words}}", '{"type":"message","id":"{{torn line=a}}']


def make_event_records(cwd):
    header, *entries = (record for record in make_session_records(cwd, 3) if isinstance(record, dict))
    messages = [{**entry["message"], "timestamp": START + 10**6} for entry in entries if "message" in entry]
    update = {"type": "text_delta", "delta": "words", "partial": messages[1]}
    dialog = {"title": "words", "message": "words", "options": ["a"], "placeholder": "a", "prefill": "a"}
    skill = {"name": "skill:release", "source": "skill", "description": "a", "sourceInfo": {"path": "/a"}}
    state = {"model": _MODEL, "sessionId": SESSION_ID, "sessionName": "a", "sessionFile": "/a", "thinkingLevel": "low"}
    responses = {
        "prompt": {"disposition": "started"},
        "get_state": state,
        "set_model": _MODEL,
        "get_available_models": {"models": [_MODEL]},
        "get_commands": {"commands": [skill]},
        "get_messages": {"messages": messages[1:2]},
        "bash": {"output": "words"},
    }
    return [
        header,
        {"type": "agent_start"},
        {"type": "message_start", "message": messages[1]},
        {"type": "message_update", "assistantMessageEvent": update},
        *({"type": "message_end", "message": message} for message in messages),
        {"type": "entry_appended", "entry": {"type": "custom", "id": "e1000000", "customType": "a", "data": "a"}},
        {"type": "tool_execution_start", **_CALL},
        {"type": "tool_execution_update", **_CALL, "partialResult": {"content": [_TEXT]}},
        {"type": "tool_execution_end", **_CALL, "result": {"content": [_TEXT]}, "isError": True},
        {"type": "queue_update", "steering": ["words"], "followUp": ["words"]},
        {"type": "auto_retry_start", "attempt": 1, "errorMessage": "Overloaded"},
        {"type": "auto_retry_end", "success": False, "finalError": "Overloaded"},
        {"type": "compaction_start", "reason": "overflow"},
        {"type": "compaction_end", "reason": "overflow", "result": _COMPACTION, "errorMessage": "Overloaded"},
        {"type": "session_info_changed", "name": "words"},
        {"type": "extension_ui_request", "id": "d1", "method": "confirm", **dialog},
        {"type": "extension_ui_request", "id": "d2", "method": "setStatus", "statusKey": "a", "statusText": "a"},
        {"type": "extension_error", "extensionPath": "command:again", "event": "tool_call", "error": "failed"},
        *(
            {"type": "response", "id": "c1", "command": name, "success": True, "data": d}
            for name, d in responses.items()
        ),
        {"type": "response", "command": "parse", "success": False, "error": "Failed to parse command: {{quoted=a}}"},
        {"type": "turn_end", "message": messages[1], "toolResults": []},
        {"type": "agent_end", "messages": messages[1:2]},
        {"type": "agent_settled"},
        "{{stray line=words}}",
    ]


COMMANDS = [
    {"id": "c1", "type": "prompt", "message": "words", "images": [_IMAGE], "streamingBehavior": "steer"},
    {"id": "c2", "type": "follow_up", "message": "/skill:{{skill=release}}"},
    {"id": "c3", "type": "set_model", "provider": "mock", "modelId": "mock-large-1"},
    {"id": "c4", "type": "bash", "command": "ls"},
    {"id": "c5", "type": "compact", "customInstructions": "words"},
    {"id": "c6", "type": "switch_session", "sessionPath": "/a/b.jsonl"},
    {"id": "c7", "type": "set_session_name", "name": "words"},
    {"id": "c8", "type": "fork", "entryId": "e0000002"},
    {"id": "c9", "type": "export_html", "outputPath": "/a/b.html"},
    {"id": "d1", "type": "extension_ui_response", "value": "words"},
    "{{stray line=words}}",
]

_HOST_EVENT = {"v": 1, "at": START, "owner": "w1", "session": SESSION_ID}
HOST_EVENTS = [
    {**_HOST_EVENT, **fields}
    for fields in (
        {"event": "session_start", "reason": "startup", "piVersion": "1.12.0", "nodeVersion": "v24.1.0", "mode": "rpc"},
        {"event": "resources", "tools": ["read"], "skills": ["release"]},
        {"event": "approval", "callId": "call_1", "name": "bash", "hash": "a1", "outcome": "approved", "via": "select"},
        {"event": "exec", "callId": "call_1", "hash": "b2", "expectedHash": "a1", "extensions": ["guard"]},
        {"event": "exec", "extensions": ["<cwd>/{{directory=a}}/.pi/extensions/{{extension=guard}}.ts"]},
        {"event": "render", "entryId": "e0000002", "role": "user", "value": "words", "expected": "words"},
        {"event": "deliver", "fromSession": SESSION_ID, "extension": "guard"},
        {"event": "command", "id": "c1"},
    )
]
