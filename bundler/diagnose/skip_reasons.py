"""Explanations of why Pi skips a skill or an extension."""

from functools import cache

from bundler.diagnose.tables import Explanation, load_table
from bundler.model.resources import Extension, Skill


def get_skip_reason(resource: Skill | Extension) -> str:
    """Return the most specific code for why `resource` is skipped."""
    if isinstance(resource, Skill) and resource.why_not in ("no-description", "bad-front-matter"):
        return resource.front_matter or ("syntax" if resource.why_not == "bad-front-matter" else "no-description")
    return resource.why_not or ""


def describe_skip_reason(resource: Skill | Extension) -> tuple[str, str]:
    """Return the reason why `resource` is skipped, and the next step."""
    table = _load_explanations()
    explanations = table["common"] | table["skill" if isinstance(resource, Skill) else "extension"]
    explanation = explanations.get(get_skip_reason(resource), explanations["unknown"])
    location = f" (line {resource.line})" if isinstance(resource, Skill) and resource.line else ""
    return explanation.reason + location, explanation.next_step


def is_intentional_skip(resource: Skill | Extension) -> bool:
    """Return whether skipping `resource` is deliberate, or outside the user's control."""
    if resource.why_not == "shadowed" and isinstance(resource, Skill):
        return resource.depth > 2 or resource.origin != "discovered"  # an example or a template inside a skill
    if resource.why_not == "wrong-folder":
        return resource.scope == "project"  # starting Pi in a subdirectory is normal
    return resource.why_not in ("disabled", "ignored", "hidden") or resource.origin == "package"


@cache
def _load_explanations() -> dict[str, dict[str, Explanation]]:
    return load_table("skip_reasons", dict[str, dict[str, Explanation]])
