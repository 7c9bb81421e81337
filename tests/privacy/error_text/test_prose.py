"""Prose of vocabulary words that no template, quotation mark or log delimits."""

import pytest

from bundler.options import CollectOptions
from bundler.pi.session.tool_errors import extract_tool_error
from bundler.privacy.error_text import ExtensionMessage
from tests.leaks.outputs import render_all_outputs
from tests.privacy.error_text.cases import encode_log, redact_error


def redact_tool_error(text):
    return redact_error(extract_tool_error("mcp__tracker__update", text)).message


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Issue move the staff to the new contract not found", "Issue [text-1] not found"),
        ("Document customer list for the new partner is locked", "Document [text-1] is locked"),
        ("Upstream failed on every customer who asked for a refund", "Upstream failed on every [text-1]"),
    ],
)
def test_redacts_private_topic_from_any_origin(message, expected):
    assert redact_error(message).message == redact_tool_error(message) == expected


@pytest.mark.parametrize(
    "message",
    [
        "Draft my last day is not valid",
        "we never tested the backups is not valid",
        "Cannot schedule rewrite the billing exporter before the rollout",
    ],
)
def test_needs_less_evidence_for_tool_than_for_provider(message):
    assert redact_error(message).message == message
    assert "[text-1]" in redact_tool_error(message)


@pytest.mark.parametrize(
    "message",
    [
        "Issue does not exist or you do not have permission to see it",
        "Target page, context or browser has been closed",
        "The file has been modified since it was last read",
        "dictionary changed size during iteration",
        "not enough values to unpack (expected 2, got 1)",
        "Assignment to constant variable.",
        "page.goto: Timeout 30000ms exceeded.",
        "'charmap' codec can't decode byte 0x9d in position 12",
        "Process terminated with 0xC0000135",
        "can't subtract offset-naive and offset-aware datetimes",
        "RuntimeError: Attempted to exit cancel scope in a different task than it was entered in",
        "Browser is already in use, use --isolated to run multiple instances of the same browser",
        "Resource not accessible by personal access token",
        "Conversation roles must alternate user/assistant/user/assistant/...",
        "Failed to launch the browser process",
        "Could not launch the language server",
        "No module named '_tkinter'",
        "No module named 'psycopg2'",
    ],
)
def test_preserves_wording_without_template(message):
    assert redact_tool_error(message) == redact_error(ExtensionMessage(message, "runtime")).message == message


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Invalid address 0x5f3a91bc", "Invalid address [word-1]"),
        ("No module named 'fcntl_tarvelo'", "No module named '[name-1]'"),
        ("Failed to launch the staff survey", "Failed to launch [text-1]"),
        ("Failed to fire the team lead", "Failed to [text-1]"),
        ("No module named tarvelo", "No module named [name-1]"),
        ("cannot import name 'tarvelo' from 'quillby'", "cannot import name '[name-1]' from '[name-2]'"),
        ("Unknown option --tarvelo", "Unknown option --[word-1]"),
    ],
)
def test_redacts_private_value_in_position_of_public_one(message, expected):
    assert redact_tool_error(message) == expected


@pytest.mark.parametrize("key", ["agent", "model", "session"])
@pytest.mark.parametrize("separator", [": ", " "])
def test_preserves_heading_that_ends_with_argument_name(key, separator):
    call = {"type": "toolCall", "name": "lookup", "arguments": {key: "writer"}}
    log = encode_log({"type": "message", "message": {"role": "assistant", "content": [call]}})
    error = redact_error(extract_tool_error("lookup", f'Unknown {key}{separator}"writer".'), log)
    assert error.message == f'Unknown {key}{separator}"[text-1]".'


@pytest.mark.parametrize(
    "stderr",
    [
        "Error: Draft my last day is not valid\n",
        "TypeError: Draft my last day is not valid\n    at sync ({path}.ts:3:9)\n",
        'Traceback (most recent call last):\n  File "{path}.py", line 3, in sync\n    save()\n'
        "ValueError: Draft my last day is not valid\n",
    ],
)
def test_no_output_contains_prose_of_stderr_error(tmp_path, stderr):
    stderr = stderr.format(path=(tmp_path / ".pi/extensions/deleted").as_posix())
    options = CollectOptions(cwd=tmp_path, stderr=stderr.encode(), exit_code=0)
    prepared, outputs = render_all_outputs(options, tmp_path / "out")
    assert prepared.bundle.faults.faults[-1].error.message.endswith("] is not valid")
    assert [name for name, text in outputs.items() if "last day" in text] == []


@pytest.mark.parametrize("kind", ["thrown", "private-notice"])
def test_preserves_only_known_sentence_of_private_message(kind):
    sentence = "This extension ctx is stale after session replacement or reload"
    assert redact_error(ExtensionMessage(f"{sentence}. Drop the sidebar", kind)).message == f"{sentence}. [text-1]"
