"""Validation of discovered skill files, and resolution of their names."""

import os
import re
from typing import NamedTuple

from bundler.files import read_bytes
from bundler.limits import MAX_CONFIG_BYTES
from bundler.model.resources import SkillProblem
from bundler.pi.layout import Layout
from bundler.pi.resources.front_matter import FrontMatter, read_front_matter
from bundler.pi.resources.search_roots import DiscoveredResource
from bundler.pi.resources.skill_files import has_skill_file_name
from redaction.lazy import compile_text_lazily

_MAX_NAME_CHARS = 64
_VALID_NAME = re.compile("[a-z0-9]+(?:-[a-z0-9]+)*")
_TOOL_LIST_TOKEN = compile_text_lazily(r"[()]|[^\s,()]+")
_TOOL_NAME = compile_text_lazily(r"[A-Za-z][A-Za-z0-9_-]*")
_WITHOUT_DESCRIPTION = ("absent", "no-description", "description-not-text")


class DiscoveredSkill(NamedTuple):
    """A skill file, its resolved name, and the problem that prevents Pi from loading it."""

    found: DiscoveredResource
    name: str
    problem: SkillProblem | None
    front_matter: FrontMatter = FrontMatter({})
    size: int | None = None

    @property
    def has_invalid_name(self) -> bool:
        return len(self.name) > _MAX_NAME_CHARS or not _VALID_NAME.fullmatch(self.name)

    @property
    def tools(self) -> list[str]:
        """The tool names in `allowed-tools`, without their parenthesized arguments."""
        allowed = self.front_matter.fields.get("allowed-tools")
        if not allowed or not isinstance(allowed, str | list):
            return []
        text = allowed if isinstance(allowed, str) else " ".join(allowed)
        names, depth = [], 0
        for token in _TOOL_LIST_TOKEN.findall(text):
            depth += (token == "(") - (token == ")" and depth > 0)
            if depth == 0 and _TOOL_NAME.fullmatch(token):
                names.append(token)
        return list(dict.fromkeys(names))


def load_skills(files: list[DiscoveredResource], layout: Layout) -> list[DiscoveredSkill]:
    """Parse `files` in order, as the Pi of `layout` does. The first skill with each name wins, and files that are not
    skills, such as a README, are omitted.
    """
    skills, loaded_names = [], set()
    for found in files:
        if not (skill := _load_skill(found, layout)):
            continue
        if skill.problem is None and skill.found.listed_by_pi:
            if skill.name in loaded_names:
                skill = skill._replace(problem="collision")
            loaded_names.add(skill.name)
        skills.append(skill)
    return skills


def _load_skill(found: DiscoveredResource, layout: Layout) -> DiscoveredSkill | None:
    directory, _, file = found.path.rpartition(os.sep)
    directory_name, is_skill_file = directory.rpartition(os.sep)[2], has_skill_file_name(file)
    intended_name = directory_name if is_skill_file else file.removesuffix(".md")
    if found.skip in ("missing", "broken-link", "unreadable"):
        return DiscoveredSkill(found, intended_name, found.skip)
    try:
        data = read_bytes(found.path, MAX_CONFIG_BYTES)
    except OSError:
        return DiscoveredSkill(found, intended_name, found.skip or "unreadable") if is_skill_file else None
    front_matter = read_front_matter(data, layout)
    problem = _find_skill_problem(found, front_matter)
    name = front_matter.fields.get("name")
    if not isinstance(name, str) or not name:
        name = None
    if problem and not is_skill_file and not _is_intended_skill(found, name, front_matter):
        return None
    size = len(data if data.isascii() else data.decode(errors="replace"))
    return DiscoveredSkill(found, name or (intended_name if problem else directory_name), problem, front_matter, size)


def _find_skill_problem(found: DiscoveredResource, front_matter: FrontMatter) -> SkillProblem | None:
    if found.skip:
        return found.skip
    if not found.path.endswith(".md"):
        return "wrong-file-name"
    if front_matter.fault:
        return "no-description" if front_matter.fault in _WITHOUT_DESCRIPTION else "bad-front-matter"
    return None


def _is_intended_skill(found: DiscoveredResource, name: str | None, front_matter: FrontMatter) -> bool:
    """Whether `found`, a file that is not named SKILL.md and that Pi does not load, is intended as a skill."""
    if found.path == found.search_root.directory:  # the settings list this file explicitly
        return True
    if found.skip == "disabled":
        return front_matter.fault is None
    directory, file = os.path.split(found.path)
    if directory == found.search_root.directory:
        return _VALID_NAME.fullmatch(name or "") is not None
    return name == os.path.basename(directory) or (name == file.removesuffix(".md") and found.skip != "wrong-file-name")
