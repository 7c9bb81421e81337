"""Section 7: requested skills that Pi did not load."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.evidence import describe_agent_directory
from bundler.diagnose.pi_sources import AGENT_SESSION, PACKAGE_MANAGER, SKILL_LOADER
from bundler.diagnose.resource_use import (
    find_missing_skill_packages,
    find_requested_skills,
    find_unexpanded_skill_requests,
    get_last_expansions,
    is_skill_loaded,
)
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.diagnose.skip_reasons import describe_skip_reason, get_skip_reason
from bundler.limits import MAX_FINDINGS
from bundler.text import find_similar_name, format_list

_MIN_SIMILARITY = 0.75


@rule(
    "skill.not-found",
    section=7,
    layer="skill",
    stage=Stage.REQUEST,
    pi_source=[AGENT_SESSION, SKILL_LOADER],
)
def check_skill_not_found(context: RuleContext) -> Iterator[RuleMatch]:
    """A `/skill:name` prompt reached the model as plain text because no such skill was loaded."""
    unexpanded = find_unexpanded_skill_requests(context)
    if not unexpanded:
        return
    expanded = get_last_expansions(context)
    loaded = {skill.name for skill in context.bundle.resources.skills if is_skill_loaded(context, skill)}
    names = list(unexpanded)[-MAX_FINDINGS:]
    suggestions = {name: find_similar_name(name, sorted({*loaded, *expanded}), _MIN_SIMILARITY) for name in names}
    retyped = all(expanded.get(suggestions[name] or "", -1) > unexpanded[name][-1] for name in names)
    on_disk = [name for name in names if name in loaded]
    similar_names = [suggestions[name] for name in names if name not in loaded and suggestions[name]]
    detail = "Pi passes an unknown skill command on as plain text with no warning, so the model never saw the skill."
    step = (
        "Check the name, and that the skill is in a directory that Pi searches. If an extension supplies it through "
        "resources_discover, it should return an absolute path."
    )
    if on_disk:
        detail += f" The disk now has a valid {format_list(on_disk)}."
        step = (
            "Run /reload if the skill is newer than the run. Otherwise look for --no-skills, --no-approve or a host's "
            "own resource loader, and put a space, not a line break, after the name."
        )
    elif similar_names:
        detail += f" Pi does have {format_list(similar_names)}."
    else:
        detail += describe_agent_directory(context)
    yield RuleMatch(
        title=f"Pi did not expand {format_list(f'/skill:{name}' for name in unexpanded)}",
        detail=detail,
        next_step="Nothing: a later prompt used the right name." if retyped else step,
        severity="info" if retyped else "error",
        events=[index for events in unexpanded.values() for index in events],
        signature=["on-disk" if on_disk else "absent"],
    )


@rule(
    "skill.not-loaded",
    section=7,
    layer="skill",
    stage=Stage.STATE,
    pi_source=[SKILL_LOADER, PACKAGE_MANAGER],
    explains=["skill.not-found"],
)
def check_skill_not_loaded(context: RuleContext) -> Iterator[RuleMatch]:
    """A requested skill is not loaded because of its file name, location, front matter or package."""
    unexpanded = find_unexpanded_skill_requests(context)
    for skill, events in find_requested_skills(context)[:MAX_FINDINGS]:
        if skill.why_not in (None, "untrusted") and skill.name in unexpanded:
            continue  # skill.untrusted reports it
        if skill.why_not in (None, "untrusted", "collision"):
            cause, fault = f"its front matter names it {skill.name}, which takes precedence", "other-name"
            step = f"Ask for /skill:{skill.name}, or change the name in the front matter."
        else:
            (cause, step), fault = describe_skip_reason(skill), get_skip_reason(skill)
        yield RuleMatch(
            title=f"The skill {skill.name} " + ("has a different name" if fault == "other-name" else "is not loaded"),
            detail=f"A prompt asked for the skill at {skill.path}, but {cause}.",
            next_step=f"{step} Then run /reload.",
            events=events,
            files=[skill.path],
            signature=[fault],
        )
    if packages := find_missing_skill_packages(context):
        yield RuleMatch(
            title=f"The skill may belong to the missing package {format_list(package.name for package in packages)}",
            detail="The skill is not on disk, and settings.json names a package that is not there. "
            "Pi skips a package that it cannot install, and when offline it does not try.",
            next_step="Run `pi install` with the package's source and read its error. A source starts with npm:, "
            "git: or https://, or is a path.",
            confidence="likely",
            events=[index for events in unexpanded.values() for index in events],
            files=[package.source for package in packages],
            signature=["package-missing"],
        )
