"""Crashes and start-up failures, from the text of stderr to the finding."""

import pytest

from bundler.diagnose.known_errors import load_process_errors
from tests.support.bundles import collect_findings, filter_problems, find_main_fault, prepare_test_bundle

PI_FILE = "/usr/lib/node_modules/@earendil-works/pi-coding-agent/dist/core/session-manager.js"
TIMINGS = """
--- Startup Timings: main ---
  readPipedStdin: {stdin}ms
  createAgentSessionRuntime: {runtime}ms
  TOTAL: 1ms
-----------------------------

--- Startup Timings: extensions ---
  /a/extensions/indexer.ts module import: 40ms
  /a/extensions/indexer.ts factory: {factory}ms
  builtin:mcp factory: 2ms
  TOTAL: 1ms
-----------------------------------
"""


def format_crash(message, file=PI_FILE):
    return f"{message}\n    at save ({file}:3:7)\n\nNode.js v26.1.0\n".encode()


@pytest.mark.parametrize("name", load_process_errors())
def test_known_error_survives_redaction_and_sets_title(offline_environment, name):
    known = load_process_errors()[name]
    is_thrown = known.example.partition(":")[0].split()[0].endswith("Error")
    stderr = format_crash(known.example) if is_thrown else known.example.encode()
    assert find_main_fault(offline_environment, stderr=stderr, exit_code=1).title == known.title


@pytest.mark.parametrize(
    ("message", "title"),
    [
        ("Error: spawn notify-send ENOENT", "The extension guard.ts crashed Pi"),
        ("Error: ENOSPC: no space left on device, write", "The disk is full (ENOSPC or EDQUOT)"),
    ],
)
def test_extension_is_named_unless_cause_is_external(offline_environment, message, title):
    stderr = format_crash(message, offline_environment.agent / "extensions/guard.ts")
    assert find_main_fault(offline_environment, stderr=stderr).title == title


@pytest.mark.parametrize(
    ("stderr", "exit_code", "expected"),
    [
        ("", -7, "SIGBUS"),
        ("", 135, "SIGBUS"),
        ("Segmentation fault (core dumped)", None, "SIGSEGV"),
        ("kernel: Out of memory: Killed process 7 (pi)", 137, "ran out of memory"),
        ("panic(main thread): Illegal instruction at address 0x1", 132, "native code"),
        ("", 127, "not found"),
        ("", 0xC0000135, "missing DLL"),
    ],
)
def test_names_termination(offline_environment, stderr, exit_code, expected):
    [finding] = filter_problems(collect_findings(offline_environment, stderr=stderr.encode(), exit_code=exit_code))
    assert expected in finding.title


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("You have hit your usage limit", ("model.failed", "quota")),
        ("Failed to extract accountId from token", ("model.failed", "auth")),
        ("Response was truncated: the model reached its output token limit.", ("model.cut-short", None)),
        ("Error: Invalid httpIdleTimeoutMs setting: 5m", ("config.invalid-setting", None)),
        ("could not open the socket: permission denied", ("worker.bad-exit", None)),
    ],
)
def test_classifies_final_message_of_print_mode(offline_environment, message, expected):
    fault = find_main_fault(offline_environment, stderr=message.encode(), exit_code=1)
    assert (fault.rule, fault.cause) == expected


def test_reports_worker_error_inside_rpc_client_error(offline_environment):
    message = 'Error: Agent process exited (code=1 signal=null). Stderr: Error: Failed to load extension "a.ts": no'
    assert find_main_fault(offline_environment, stderr=format_crash(message)).rule == "extension.load-failed"


@pytest.mark.parametrize(("exit_code", "expected"), [(0, "info"), (None, "warning")])
def test_logged_error_is_warning_unless_process_succeeded(offline_environment, exit_code, expected):
    findings = collect_findings(
        offline_environment, stderr=b"Error: queue is closed\ncontinuing\n", exit_code=exit_code
    )
    assert [finding.severity for finding in findings if finding.rule == "worker.logged-error"] == [expected]


@pytest.mark.parametrize(
    ("durations", "expected"),
    [
        ({"stdin": 0, "runtime": 700, "factory": 300}, []),
        ({"stdin": 0, "runtime": 5_400, "factory": 5_000}, ["The extension indexer.ts slows Pi's start-up"]),
        ({"stdin": 9_000, "runtime": 700, "factory": 1}, ["Pi's start-up is slow in the step readPipedStdin"]),
    ],
)
def test_reports_slow_start_from_pi_timing(offline_environment, durations, expected):
    findings = collect_findings(offline_environment, stderr=TIMINGS.format(**durations).encode())
    assert [finding.title for finding in filter_problems(findings)] == expected


def test_live_maps_crash_to_source_file_and_reads_timings(environment):
    environment.env["PI_TIMING"] = "1"
    environment.start_pi("rpc")
    environment.send_commands("null")
    environment.proc.wait(30)
    environment.wait_for_exit()
    prepared = prepare_test_bundle(environment, commands=None)
    assert prepared.findings[0].pi_source == ("coding-agent/src/modes/rpc/rpc-mode.ts",)
    assert "createAgentSessionRuntime" in [timing.step for timing in prepared.bundle.faults.startup_timings]
