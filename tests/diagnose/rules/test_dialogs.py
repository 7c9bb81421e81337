import pytest

from tests.support.bundles import collect_findings, filter_problems, find_main_fault
from tests.support.provider import make_text_step, make_tool_call_step

COMMAND = 'pi.registerCommand("ask", { handler: async (_, ctx) => { await ctx.ui.input("Name?"); } });'


def open_dialog(environment):
    environment.write_extension("ask.ts", COMMAND)
    environment.start_pi("rpc")
    return environment.send_prompt("p1", "/ask", until="extension_ui_request")


def test_response_with_wrong_id_explains_unanswered_command(environment):
    open_dialog(environment)
    environment.send_commands({"type": "extension_ui_response", "id": "p1", "value": "x"})
    environment.send_request("s1", "get_state")
    cause, symptom = filter_problems(collect_findings(environment))
    assert (cause.section, cause.signature) == (18, ("wrong-id",))
    assert (symptom.rule, symptom.symptom_of) == ("rpc.unanswered", 0)


def test_first_command_dialog_is_not_attributed_to_startup(environment):
    open_dialog(environment)
    fault = find_main_fault(environment)
    assert fault.signature == ("no-answer",)
    assert fault.detail.endswith("The enabled extension is ask.ts.")


def test_answered_dialog_is_healthy_with_or_without_command_log(environment):
    request = open_dialog(environment)
    environment.send_commands({"type": "extension_ui_response", "id": request["id"], "value": "x"})
    environment.wait_for_event("response", id="p1")
    environment.wait_for_exit()
    assert find_main_fault(environment) is None
    assert find_main_fault(environment, commands=None) is None


def test_reports_dialog_during_startup(environment):
    environment.write_extension(
        "hello.ts", 'pi.on("session_start", async (_, ctx) => { await ctx.ui.confirm("Go?", "now"); });'
    )
    environment.start_pi("rpc")
    environment.send_commands({"id": "s1", "type": "get_state"})
    environment.wait_for_event("extension_ui_request")
    environment.wait_for_exit()
    assert find_main_fault(environment).signature == ("at-start",)


def open_approval(environment, dialog='confirm("Run?", "it")'):
    environment.write_extension(
        "ok.ts", f'pi.on("tool_call", async (_, ctx) => ({{ block: !(await ctx.ui.{dialog}) }}));'
    )
    environment.set_provider_script(make_tool_call_step("bash", command="true"), make_text_step())
    environment.start_pi("rpc")
    return environment.send_prompt("p1", until="extension_ui_request")


@pytest.mark.parametrize(
    ("dialog", "answer", "expected"),
    [
        ('confirm("Run?", "it")', {"value": "yes"}, ["dialog.wrong-answer", "tool.blocked"]),
        ('select("Run?", ["yes"])', {"confirmed": True}, ["dialog.wrong-answer", "tool.blocked"]),
        ('select("Run?", ["yes"])', {"confirmed": True, "value": "yes"}, []),
    ],
)
def test_reports_response_that_mismatches_dialog_method(environment, dialog, answer, expected):
    environment.send_commands(
        {"type": "extension_ui_response", "id": open_approval(environment, dialog)["id"], **answer}
    )
    environment.wait_for_event("agent_settled")
    environment.wait_for_exit()
    assert [finding.rule for finding in filter_problems(collect_findings(environment))] == expected


def test_unanswered_dialog_outranks_sigterm_but_not_sigkill(environment):
    open_approval(environment)
    assert find_main_fault(environment, exit_code=143).rule == "dialog.unanswered"
    assert find_main_fault(environment, exit_code=-9).rule == "worker.killed"


@pytest.mark.parametrize(("options", "expected"), [("{}", ["dialog.ignored"]), ("{ timeout: 50 }", [])])
def test_reports_ignored_dialog_only_without_timeout(environment, options, expected):
    environment.write_extension(
        "tip.ts", f'pi.on("agent_start", (_, ctx) => {{ ctx.ui.confirm("Tip?", "it", {options}); }});'
    )
    environment.start_pi("rpc")
    environment.send_prompt("p1")
    environment.wait_for_exit()
    assert [finding.rule for finding in filter_problems(collect_findings(environment))] == expected


def test_rejected_prompt_is_symptom_of_open_dialog(environment):
    open_approval(environment)
    assert not environment.send_request("p2", "prompt", message="Hello?")["success"]
    assert [f.rule for f in filter_problems(collect_findings(environment)) if f.symptom_of is None] == [
        "dialog.unanswered"
    ]
