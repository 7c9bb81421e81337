"""The rules that read the flight record, and their healthy counterparts."""

import pytest

from bundler.diagnose.engine import diagnose_bundle
from tests.support.bundles import filter_problems, make_bundle

START = 1_796_119_000_000
EXTENSION = "~/.pi/agent/extensions/filter.ts"
RUN = {"kind": "run", "started": START}
EXTENSION_FRAME = {"function": "scan", "file": EXTENSION, "line": 3, "owner": "extension"}
OPEN_CALL = {
    "kind": "assistant",
    "time": START + 5,
    "stop": "toolUse",
    "blocks": [{"type": "tool-call", "id": "c1", "tool": "bash"}],
}
FAILED_REPLY = {
    "kind": "assistant",
    "time": START - 5,
    "stop": "error",
    "error": {"message": "Invalid key", "status": 401},
}


def make_operation(kind, idle_seconds, **fields):
    return {
        "kind": kind,
        "started": START,
        "duration_ms": idle_seconds * 1000,
        "idle_ms": idle_seconds * 1000,
        **fields,
    }


def make_block(seconds, **fields):
    return {"started": START, "duration_ms": seconds * 1000, **fields}


def make_samples(count, **fields):
    defaults = {"memory_bytes": 2 * 10**8, "heap_bytes": 10**8, "cpu_percent": 2, "loop_delay_ms": 1}
    return [{"time": START + 5000 * index, **defaults, **fields} for index in range(count)]


def diagnose_record(events=(), sections=None, **record):
    recorder = {"status": "ok", "process": "running", "pid": 7, "started": START - 100, **record}
    timeline = {"status": "ok", "sources": ["session"], "events": list(events)}
    return diagnose_bundle(make_bundle(**{"recorder": recorder, "timeline": timeline, **(sections or {})}))


def list_problem_rules(findings):
    return [finding.rule for finding in filter_problems(findings) if not finding.rule.startswith("install.")]


HANDLER = make_operation("handler", 12, name="context", extension=EXTENSION)
FAULTS = {
    "handler": ({"pending": [RUN, HANDLER]}, "hang.handler", "extension"),
    "handler-then-quit": (
        {"process": "exited", "stalls": [{**HANDLER, "outcome": "aborted"}]},
        "hang.handler",
        "extension",
    ),
    "no-headers": ({"pending": [RUN, make_operation("request", 12, stage="sent")]}, "hang.request", "provider"),
    "no-connection": ({"pending": [make_operation("request", 12, stage="connecting")]}, "hang.request", "network"),
    "keep-alives": (
        {"pending": [make_operation("request", 1, stage="streaming", output_idle_ms=200_000)]},
        "hang.request",
        "provider",
    ),
    "aborted-request": (
        {"stalls": [make_operation("request", 70, stage="headers", outcome="aborted")]},
        "hang.request",
        "provider",
    ),
    "spin": ({"blocks": [make_block(6, is_ongoing=True, frames=[EXTENSION_FRAME])]}, "hang.event-loop", "extension"),
    "native-call": ({"blocks": [make_block(6, is_ongoing=True, operation=HANDLER)]}, "hang.event-loop", "extension"),
    "spin-in-pi": (
        {"blocks": [make_block(12, is_ongoing=True, frames=[{"owner": "pi"}], operation=HANDLER)]},
        "hang.event-loop",
        "worker",
    ),
    "exit": ({"pending": [make_operation("exit", 6)], "handles": [{"type": "Server"}]}, "hang.exit", "extension"),
    "startup": ({"pending": [make_operation("startup", 12)]}, "hang.startup", "extension"),
    "unattributed": ({"pending": [make_operation("run", 40)]}, "hang.unattributed", "worker"),
}
HEALTHY = {
    "slow-stream": {"pending": [RUN, {**make_operation("request", 2, stage="streaming"), "duration_ms": 600_000}]},
    "long-tool": {"pending": [RUN, make_operation("tool", 900, name="bash")]},
    "dialog": {"pending": [RUN, {**HANDLER, "idle_ms": 0}, make_operation("dialog", 900, name="confirm")]},
    "retry-delay": {"pending": [make_operation("retry", 60)]},
    "unawaited-handler": {"pending": [{**HANDLER, "name": "ui_prompt_start"}]},
    "editor": {"blocks": [make_block(90, is_ongoing=True, operation=make_operation("dialog", 0, name="terminal"))]},
    "slow-startup": {"blocks": [make_block(12, during_startup=True, frames=[EXTENSION_FRAME])]},
    "lazy-compilation": {
        "blocks": [make_block(15, frames=[{"owner": "package", "package": "jiti", "file": "babel.cjs"}])]
    },
    "overloaded-machine": {"blocks": [make_block(15, cpu_percent=16, frames=[EXTENSION_FRAME])]},
    "short-block": {"blocks": [make_block(3, frames=[EXTENSION_FRAME])]},
    "requests-unobserved": {"pending": [make_operation("run", 40)], "unavailable": ["requests"]},
    "cpu-burst": {"samples": make_samples(3, cpu_percent=100)},
    "large-host": {"embedded": True, "samples": make_samples(9, memory_bytes=3 * 10**9, cpu_percent=100)},
}


@pytest.mark.parametrize("name", FAULTS)
def test_hang_outranks_older_error(name):
    record, rule, layer = FAULTS[name]
    finding = diagnose_record([FAILED_REPLY], **record)[0]
    assert (finding.rule, finding.layer) == (rule, layer)


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_record_has_no_problem(name):
    assert list_problem_rules(diagnose_record(**HEALTHY[name])) == []


def test_stall_that_preceded_a_reply_is_informational():
    reply = {"kind": "assistant", "started": START + 90_000, "stop": "stop", "blocks": [{"type": "text", "size": 5}]}
    findings = diagnose_record([reply], **FAULTS["aborted-request"][0])
    assert [finding.severity for finding in findings if finding.rule == "hang.request"] == ["info"]


@pytest.mark.parametrize(
    ("record", "rule"),
    [
        ({"blocks": [make_block(6, frames=[EXTENSION_FRAME])]}, "performance.blocked"),
        ({"run_count": 2, "extensions": [{"path": EXTENSION, "handler_ms": 8000}]}, "performance.slow-handler"),
        ({"samples": make_samples(2, memory_bytes=2 * 10**9)}, "performance.high-memory"),
        ({"samples": make_samples(2), "heap_limit_bytes": 11 * 10**7}, "performance.high-memory"),
        ({"samples": make_samples(7, cpu_percent=99)}, "performance.high-cpu"),
    ],
)
def test_reports_slowness_and_resource_use(record, rule):
    assert list_problem_rules(diagnose_record(**record)) == [rule]


@pytest.mark.parametrize("in_this_project", [True, False])
@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({"memory_bytes": 3 * 10**9}, "performance.high-memory"),
        ({"is_busy": True, "cpu_percent": 99}, "performance.high-cpu"),
    ],
)
def test_reports_resource_use_without_recorder(fields, rule, in_this_project):
    system = {"pi_processes": [{"pid": 7, "name": "pi", "in_this_project": in_this_project, **fields}]}
    assert list_problem_rules(diagnose_record(sections={"recorder": {}, "system": system})) == [rule] * in_this_project


@pytest.mark.parametrize(("process", "expected"), [("running", []), ("killed", ["tool.indeterminate"])])
def test_open_tool_call_is_indeterminate_only_after_exit(process, expected):
    assert list_problem_rules(diagnose_record([OPEN_CALL], process=process)) == expected


@pytest.mark.parametrize(("started", "expected"), [(START, []), (START + 9000, ["tool.indeterminate"])])
def test_open_tool_call_belongs_to_running_pi_that_started_before_it(started, expected):
    system = {"pi_processes": [{"pid": 7, "name": "pi", "in_this_project": True, "started": started}]}
    assert list_problem_rules(diagnose_record([OPEN_CALL], sections={"recorder": {}, "system": system})) == expected


@pytest.mark.parametrize("mode", ["tui", "rpc"])
def test_recovery_advice_for_hosts_is_not_given_to_tui_user(mode):
    (finding,) = (item for item in diagnose_record([OPEN_CALL], process="killed", mode=mode) if item.section == 19)
    assert ("generation" in finding.next_step) == (mode == "rpc")


@pytest.mark.parametrize(
    ("kind", "message", "expected"),
    [
        ("error-notice", "Failed to export session", ["notice.error"]),
        ("error-notice", "Usage: /import <path.jsonl>", []),
        ("warning-notice", "Failed to export session", []),
    ],
)
def test_only_unexpected_error_notice_is_a_problem(kind, message, expected):
    faults = {"status": "ok", "faults": [{"source": "recorder", "kind": kind, "error": {"message": message}}]}
    findings = diagnose_record(sections={"faults": faults})
    assert list_problem_rules(findings) == expected
    assert any(message in finding.detail for finding in findings)


@pytest.mark.parametrize(
    ("process", "field", "outcome"), [("killed", "pending", "pending"), ("exited", "stalls", "aborted")]
)
def test_names_tool_that_was_pending_when_pi_ended(process, field, outcome):
    tool = make_operation("tool", 900, name="search", extension=EXTENSION, outcome=outcome)
    record = {"pending": [make_operation("dialog", 0, name="terminal")], field: [tool]}
    titles = [finding.title for finding in diagnose_record(process=process, **record)]
    assert "Pi ended while waiting for the search tool of filter.ts" in titles


@pytest.mark.parametrize(("system", "command"), [("linux", "kill -9 7"), ("windows", "taskkill /F /PID 7")])
def test_blocked_loop_advice_does_not_rely_on_sigterm(system, command):
    assert command in diagnose_record(sections={"system": {"os": system}}, **FAULTS["spin"][0])[0].next_step


def test_exit_hang_advice_bisects_a_print_run():
    assert "-- -p hello" in diagnose_record(**FAULTS["exit"][0])[0].next_step


def test_doctor_result_is_the_cause_of_recorded_startup_hang():
    startup = {"outcome": "timed-out", "duration_ms": 30_000, "pending_extension": EXTENSION, "pending_step": "import"}
    findings = diagnose_record(sections={"probes": {"status": "ok", "startup": startup}}, **FAULTS["startup"][0])
    assert [(item.rule, item.symptom_of) for item in findings[:2]] == [("startup.timed-out", None), ("hang.startup", 0)]
    assert "Run `pi-bundle doctor`" not in findings[1].next_step


def test_hang_reported_by_host_names_operation_below_stall_threshold():
    handler = make_operation("handler", 5, name="context", extension=EXTENSION)
    finding = diagnose_record([{"kind": "host", "event": "worker_hang"}], pending=[RUN, handler])[0]
    assert (finding.rule, finding.files) == ("worker.unresponsive", (EXTENSION,))
    assert "the context handler of filter.ts" in finding.detail
