"""Correlation of the session with the skills, extensions and packages on disk."""

import re

from bundler.diagnose.context import PI_TOOLS, RuleContext, cache_per_context
from bundler.diagnose.extensions import has_extensions
from bundler.diagnose.rule import RuleMatch
from bundler.model.entries import SystemMessage, UserMessage
from bundler.model.resources import Extension, Package, Skill
from bundler.text import format_list


@cache_per_context
def find_unexpanded_skill_requests(context: RuleContext) -> dict[str, list[int]]:
    """Map each `/skill:` name that was not expanded, then or later, to the indexes of its prompts in `context`."""
    unexpanded: dict[str, list[int]] = {}
    for index, prompt in context.get_events(UserMessage):
        if prompt.skill and prompt.skill_expanded:
            unexpanded.pop(prompt.skill, None)
        elif prompt.skill and not prompt.abandoned:
            unexpanded.setdefault(prompt.skill, []).append(index)
    return unexpanded


def find_used_skills(context: RuleContext) -> dict[str, int]:
    """Map each skill that was expanded or read in `context` to the index of its first use."""
    uses = [
        (index, prompt.skill)
        for index, prompt in context.get_events(UserMessage)
        if prompt.skill and prompt.skill_expanded
    ]
    uses += [(index, call.reads_skill) for index, call in context.calls if call.reads_skill]
    names = get_skill_names_by_directory(context) if uses else {}
    return {names.get(name, name): index for index, name in sorted(uses, reverse=True)}


def get_skill_names_by_directory(context: RuleContext) -> dict[str, str]:
    """Map directory names to skill names for `context`. A read call reveals only the directory, which may differ."""
    loaded = [skill for skill in context.bundle.resources.skills if skill.enabled]
    names: dict[str, str] = {skill.path.rpartition("/")[0].rpartition("/")[2]: skill.name for skill in loaded}
    return names | {skill.name: skill.name for skill in loaded}


def get_skill_aliases(skill: Skill) -> set[str]:
    """Return the lower-case names that a user might request `skill` by: its name, and its directory or file stem."""
    *directories, file = skill.path.split("/")
    path_name = directories[-1] if directories and file.lower().startswith("skill") else file.removesuffix(".md")
    return {skill.name.lower(), path_name.lower()}


def find_requested_skills(context: RuleContext) -> list[tuple[Skill, list[int]]]:
    """Return the skills in `context` that were requested but not expanded, each with the indexes of its prompts."""
    unexpanded, skills = find_unexpanded_skill_requests(context), context.bundle.resources.skills
    if not unexpanded:
        return []
    loaded = {skill.name for skill in skills if is_skill_loaded(context, skill)}
    requested = {name.lower(): events for name, events in unexpanded.items() if name not in loaded}
    expanded = get_last_expansions(context)
    matches = [
        (skill, requested[name]) for skill in skills for name in sorted(get_skill_aliases(skill) & requested.keys())[:1]
    ]
    return [(skill, events) for skill, events in matches if expanded.get(skill.name, -1) < events[-1]]


def get_last_expansions(context: RuleContext) -> dict[str, int]:
    """Map each skill expanded in `context` to the index of its last expansion."""
    return {
        prompt.skill: index
        for index, prompt in context.get_events(UserMessage)
        if prompt.skill and prompt.skill_expanded
    }


def is_skill_loaded(context: RuleContext, skill: Skill) -> bool:
    """Return whether Pi loaded `skill`, given the trust decision recorded in `context`."""
    return skill.enabled and (skill.scope == "user" or get_recorded_trust(context) is not False)


def get_description_words(context: RuleContext) -> set[str]:
    """Return the words of the reporter's description in `context`, or an empty set if it does not mention skills."""
    text = (context.bundle.report.description or "").lower()
    return set(re.findall("[a-z0-9_-]+", text)) if "skill" in text or "技能" in text else set()


def find_missing_skill_packages(context: RuleContext) -> list[Package]:
    """Return the uninstalled packages in `context`, if a prompt requested a skill that is not on disk."""
    unknown = {name.lower() for name in find_unexpanded_skill_requests(context)}
    if unknown:
        unknown -= {name for skill in context.bundle.resources.skills for name in get_skill_aliases(skill)}
    return [
        package
        for package in context.bundle.resources.packages
        if unknown and package.why_not in ("not-installed", "bad-source")
    ]


def get_recorded_trust(context: RuleContext) -> bool | None:
    """Return the last project trust decision that the recorder or host logged in `context`."""
    events = context.get_host_events("session_start", "resources", "session_created", "run_start")
    return next((event.trusted for _, event in reversed(events) if event.trusted is not None), None)


def is_project_loaded(context: RuleContext) -> bool | None:
    """Return whether the run in `context` trusted the project, or None if there is no evidence and no decision."""
    recorded = get_recorded_trust(context)
    if recorded is not None:
        return recorded
    project = context.bundle.project
    if project.trusted or project.trust_reason is None:
        return True
    has_commands = any(response.from_project for _, response in context.responses)
    return (
        True
        if has_commands or _has_project_skill_evidence(context) or _has_project_extension_evidence(context)
        else project.trusted
    )


def is_trust_gated(resource: Skill | Extension | Package) -> bool:
    """Return whether `resource` is project-scoped and loads exactly when the project is trusted."""
    return resource.scope == "project" and resource.why_not in (None, "untrusted")


def _has_project_skill_evidence(context: RuleContext) -> bool:
    skills = context.bundle.resources.skills
    seen = set(get_last_expansions(context))
    seen.update(name for _, message in context.get_events(SystemMessage) for name in message.skills or ())
    seen.update(name for _, response in context.responses for name in response.skills or ())
    seen -= {skill.name for skill in skills if skill.enabled}
    return any(skill.name in seen for skill in skills if is_trust_gated(skill))


def _has_project_extension_evidence(context: RuleContext) -> bool:
    extensions = context.bundle.resources.extensions
    paths = {extension.path for extension in extensions if is_trust_gated(extension)}
    named = {error.extension for _, error in context.extension_errors}
    for fault in context.bundle.faults.faults:
        named.update([fault.extension], (frame.file for frame in fault.frames))
    if not paths or paths & named:
        return bool(paths)
    # With no other extension enabled, any extension activity must come from the project.
    tools = {result.tool for _, result in context.results if result.failure != "not-found"}
    tools.update(name for _, message in context.get_events(SystemMessage) for name in message.tools_added)
    custom = any(tool not in PI_TOOLS and "mcp" not in tool for tool in tools)
    intercepted = bool(context.dialogs or context.get_failed_results("blocked"))
    return (custom or intercepted) and not has_extensions(context)


def escalate_for_missing_tools(context: RuleContext, skipped: RuleMatch) -> RuleMatch:
    """Return `skipped` as a likely error if the session in `context` ends with calls to unknown tools."""
    missing_tools = {
        index: result.tool
        for index, result in context.get_failed_results("not-found")
        if index > context.last_completed_index and result.tool not in PI_TOOLS and not result.reason
    }
    if not missing_tools:
        return skipped
    detail = f"{skipped.detail} That may be why Pi lacks {format_list(missing_tools.values())}, which the model called."
    return skipped._replace(detail=detail, severity="error", confidence="likely", events=list(missing_tools))
