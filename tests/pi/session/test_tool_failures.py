import pytest

from bundler.pi.session.tool_failures import ToolFailureClass, classify_tool_failure
from tests.support.bundles import prepare_test_bundle
from tests.support.provider import make_text_step, make_tool_call_step


@pytest.mark.parametrize(
    ("tool", "text", "ran", "expected"),
    [
        ("bash", "Tool x not found\n\nCommand exited with code 127", None, ToolFailureClass("exit-code", 127)),
        ("bash", "Command exited with code 1\nmore\n\nCommand aborted", None, ToolFailureClass("aborted")),
        ("bash", "Blocked by policy\n\nCommand exited with code 3", None, ToolFailureClass("exit-code", 3)),
        ("read", "Operation aborted", False, ToolFailureClass("aborted")),
        ("mcp", "Tool x not found", True, ToolFailureClass("failed")),
        ("bash", "not today", True, ToolFailureClass("failed")),
        ("bash", "not today", False, ToolFailureClass("blocked")),
        ("bash", "不允许", None, ToolFailureClass("blocked", inferred=True)),
        ("bash", "spawn /bin/bash ENOENT", None, ToolFailureClass("failed")),
        ("fetch", "The site has blocked us", None, ToolFailureClass("failed")),
        (
            "write",
            "Cannot read properties of undefined (reading 'x')",
            None,
            ToolFailureClass("blocked", inferred=True),
        ),
        ("deploy", "Not allowed: prod", None, ToolFailureClass("blocked", inferred=True)),
        ("deploy", "A deploy to prod needs approval", None, ToolFailureClass("blocked", inferred=True)),
        ("deploy", "Permission denied", None, ToolFailureClass("failed")),
        ("fetch", "Denied by user", None, ToolFailureClass("blocked", inferred=True)),
        ("fetch", "Tool execution was blocked", None, ToolFailureClass("blocked")),
    ],
)
def test_classifies_tool_failure_text(tool, text, ran, expected):
    assert classify_tool_failure(tool, text, ran=ran) == expected


def test_distinguishes_real_tool_failures_from_blocks_in_session(environment):
    environment.write_extension(
        "guard.ts", 'pi.on("tool_call", (e) => ({ block: e.input.path === "no", reason: "Ask first" }));'
    )
    edit = {"edits": [{"oldText": "absent", "newText": "x"}]}
    steps = [
        (make_tool_call_step("read", path="absent"), "failed"),
        (make_tool_call_step("read", path="."), "failed"),
        (make_tool_call_step("read", path="ledger.txt", offset=99), "failed"),
        (make_tool_call_step("write", path="ledger.txt/below", content="x"), "failed"),
        (make_tool_call_step("edit", path="absent", **edit), "failed"),
        (make_tool_call_step("edit", path="ledger.txt", **edit), "failed"),
        (make_tool_call_step("edit", path="ledger.txt", edits=[]), "failed"),
        (make_tool_call_step("ls", path="absent"), "failed"),
        (make_tool_call_step("grep", pattern="("), "failed"),
        (make_tool_call_step("find", pattern="*", path="absent"), "failed"),
        (make_tool_call_step("bash", command="exit 3"), "exit-code"),
        (make_tool_call_step("bash", command="sleep 5", timeout=0.05), "timeout"),
        (make_tool_call_step("read", path="no"), "blocked"),
        (make_tool_call_step("edit", path="no", **edit), "blocked"),
        (make_tool_call_step("write"), "invalid-arguments"),
        (make_tool_call_step("deploy"), "not-found"),
        (make_tool_call_step("read", path="ledger.txt"), None),
    ]
    environment.set_provider_script(*(step for step, _ in steps), make_text_step())
    environment.run_json_mode("--tools", "read,write,edit,ls,grep,find,bash")
    events = prepare_test_bundle(environment, events=None).bundle.timeline.events
    assert [event.failure for event in events if event.kind == "tool-result"] == [kind for _, kind in steps]
