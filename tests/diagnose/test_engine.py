import pytest

from bundler.diagnose import engine
from bundler.diagnose.context import RuleContext
from bundler.diagnose.rule import Rule, RuleMatch, Stage
from tests.support.bundles import make_bundle


@pytest.fixture
def diagnose(monkeypatch):
    def run_rules(*rules):
        monkeypatch.setattr(engine, "load_rules", lambda _: rules)
        return engine.diagnose_bundle(make_bundle())

    return run_rules


def make_matching_rule(rule_id, stage, explains=(), **fields):
    return Rule(rule_id, None, "host", stage, (), explains, lambda _: [RuleMatch("title", "detail", "step", **fields)])


def test_sorts_by_severity_then_stage(diagnose):
    findings = diagnose(
        make_matching_rule("on.disk", Stage.INSTALL, severity="warning"),
        make_matching_rule("on.request", Stage.REQUEST),
        make_matching_rule("on.start", Stage.START),
    )
    assert [finding.rule for finding in findings] == ["on.start", "on.request", "on.disk"]


def test_groups_higher_ranked_symptoms_under_root_cause(diagnose):
    findings = diagnose(
        make_matching_rule("the.crash", Stage.CRASH, explains=("the.leftover",)),
        make_matching_rule("the.leftover", Stage.SYMPTOM),
        make_matching_rule("the.other", Stage.SETUP),
        make_matching_rule("the.root", Stage.STATE, explains=("the.crash",)),
    )
    expected = [("the.root", None), ("the.crash", 0), ("the.leftover", 0), ("the.other", None)]
    assert [(finding.rule, finding.symptom_of) for finding in findings] == expected


def test_cause_explains_only_declared_failure(diagnose):
    root = make_matching_rule("the.root", Stage.STATE, explains=("model.failed:auth",))
    assert diagnose(root, make_matching_rule("model.failed", Stage.REQUEST, cause="auth"))[1].symptom_of == 0
    assert diagnose(root, make_matching_rule("model.failed", Stage.REQUEST, cause="quota"))[1].symptom_of is None


@pytest.mark.fails_soft
def test_reports_failing_rule_and_runs_other_rules(diagnose):
    broken = make_matching_rule("the.broken", Stage.START)._replace(check=lambda context: [context.events[99]])
    assert [f.title for f in diagnose(broken, make_matching_rule("the.other", Stage.SETUP))] == [
        "title",
        engine.RULE_FAILED,
    ]


def test_fingerprint_depends_on_signature_and_ignores_info(diagnose):
    def compute_rule_fingerprint(**fields):
        return engine.compute_fingerprint(diagnose(make_matching_rule("the.rule", Stage.START, **fields)))

    assert (
        compute_rule_fingerprint(events=[1])
        == compute_rule_fingerprint(events=[2])
        != compute_rule_fingerprint(signature=["other"])
    )
    assert compute_rule_fingerprint(severity="info") == engine.compute_fingerprint([])


def test_loads_rules_of_subpackage_only_for_its_evidence():
    def list_rule_ids(**sections):
        return [rule.id for rule in engine.load_rules(RuleContext(make_bundle(**sections)))]

    assert "network.tls" not in list_rule_ids()
    assert {"network.tls", "model.failed"} <= set(list_rule_ids(probes={}))
