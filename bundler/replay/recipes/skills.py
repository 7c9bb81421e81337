"""Recipes for skills that Pi does not load. Pi starts with stubs of the skill files and lists its commands."""

from bundler.diagnose.context import RuleContext
from bundler.diagnose.finding import Finding
from bundler.diagnose.resource_use import is_skill_loaded
from bundler.limits import MAX_FIXTURE_SKILLS
from bundler.model.entries import UserMessage
from bundler.replay.filler import sanitize_name
from bundler.replay.machine import UNREPRODUCIBLE_SKIP_REASONS, get_skill_path
from bundler.replay.recipes.scenario import Recipe, ReplayScenario, expect_reproduced
from bundler.replay.script import build_prompt_step


def _build_skill_scenario(context: RuleContext, finding: Finding) -> ReplayScenario | None:
    all_skills = context.bundle.resources.skills
    faulty_skills = [skill for skill in all_skills if skill.path in finding.files]
    if any(skill.why_not in UNREPRODUCIBLE_SKIP_REASONS for skill in faulty_skills):
        return None
    prompts = [(index, event) for index in finding.events if isinstance(event := context.events[index], UserMessage)]
    requested_names = [
        sanitize_name(prompt.skill) for _, prompt in prompts if prompt.skill and not prompt.skill_expanded
    ]

    # If there are more than `MAX_FIXTURE_SKILLS`, the skills involved in the fault come first.
    names = {*requested_names, *(sanitize_name(skill.name) for skill in faulty_skills)}
    ranked = sorted(all_skills, key=lambda skill: sanitize_name(skill.name) not in names)
    skills = [skill for skill in ranked if skill.why_not not in UNREPRODUCIBLE_SKIP_REASONS][:MAX_FIXTURE_SKILLS]
    caveat = "It loads the skill from the tree as the bundle describes it."
    if requested_names:
        steps = [build_prompt_step(f"/skill:{requested_names[-1]} filler")]
        expected = [expect_reproduced("skill-absent", names=requested_names)]
        return ReplayScenario(expected, steps, played_from=prompts[-1][0], skills=skills, caveat=caveat)
    skipped = [
        get_skill_path(skill) for skill in skills if skill.path in finding.files and not is_skill_loaded(context, skill)
    ]
    expected = [expect_reproduced("skill-file-skipped", names=skipped)]
    return ReplayScenario(expected, steps=(), played_from=0, skills=skills, caveat=caveat)


_RULES = ("not-loaded", "not-found", "untrusted", "project-skipped", "skipped", "collision")
RECIPES: dict[str, Recipe] = {f"skill.{name}": _build_skill_scenario for name in _RULES}
