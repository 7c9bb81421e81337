import codecs

import pytest

from bundler.errors import BundleError
from bundler.options import CollectOptions
from bundler.pipeline import prepare_bundle
from tests.support.bundles import prepare_test_bundle
from tests.support.provider import make_error_step, make_text_step, make_tool_call_step
from tests.support.sessions import START, SessionLog, encode_jsonl
from tests.support.timelines import build_timeline, diagnose_timeline, list_event_kinds


def make_response(command, command_id=None, success=True, **fields):
    return {"id": command_id, "type": "response", "command": command, "success": success, **fields}


def make_message_end(entry):
    return {"type": "message_end", "message": entry["message"]}


def filter_events(timeline, kind):
    return [event for event in timeline.events if event.kind == kind]


PARSE_FAILURE = make_response("parse", success=False, error="Failed to parse command")


def test_deduplicates_messages_and_preserves_order(tmp_path):
    log = SessionLog().add_turns(3)
    output = [{"type": "agent_start"}, *map(make_message_end, log.records[5:9]), {"type": "agent_settled"}]
    timeline, turn = build_timeline(tmp_path, log, events=output), ["user", "assistant", "tool-result", "assistant"]
    assert list_event_kinds(timeline) == [*turn, "agent-start", *turn, "agent-settled", *turn]
    assert [event.run for event in timeline.events] == [1] * 4 + [2] * 6 + [3] * 4
    assert all(event.id for event in filter_events(timeline, "assistant"))


def test_deduplicates_repeated_and_reordered_messages(tmp_path):
    log = SessionLog().add_turns()
    output = [make_message_end(log.records[position]) for position in (1, 3, 2, 2, 4)]
    assert build_timeline(tmp_path, log, events=output).events == build_timeline(tmp_path, log).events


def test_reads_messages_from_output_without_session(tmp_path):
    timeline = build_timeline(tmp_path, events=list(map(make_message_end, SessionLog().add_turns().records[1:])))
    assert (list_event_kinds(timeline), timeline.session) == (["user", "assistant", "tool-result", "assistant"], None)
    assert (timeline.totals.replies, timeline.events[0].time) == (2, START + 900)


def test_pairs_each_response_with_one_command(tmp_path):
    commands = [{"id": 7, "type": "get_state"}] * 2 + [{"id": 7, "type": "abort"}, {"type": "get_tree"}]
    output = [make_response("get_tree"), make_response("abort", 7), make_response("get_state", 7)]
    timeline = build_timeline(tmp_path, events=output, commands=commands)
    assert [command.answered for command in filter_events(timeline, "command")] == [True, False, True, True]
    assert [reply.answers_line for reply in filter_events(timeline, "response")] == [4, 3, 1]
    assert list_event_kinds(timeline) == ["command"] * 4 + ["response"] * 3


def test_timestamps_order_commands_and_exclude_earlier_responses(tmp_path):
    output = [make_response("get_state", at=10), {"type": "agent_start", "at": 30}, make_response("get_state", at=40)]
    timeline = build_timeline(tmp_path, events=output, commands=[{"at": 20, "type": "get_state"}])
    assert [event.time for event in timeline.events] == [10, 20, 30, 40]
    assert [reply.answers_line for reply in filter_events(timeline, "response")] == [None, 1]


def test_retains_only_blocking_dialogs_with_their_responses(tmp_path):
    requests = [
        {"type": "extension_ui_request", "id": f"d{n}", "method": m} for n, m in enumerate(["notify", "confirm"])
    ]
    commands = [
        {"type": "prompt", "message": "/ask"},
        {"type": "extension_ui_response", "id": "d1", "confirmed": False},
    ]
    timeline = build_timeline(tmp_path, events=[*requests, make_response("prompt")], commands=commands)
    assert list_event_kinds(timeline) == ["command", "dialog-request", "dialog-response", "response"]
    assert (timeline.events[1].answered, timeline.events[2].outcome) == (True, "refused")


@pytest.mark.parametrize(
    ("commands", "problem"),
    [
        (b"hello\n", "not-json"),
        (b'{"type":"abort"}{"type":"abort"}\n', "several-records"),
        (b"\n", "blank"),
        (codecs.BOM_UTF8 + b'{"type":"abort"}\n', "byte-order-mark"),
    ],
)
def test_pairs_parse_failure_with_its_line(tmp_path, commands, problem):
    timeline = build_timeline(tmp_path, events=[PARSE_FAILURE], commands=commands)
    line, answer = timeline.events
    assert (line.problem, line.answered, answer.answers_line) == (problem, True, 1)
    assert diagnose_timeline(timeline)[0].section == 17


def test_ignores_encoding_and_line_ending_artifacts(tmp_path):
    saved = '\r\n{"type":"abort"}'.encode("utf-16")
    command, _ = build_timeline(tmp_path, events=[make_response("abort"), ""], commands=saved).events
    assert (command.answered, command.unterminated) == (True, False)


@pytest.mark.parametrize("option", ["events", "commands"])
@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"Dear diary\nnothing happened\n", "no line is"),
        (bytes(range(256)) * 99, "binary data"),
        (b'{\n "mock": {\n  "type": "api_key"\n }\n}\n', "no line is"),
        (b'{"theme":"dark"}\n', "no line is"),
        (encode_jsonl(*SessionLog().add_turns().records), "--session"),
    ],
    ids=["prose", "binary", "config", "one-line-config", "session"],
)
def test_rejects_wrong_file_type(tmp_path, option, content, reason):
    with pytest.raises(BundleError, match=f"^--{option} .*{reason}"):
        build_timeline(tmp_path, **{option: content})


@pytest.mark.parametrize(("before", "after"), [("```json", "```"), ("# exported", ""), ("$ pi --mode json", "")])
def test_ignores_fence_and_heading_of_pasted_log(tmp_path, before, after):
    timeline = build_timeline(tmp_path, events=[before, {"type": "agent_start"}, after])
    assert [event.kind for event in timeline.events] == ["agent-start"]


def test_reports_swapped_logs(tmp_path):
    with pytest.raises(BundleError, match="pass it as --commands"):
        build_timeline(tmp_path, events=[{"type": "abort"}])
    with pytest.raises(BundleError, match="pass it as --events"):
        build_timeline(tmp_path, commands=[make_response("abort")])


def test_records_bad_framing_and_empty_log(tmp_path):
    timeline = build_timeline(tmp_path, events=b"", commands=b'{"type":"abort"}\n{\n "type": "abort"\n}\n')
    assert [(event.problem, event.answered) for event in timeline.events[1:]] == [("part-of-a-record", False)] * 3
    assert build_timeline(tmp_path, events=b"", commands=b'{"type":"abort"}').events[0].unterminated
    assert list_event_kinds(prepare_bundle(CollectOptions(cwd=tmp_path, events=b"plain text\n")).bundle.timeline) == [
        "bad-line"
    ]


def test_long_exchange_retains_tail_and_failed_pairs(tmp_path):
    commands = [{"id": n, "type": "get_entries" if n == 5 else "get_state"} for n in range(3000)]
    output = [make_response(c["type"], c["id"], success=c["id"] != 50) for c in commands if c["id"] != 99]
    timeline = build_timeline(tmp_path, events=output, commands=commands)
    kept = {command.id: command.answered for command in filter_events(timeline, "command")}
    assert {"5": True, "50": True, "99": False, "2999": True}.items() <= kept.items()
    assert [reply.id for reply in filter_events(timeline, "response")] == [key for key in kept if kept[key]]
    assert len(kept) * 2 - 1 + timeline.totals.omitted == 5999 > 5 * len(timeline.events)


def test_merges_real_conversation_without_duplicates(environment):
    environment.write_extension(
        "note.ts", 'pi.on("before_agent_start", () => ({ message: { customType: "n", content: "x" } }));'
    )
    environment.write_extension("state.ts", 'pi.on("agent_end", () => pi.appendEntry("state", {}));')
    environment.set_provider_script(
        make_error_step(429, "rate_limit_error", "Rate limit reached"),
        make_tool_call_step("bash", command="echo hi"),
        make_text_step(),
    )
    environment.start_pi("rpc")
    environment.send_request("s1", "get_state")
    environment.send_request("s2", "get_commands")
    environment.send_prompt("p1")
    environment.send_request("b1", "bash", command="true")
    environment.send_prompt("p2", "again")
    environment.send_request("c1", "compact")
    environment.send_commands("{oops", "")
    environment.send_request("u1", "get_stat")
    environment.wait_for_exit()
    timeline = prepare_test_bundle(environment).bundle.timeline
    entries = [event for event in timeline.events if hasattr(event, "parent")]
    assert [entry.line for entry in entries] == list(range(2, timeline.totals.entries + 2))
    assert [event.run for event in timeline.events if event.kind in ("user", "agent-settled")] == [1, 1, 2, 2]
    assert [(line.problem, line.answered) for line in filter_events(timeline, "bad-line")] == [
        ("not-json", True),
        ("blank", True),
    ]
    state, commands, *_ = filter_events(timeline, "response")
    assert (state.model, state.context_window, state.session) == ("mock-large-1", 128000, timeline.session.id)
    assert (len(commands.skills), timeline.totals.unknown_commands, timeline.totals.unknown_output) == (1, 1, 0)


def test_refused_dialog_marks_custom_tool_as_blocked(environment):
    tool = '{ name: "ship", label: "ship", description: "Ships", parameters: { type: "object", properties: {} } }'
    environment.write_extension(
        "ship.ts",
        f"pi.registerTool({{ ...{tool}, execute: async () => {{ throw new Error('No'); }} }});"
        'pi.on("tool_call", async (e, ctx) => ({ block: !(await ctx.ui.confirm("Ship?", "")), reason: "No" }));',
    )
    environment.set_provider_script(make_tool_call_step("ship"), make_tool_call_step("ship"), make_text_step())
    environment.start_pi("rpc")
    environment.send_commands({"type": "prompt", "message": "ship"})
    for confirmed in (False, True):
        request = environment.wait_for_event("extension_ui_request")
        environment.send_commands({"type": "extension_ui_response", "id": request["id"], "confirmed": confirmed})
    environment.wait_for_event("agent_settled")
    environment.wait_for_exit()
    assert [
        result.failure for result in filter_events(prepare_test_bundle(environment).bundle.timeline, "tool-result")
    ] == [
        "blocked",
        "failed",
    ]


def test_redacts_prompt_echo_in_handler_error(tmp_path):
    log = SessionLog().add_turns(2)
    log.records[5]["message"]["content"] = "Review the zorp plan"
    error = "Cannot read properties of undefined (reading 'zorp')"
    failure = {"type": "extension_error", "event": "before_agent_start", "error": error, "at": START + 1}
    output = [*map(make_message_end, log.records[1:5]), failure, *map(make_message_end, log.records[5:9])]
    (event,) = filter_events(build_timeline(tmp_path, log, events=output), "extension-error")
    assert event.error.message == error.replace("zorp", "[name-1]")
