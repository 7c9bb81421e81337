"""An account id, arguments or prose attached to a name must be redacted."""

import pytest

from tests.leaks.machine import COMPANY
from tests.support.environment import format_canary_skill
from tests.support.sessions import encode_jsonl


@pytest.mark.parametrize(
    ("model", "preserved"),
    [
        (f"openai/ft:gpt-4o-2024-08-06:{COMPANY}:support:9aBcDeFg", "gpt-4o-2024-08-06"),
        (f"gpt-4o-mini-2024-07-18.ft-0e208cf33a6a466994aff31a08aba678-{COMPANY}", "gpt-4o-mini"),
        (f"arn:aws:bedrock:us-east-1:210987654321:prompt-router/{COMPANY}", "bedrock"),
        (f"arn:aws:sagemaker:us-east-1:210987654321:endpoint/{COMPANY}-llm", "sagemaker"),
        (f"projects/{COMPANY}-ml/locations/us-central1/publishers/google/models/gemini-2.5-pro", "gemini-2.5-pro"),
        (f"tunedModels/{COMPANY}-support-3k2", "tunedModels"),
        (f"gpt://{COMPANY}/yandexgpt/latest", "yandexgpt"),
        (f"llm.{COMPANY}.de/qwen3-coder", "qwen3-coder"),
        (f"models.{COMPANY}.co.uk:8443/qwen3-coder", "qwen3-coder"),
        (f"../{COMPANY}/weights/model.gguf", ""),
        (f"D:\\{COMPANY}\\weights\\model.gguf", ""),
    ],
)
def test_redacts_account_in_model_id(machine, model, preserved):
    output = machine.add_model_reply("gateway", model).collect_output()
    assert COMPANY not in output
    assert preserved in output


@pytest.mark.parametrize(
    ("called", "preserved"),
    [
        (f"read<arg_key>path</arg_key><arg_value>{COMPANY}/plan.txt</arg_value>", "read"),
        (f"read:{COMPANY}.txt", "read"),
        (f"bash cat {COMPANY}", "bash"),
        (f'bash({{"command":"cat {COMPANY}"}})', "bash"),
        (f"./scripts/{COMPANY}.py", ""),
        (f"docs/{COMPANY}", ""),
        (f"{COMPANY}.xlsx", ""),
        (f"functions.read_file:{COMPANY}", ""),
    ],
)
def test_redacts_arguments_in_hallucinated_tool_name(machine, called, preserved):
    machine.log.add_reply("call_1", tool=called)
    machine.log.add_tool_result("call_1", f"Tool {called} not found", tool=called, error=True)
    start = {"type": "tool_execution_start", "toolCallId": "call_1", "toolName": called}
    logged = {"v": 1, "event": "approval", "callId": "call_1", "name": called}
    output = machine.collect_output(events=encode_jsonl(start), host_events=encode_jsonl(logged))
    assert COMPANY not in output
    assert f'"tool":"{preserved}[' in output


@pytest.mark.parametrize("tool", ["Read", "functions.read", "mcp__github__create_issue", "browser.navigate"])
def test_preserves_hallucinated_tool_name_without_arguments(machine, tool):
    machine.log.add_reply("call_1", tool=tool)
    assert f'"tool":"{tool}"' in machine.collect_output()


@pytest.mark.parametrize(
    "rest", [f":{COMPANY}", f".{COMPANY}.pdf", f",{COMPANY}", f"请看{COMPANY}", f"@{COMPANY}/plan.md", f"\n{COMPANY}"]
)
def test_redacts_trailing_text_of_skill_command(machine, rest):
    machine.log.add_user_message(f"/skill:review{rest}")
    output = machine.write_files({".pi/agent/skills/review/SKILL.md": format_canary_skill("review")}).collect_output()
    assert COMPANY not in output
    assert '"skill":"review' in output


def test_omits_prose_in_allowed_tools(machine):
    text = (
        f"---\nname: a\ndescription: b\nallowed-tools: Read WebFetch web_search but never on {COMPANY} servers\n---\n"
    )
    output = machine.write_files({".pi/agent/skills/a/SKILL.md": text}).collect_output()
    assert COMPANY not in output
    assert '"tools":["Read","WebFetch","web_search"' in output


@pytest.mark.parametrize("path", [f"clients/{COMPANY}/guard.ts", f"./{COMPANY}/guard.ts", f"<cwd>/{COMPANY}/guard.ts"])
def test_redacts_relative_extension_path(machine, path):
    error = {"type": "extension_error", "extensionPath": path, "event": "input", "error": "failed"}
    output = machine.collect_output(
        events=encode_jsonl(error), host_events=encode_jsonl({"v": 1, "event": "deliver", "extension": path})
    )
    assert COMPANY not in output
    assert "guard.ts" in output
