import pytest

from tests.support.diagnosis import add_call, diagnose_log, install_package, start_session, summarize_findings
from tests.support.installs import posix_only

pytestmark = posix_only  # without bash, `tool.no-shell` explains every failure
TOOL = 'export default (pi) => pi.registerTool({ name: "%s", label: "x", parameters: {} });'
MISMATCH = (
    "Could not find the exact text in a.ts. The old text must match exactly including all whitespace and newlines."
)
TYPE_ERROR = "Cannot read properties of undefined (reading 'id')"


def test_attributes_tool_defect_to_its_package_and_unmet_range(stub_environment):
    peers = {"@earendil-works/pi-coding-agent": "^0.70.0"}
    install_package(stub_environment, "pi-search", TOOL % "search", peerDependencies=peers)
    log = start_session(stub_environment)
    add_call(log, "search", TYPE_ERROR)
    first = diagnose_log(stub_environment, log)[0]
    assert (first.rule, first.severity, first.layer) == ("tool.failing", "error", "extension")
    assert all(text in first.detail for text in (TYPE_ERROR, "pi-search 2.1.0", "requires Pi ^0.70.0"))
    assert first.files[0].endswith("pi-search/index.ts")


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([("edit", MISMATCH)] * 2, []),
        ([("edit", MISMATCH)] * 3, [("tool.loop", "error")]),
        ([("edit", MISMATCH), ("read", None)] * 3, [("tool.loop", "error")]),
        ([("edit", MISMATCH)] * 3 + [("edit", None)], []),
        ([("read", "ENOENT: no such file or directory, access 'a.ts'")] * 4, []),
        ([("write", "ENOSPC: no space left on device, write")], [("tool.failing", "error")]),
        ([("fetch", "HTTP 404"), ("read", None)], []),
        ([("fetch", "HTTP 404")], [("tool.failing", "warning")]),
        ([("fetch", TYPE_ERROR), ("fetch", None)], []),
        ([("bash", "Command exited with code 1")] * 4, []),
        ([("bash", "Command exited with code 127")] * 3, [("tool.command-not-found", "warning")]),
    ],
)
def test_distinguishes_tool_faults_from_normal_failures(stub_environment, calls, expected):
    log = start_session(stub_environment)
    for tool, error in calls:
        add_call(log, tool, error)
    log.add_reply()
    assert summarize_findings(diagnose_log(stub_environment, log)) == expected


@pytest.mark.parametrize(("stop", "expected"), [("aborted", [("tool.loop", "warning")]), ("stop", [])])
def test_reports_identical_calls_unless_model_finished(stub_environment, stop, expected):
    log = start_session(stub_environment)
    for _ in range(6):
        add_call(log, "read", arguments={"path": "a.ts"})
    log.add_reply(stop=stop)
    assert summarize_findings(diagnose_log(stub_environment, log)) == expected


def test_reports_nested_call_instead_of_its_script(stub_environment):
    log = start_session(stub_environment)
    nested = {"calls": [{"name": "search", "status": "error", "error": TYPE_ERROR}]}
    add_call(log, "codemode", "Script failed", nestedCalls=nested)
    [finding] = [finding for finding in diagnose_log(stub_environment, log) if finding.section == 4]
    assert (finding.title, finding.severity) == ("The tool search failed", "error")


def test_defect_without_any_handler_is_tool_failure(offline_environment):
    log = start_session(offline_environment)
    add_call(log, "bash", TYPE_ERROR, ran=False)
    assert summarize_findings(diagnose_log(offline_environment, log)) == [("tool.failing", "error")]


def test_names_missing_schema_field(stub_environment):
    log = start_session(stub_environment)
    add_call(log, "edit", 'Validation failed for tool "edit":\n  - edits: missing', ran=False)
    assert diagnose_log(stub_environment, log)[0].title == "The arguments for edit failed its schema: edits"


def test_current_failure_outranks_error_of_earlier_turn(stub_environment):
    log = start_session(stub_environment)
    add_call(log, "search", TYPE_ERROR)
    log.add_reply()
    log.add_user_message("next")
    log.add_reply(text="")
    assert [rule for rule, _ in summarize_findings(diagnose_log(stub_environment, log))] == [
        "model.empty-reply",
        "tool.failing",
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("export default () => {};", ("tool.blocked", "undetermined")),
        ('export default (pi) => pi.on("tool_call", check);', ("tool.blocked", "likely")),
        (TOOL % "bash", ("tool.failing", "likely")),
    ],
)
def test_unknown_error_text_is_not_certain_block(offline_environment, source, expected):
    install_package(offline_environment, "pi-sandbox", source)
    log = start_session(offline_environment)
    log.add_reply("call_1")
    log.add_tool_result("call_1", "The sandbox is not ready", error=True)
    first = diagnose_log(offline_environment, log)[0]
    assert (first.rule, first.confidence) == expected
