"""Only the literals of a private extension's notices and errors are preserved."""

import json

import pytest

from bundler.options import CollectOptions
from bundler.pi.session.tool_errors import extract_tool_error
from bundler.privacy.error_text import ExtensionMessage
from tests.leaks.outputs import render_all_outputs
from tests.privacy.error_text.cases import encode_log, redact_error
from tests.privacy.error_text.test_templates import TemplateEnvironment

TITLE = "tell my manager about the failed test before the hearing"


@pytest.fixture
def machine(tmp_path):
    return TemplateEnvironment(tmp_path)


@pytest.mark.parametrize("kind", ["notice", "private-notice", "thrown"])
@pytest.mark.parametrize(
    ("source", "message", "expected"),
    [
        ("ui.notify(`Reminder overdue: ${message}`)", f"Reminder overdue: {TITLE}", "Reminder overdue: [text-1]"),
        ("const line = `Could not sync ${title}`;", f"Could not sync {TITLE}", "Could not sync [text-1]"),
        ("ui.notify(`${name} is stale`)", "merger draft is stale", "[text-1] is stale"),
        ("ui.notify(text)", "merger draft is stale", "[text-1]"),
        ("ui.notify(text)", TITLE, "[text-1]"),
        ("ui.notify(`Sync took ${seconds} seconds`)", "Sync took 12 seconds", "Sync took 12 seconds"),
    ],
)
def test_preserves_only_literal(machine, kind, source, message, expected):
    machine.write_extension(source)
    assert machine.redact_message(ExtensionMessage(message, kind)) == expected


@pytest.mark.parametrize(
    "error",
    [
        "spawn pandoc ENOENT",
        "TypeError: Cannot read properties of undefined (reading 'length')",
        "429 Rate limit reached for requests",
    ],
)
def test_preserves_nested_runtime_and_provider_errors(machine, error):
    machine.write_extension("ui.notify(`Sync stopped: ${error}`)")
    assert machine.redact_message(ExtensionMessage(f"Sync stopped: {error}", "notice")) == f"Sync stopped: {error}"


def test_redacts_variable_message_of_private_tool(machine):
    machine.write_extension('pi.registerTool({ name: "sync_ticket", execute() { throw new Error(title); } });')
    assert machine.redact_message(extract_tool_error("sync_ticket", "customer data exposed")) == "[text-1]"


def test_no_output_contains_interpolated_text(tmp_path):
    path = (tmp_path / ".pi/extensions/deleted.ts").as_posix()
    events = encode_log(
        {"type": "extension_ui_request", "id": "1", "method": "notify", "notifyType": "error", "message": TITLE},
        {"type": "extension_error", "extensionPath": path, "event": "turn_end", "error": "merger draft is stale"},
    )
    stderr = f"Error: Could not sync ticket: customer data exposed\n    at sync ({path}:3:9)\n".encode()
    options = CollectOptions(cwd=tmp_path, events=events, stderr=stderr, exit_code=1)
    prepared, outputs = render_all_outputs(options, tmp_path / "out")
    assert prepared.bundle.faults.faults[-1].error.message.startswith("Could not sync ticket: [text-")
    phrases = ("before the hearing", "draft is stale", "data exposed")
    assert [name for name, text in outputs.items() if any(phrase in text for phrase in phrases)] == []


@pytest.mark.parametrize("prefix", ["Compaction failed: ", "Auto-compaction failed: Summarization failed: "])
@pytest.mark.parametrize("has_body", [True, False])
def test_redacts_compaction_error_as_provider_error(machine, prefix, has_body):
    machine.write_pi_source("fail(`Summarization failed: ${text}`); fail(`Compaction failed: ${message}`);")
    message = "max_tokens is too large for Brackwater Quokka Zorpling"
    error = "400 " + json.dumps({"error": {"message": message}}) if has_body else message
    expected = redact_error(error).message
    assert "max_tokens is too large" in expected
    assert machine.redact_message(prefix + error) == prefix + expected
