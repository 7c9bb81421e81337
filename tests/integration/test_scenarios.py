"""The whole pipeline on real Pi's failures: recorded everywhere, and live where Pi can run."""

import re

import pytest

from bundler.diagnose.engine import RULE_FAILED
from bundler.model.base import Section
from tests.support.bundles import filter_problems, get_shared_text, prepare_test_bundle
from tests.support.canaries import find_leaked_canaries
from tests.support.live import VERSIONS
from tests.support.recordings import RECORDED, restore_recording
from tests.support.scenarios import SCENARIOS

# Pi's own output does not show this fault; tests/hosts has it with the extension installed.
NEEDS_RECORDER = "args_changed_after_approval"


def assert_scenario_result(name, environment):
    scenario, prepared = SCENARIOS[name], prepare_test_bundle(environment)
    document = prepared.bundle.to_json()
    assert find_leaked_canaries(get_shared_text(prepared)) == []
    assert [text for text in scenario.expected_strings if not re.search(rf"\b{re.escape(text)}\b", document)] == []
    parts = vars(prepared.bundle).items()
    assert [part for part, value in parts if isinstance(value, Section) and value.status == "failed"] == []
    assert prepared.bundle.privacy.dropped_by_gate == 0
    assert RULE_FAILED not in [finding.title for finding in prepared.findings]
    sections = [finding.section for finding in filter_problems(prepared.findings)]
    if scenario.sections and name != NEEDS_RECORDER:
        assert sections[0] in scenario.sections
    else:
        assert sections == []


@pytest.mark.parametrize(("version", "name"), RECORDED)
def test_recorded_scenario_leaks_nothing_and_is_diagnosed(version, name, tmp_path):
    assert_scenario_result(name, restore_recording(version, name, tmp_path / "environment"))


@pytest.mark.parametrize("name", SCENARIOS)
def test_live_scenario_leaks_nothing_and_is_diagnosed(name, environment):
    SCENARIOS[name].run(environment)
    assert_scenario_result(name, environment)


def test_fingerprint_is_stable_across_versions_and_unique_per_fault(tmp_path):
    faulty = [name for name, scenario in SCENARIOS.items() if scenario.sections and name != NEEDS_RECORDER]
    fingerprints = {
        name: {
            prepare_test_bundle(restore_recording(v, name, tmp_path / v / name)).bundle.diagnosis.fingerprint
            for v in VERSIONS
        }
        for name in [*faulty, "healthy"]
    }
    assert {name: found for name, found in fingerprints.items() if len(found) != 1} == {}
    assert len(set.union(*fingerprints.values())) == len(fingerprints)
