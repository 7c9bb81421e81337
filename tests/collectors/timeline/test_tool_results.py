import pytest

from tests.support.sessions import SessionLog
from tests.support.timelines import build_timeline

OUTPUT = "the second report failed because the customer table is empty"


def collect_tool_result(directory, tool, text, *, arguments=None, error=True, **fields):
    log = SessionLog()
    log.add_user_message()
    log.add_reply("call_1", tool=tool, arguments=arguments or {})
    log.add_tool_result("call_1", text, tool=tool, error=error, **fields)
    return build_timeline(directory, log).events[-1]


@pytest.mark.parametrize("path", ["text", "next plan/the. Old notes", "/srv/orla's/a.md"])
@pytest.mark.parametrize(
    ("tool", "wording", "reason", "errno"),
    [
        ("edit", "Could not find the exact text in {}. The old text must match exactly.", "text-not-found", None),
        ("edit", "Found 2 occurrences of edits[1] in {}. Each oldText must be unique.", "text-not-unique", None),
        ("edit", "edits[0] and edits[1] overlap in {}. Merge them into one edit.", "edits-overlap", None),
        ("edit", "No changes made to {}. The replacements produced identical content.", "no-change", None),
        ("edit", "oldText must not be empty in {}.", "text-empty", None),
        ("edit", "Could not edit file: {}. Error code: EACCES.", "permission-denied", "EACCES"),
        ("read", "ENOENT: no such file or directory, access '{}'", "path-not-found", "ENOENT"),
        ("write", "ENOSPC: no space left on device, mkdir '{}'", "system-error", "ENOSPC"),
        ("ls", "Not a directory: {}", "not-a-directory", None),
        ("bash", "Working directory does not exist: {}", "cwd-missing", None),
    ],
)
def test_preserves_built_in_wording_and_aliases_path(tmp_path, tool, wording, reason, errno, path):
    result = collect_tool_result(tmp_path, tool, wording.format(path))
    assert (result.failure, result.reason, result.error.errno) == ("failed", reason, errno)
    assert result.error.message == wording.format("[path-1]")


@pytest.mark.parametrize(
    "message",
    [
        "spawn pi ENOENT",
        "Cannot read properties of undefined (reading 'length')",
        'The "path" argument must be of type string. Received undefined',
        "MCP error -32000: Connection closed",
        "pandoc not found. Install it or set PANDOC_PATH",
    ],
)
def test_preserves_error_of_extension_tool(tmp_path, message):
    result = collect_tool_result(tmp_path, "convert", f"{message}\n    at execute (/srv/a.ts:1:1)\n{OUTPUT}")
    assert result.error.message == message


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        ("bash", f"{OUTPUT}\n\nCommand exited with code 1"),
        ("bash", f"{OUTPUT}\n\nCommand timed out after 5 seconds"),
        ("bash", f"{OUTPUT}\n\nCommand terminated without an exit code"),
        ("bash", OUTPUT),
        ("grep", f"rg: regex parse error:\n    {OUTPUT}"),
        ("mcp__box__runCommand", OUTPUT),
        ("build", f"{OUTPUT}\nexit code 2"),
        ("build", f"Command failed: make\n{OUTPUT}"),
        ("codemode", f"Script failed\nWall time 0.1 seconds\nOutput:\n{OUTPUT}\nScript error:\nError: {OUTPUT}"),
        ("write", f'Validation failed for tool "write":\n  - path: missing\n\nReceived arguments:\n"{OUTPUT}"'),
    ],
)
def test_omits_command_output(tmp_path, tool, text):
    result = collect_tool_result(tmp_path, tool, text, durationMs=1)
    assert result.failure is not None
    assert not any(word in result.to_json() for word in ("second", "customer", "table"))


def test_redacts_reply_of_subagent(tmp_path):
    reply = "The plan to close the second office failed because the board did not approve it"
    assert collect_tool_result(tmp_path, "subagent", reply).error.message == "[text-1]"


def test_preserves_engine_error_of_script(tmp_path):
    message = "TypeError: cannot read property 'items' of null"
    text = f"Script failed\nWall time 0.1 seconds\nOutput:\n{OUTPUT}\nScript error:\n{message}\n    at <anonymous>"
    result = collect_tool_result(tmp_path, "codemode", text, durationMs=1)
    assert (result.reason, result.error.message) == ("script-error", message)


def test_redacts_argument_echoed_by_tool(tmp_path):
    arguments = {"query": "second vendor audit"}
    result = collect_tool_result(tmp_path, "search", "No results found for second vendor audit", arguments=arguments)
    assert result.error.message == "No results found for [text-1]"


def test_names_invalid_argument(tmp_path):
    text = 'Validation failed for tool "edit":\n  - edits: missing\n  - content: missing\n\nReceived arguments:\n{}'
    result = collect_tool_result(tmp_path, "edit", text)
    assert (result.failure, result.error.param) == ("invalid-arguments", "edits")
    assert result.error.message == 'Validation failed for tool "edit": edits: missing | content: missing'


def test_reads_adapter_failure_returned_as_success(tmp_path):
    details = {
        "mode": "connect",
        "error": "connect_failed",
        "server": "docs",
        "message": "Connection closed by the peer",
    }
    result = collect_tool_result(tmp_path, "mcp", "Failed: Connection closed by the peer", error=False, details=details)
    assert (result.failure, result.error.code) == ("failed", "connect_failed")
    assert result.error.message == "Failed: Connection closed by the peer"


def test_keeps_failed_and_unfinished_nested_calls(tmp_path):
    calls = [
        {"name": "read", "status": "ok"},
        {"name": "mcp__docs__search", "status": "error", "error": "MCP error -32001: Request timed out"},
        {"name": "bash", "status": "error", "error": OUTPUT},
        {"name": "write", "status": "unfinished"},
    ]
    result = collect_tool_result(tmp_path, "codemode", "Script completed", error=False, nestedCalls={"calls": calls})
    assert (result.failure, result.nested_call_count) == (None, 4)
    assert [(call.tool, call.failure, call.error and call.error.message) for call in result.nested_calls] == [
        ("mcp__docs__search", "failed", "MCP error -32001: Request timed out"),
        ("bash", "failed", "[text-1]"),
        ("write", None, None),
    ]
