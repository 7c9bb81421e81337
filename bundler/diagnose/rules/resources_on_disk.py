"""Skills, extensions and packages that Pi skips, whether or not the session required them."""

from collections.abc import Iterator, Sequence

from bundler.diagnose.context import RuleContext
from bundler.diagnose.pi_sources import PACKAGE_MANAGER, SKILL_LOADER
from bundler.diagnose.resource_use import (
    escalate_for_missing_tools,
    find_missing_skill_packages,
    find_requested_skills,
    find_used_skills,
)
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.diagnose.skip_reasons import describe_skip_reason, get_skip_reason, is_intentional_skip
from bundler.limits import MAX_FINDINGS
from bundler.model.entries import UserMessage
from bundler.model.resources import Extension, Skill
from bundler.text import format_count, format_list

_REPORTED_ELSEWHERE = (None, "untrusted", "collision", "off-pin")
_PACKAGE_STEPS = {
    "not-installed": "Run `pi install` with the source and read its error, or remove the entry from settings.json.",
    "bad-source": "Start the source with npm: or git:, as in git:github.com/owner/name.",
}


def _check_skipped_resources(
    resources: Sequence[Skill | Extension], noun: str, *, is_required: bool = False
) -> Iterator[RuleMatch]:
    groups: dict[tuple[str, bool], list[Skill | Extension]] = {}
    for resource in resources:
        if resource.why_not not in _REPORTED_ELSEWHERE:
            is_intentional = is_intentional_skip(resource) and not (is_required and resource.why_not == "ignored")
            groups.setdefault((get_skip_reason(resource), is_intentional), []).append(resource)
    for (fault, is_intentional), group in sorted(groups.items()):
        cause, step = describe_skip_reason(group[0])
        yield RuleMatch(
            title=f"Pi skips {format_count(len(group), noun)}: {format_list(resource.name for resource in group)}",
            detail=f"{group[0].path} is not loaded: {cause}.",
            next_step=f"Nothing, unless you need it. {step}" if is_intentional else step,
            severity="info" if is_intentional else "warning",
            files=[resource.path for resource in group],
            signature=[fault],
        )


@rule("skill.skipped", section=7, layer="skill", stage=Stage.SETUP, pi_source=[SKILL_LOADER, PACKAGE_MANAGER])
def check_skill_skipped(context: RuleContext) -> Iterator[RuleMatch]:
    """A skill that no prompt requested is not loaded."""
    requested = {skill.path for skill, _ in find_requested_skills(context)}
    return _check_skipped_resources(
        [skill for skill in context.bundle.resources.skills if skill.path not in requested], "skill"
    )


@rule(
    "extension.skipped",
    section=9,
    layer="extension",
    stage=Stage.SETUP,
    pi_source=[PACKAGE_MANAGER],
    explains=["tool.not-found"],
)
def check_extension_skipped(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi silently skips an extension because of its file name, its location or an ignore rule."""
    for match in _check_skipped_resources(
        context.bundle.resources.extensions, "extension", is_required=_has_missing_extension_evidence(context)
    ):
        yield escalate_for_missing_tools(context, match) if match.severity == "warning" else match


def _has_missing_extension_evidence(context: RuleContext) -> bool:
    """Return whether a tool was not found or a slash command reached the model as plain text."""
    slashed = {command.same for _, command in context.commands if command.slash and command.same is not None}
    as_text = any(prompt.same in slashed and not prompt.skill for _, prompt in context.get_events(UserMessage))
    return as_text or bool(context.get_failed_results("not-found"))


@rule("skill.collision", section=7, layer="skill", stage=Stage.SETUP, pi_source=[SKILL_LOADER])
def check_skill_collision(context: RuleContext) -> Iterator[RuleMatch]:
    """Two skills have the same name, and Pi loads only the first."""
    skills = context.bundle.resources.skills
    shadowed = [skill for skill in skills if skill.why_not == "collision"]
    if not shadowed:
        return
    used = find_used_skills(context)
    shadowed = [skill for skill in shadowed if skill.name in used] or shadowed
    names = {skill.name for skill in shadowed}
    loaded_paths = [skill.path for skill in skills if skill.enabled and skill.name in names]
    yield RuleMatch(
        title=f"More than one skill is named {format_list(skill.name for skill in shadowed)}",
        detail=f"Pi loads {format_list(loaded_paths)} and skips {format_list(skill.path for skill in shadowed)}. "
        "The project's skills come before the user's, and those before any package's.",
        next_step="If the skipped one is the one that you want, rename or remove the other.",
        severity="warning" if names & used.keys() else "info",
        events=[used[name] for name in names & used.keys()],
        files=[*loaded_paths, *(skill.path for skill in shadowed)],
    )


@rule(
    "package.missing",
    section=9,
    layer="extension",
    stage=Stage.SETUP,
    pi_source=[PACKAGE_MANAGER],
    explains=["tool.not-found"],
)
def check_package_missing(context: RuleContext) -> Iterator[RuleMatch]:
    """settings.json lists a package that is not installed or has a malformed source."""
    if find_missing_skill_packages(context):
        return  # skill.not-loaded names them
    for problem, step in _PACKAGE_STEPS.items():
        if packages := [package for package in context.bundle.resources.packages if package.why_not == problem]:
            match = RuleMatch(
                title=f"Not installed: {format_list(package.name for package in packages)}",
                detail="settings.json names it, so its extensions and skills are expected, but none of them loads. "
                "Pi installs a missing npm or git package at start, unless it is offline or the install fails.",
                next_step=step,
                severity="warning",
                files=[package.source for package in packages],
                signature=[problem],
            )
            yield escalate_for_missing_tools(context, match)


@rule(
    "package.off-pin",
    section=9,
    layer="extension",
    stage=Stage.SETUP,
    pi_source=[PACKAGE_MANAGER],
    explains=["tool.not-found"],
)
def check_package_off_pin(context: RuleContext) -> Iterator[RuleMatch]:
    """A package's installed version or commit differs from its pin."""
    reported = {skill.package for skill, _ in find_requested_skills(context) if skill.why_not == "off-pin"}
    packages = {
        package.source: package
        for package in context.bundle.resources.packages
        if package.off_pin and package.why_not in (None, "off-pin")
    }
    for package in list(packages.values())[:MAX_FINDINGS]:
        if package.name not in reported:
            installed = package.version if package.kind == "npm" else (package.commit or "")[:12]
            effect = "Pi loads the checkout as it is" if package.enabled else "Pi skips it until it can reinstall it"
            match = RuleMatch(
                title=f"{package.name} is pinned to {package.pin}, but {installed or 'another version'} is installed",
                detail=f"{effect}, so its extensions and skills are not those of the pin.",
                next_step="Run `pi install` with the pinned source while online, or change the pin.",
                severity="warning",
                files=[package.source],
                signature=[package.kind],
            )
            yield match if package.enabled else escalate_for_missing_tools(context, match)
