"""Replays of skill, RPC and mid-run faults on real Pi."""

import json

import pytest

from tests.support.environment import PiEnvironment, format_canary_skill, write_file
from tests.support.installs import edit_config
from tests.support.live import latest_pi_only
from tests.support.provider import make_text_step, make_tool_call_step
from tests.support.recordings import restore_recording
from tests.support.replays import export_fixture, read_fixture_facts, replay_environment, run_fixture, write_bundle_file

OUTCOMES = {
    "healthy_recovered": ("not-reproduced", "no finding to reproduce"),
    "auth_401": ("scripted", "401"),
    "context_overflow": ("scripted", "maximum context length"),
    "unknown_tool": ("reproduced", "Tool deploy_prod not found"),
    "bad_tool_args": ("scripted", "Validation failed"),
    "ext_timer_crash": ("not-reproduced", "an extension's code"),
    "untrusted_project": ("reproduced", "/skill:pdf-tools"),
    "compaction_resume": ("reproduced", "get_messages gave"),
    "sigkill_mid_tool": ("scripted", "killed during the tool call"),
    "rpc_duplicate_id": ("reproduced", "under the id 7"),
    "ui_unanswered": ("scripted", "dialog"),
    "prompt_resent": ("reproduced", "twice under the id p1"),
}


@pytest.mark.parametrize("name", OUTCOMES)
def test_recorded_scenario_has_expected_outcome(live_pi, tmp_path, name):
    environment = restore_recording(live_pi.version, name, tmp_path / "environment")
    result = run_fixture(
        export_fixture(write_bundle_file(tmp_path, **environment.get_request_fields())), live_pi.executable
    )
    assert result["outcome"] == OUTCOMES[name][0]
    assert OUTCOMES[name][1] in result["reason"]


def list_loaded_skills(environment, *flags):
    environment.start_pi("rpc", *flags)
    commands = environment.send_request("c1", "get_commands")["data"]["commands"]
    return {command["name"] for command in commands if command["source"] == "skill"}


@latest_pi_only
def test_missing_skill_reproduces_until_fixed(environment):
    write_file(environment.agent / "skills/pdf/SKILL.md", format_canary_skill("pdf", None))
    assert "skill:pdf" not in list_loaded_skills(environment)
    environment.send_prompt("p1", "/skill:pdf go")
    environment.wait_for_exit()
    fixture = export_fixture(write_bundle_file(environment.root, **environment.get_request_fields()))
    assert run_fixture(fixture, environment.pi)["outcome"] == "reproduced"
    write_file(fixture / "machine/home/.pi/agent/skills/pdf/SKILL.md", format_canary_skill("pdf"))
    assert run_fixture(fixture, environment.pi)["outcome"] == "not-reproduced"


def test_fixture_loads_same_skills_as_original(environment, tmp_path):
    texts = {
        "valid/SKILL.md": format_canary_skill("valid"),
        "valid/inner/SKILL.md": format_canary_skill("inner"),
        "loose.md": format_canary_skill("loose"),
        "lower/skill.md": format_canary_skill("lower"),
        "colon/SKILL.md": format_canary_skill("colon", "Use: always"),
        "list/SKILL.md": format_canary_skill("list", "[a]"),
        "late/SKILL.md": "\n" + format_canary_skill("late"),
        "marked/SKILL.md": "\ufeff" + format_canary_skill("marked"),
        ".hidden/SKILL.md": format_canary_skill("hidden"),
        "ignored/SKILL.md": format_canary_skill("ignored"),
        "off/SKILL.md": format_canary_skill("off"),
        ".gitignore": "ignored\n",
        "../../skills/misplaced/SKILL.md": format_canary_skill("misplaced"),
        "../../../.agents/skills/small/skill.md": format_canary_skill("small"),
    }
    for name, text in texts.items():
        write_file((environment.agent / "skills" / name).resolve(), text)
    edit_config(environment, "settings.json", skills=["-skills/off/SKILL.md"])
    original = list_loaded_skills(environment)
    environment.wait_for_exit()
    assert {"skill:valid", "skill:loose", "skill:release"} <= original
    skill_names = tuple(name.removeprefix("skill:") for name in original)  # an unused skill is otherwise an alias
    options = {**environment.get_request_fields(), "reveal": skill_names}
    fixture = export_fixture(write_bundle_file(environment.root, **options))
    assert run_fixture(fixture, environment.pi)["outcome"] == "reproduced"

    fixture_environment = PiEnvironment(environment.pi, tmp_path / "fixture-environment")
    home = fixture / "machine/home"
    fixture_environment.env |= {"HOME": str(home), "PI_CODING_AGENT_DIR": str(home / ".pi/agent")}
    try:
        assert (
            list_loaded_skills(
                fixture_environment, "-e", fixture / "faux.js", "--provider", "faux", "--model", "replay"
            )
            == original
        )
    finally:
        fixture_environment.close()


def read_responses(environment):
    events = map(json.loads, (environment.root / "events.jsonl").read_text("utf-8").splitlines())
    return [event for event in events if event["type"] == "response"]


STATE = '{"id":"7","type":"get_state"}'
LINES = {"two-on-a-line": STATE * 2, "spread": STATE.replace(",", ",\n"), "list": "[1]", "null": "null", "valid": STATE}


@pytest.mark.parametrize("name", LINES)
def test_framing_fault_matches_original(environment, name):
    environment.start_pi("rpc")
    environment.send_request("1", "get_state")
    environment.send_commands(LINES[name])
    if name == "null":
        environment.proc.wait(60)
    else:
        environment.wait_for_event("response")
    environment.wait_for_exit()
    crashed, refused = (
        environment.proc.returncode != 0,
        not all(answer["success"] for answer in read_responses(environment)),
    )
    assert (crashed or refused) == (name != "valid")
    result = replay_environment(environment)
    assert result["outcome"] == ("reproduced" if crashed or refused else "not-reproduced")
    assert ("properties of null" in result["reason"], "has no id" in result["reason"]) == (crashed, refused)


@pytest.mark.parametrize(("command", "outcome"), [("get_stat", "reproduced"), ("promt", "scripted")])
@latest_pi_only
def test_sends_unknown_command_only_if_inert(environment, command, outcome):
    environment.start_pi("rpc")
    assert not environment.send_request("1", command)["success"]
    environment.wait_for_exit()
    assert replay_environment(environment)["outcome"] == outcome


def test_reproduces_unterminated_command(environment):
    environment.start_pi("rpc")
    environment.send_request("1", "get_state")
    environment.proc.stdin.write(STATE.encode())
    environment.proc.stdin.flush()
    with (environment.root / "commands.jsonl").open("a") as log:
        log.write(STATE)
    environment.proc.kill()
    environment.reader.join(60)
    result = replay_environment(environment)
    assert (result["outcome"], "no line feed" in result["reason"]) == ("reproduced", True)


def test_reproduces_prompt_rejected_while_busy(environment):
    environment.set_provider_script(make_tool_call_step("bash", command="sleep 30"), make_text_step())
    environment.start_pi("rpc")
    environment.send_prompt("p1", until="tool_execution_start")
    assert not environment.send_request("p2", "prompt", message="and this")["success"]
    environment.send_request("a1", "abort")
    environment.wait_for_exit()
    assert "already processing" in replay_environment(environment)["reason"]


def test_does_not_execute_recorded_bash_call(environment):
    marker = environment.root / "ran"
    environment.set_provider_script(
        make_tool_call_step("bash", command=f"touch {marker}"),
        make_text_step(),
        make_tool_call_step("bash", command=f"touch {marker}"),
        make_text_step(),
    )
    environment.start_pi("rpc")
    environment.send_request("b1", "bash", command=f"touch {marker}")
    environment.send_prompt("p1")
    environment.send_prompt("p1")
    environment.wait_for_exit()
    marker.unlink()
    fixture = export_fixture(write_bundle_file(environment.root, **environment.get_request_fields()))
    assert read_fixture_facts(fixture)["tools"] == ["bash"]
    assert run_fixture(fixture, environment.pi)["outcome"] == "reproduced"
    assert not marker.exists()


@pytest.mark.parametrize("tools", [["bash"], []])
def test_blocks_real_tools_enabled_by_host(environment, tmp_path, tools):
    marker, recorded = environment.root / "ran", restore_recording("1.12.0", "healthy", tmp_path / "recorded")
    fixture = export_fixture(write_bundle_file(tmp_path, **recorded.get_request_fields()))
    tool_call = {"type": "toolCall", "id": "call_1", "name": "bash"}
    tool_call["arguments"] = {"command": f"touch {marker}", "filler": ""}
    turns = [{"content": [tool_call], "stopReason": "toolUse"}]
    write_file(fixture / "facts.json", read_fixture_facts(fixture) | {"tools": tools, "turns": turns})
    environment.run_json_mode("-e", fixture / "faux.js", "--provider", "faux", "--model", "replay", "--tools", "bash")
    assert "tool_execution_end" in (environment.root / "events.jsonl").read_text("utf-8")
    assert not marker.exists()
