import signal

from tests.support.bundles import collect_findings, filter_problems, find_main_fault
from tests.support.provider import make_text_step, make_tool_call_step
from tests.support.scenarios.terminations import run_sigkill_mid_tool, run_sigterm_mid_tool, start_slow_tool


def get_indeterminate_finding(environment, **fields):
    return next(finding for finding in collect_findings(environment, **fields) if finding.rule == "tool.indeterminate")


def test_killed_worker_lists_open_call_and_recovery_steps(environment):
    run_sigkill_mid_tool(environment)
    finding = get_indeterminate_finding(environment)
    assert (finding.section, finding.severity, finding.symptom_of) == (19, "error", 0)
    assert "bash (call_0000)" in finding.detail
    assert "Do not send the prompt again" in finding.next_step


def test_reports_missing_result_after_resume(environment):
    run_sigkill_mid_tool(environment)
    session_only = {"events": None, "commands": None, "exit_code": None}
    assert (
        get_indeterminate_finding(environment, **session_only).confidence == "undetermined"
    )  # the tool may still be running
    environment.run_json_mode("--continue")
    finding = get_indeterminate_finding(environment, **session_only)
    assert (finding.severity, finding.confidence) == ("warning", "certain")


def test_shutdown_abort_is_not_reported_as_user_abort(environment):
    run_sigterm_mid_tool(environment)
    assert [finding.rule for finding in collect_findings(environment)] == [
        "worker.killed",
        "tool.indeterminate",
        "run.unsettled",
    ]


def test_sigint_reports_only_indeterminate_call(environment):
    start_slow_tool(environment)
    environment.proc.send_signal(signal.SIGINT)
    environment.proc.wait(30)
    environment.wait_for_exit()
    assert [(f.rule, f.severity) for f in filter_problems(collect_findings(environment))] == [
        ("tool.indeterminate", "warning")
    ]


def test_collecting_inside_open_call_is_healthy(environment):
    environment.set_provider_script(make_tool_call_step("bash", command="echo go; sleep 5"), make_text_step())
    environment.start_pi("rpc")
    environment.send_prompt("p1", until="tool_execution_update")
    [session] = (environment.agent / "sessions").rglob("*.jsonl")
    inside = {**environment.env, "PI_SESSION_FILE": str(session)}
    assert find_main_fault(environment, events=None, commands=None, environ=inside) is None
