"""Edge cases of the host-event rules. tests/hosts runs a faulty host on real Pi for each section."""

import pytest

from bundler.diagnose.engine import diagnose_bundle
from tests.support.bundles import filter_problems, make_bundle, make_host_event

GAP = {"kind": "gap", "omitted": 9}
STARTED, SETTLED = {"kind": "agent-start"}, {"kind": "agent-settled"}
HANDLED = {"kind": "response", "command": "prompt", "success": True, "disposition": "handled"}


def make_approval(outcome, **fields):
    return make_host_event("approval", **{"call_id": "c1", "outcome": outcome, **fields})


def make_render_event(size, same=1, **fields):
    return make_host_event("render", size=size, same=same, expected_size=10, expected_same=1, **fields)


RUNNING, PROMPT = (
    make_host_event("ui_state", running=True),
    make_host_event("command", name="prompt", same=1, command_id="1"),
)
EXEC, APPEND = make_host_event("exec", call_id="c1"), make_host_event("append", entry_id="e1")
SWITCH = make_host_event("session_switch", session="b", generation=2)

# (rule id, a log that matches the rule, a similar log that does not)
CASES = [
    (
        "view.text-differs",
        [make_render_event(4, 2)],
        [make_render_event(4, 2, entry_id="e1"), make_render_event(10, entry_id="e1")],
    ),
    ("view.text-differs", [make_render_event(10, 2)], [make_host_event("render", size=3)]),
    ("view.stuck-running", [RUNNING, STARTED, SETTLED], [STARTED, SETTLED, RUNNING]),
    ("view.stuck-running", [RUNNING, HANDLED], [RUNNING, STARTED, HANDLED]),
    (
        "view.stuck-running",
        [RUNNING, make_host_event("worker_exit")],
        [make_host_event("worker_exit"), make_host_event("worker_start"), RUNNING],
    ),
    ("view.entry-twice", [APPEND, APPEND], [APPEND, make_host_event("view_cleared"), APPEND]),
    ("view.entry-twice", [APPEND, APPEND], [APPEND, GAP, APPEND]),
    ("view.entry-twice", [APPEND, APPEND], [APPEND, {**APPEND, "owner": 2}]),
    (
        "approval.not-enforced",
        [make_approval("pending"), EXEC],
        [make_approval("pending"), make_approval("approved"), EXEC],
    ),
    ("approval.not-enforced", [make_approval("refused"), EXEC], [make_approval("refused", recorder=True), EXEC]),
    ("approval.unbound", [make_approval("approved", call_id=None)], [make_approval("approved")]),
    (
        "approval.unbound",
        [make_approval("approved", session="a"), {**EXEC, "session": "b"}],
        [make_approval("approved", session="a"), {**EXEC, "session": "a"}, {**EXEC, "session": "b"}],
    ),
    (
        "approval.arguments-changed",
        [make_approval("approved", same=1), {**EXEC, "same": 2}],
        [make_approval("approved", same=1), make_approval("approved"), {**EXEC, "same": 2}],
    ),
    (
        "switch.approval-open",
        [make_approval("pending"), SWITCH],
        [make_approval("pending"), SWITCH, make_approval("cancelled")],
    ),
    (
        "switch.same-generation",
        [make_host_event("reload", session="a", generation=2), SWITCH],
        [make_host_event("reload", session="a"), SWITCH],
    ),
    (
        "reload.old-callback",
        [make_host_event("reload"), make_host_event("deliver", generation=2, from_generation=1)],
        [make_host_event("reload"), make_host_event("deliver", generation=2, from_generation=2)],
    ),
    (
        "prompt.resent-on-timeout",
        [PROMPT, make_host_event("timeout", command_id="1"), PROMPT],
        [PROMPT, make_host_event("timeout", command_id="1"), make_host_event("command", name="get_entries"), PROMPT],
    ),
    (
        "sdk.never-bound",
        [make_host_event("session_created"), PROMPT],
        [make_host_event("session_created"), GAP, PROMPT],
    ),
    (
        "sdk.never-bound",
        [make_host_event("run_start", bound=False)],
        [make_host_event("run_start", bound=False, recorder=True)],
    ),
    (
        "provider.refresh-empty",
        [make_host_event("models_refreshed", name="p", count=0)],
        [
            make_host_event("models_refreshed", name="p", count=0),
            make_host_event("models_refreshed", name="p", count=2, outcome="failed"),
        ],
    ),
    (
        "worker.exited",
        [make_host_event("worker_exit", exit_code=-9)],
        [make_host_event("worker_exit", exit_code=-9), make_host_event("worker_start")],
    ),
]


def list_problem_rules(events):
    return [finding.rule for finding in filter_problems(diagnose_bundle(make_bundle(timeline={"events": events})))]


@pytest.mark.parametrize(("rule", "faulty", "healthy"), CASES, ids=[case[0] for case in CASES])
def test_rule_matches_faulty_log_and_not_healthy_log(rule, faulty, healthy):
    assert rule in list_problem_rules(faulty)
    assert rule not in list_problem_rules(healthy)
