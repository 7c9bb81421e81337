import json

import pytest

from tests.support.bundles import collect_findings, filter_problems, find_main_fault

STATE = {"id": "s1", "type": "get_state"}


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (json.dumps(STATE, indent=1), "part of a record"),
        (json.dumps(STATE) * 2, "several records"),
        ("get_state please", "is not JSON"),
    ],
)
def test_reports_bad_framing(environment, text, named):
    environment.start_pi("rpc")
    environment.send_commands(text)
    environment.send_request("s2", "get_state")
    environment.wait_for_exit()
    fault = find_main_fault(environment)
    assert (fault.rule, fault.section) == ("rpc.bad-framing", 17)
    assert named in fault.detail


def test_null_command_explains_crash(environment):
    environment.start_pi("rpc")
    environment.send_commands("null")
    environment.proc.wait(30)
    environment.wait_for_exit()
    assert find_main_fault(environment).rule == "rpc.null-command"


def test_reports_unknown_command(environment):
    environment.start_pi("rpc")
    environment.send_request("s1", "get_status")
    assert find_main_fault(environment).title == "Pi does not know the command get_status"
    environment.send_commands({"jsonrpc": "2.0", "id": "s2", "method": "get_state"})
    environment.wait_for_event("response", id="s2")
    environment.wait_for_exit()
    assert [fault.title for fault in filter_problems(collect_findings(environment))] == [
        "The host sent a command with no `type`"
    ]


def test_reports_rejected_command_until_same_type_succeeds(environment):
    environment.start_pi("rpc")
    assert not environment.send_request("c1", "compact")["success"]  # "Nothing to compact" is not a fault
    assert not environment.send_request("n1", "set_session_name", name="")["success"]
    assert [fault.title for fault in filter_problems(collect_findings(environment))] == [
        "Pi refused the command set_session_name"
    ]
    environment.send_request("n2", "set_session_name", name="second")
    environment.wait_for_exit()
    assert find_main_fault(environment) is None


def test_reports_extension_output_on_stdout(environment):
    environment.write_extension("chatty.ts", 'fs.writeSync(1, "ready\\n");', head='import fs from "node:fs";')
    environment.start_pi("rpc")
    environment.send_request("s1", "get_state")
    environment.wait_for_exit()
    assert find_main_fault(environment).rule == "rpc.noise-on-stdout"


def test_reports_unanswered_command(environment):
    environment.start_pi("rpc")
    environment.send_request("s1", "get_state")
    environment.send_commands({"id": "b1", "type": "bash", "command": "sleep 5"})
    fault = find_main_fault(environment)
    assert (fault.rule, fault.confidence) == ("rpc.unanswered", "undetermined")
    assert "bash (b1)" in fault.detail


def test_restarted_host_may_reuse_command_ids(environment):
    for _ in range(2):
        environment.start_pi("rpc")
        environment.send_request("req_1", "get_state")
        environment.send_request("req_2", "get_commands")
        environment.wait_for_exit()
    assert find_main_fault(environment) is None


def test_reports_prompt_blocked_in_handler(environment):
    environment.write_extension("hang.ts", 'pi.on("before_agent_start", () => new Promise(() => {}));')
    environment.start_pi("rpc")
    environment.send_commands({"id": "p1", "type": "prompt", "message": "go"})
    environment.send_request("s1", "get_state")
    environment.wait_for_exit()
    assert find_main_fault(environment).detail.endswith("blocking it. The enabled extension is hang.ts.")


def test_reports_commands_sent_outside_rpc_mode(environment):
    environment.start_pi("json")
    environment.send_commands(STATE)
    environment.wait_for_exit()
    assert find_main_fault(environment).rule == "rpc.wrong-mode"
