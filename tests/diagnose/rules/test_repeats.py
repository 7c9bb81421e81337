import pytest

from bundler.diagnose.engine import diagnose_bundle
from tests.support.bundles import collect_findings, filter_problems, find_main_fault, make_bundle
from tests.support.canaries import PROMPT
from tests.support.provider import make_error_step, make_text_step, make_tool_call_step

CHARGE = make_tool_call_step("bash", command="echo paid | tee -a charges.txt; sleep 1")


def send_duplicate_prompts(environment, *ids):
    charge = make_tool_call_step("bash", command="echo paid >> charges.txt")
    environment.set_provider_script(charge, make_text_step(), charge, make_text_step())
    environment.start_pi("rpc")
    for command_id in ids:
        environment.send_prompt(command_id)
    environment.wait_for_exit()
    return collect_findings(environment)


def test_resent_prompt_is_only_problem(environment):
    [cause] = filter_problems(send_duplicate_prompts(environment, "p1", "p1"))
    assert (cause.section, cause.title) == (5, "A prompt was sent twice, so bash ran twice")


def test_repeat_with_new_id_is_undetermined(environment):
    findings = send_duplicate_prompts(environment, "p1", "p2")
    assert filter_problems(findings) == []
    assert [f.confidence for f in findings if f.rule == "tool.repeated"] == ["undetermined"]


def test_reports_prompt_while_busy(environment):
    environment.set_provider_script(make_tool_call_step("bash", command="sleep 1"), make_text_step())
    environment.start_pi("rpc")
    environment.send_prompt("p1", until="tool_execution_start")
    assert not environment.send_request("p2", "prompt", message=PROMPT)["success"]
    environment.wait_for_event("agent_settled")
    environment.wait_for_exit()
    assert find_main_fault(environment).rule == "prompt.while-busy"


def list_rules(*entries):
    events = [{"kind": kind, "id": entry_id, "parent": parent} for kind, entry_id, parent in entries]
    return [finding.rule for finding in diagnose_bundle(make_bundle(timeline={"events": events}))]


def test_reports_two_writers_only_for_interleaved_runs():
    first, second = ("user", "a", None), ("user", "b", None)
    assert "session.two-writers" in list_rules(first, second, ("assistant", "c", "a"), ("assistant", "d", "b"))
    assert "session.two-writers" not in list_rules(first, ("assistant", "c", "a"), second, ("assistant", "d", "b"))


def start_side_effect_call(environment, *then):
    environment.set_provider_script(CHARGE, *then)
    environment.start_pi("rpc")
    environment.send_prompt("p1", until="tool_execution_update")


def test_reports_duplicate_queued_prompt(environment):
    start_side_effect_call(environment, make_text_step(), CHARGE, make_text_step())
    environment.send_request("p2", "prompt", message=PROMPT, streamingBehavior="followUp")
    environment.wait_for_event("agent_settled")
    environment.wait_for_exit()
    assert find_main_fault(environment).rule == "prompt.resent-blindly"


def test_reports_prompt_resent_after_crash(environment):
    start_side_effect_call(environment, CHARGE, make_text_step())
    environment.proc.kill()
    environment.wait_for_exit()
    environment.start_pi("rpc", "--continue")
    environment.send_prompt("p2")
    environment.wait_for_exit()
    found = [(finding.rule, finding.symptom_of) for finding in filter_problems(collect_findings(environment))]
    assert found == [("prompt.resent-blindly", None), ("tool.indeterminate", 0)]


def test_prompt_resent_after_user_abort_is_healthy(environment):
    start_side_effect_call(environment, CHARGE, make_text_step())
    environment.send_commands({"id": "a1", "type": "abort"})
    environment.wait_for_event("response", id="a1")
    environment.send_request("p2", "prompt", message=PROMPT)
    environment.wait_for_event("tool_execution_end")
    environment.wait_for_event("agent_settled")
    environment.wait_for_exit()
    assert find_main_fault(environment) is None


@pytest.mark.parametrize(
    ("tool", "second", "last_run", "expected"),
    [("bash", 1, 1, ["warning"]), ("bash", 1, 2, ["info"]), ("bash", 2, 1, []), ("read", 1, 1, [])],
)
def test_reports_duplicate_call_in_one_reply(tool, second, last_run, expected):
    calls = [{"type": "tool-call", "id": name, "tool": tool, "same": same} for name, same in (("a", 1), ("b", second))]
    events = [
        {"kind": "assistant", "stop": "toolUse", "blocks": calls, "run": 1},
        *({"kind": "tool-result", "call_id": name, "tool": tool} for name in "ab"),
        {"kind": "assistant", "stop": "stop", "blocks": [{"type": "text", "size": 5}], "run": last_run},
    ]
    assert [finding.severity for finding in diagnose_bundle(make_bundle(timeline={"events": events}))] == expected


def test_reports_host_retry_that_repeats_side_effect(environment):
    start_side_effect_call(environment, make_error_step(400, "invalid_request_error", "No"), CHARGE, make_text_step())
    environment.wait_for_event("agent_settled")
    environment.send_prompt("p2")
    environment.wait_for_exit()
    assert find_main_fault(environment).rule == "prompt.resent-blindly"
