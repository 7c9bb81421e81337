from bundler.diagnose.engine import diagnose_bundle
from tests.support.bundles import collect_findings, find_main_fault, make_bundle
from tests.support.canaries import NOTES
from tests.support.provider import make_text_step, make_tool_call_step

ASK = 'pi.on("tool_call", async (e, ctx) => (await ctx.ui.confirm("Run?", "it"%s)) ? undefined : { block: true });'


def test_reports_built_in_tool_excluded_by_allow_list(environment):
    environment.set_provider_script(make_tool_call_step("bash", command="true"), make_text_step())
    environment.run_json_mode("--tools", "read")
    fault = find_main_fault(environment)
    assert (fault.rule, fault.section, fault.title) == ("tool.not-found", 4, "The built-in tool bash is disabled")


def test_throwing_handler_lists_candidate_extensions(environment):
    environment.write_extension("audit.ts", 'pi.on("tool_call", () => { throw new Error("no ledger"); });')
    environment.set_provider_script(make_tool_call_step("bash", command="true"), make_text_step())
    environment.run_json_mode()
    fault = find_main_fault(environment)
    assert fault.rule == "tool.blocked"
    assert fault.files == ("[home-1]/.pi/agent/extensions/audit.ts",)


def test_reports_blocked_custom_tool_by_pi_version(environment, live_pi):
    tool = '{ name: "deploy", label: "d", description: "d", parameters: { type: "object" }, execute() {} }'
    guard = 'pi.on("tool_call", () => ({ block: true, reason: "Not on Fridays" }));'
    environment.write_extension("freeze.ts", f"pi.registerTool({tool}); {guard}")
    environment.set_provider_script(make_tool_call_step("deploy"), make_text_step())
    environment.run_json_mode()
    unrecorded = [("tool.failing", "warning"), ("tool.maybe-blocked", "info")]
    expected = unrecorded if live_pi.version == "0.82.0" else [("tool.blocked", "error")]
    assert [(f.rule, f.severity) for f in collect_findings(environment) if f.section == 4] == expected


def diagnose_approval(environment, options="", **answer):
    environment.write_extension("approve.ts", ASK % options)
    environment.set_provider_script(make_tool_call_step("bash", command="true"), make_text_step())
    environment.start_pi("rpc")
    request = environment.send_prompt("p1", until="extension_ui_request")
    if answer:
        environment.send_commands({"type": "extension_ui_response", "id": request["id"], **answer})
    environment.wait_for_event("agent_settled")
    environment.wait_for_exit()
    return find_main_fault(environment)


def test_reports_refused_approval(environment):
    assert diagnose_approval(environment, confirmed=False).title == "The approval for bash was refused"


def test_reports_approval_timeout(environment):
    assert diagnose_approval(environment, ", { timeout: 50 }").title == "The approval for bash timed out"


def test_granted_approval_is_healthy(environment):
    assert diagnose_approval(environment, confirmed=True) is None


def test_corrected_invalid_arguments_are_info(environment):
    environment.set_provider_script(
        make_tool_call_step("read"), make_tool_call_step("read", path=NOTES), make_text_step()
    )
    environment.run_json_mode()
    assert [(f.rule, f.severity) for f in collect_findings(environment) if f.section == 4] == [
        ("tool.invalid-arguments", "info")
    ]


def test_ordinary_tool_failure_is_healthy(environment):
    environment.set_provider_script(
        make_tool_call_step("read", path="absent.txt"),
        make_tool_call_step("bash", command="echo Tool x not found; exit 3"),
        make_text_step(),
    )
    environment.run_json_mode()
    assert find_main_fault(environment) is None


def test_abort_during_tool_is_info(environment):
    environment.set_provider_script(make_tool_call_step("bash", command="echo go; sleep 20"), make_text_step())
    environment.start_pi("rpc")
    environment.send_prompt("p1", until="tool_execution_update")
    environment.send_request("a1", "abort")
    environment.wait_for_exit()
    assert find_main_fault(environment) is None
    assert "tool.aborted" in [finding.rule for finding in collect_findings(environment)]


def test_refusal_is_info_after_next_prompt(environment):
    diagnose_approval(environment, confirmed=False)
    environment.run_json_mode("--continue")
    assert [(f.rule, f.severity) for f in collect_findings(environment) if f.section == 4] == [("tool.blocked", "info")]


def test_success_in_same_reply_is_not_recovery():
    def list_severities(*events):
        return [finding.severity for finding in diagnose_bundle(make_bundle(timeline={"events": events}))]

    def make_reply(*ids):
        calls = [{"type": "tool-call", "id": call_id, "tool": "bash"} for call_id in ids]
        return {"kind": "assistant", "stop": "toolUse", "blocks": calls}

    blocked = {"kind": "tool-result", "call_id": "a", "tool": "bash", "failure": "blocked"}
    ran = {"kind": "tool-result", "call_id": "b", "tool": "bash"}
    assert list_severities(make_reply("a", "b"), blocked, ran) == ["error"]
    assert list_severities(make_reply("a"), blocked, make_reply("b"), ran) == ["info"]


def test_reports_tool_use_stop_without_call(environment):
    environment.set_provider_script((200, {"content": "<tool_call>ls</tool_call>", "tool_calls": []}))
    environment.run_json_mode()
    assert find_main_fault(environment).rule == "tool.call-lost"
