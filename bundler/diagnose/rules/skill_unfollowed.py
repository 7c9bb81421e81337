"""Section 8: loaded skills that the model did not follow. The timeline has no content, so these are heuristics."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.pi_sources import SKILL_LOADER
from bundler.diagnose.resource_use import (
    find_unexpanded_skill_requests,
    find_used_skills,
    get_description_words,
    get_last_expansions,
    get_skill_names_by_directory,
)
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.limits import MAX_FINDINGS
from bundler.model.entries import SystemMessage, ToolCall, ToolResult
from bundler.model.resources import Skill
from bundler.model.timeline import Gap
from bundler.text import format_list

_SYSTEM_PROMPT = "coding-agent/src/core/system-prompt.ts"
_READ_TOOLS = {"read", "bash", "codemode"}
_MIN_READ_RATIO = 0.9


def _find_skill_reads(context: RuleContext) -> dict[str, list[tuple[int, ToolCall, ToolResult]]]:
    """Map each skill name to its read attempts, as `(result index, call, result)`."""
    calls = {call.id: call for _, call in context.calls if call.reads_skill}
    reads: dict[str, list[tuple[int, ToolCall, ToolResult]]] = {}
    if not calls:
        return reads
    names = get_skill_names_by_directory(context)
    for index, result in context.results:
        if (call := calls.get(result.call_id)) and call.reads_skill:
            reads.setdefault(names.get(call.reads_skill, call.reads_skill), []).append((index, call, result))
    expanded = get_last_expansions(context)
    return {name: attempts for name, attempts in reads.items() if name not in expanded}


def _get_active_tools(context: RuleContext) -> set[str] | None:
    """Return the tools active at the end of the session, or None if they were not recorded."""
    recorded = [
        event.tools for _, event in context.get_host_events("resources", "run_start") if event.tools is not None
    ]
    if recorded:
        return set(recorded[-1])
    messages = [message for _, message in context.get_events(SystemMessage) if not message.abandoned]
    if not messages or context.get_events(Gap):
        return None
    tools: set[str] = set()
    for message in messages:
        tools = tools.difference(message.tools_removed).union(message.tools_added)
    return tools


@rule(
    "skill.no-read-tool",
    section=8,
    layer="skill",
    stage=Stage.REQUEST,
    pi_source=[_SYSTEM_PROMPT],
    explains=["tool.not-found"],
)
def check_skill_no_read_tool(context: RuleContext) -> Iterator[RuleMatch]:
    """The model has no tool that can read a skill file."""
    skills = [skill for skill in context.bundle.resources.skills if skill.enabled and not skill.command_only]
    if not skills:
        return
    refused = {
        name: attempts[-1][0]
        for name, attempts in _find_skill_reads(context).items()
        if all(result.failure == "not-found" for _, _, result in attempts)
    }
    tools = _get_active_tools(context)
    if refused or (tools is not None and not tools & _READ_TOOLS):
        reported = get_description_words(context) - find_used_skills(context).keys()
        names = [*refused] or [skill.name for skill in skills if skill.name in reported]
        # Disabling every tool is deliberate, and a package's skills may have been installed incidentally.
        is_unintentional = bool(tools) and any(skill.origin != "package" for skill in skills)
        yield RuleMatch(
            title=f"The model has no tool to read {format_list(names) or 'skills'} with",
            detail="A skill is a file that the model reads. Without a reading tool Pi does not list skills to the "
            "model, and only /skill:name brings one in.",
            next_step="Add read to --tools, or to the host's list of tools.",
            severity="error" if refused else "warning" if names or is_unintentional else "info",
            events=list(refused.values()),
        )


@rule("skill.partly-read", section=8, layer="skill", stage=Stage.SYMPTOM, pi_source=[SKILL_LOADER])
def check_skill_partly_read(context: RuleContext) -> Iterator[RuleMatch]:
    """The model continued after a partial or failed read of a SKILL.md."""
    reads = _find_skill_reads(context)
    for skill in context.bundle.resources.skills:
        attempts = [attempt for attempt in reads.get(skill.name, ()) if attempt[2].failure != "not-found"]
        if not (skill.enabled and skill.size and attempts and context.has_reply_after(attempts[-1][0])):
            continue
        successful = [(call, result) for _, call, result in attempts if result.failure is None]
        read_size = sum(block.size for _, result in successful for block in result.blocks)
        if (
            all(call.partial_read or result.truncated for call, result in successful)
            and read_size < skill.size * _MIN_READ_RATIO
        ):
            yield RuleMatch(
                title=f"The model read only part of the skill {skill.name}"
                if successful
                else f"The model failed to read the skill {skill.name}",
                detail=f"It saw at most {read_size:,} of {skill.size:,} characters, and continued without the rest.",
                next_step=f"Use /skill:{skill.name}, which puts the whole text in the prompt. If the file is long, "
                "move its detail into files that it refers to.",
                severity="warning",
                confidence="likely",
                events=[index for index, _, _ in attempts],
                files=[skill.path],
                signature=["part" if successful else "failed"],
            )


@rule("skill.never-read", section=8, layer="skill", stage=Stage.SYMPTOM, pi_source=[SKILL_LOADER])
def check_skill_never_read(context: RuleContext) -> Iterator[RuleMatch]:
    """The description names a loaded skill that the session never read or expanded."""
    reported = get_description_words(context)
    if not reported or not context.replies or context.get_events(Gap):
        return
    reported -= {*find_used_skills(context), *find_unexpanded_skill_requests(context)}
    for skill in context.bundle.resources.skills:
        if skill.enabled and skill.name in reported:
            explanation = "The model sees only its name and description until it chooses to read the file."
            if skill.command_only:
                explanation = "It sets disable-model-invocation, so the model is not told of it."
            yield RuleMatch(
                title=f"The model never read the skill {skill.name}",
                detail=f"Pi loads it, but no prompt expanded it and no tool call read it. {explanation}",
                next_step=f"Start the prompt with /skill:{skill.name}, or make its description say when to use it.",
                severity="warning",
                confidence="likely",
                files=[skill.path],
                signature=["command-only" if skill.command_only else "offered"],
            )


@rule(
    "skill.needs-tool",
    section=8,
    layer="skill",
    stage=Stage.REQUEST,
    pi_source=[SKILL_LOADER],
    explains=["tool.not-found"],
)
def check_skill_needs_tool(context: RuleContext) -> Iterator[RuleMatch]:
    """The model called an unknown tool while following a skill."""
    absent = context.get_failed_results("not-found")
    if not absent:
        return
    skills: dict[str, Skill] = {skill.name: skill for skill in context.bundle.resources.skills if skill.enabled}
    skill_reads = {call.id for _, call in context.calls if call.reads_skill}
    absent = [(index, result) for index, result in absent if result.call_id not in skill_reads]
    for name, start in list(find_used_skills(context).items())[:MAX_FINDINGS]:
        later = [
            (index, result) for index, result in absent if index > start and result.run == context.events[start].run
        ]
        if not later:
            continue
        declared = {tool.lower() for tool in skills[name].tools} if name in skills else set()
        is_declared = any(result.tool.lower() in declared for _, result in later)
        recovered = context.last_completed_index > later[-1][0]
        yield RuleMatch(
            title=f"The skill {name} may need {format_list(result.tool for _, result in later)}, which Pi lacks",
            detail="The model called it in the run in which it loaded the skill"
            + (", whose allowed-tools lists it." if is_declared else ".")
            + " Skills written for other agents often name those agents' tools.",
            next_step="Install the extension or MCP server that supplies the tool, or reword the skill for Pi's tools.",
            severity="info" if recovered else "error",
            confidence="likely" if is_declared else "undetermined",
            events=[start, *(index for index, _ in later)],
            files=[skills[name].path] if name in skills else [],
        )
