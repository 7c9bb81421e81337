"""Bundles from a newer Pi, a newer session format or a newer pi-bundle."""

import pytest

from bundler.diagnose.engine import compute_fingerprint, diagnose_bundle
from tests.support.archives import make_failed_reply
from tests.support.bundles import make_bundle

STORED_FINGERPRINT = "v1-0123456789ab"
TIMELINE = {"events": [make_failed_reply(401, "Incorrect API key provided")]}


def list_rule_ids(**sections):
    return [finding.rule for finding in diagnose_bundle(make_bundle(**sections))]


def make_diagnosis(*rule_ids):
    verdict = {"section": 1, "cause": None, "layer": "provider", "severity": "error", "confidence": "certain"}
    verdicts = [{**verdict, "rule": rule_id, "events": [0, 99]} for rule_id in rule_ids]
    return {"fingerprint": STORED_FINGERPRINT, "findings": verdicts}


@pytest.mark.parametrize(
    ("pi", "is_newer"),
    [
        ({"version": "0.82.0"}, False),
        ({"version": "1.12.7"}, False),
        ({"version": "1.100.0"}, True),
        ({"version": "2.0.0-beta.1"}, True),
        ({"version": "15.0.0", "app_name": "fork"}, False),
    ],
)
def test_names_newer_pi(pi, is_newer):
    assert ("install.newer-pi" in list_rule_ids(install={"pi": pi})) == is_newer


@pytest.mark.parametrize(("version", "is_newer"), [(3, False), (4, True)])
def test_names_newer_session_format(version, is_newer):
    timeline = {"session": {"chosen": "named", "version": version}}
    assert ("session.newer-format" in list_rule_ids(timeline=timeline)) == is_newer


def test_restores_primary_finding_of_unknown_rule_with_its_fingerprint():
    findings = diagnose_bundle(make_bundle(timeline=TIMELINE, diagnosis=make_diagnosis("model.later", "model.failed")))
    assert [finding.rule for finding in findings if finding.severity == "error"] == ["model.later", "model.failed"]
    assert findings[0].events == (0,)
    assert compute_fingerprint(findings) == STORED_FINGERPRINT


def test_secondary_finding_of_unknown_rule_does_not_become_primary():
    rule_ids = list_rule_ids(timeline=TIMELINE, diagnosis=make_diagnosis("model.failed", "model.later"))
    assert rule_ids[:2] == ["model.failed", "model.later"]


def test_stored_finding_of_known_rule_is_recomputed():
    assert "model.failed" not in list_rule_ids(diagnosis=make_diagnosis("model.failed"))
