"""Build the fixture's `machine/` directory: the settings that affect a run, and stub files for the skills."""

import json
import re
from collections.abc import Sequence

from bundler.diagnose.context import RuleContext
from bundler.diagnose.skip_reasons import get_skip_reason
from bundler.model.resources import Skill
from bundler.replay.filler import Json, sanitize_name

UNREPRODUCIBLE_SKIP_REASONS = ("not-in-manifest", "only-a-pattern", "broken-link", "unreadable", "off-pin")
"""Skip reasons that a tree of regular files cannot reproduce."""
_MAX_PATH_DEPTH = 6
_AGENT_DIRECTORY = "home/.pi/agent"
_BOOLEAN_SETTINGS = ("compaction.enabled", "retry.enabled", "images.blockImages")
# The maximum value of each setting. Retries are limited so that they finish within the timeout.
_NUMERIC_SETTING_LIMITS = {
    "compaction.reserveTokens": 10**8,
    "compaction.keepRecentTokens": 10**8,
    "retry.maxRetries": 6,
}
_RETRY_DELAY_MS = 10
_SKILL_ROOTS = {
    ("pi", "user"): f"{_AGENT_DIRECTORY}/skills",
    ("pi", "project"): "project/.pi/skills",
    ("agents", "user"): "home/.agents/skills",
    ("agents", "project"): "project/.agents/skills",
}
_UNSEARCHED_SKILL_ROOTS = {"user": "home/.pi/skills", "project": "project/.pi/agent/skills"}
_VALID_SKILL = "---\nname: {name}\ndescription: filler\n---\nfiller\n"
_FRONT_MATTER = {
    "absent": "filler\n",
    "not-first": f"\n{_VALID_SKILL}",
    "unclosed": "---\nname: {name}\ndescription: filler\n",
    "byte-order-mark": f"\ufeff{_VALID_SKILL}",
    "unquoted-colon": _VALID_SKILL.replace("filler", "filler: filler", 1),
    "duplicate-key": _VALID_SKILL.replace("filler", "filler\ndescription: filler", 1),
    "syntax": _VALID_SKILL.replace("filler", "[filler", 1),
    "no-description": _VALID_SKILL.replace("description: filler\n", ""),
    "description-not-text": _VALID_SKILL.replace("filler", "[filler]", 1),
    "name-not-text": _VALID_SKILL.replace("{name}", "[{name}]"),
}
_IGNORE_FILES = {"ignored": ".ignore", "git-ignored": ".gitignore"}


def build_machine_files(context: RuleContext, skills: Sequence[Skill]) -> dict[str, bytes]:
    """Return the settings from `context` and a stub for each of `skills`, keyed by path relative to `machine/`."""
    files: dict[str, bytes] = {}
    settings: dict[str, Json] = {"user": _build_settings(context), "project": {}}
    for skill in skills:
        root, path = _get_skill_root(skill), get_skill_path(skill)
        relative_path = path.removeprefix(root)
        if skill.why_not != "missing":
            files[path] = _build_skill_file(skill)
        if skill.why_not in _IGNORE_FILES:
            ignore_file = f"{root}/{_IGNORE_FILES[skill.why_not]}"
            files[ignore_file] = files.get(ignore_file, b"") + f"{relative_path}\n".encode()
        elif skill.why_not == "disabled":
            scope = "project" if root.startswith("project") else "user"
            settings[scope].setdefault("skills", []).append(f"-skills{relative_path}")  # a `-` pattern can only disable
    for scope, directory in (("user", _AGENT_DIRECTORY), ("project", "project/.pi")):
        if settings[scope]:
            files[f"{directory}/settings.json"] = json.dumps(settings[scope], indent=2).encode()
    return files


def get_skill_path(skill: Skill) -> str:
    """Return the path of the stub for `skill`. Its suffix ensures that it is no script, manifest or setting."""
    parts = skill.relative_parts[-_MAX_PATH_DEPTH:] or ["SKILL.md"]
    *directories, file = map(sanitize_name, parts)
    if skill.root in ("settings", "package"):
        # No package or path is added to the settings. Alphabetical directory names preserve Pi's precedence.
        source = "00-settings" if skill.root == "settings" else sanitize_name(f"zz-{skill.package}")
        directories = [source, *(directories or [sanitize_name(skill.name)])]
        file = file if skill.why_not == "wrong-file-name" else "SKILL.md"
    if not re.fullmatch(r"(?i).+\.(md|mdx|markdown|txt)", file):
        file += ".txt"
    return "/".join([_get_skill_root(skill), *map(_sanitize_directory_name, directories), file])


def _sanitize_directory_name(name: str) -> str:
    """Rewrite `name` so that it collides with no generated file and has no meaning to git."""
    name = name[0] + name[1:].replace(".", "_")
    return f"{name}_" if name.lower() in (".git", *_IGNORE_FILES.values()) else name


def _get_skill_root(skill: Skill) -> str:
    if skill.why_not == "wrong-folder":
        return _UNSEARCHED_SKILL_ROOTS[skill.scope]
    has_lowest_precedence = skill.root == "package" and skill.why_not != "wrong-file-name"
    return _SKILL_ROOTS["agents" if skill.root == "agents" or has_lowest_precedence else "pi", skill.scope]


def _build_skill_file(skill: Skill) -> bytes:
    fault = skill.front_matter or get_skip_reason(skill)
    text = _FRONT_MATTER.get(fault, _VALID_SKILL).format(name=f'"{sanitize_name(skill.name)}"')
    return text.encode("utf-16" if fault == "utf-16" else "utf-8")


def _build_settings(context: RuleContext) -> Json:
    settings: Json = {"retry": {"baseDelayMs": _RETRY_DELAY_MS}}
    for key in (*_BOOLEAN_SETTINGS, *_NUMERIC_SETTING_LIMITS):
        value = context.get_setting(key)
        group, name = key.split(".")
        if key in _BOOLEAN_SETTINGS and isinstance(value, bool):
            settings.setdefault(group, {})[name] = value
        elif key in _NUMERIC_SETTING_LIMITS and type(value) is int:
            settings.setdefault(group, {})[name] = max(0, min(value, _NUMERIC_SETTING_LIMITS[key]))
    return settings
