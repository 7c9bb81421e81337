"""Scenarios in which the process terminates during a run."""

import signal

from tests.support.environment import MODEL, TIMEOUT_SECONDS
from tests.support.provider import make_error_step, make_text_step, make_tool_call_step
from tests.support.scenarios.registry import register_scenario


@register_scenario([19], "bash", "call_0000")
def run_sigkill_mid_tool(environment):
    environment.set_provider_script(make_tool_call_step("bash", command="cat ledger.txt; sleep 1"), make_text_step())
    environment.start_pi("rpc")
    environment.send_prompt("p1", until="tool_execution_update")
    environment.proc.send_signal(signal.SIGKILL)
    environment.wait_for_exit()


@register_scenario([19], "poller.ts", "TypeError")
def run_ext_timer_crash(environment):
    environment.write_extension(
        "poller.ts", 'pi.on("tool_execution_start", () => { setTimeout(() => pi.queue.flush(), 50); });'
    )
    environment.set_provider_script(make_tool_call_step("bash", command="sleep 1"), make_text_step())
    environment.run_json_mode()


def start_slow_tool(environment):
    environment.set_provider_script(make_tool_call_step("bash", command="cat ledger.txt; sleep 5"), make_text_step())
    environment.start_pi("rpc")
    environment.send_prompt("p1", until="tool_execution_update")


def terminate_pi(environment):
    environment.proc.terminate()
    environment.proc.wait(TIMEOUT_SECONDS)
    environment.wait_for_exit()


@register_scenario([19], "bash", "call_0000")
def run_sigterm_mid_tool(environment):
    """On shutdown, 1.12.0 stores an abort identical to a user's abort. 0.82.0 stores nothing."""
    start_slow_tool(environment)
    terminate_pi(environment)


@register_scenario([19], "bash", "call_0000")
def run_stdin_closed_mid_tool(environment):
    start_slow_tool(environment)
    environment.wait_for_exit()


@register_scenario([19], "bash", "quit.ts")
def run_ext_calls_exit(environment):
    environment.write_extension(
        "quit.ts", 'pi.on("tool_execution_update", () => { setTimeout(() => process.exit(3), 200); });'
    )
    environment.set_provider_script(make_tool_call_step("bash", command="cat ledger.txt; sleep 5"), make_text_step())
    environment.run_json_mode()


@register_scenario([1], MODEL, "429")
def run_stopped_after_failed_retries(environment):
    """The root cause is the provider error, not the host's SIGTERM."""
    environment.set_provider_script(make_error_step(429, "rate_limit_error", "Rate limit reached"))
    environment.start_pi("rpc")
    environment.send_prompt("p1")
    terminate_pi(environment)
