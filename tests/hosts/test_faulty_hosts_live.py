"""Each fault that only a host can observe, in a faulty and a healthy host on real Pi."""

import pytest

from tests.hosts.crash_helpers import SUPERVISED, install_recorder, open_single_bundle
from tests.hosts.faulty_host import run_host_scenario
from tests.support.bundles import collect_findings, filter_problems, get_shared_text, prepare_test_bundle
from tests.support.canaries import CANARIES, find_leaked_canaries
from tests.support.provider import make_text_step, make_tool_call_step

HOST_SCENARIOS = {
    "appendsWholeMessages": ("view.text-differs", 2),
    "missesSettled": ("view.stuck-running", 3),
    "keepsGeneration": ("worker.same-generation", 3),
    "sharesSession": ("session.two-owners", 5),
    "resendsOnTimeout": ("prompt.resent-on-timeout", 5),
    "subscribesPerPrompt": ("handler.registered-twice", 5),
    "rewritesAfterApproval": ("approval.arguments-changed", 6),
    "ignoresRefusal": ("approval.not-enforced", 6),
    "leavesTimer": ("reload.leftover-handler", 10),
    "fetchesModelsOffline": ("provider.refresh-empty", 11),
    "appendsSnapshot": ("view.entry-twice", 13),
    "deliversLateEvents": ("switch.old-event", 14),
    "neverBinds": ("sdk.never-bound", 15),
    "disposesSessionOnly": ("sdk.no-shutdown", 16),
}


def collect_host_scenario(environment, live_pi, scenario, variant):
    install_recorder(environment)
    if HOST_SCENARIOS[scenario][1] == 6:
        environment.set_provider_script(
            make_tool_call_step("bash", command=f"echo {CANARIES['bash_command']}"), make_text_step()
        )
    result = run_host_scenario(environment, live_pi, scenario, variant)
    assert (result.returncode, result.stderr) == (0, "")
    return prepare_test_bundle(environment)


@pytest.mark.parametrize("scenario", HOST_SCENARIOS)
def test_ranks_host_fault_first(environment, live_pi, scenario):
    if is_sdk_fault := scenario in ("neverBinds", "disposesSessionOnly"):
        environment.write_extension("mine.ts", 'pi.on("session_start", () => {});')
    prepared = collect_host_scenario(environment, live_pi, scenario, "faulty")
    first = filter_problems(prepared.findings)[0]
    assert (first.rule, first.section) == HOST_SCENARIOS[scenario]
    assert find_leaked_canaries(get_shared_text(prepared) + (environment.root / "host-events.jsonl").read_text()) == []
    if is_sdk_fault:  # the extension detects these without the host's log
        findings = filter_problems(collect_findings(environment, host_events=None))
        assert [finding.rule for finding in findings] == [first.rule]


@pytest.mark.parametrize("scenario", HOST_SCENARIOS)
def test_healthy_variant_has_no_findings(environment, live_pi, scenario):
    findings = filter_problems(collect_host_scenario(environment, live_pi, scenario, "healthy").findings)
    allowed_rules = ["tool.blocked"] if scenario == "ignoresRefusal" else []
    assert [finding.rule for finding in findings if finding.rule not in allowed_rules] == []


def test_handler_extension_and_supervisor_write_one_bundle(environment, live_pi):
    install_recorder(environment)
    assert run_host_scenario(environment, live_pi, "throws", "faulty", SUPERVISED).returncode == 1
    bundle, finding = open_single_bundle(environment.root / "crashes")
    assert (bundle.report.trigger, finding.rule) == ("node-host", "worker.crashed")
    assert {event.recorder for event in bundle.timeline.events if event.kind == "host"} == {True, False}
