import pytest

from tests.support.bundles import collect_findings, find_main_fault
from tests.support.canaries import NOTES, PROMPT
from tests.support.environment import write_file
from tests.support.provider import make_error_step, make_text_step, make_tool_call_step
from tests.support.recordings import restore_recording


def test_reports_log_ending_during_retry_delay(environment):
    write_file(environment.cwd / ".pi" / "settings.json", {"retry": {"baseDelayMs": 60_000}})
    environment.set_provider_script(make_error_step(503, "overloaded", "Overloaded"))
    environment.start_pi("rpc", "--approve")
    environment.send_prompt("p1", until="auto_retry_start")
    environment.close()
    environment.reader.join()
    [unsettled] = [
        finding for finding in collect_findings(environment, exit_code=None) if finding.rule == "run.unsettled"
    ]
    assert (unsettled.section, unsettled.confidence) == (3, "undetermined")
    assert "waiting to retry" in unsettled.detail


def diagnose_handled_prompt(environment, message):
    environment.write_extension(
        "taker.ts",
        'pi.on("input", () => ({ action: "handled" })); pi.registerCommand("ping", { handler: async () => {} });',
    )
    environment.start_pi("rpc")
    environment.send_request("p1", "prompt", message=message)
    environment.wait_for_exit()
    return find_main_fault(environment)


def test_reports_prompt_consumed_by_input_handler(environment):
    fault = diagnose_handled_prompt(environment, PROMPT)
    assert (fault.rule, fault.section) == ("prompt.handled", 3)


def test_extension_command_is_healthy(environment):
    assert diagnose_handled_prompt(environment, "/ping") is None


def test_get_entries_after_compaction_is_healthy(environment):
    environment.set_provider_script(make_tool_call_step("read", path=NOTES), make_text_step())
    environment.start_pi("rpc")
    environment.send_prompt("p1")
    environment.send_prompt("p2", PROMPT + " again")
    assert environment.send_request("c1", "compact")["success"]
    environment.send_request("m1", "get_messages")
    assert find_main_fault(environment).section == 12
    environment.send_request("e1", "get_entries")
    environment.wait_for_exit()
    assert find_main_fault(environment) is None


def test_new_session_ends_previous_run(environment):
    environment.write_extension("slow.ts", 'pi.on("context", () => new Promise((go) => setTimeout(go, 500)));')
    environment.start_pi("rpc")
    environment.send_prompt("p1", until="turn_start")
    environment.send_request("n1", "new_session")
    environment.wait_for_exit()
    assert find_main_fault(environment) is None


def test_reports_exit_0_during_json_mode_run(environment):
    environment.write_extension(
        "quit.ts", 'pi.on("context", () => new Promise(() => setTimeout(() => process.exit(0), 100)));'
    )
    environment.run_json_mode()
    assert (environment.proc.returncode, find_main_fault(environment).rule) == (0, "worker.quit")


def test_failed_request_outranks_exit_0(tmp_path):
    """In JSON mode, Pi 0.73 exits during the compaction that follows a context overflow."""
    environment = restore_recording("0.82.0", "context_overflow", tmp_path / "environment")
    lines = (environment.root / "events.jsonl").read_text("utf-8").splitlines(keepends=True)
    last = next(number for number, line in enumerate(lines) if '"compaction_start"' in line)
    events = "".join(lines[: last + 1]).encode()
    assert find_main_fault(environment, events=events, exit_code=0).cause == "context-overflow"


def test_reports_abort_without_abort_command(environment):
    environment.write_extension("stop.ts", 'pi.on("turn_start", (_, ctx) => { ctx.abort(); });')
    environment.start_pi("rpc")
    environment.send_prompt("p1")
    environment.wait_for_exit()
    assert find_main_fault(environment).rule == "model.aborted"
    assert find_main_fault(environment, commands=None) is None  # the user can have requested the abort


def send_two_prompts(environment):
    environment.start_pi("rpc")
    environment.send_prompt("p1")
    environment.send_prompt("p2", PROMPT + " again")


def test_reports_log_ending_during_compaction(environment):
    environment.write_extension("hang.ts", 'pi.on("session_before_compact", () => new Promise(() => {}));')
    send_two_prompts(environment)
    environment.send_commands({"id": "c1", "type": "compact"})
    environment.wait_for_event("compaction_start")
    [unsettled] = [finding for finding in collect_findings(environment) if finding.rule == "run.unsettled"]
    assert "compacting the context" in unsettled.detail


@pytest.mark.parametrize("new_worker", [False, True])
def test_get_messages_in_later_session_is_healthy(environment, new_worker):
    send_two_prompts(environment)
    assert environment.send_request("c1", "compact")["success"]
    if new_worker:
        environment.wait_for_exit()
        environment.start_pi("rpc")
    else:
        environment.send_request("n1", "new_session")
    environment.send_prompt("p3", "something else")
    environment.send_request("m1", "get_messages")
    environment.wait_for_exit()
    assert find_main_fault(environment) is None
