import pytest

from bundler.diagnose import engine
from tests.support.environment import write_file
from tests.support.installs import write_pi_package


def pytest_configure(config):
    config.addinivalue_line("markers", "runs_no_rules: the test does not run the diagnosis rules in this process")


@pytest.fixture(autouse=True)
def require_rule_execution(request, monkeypatch):
    """Fail a test in which some rule never ran to completion, so that "no finding" cannot pass by default.

    The rules that the engine skips for lack of evidence are run too, and must not match.
    """
    completed_rule_ids, run_rule, load_rules = set(), engine._run_rule, engine.load_rules

    def run_and_record_rule(rule, context):
        matches = run_rule(rule, context)
        if all(match.title != engine.RULE_FAILED for match in matches):
            completed_rule_ids.add(rule.id)
        return matches

    def load_rules_and_run_skipped(context=None):
        applicable_rules = load_rules(context)
        skipped_rules = set(load_rules()).difference(applicable_rules)
        assert [rule.id for rule in skipped_rules if run_and_record_rule(rule, context)] == []
        return applicable_rules

    monkeypatch.setattr(engine, "_run_rule", run_and_record_rule)
    monkeypatch.setattr(engine, "load_rules", load_rules_and_run_skipped)
    yield
    if not request.node.get_closest_marker("runs_no_rules"):
        assert completed_rule_ids == {rule.id for rule in engine.load_rules()}, "see the marker runs_no_rules"


@pytest.fixture
def stub_environment(offline_environment, tmp_path):
    """An environment with a stub of Pi 1.12.0, which has declarations and exports but cannot run."""
    offline_environment.pi = write_pi_package(tmp_path / "pi")
    write_file(
        tmp_path / "pi/dist/index.js", 'export { defineTool, a as VERSION } from "./a.js";\nexport * from "./b.js";'
    )
    write_file(tmp_path / "pi/dist/b.js", "export function getAgentDir() {}")
    types = 'export type KnownApi = "openai-completions" | "anthropic-messages";'
    write_file(tmp_path / "pi/node_modules/@earendil-works/pi-ai/dist/types.d.ts", types)
    return offline_environment
