"""Select the finding that a fixture reproduces."""

from typing import NamedTuple

from bundler.diagnose.context import RuleContext
from bundler.diagnose.engine import diagnose_bundle
from bundler.diagnose.finding import Finding
from bundler.model.bundle import Bundle
from bundler.replay.recipes import rpc, sessions, skills, turns
from bundler.replay.recipes.scenario import ReplayScenario

RECIPES = sessions.RECIPES | skills.RECIPES | rpc.RECIPES | turns.RECIPES
# These findings have severity `info` if a lenient provider accepted the request, but remain in the history.
_LATENT_RULES = ("session.tool-pairing", "session.bad-arguments")
_SETUP_LAYERS = ("install", "config")
_MISSING_INPUT_BY_LAYER = {
    "install": "the reporter's install",
    "config": "the reporter's configuration files or credentials",
    "provider": "the provider or its credentials",
    "network": "the reporter's network",
    "session": "the processes that wrote the session",
    "tool": "the tool's code or arguments",
    "skill": "the skill's text, its package or its links",
    "extension": "an extension's code",
    "rpc": "the host's code or its timing",
    "host": "the host's code",
    "worker": "the code that ended the process, such as an extension's",
}


class ReplayPlan(NamedTuple):
    """The finding to reproduce (None if the bundle has no fault), and the scenario that reproduces it."""

    context: RuleContext
    finding: Finding | None
    scenario: ReplayScenario


def build_plan(bundle: Bundle) -> ReplayPlan:
    """Plan the replay of the likeliest root cause in `bundle`.

    A finding with no scenario is skipped only if it is a warning or belongs to `_SETUP_LAYERS`. Otherwise a secondary
    fault could be reported as the reproduction of the main one.
    """
    context, findings = RuleContext(bundle), diagnose_bundle(bundle)
    faults = [finding for finding in findings if finding.severity != "info" or finding.rule in _LATENT_RULES]
    skipped_findings = []
    for finding in (finding for finding in faults if finding.symptom_of is None):
        if scenario := _build_scenario(context, finding):
            return ReplayPlan(context, finding, scenario)
        if finding.severity == "error" and finding.layer not in _SETUP_LAYERS:
            return _build_unplayable_plan(context, finding)
        skipped_findings.append(finding)
    if skipped_findings:
        return _build_unplayable_plan(context, skipped_findings[0])
    expected = [sessions.expect_any_unpaired_result(context)]
    return ReplayPlan(context, None, ReplayScenario(expected, caveat="The bundle has no finding to reproduce."))


def rebuild_plan(plan: ReplayPlan, reduced_bundle: Bundle) -> ReplayPlan | None:
    """Return the plan for the finding of `plan` in `reduced_bundle`, or None if the rules no longer report it."""
    context = RuleContext(reduced_bundle)
    if plan.finding is None:
        return plan._replace(context=context)
    for finding in diagnose_bundle(reduced_bundle):
        if (finding.rule, finding.signature) == (plan.finding.rule, plan.finding.signature):
            scenario = _build_scenario(context, finding)
            return scenario and ReplayPlan(context, finding, scenario)
    return None


def _build_scenario(context: RuleContext, finding: Finding) -> ReplayScenario | None:
    return RECIPES[finding.rule](context, finding) if finding.rule in RECIPES else None


def _build_unplayable_plan(context: RuleContext, finding: Finding) -> ReplayPlan:
    caveat = f"A bundle does not contain {_MISSING_INPUT_BY_LAYER[finding.layer]}."
    return ReplayPlan(context, finding, ReplayScenario(caveat=caveat))
