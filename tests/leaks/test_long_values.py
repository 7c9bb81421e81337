"""Redaction time must not grow quadratically with the length of a value."""

import pytest

from tests.support.cli import run_pi_bundle

CHARS = 200_000  # quadratic work would take many minutes


@pytest.mark.parametrize("piece", ["a", "a.", "a/", "aB3", "a:b@", "$a ", "字"])
def test_collects_long_repetitive_values_within_timeout(machine, piece):
    value = piece * (CHARS // len(piece))
    server = {"command": value, "args": [value], "url": value, "headers": {value: value}}
    files = {
        ".pi/agent/mcp.json": {"mcpServers": {value: server}},
        ".pi/agent/settings.json": {value: value, "packages": [f"git:{value}", f"npm:{value}"], "httpProxy": value},
        ".gitconfig": f'[remote "a"]\nurl = {value}\n',
        ".npmrc": f"{value}={value}\n",
        ".yarnrc": value,
    }
    logged_value = value.replace("a", "c")
    machine.write_files(files).add_model_reply(logged_value, logged_value).log.add_reply(
        logged_value, tool=logged_value, responseId=logged_value
    )
    machine.log.add_user_message(f"/skill:{logged_value}")
    machine.log.add_failed_reply(logged_value)
    session = machine.log.write_file(machine.root / "session.jsonl")
    result = run_pi_bundle(
        "collect", "--dry-run", "--session", session, env=machine.environ, cwd=machine.cwd, timeout=20
    )
    assert result.returncode == 0
    assert '"status": "ok"' in result.stdout
    assert '"status": "failed"' not in result.stdout
