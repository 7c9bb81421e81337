"""Known values must not corrupt public names, drop a field or abort the collection."""

import platform

import pytest

from bundler.options import CollectOptions
from bundler.pipeline import prepare_bundle
from tests.leaks.machine import Machine
from tests.support.installs import write_pi_package

PUBLIC = [
    ("mock", "mock-large-1", "openai-completions"),
    ("anthropic", "claude-opus-4-5", "anthropic-messages"),
    ("openai-codex", "gpt-5.1-codex-max", "openai-codex-responses"),
    ("google-vertex", "gemini-2.5-flash", "google-generative-ai"),
    ("amazon-bedrock", "us.meta.llama4-scout-17b-instruct-v1:0", "bedrock-converse-stream"),
    ("ollama", "qwen3-coder:30b", "openai-completions"),
    ("azure-openai-responses", "o4-mini", "azure-openai-responses"),
]
TOOLS = ["bash", "read", "edit", "write", "grep", "find", "ls"]


def assert_public_names_preserved(machine):
    for names in PUBLIC:
        machine.add_model_reply(*names)
    for number, tool in enumerate(TOOLS):
        machine.log.add_reply(f"call_{number}", tool=tool)
    machine.log.add_failed_reply("Connection error.")
    output = machine.collect_output(pi=write_pi_package(machine.root / "node_modules" / "pi"))
    expected = [
        *(name for names in PUBLIC for name in names),
        *TOOLS,
        "1.12.0",
        "Connection error.",
        platform.machine(),
    ]
    assert [name for name in expected if f'"{name}"' not in output] == []


@pytest.mark.parametrize(
    "word",
    """
    pi al mock bash read grep find error openai claude max opus gemini llama ollama qwen3 gpt azure bedrock vertex
    meta stream messages
    """.split(),  # noqa: SIM905
)
def test_identity_equal_to_public_name_preserves_public_names(tmp_path, word):
    machine = Machine(tmp_path, user=word, project=word, HOSTNAME=word)
    machine.write_files({f"{word}/.git/config": f'[remote "origin"]\nurl = https://github.com/{word}/{word}\n'})
    assert_public_names_preserved(machine)


def test_variable_equal_to_public_name_preserves_public_names(tmp_path):
    values = [*(name for names in PUBLIC for name in names), "1.12.0", "v1.12.0", "tool-result", platform.machine()]
    machine = Machine(tmp_path, **{f"CHOICE_{number}": value for number, value in enumerate(values)})
    assert_public_names_preserved(machine.write_files({".pi/agent/settings.json": {"defaultModel": "mock-large-1"}}))


@pytest.mark.parametrize("password", ["mock", "ollama", "test", "user", "linux", "tool-result", "1.12.0", "toolUse"])
def test_weak_password_does_not_abort_collection(tmp_path, password):
    machine = Machine(tmp_path, DB_PASSWORD=password)
    machine.log.add_turns()
    assert "session" in machine.collect_output(pi=write_pi_package(tmp_path / "node_modules" / "pi"))


def test_commit_equal_to_secret_drops_only_commit_field(machine):
    commit = "0a1b2c3d4e" * 4
    machine.environ["DEPLOY_KEY"] = commit
    settings = {"packages": ["git:github.com/wrenlab/kit"]}
    machine.write_files({".pi/agent/settings.json": settings, ".pi/agent/git/github.com/wrenlab/kit/.git/HEAD": commit})
    bundle = prepare_bundle(CollectOptions(cwd=machine.cwd, environ=machine.environ)).bundle
    assert [(package.name, package.commit) for package in bundle.resources.packages] == [("kit", None)]
    assert bundle.privacy.dropped_by_gate == 1
