"""Scenarios with no fault: every finding must have severity `info`."""

from tests.support.canaries import CANARIES, NOTES
from tests.support.environment import MODEL
from tests.support.provider import make_error_step, make_text_step, make_tool_call_step
from tests.support.scenarios.registry import register_scenario
from tests.support.scenarios.terminations import start_slow_tool, terminate_pi


@register_scenario([], MODEL)
def run_healthy(environment):
    environment.set_provider_script(
        make_tool_call_step("read", path=NOTES),
        make_tool_call_step("bash", command=f"cat ledger.txt # {CANARIES['bash_command']}"),
        make_text_step(),
    )
    environment.start_pi("rpc")
    environment.send_request("s1", "get_state")
    environment.send_request("s2", "get_commands")
    environment.send_prompt("p1")
    environment.wait_for_exit()


@register_scenario([], MODEL)
def run_healthy_recovered(environment):
    """A retried 429 and a command that exits 1 are not Pi failures."""
    environment.set_provider_script(
        make_error_step(429, "rate_limit_error", "Rate limit reached"),
        make_tool_call_step("bash", command="cat ledger.txt; exit 1"),
        make_text_step(),
    )
    environment.run_json_mode()


@register_scenario([], MODEL)
def run_healthy_stopped_while_idle(environment):
    """Pi's RpcClient terminates every worker with SIGTERM."""
    environment.start_pi("rpc")
    environment.send_request("s1", "get_state")
    terminate_pi(environment)


@register_scenario([], MODEL)
def run_healthy_restarted_host(environment):
    """Each worker receives the same prompt with the same id, in a separate session."""
    for _ in range(2):
        environment.set_provider_script(make_tool_call_step("bash", command="cat ledger.txt"), make_text_step())
        environment.start_pi("rpc")
        environment.send_prompt("p1")
        environment.wait_for_exit()


@register_scenario([], "bash")
def run_healthy_aborted(environment):
    start_slow_tool(environment)
    environment.send_request("a1", "abort")
    environment.wait_for_exit()
