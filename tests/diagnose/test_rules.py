"""Invariants of every diagnosis rule."""

import json
import sys

import pytest

from bundler.diagnose.context import RuleContext
from bundler.diagnose.engine import diagnose_bundle, load_rules
from bundler.limits import MAX_FINDINGS
from tests.support.bundles import make_bundle, make_host_event

PACKAGES = {"agent": "pi-agent-core", "ai": "pi-ai", "coding-agent": "pi-coding-agent"}
ADDED_SINCE_0_82 = {"coding-agent/src/extensions/mcp/config.ts"}


def exists_in_pi(package_dir, source):
    """Whether the package in `package_dir` has a source map for `source`. Pi does not ship its sources."""
    directory, _, path = source.partition("/")
    built = path.replace("src/", "dist/", 1).replace(".ts", ".js.map")
    scopes = (package_dir.parent, package_dir / "node_modules" / package_dir.parent.name)
    return any((scope / PACKAGES[directory] / built).exists() for scope in scopes)


def test_rule_source_paths_exist_in_pi(live_pi):
    sources = {source for rule in load_rules() for source in rule.pi_source}
    absent = {source for source in sources if not exists_in_pi(live_pi.package_dir, source)}
    assert absent == (ADDED_SINCE_0_82 if live_pi.version == "0.82.0" else set())


def test_declared_symptoms_are_rule_ids():
    named = {symptom.partition(":")[0] for rule in load_rules() for symptom in rule.explains}
    assert named <= {rule.id for rule in load_rules()}


def make_tool_result(**fields):
    return {"kind": "tool-result", "call_id": "c#", "tool": "bash", **fields}


PROMPT = {"kind": "user", "same": 1}
CALL = {"type": "tool-call", "id": "c#", "tool": "bash", "same": 2}
CALLS = {"kind": "assistant", "stop": "toolUse", "blocks": [CALL]}
FAILED = {"kind": "assistant", "stop": "error", "error": {"message": "Overloaded"}}
COMMAND = {"kind": "command", "id": "p#", "command": "prompt", "same": 1}
RESPONSE = {"kind": "response", "id": "p#", "command": "prompt", "success": True}
# Each list is repeated, with `#` replaced by the iteration number.
EVENT_SEQUENCES = {
    "resent prompts": [COMMAND, COMMAND, RESPONSE, PROMPT, CALLS, make_tool_result()],
    "repeats after failures": [CALLS, make_tool_result(), FAILED],
    "open calls": [{**CALLS, "blocks": [{**CALL, "tool": "read"}, CALL]}],
    "unpaired results": [
        make_tool_result(id="e#", failure="not-found"),
        make_tool_result(failure="blocked"),
        {**PROMPT, "skill": "s#"},
    ],
    "many tools": [make_tool_result(tool="t#"), make_tool_result(tool="u#", failure="not-found")],
    "open dialogs": [{"kind": "dialog-request", "id": "d#", "timeout_ms": 5}, {**RESPONSE, "command": "get_state"}],
    "wrong answers": [
        {"kind": "dialog-request", "id": "d#", "method": "confirm"},
        {"kind": "dialog-response", "id": "d#"},
    ],
    "refusals": [{**RESPONSE, "command": "c#", "success": False, "error": {"message": "No"}}],
    "handler errors": [{"kind": "extension-error", "extension": "e#.ts", "error": {"message": "No"}}],
    "windows": [make_host_event("ui_state", running=True, owner="#"), {"kind": "agent-start"}],
    "providers": [make_host_event("models_refreshed", name="p#", count=0), {"kind": "gap", "omitted": 1}],
    "switches": [
        make_host_event("approval", call_id="c#", outcome="pending"),
        make_host_event("session_switch"),
        make_host_event("append"),
    ],
}


def count_executed_lines(rule, context):
    """Count the Python lines that `rule` executes, a machine-independent measure of work."""
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        matches = list(rule.check(context))
    finally:
        sys.settrace(before)
    assert len(matches) <= MAX_FINDINGS
    return count


def build_rule_context(events, repeat_count):
    text = json.dumps(events).replace('"#"', "#")
    repeated = [event for number in range(repeat_count) for event in json.loads(text.replace("#", str(number)))]
    return RuleContext(make_bundle(timeline={"events": repeated}))


@pytest.mark.parametrize("name", EVENT_SEQUENCES)
def test_rules_run_in_linear_time(name):
    diagnose_bundle(build_rule_context(EVENT_SEQUENCES[name], 2).bundle)  # compiles the patterns
    short, long = build_rule_context(EVENT_SEQUENCES[name], 30), build_rule_context(EVENT_SEQUENCES[name], 120)
    assert [
        rule.id for rule in load_rules() if count_executed_lines(rule, long) > 5 * count_executed_lines(rule, short)
    ] == []
