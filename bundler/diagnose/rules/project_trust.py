"""Resources skipped in an untrusted project. Exactly one of these rules reports them."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.pi_sources import TRUST_MANAGER
from bundler.diagnose.resource_use import (
    escalate_for_missing_tools,
    find_requested_skills,
    find_unexpanded_skill_requests,
    is_project_loaded,
    is_trust_gated,
)
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.entries import SystemMessage
from bundler.model.resources import Extension, Package, Skill
from bundler.model.verdict import Severity
from bundler.text import format_list

_SOURCE = ["coding-agent/src/core/project-trust.ts", TRUST_MANAGER]
_REASONS = {
    "trust-store": "trust.json says not to trust this directory.",
    "default-setting": "defaultProjectTrust is set to never.",
    "never-decided": "No decision is saved for this directory. Pi asks in a terminal, and elsewhere it does not trust.",
    "store-unreadable": "Pi cannot read trust.json.",
}


def _find_skipped_resources(context: RuleContext) -> list[Skill | Extension | Package]:
    resources = context.bundle.resources
    all_resources: list[Skill | Extension | Package] = [*resources.skills, *resources.extensions, *resources.packages]
    return [resource for resource in all_resources if is_trust_gated(resource)]


def _find_skill_requests(context: RuleContext) -> list[int]:
    """Return the indexes of prompts that requested a project skill."""
    unexpanded = find_unexpanded_skill_requests(context)
    requests = (
        events for skill, events in find_requested_skills(context) if is_trust_gated(skill) and skill.name in unexpanded
    )
    return [index for events in requests for index in events]


def _is_about_skills(context: RuleContext) -> bool:
    resources = context.bundle.resources
    only_skills = any(map(is_trust_gated, resources.skills)) and not any(map(is_trust_gated, resources.extensions))
    return only_skills or bool(_find_skill_requests(context))


def _get_severity(context: RuleContext, loaded: bool | None) -> Severity:
    """Without a saved decision, an interactive user may have granted trust for one session."""
    has_skills = any(is_trust_gated(skill) and not skill.command_only for skill in context.bundle.resources.skills)
    skills_omitted = has_skills and any(message.skills is not None for _, message in context.get_events(SystemMessage))
    is_non_interactive = context.has_source("events") or loaded is False or skills_omitted
    has_skipped_resources = bool(_find_skipped_resources(context))
    if has_skipped_resources and context.get_failed_results("not-found"):
        return "warning"
    return (
        "warning"
        if has_skipped_resources and is_non_interactive and context.bundle.project.trust_reason == "never-decided"
        else "info"
    )


def _check_project_trust(context: RuleContext) -> Iterator[RuleMatch]:
    project = context.bundle.project
    request_indexes, loaded = _find_skill_requests(context), is_project_loaded(context)
    if not project.needs_trust or loaded:
        return
    skipped = _find_skipped_resources(context)
    names = [resource.name for resource in skipped]
    reason = (
        "A flag or an extension refused trust." if project.trusted else _REASONS.get(project.trust_reason or "", "")
    )
    if project.trust_inherited:
        reason += " The saved decision is that of a parent directory."
    proven = bool(request_indexes) or loaded is False
    yield RuleMatch(
        title=f"The project is not trusted, so Pi skips {format_list(names or project.needs_trust)}",
        detail=f"{reason} Without trust Pi leaves out {format_list(project.needs_trust)}, and reports no error."
        + ("" if proven else " A run with --approve, or trusted for one session, is not recorded on disk."),
        next_step="If you trust this project's code, save that with /trust in Pi, or pass --approve for one run.",
        severity="error" if request_indexes else _get_severity(context, loaded),
        confidence="certain" if proven else "likely",
        events=request_indexes,
        files=[resource.path for resource in skipped if not isinstance(resource, Package)],
    )


@rule("skill.untrusted", section=7, layer="skill", stage=Stage.STATE, pi_source=_SOURCE, explains=["skill.not-found"])
def check_skill_untrusted(context: RuleContext) -> Iterator[RuleMatch]:
    """A prompt requested a skill from an untrusted project."""
    if _find_skill_requests(context):
        yield from _check_project_trust(context)


@rule("skill.project-skipped", section=7, layer="skill", stage=Stage.SETUP, pi_source=_SOURCE)
def check_skill_project_skipped(context: RuleContext) -> Iterator[RuleMatch]:
    """An untrusted project has skills that no prompt requested."""
    if _is_about_skills(context) and not _find_skill_requests(context):
        yield from _check_project_trust(context)


@rule(
    "extension.untrusted",
    section=9,
    layer="extension",
    stage=Stage.SETUP,
    pi_source=_SOURCE,
    explains=["tool.not-found"],
)
def check_extension_untrusted(context: RuleContext) -> Iterator[RuleMatch]:
    """An untrusted project has extensions, packages or settings that did not load."""
    if not _is_about_skills(context):
        yield from (
            escalate_for_missing_tools(context, match) if _find_skipped_resources(context) else match
            for match in _check_project_trust(context)
        )
