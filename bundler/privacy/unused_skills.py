"""Privacy rule 6: a private skill that loads and that the session never used is always an alias.

Even generic names describe the user's work when listed together, and such a skill cannot explain a failure.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from bundler.model.base import NAME_CHARS
from bundler.model.bundle import Bundle
from bundler.model.entries import AssistantMessage, ToolCall, UserMessage
from bundler.model.resources import Skill
from bundler.model.timeline import Event
from bundler.privacy.paths.vocabulary import STRUCTURAL_NAMES, get_public_suffix, is_common_part
from bundler.privacy.scrubber import Scrubber
from redaction import Redacted


def alias_unused_skills(bundle: Bundle, scrubber: Scrubber) -> Bundle:
    """Return `bundle` with an alias from `scrubber` for each generic name and directory of an unused private skill."""
    if not (unused := _find_unused_skills(bundle, scrubber)):
        return bundle
    aliases = {name: scrubber.get_alias("name", name) for name in sorted(unused) if "[" not in name}
    for name in aliases:
        scrubber.policy.preserved.pop(name, None)
    aliaser = _SkillAliaser(aliases, scrubber)
    resources, timeline = bundle.resources, bundle.timeline
    skills = tuple(aliaser.alias_skill(skill) if skill.name in unused else skill for skill in resources.skills)
    children = tuple(child.replace(events=_alias_listed_skills(child.events, aliases)) for child in timeline.children)
    timeline = timeline.replace(events=_alias_listed_skills(timeline.events, aliases), children=children)
    return bundle.replace(resources=resources.replace(skills=skills), timeline=timeline)


def _find_unused_skills(bundle: Bundle, scrubber: Scrubber) -> set[str]:
    """Return the names of the private skills that load, and that were not used, mentioned or revealed."""
    skills, timeline = bundle.resources.skills, bundle.timeline
    events = [*timeline.events, *(event for child in timeline.children for event in child.events)]
    public_packages = {package.name for package in bundle.resources.packages if package.public}
    names: set[str] = {
        name for event in events for name in _get_listed_skills(event) if name in scrubber.policy.preserved
    }
    names |= {skill.name for skill in skills}
    names -= {skill.name for skill in skills if not skill.enabled or skill.package in public_packages}
    if not names:
        return names
    names -= set(_iter_used_skills(skills, events))
    names -= set(re.findall(r"[\w-]+", f"{bundle.report.description or ''} {bundle.report.reproduction or ''}"))
    return {name for name in names if not scrubber.policy.is_revealed(name)}


def _iter_used_skills(skills: Iterable[Skill], events: Sequence[Event]) -> Iterator[str]:
    """Yield the name of each skill that a prompt requested or that a tool call read."""
    blocks = (block for event in events if type(event) is AssistantMessage for block in event.blocks)
    used = {block.reads_skill for block in blocks if type(block) is ToolCall}
    used |= {event.skill for event in events if type(event) is UserMessage}
    yield from filter(None, used)
    yield from (skill.name for skill in skills if skill.path.rpartition("/")[0].rpartition("/")[2] in used)


def _get_listed_skills(event: Event) -> Sequence[Redacted]:
    return vars(event).get("skills") or ()


def _alias_listed_skills(events: Iterable[Event], aliases: Mapping[str, Redacted]) -> tuple[Event, ...]:
    return tuple(
        event.replace(skills=tuple(aliases.get(name, name) for name in listed))
        if (listed := _get_listed_skills(event))
        else event
        for event in events
    )


class _SkillAliaser:
    """Aliases a skill's path below its search root. `aliases` maps each generic skill name to its alias."""

    def __init__(self, aliases: Mapping[str, Redacted], scrubber: Scrubber) -> None:
        self._aliases, self._scrubber = aliases, scrubber
        self._roots: dict[str, Redacted] = {}
        self._parts = dict(aliases)

    def alias_skill(self, skill: Skill) -> Skill:
        name = self._aliases.get(skill.name, skill.name)
        self._parts[name] = name
        root, *parts = skill.path.rsplit("/", max(skill.depth, 2))
        if root not in self._roots:
            self._roots[root] = self._scrubber.redact_text(root)
        path = self._roots[root].join_path(*map(self._alias_part, parts))
        if (name, path) == (skill.name, skill.path):
            return skill
        return skill.replace(name=name, path=self._scrubber.redact_text(path, NAME_CHARS))

    def _alias_part(self, part: str) -> Redacted:
        if part not in self._parts:
            suffix = get_public_suffix(part)
            stem = part.removesuffix(suffix)
            is_preserved = stem in STRUCTURAL_NAMES or "[" in stem or is_common_part(part)
            masked = part if is_preserved else self._scrubber.get_alias("name", stem) + suffix
            self._parts[part] = self._scrubber.redact_text(masked)
        return self._parts[part]
