"""Redact a path: preserve its standard, public and generic parts, and alias the rest."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from bundler.limits import MAX_PATH_CHARS
from bundler.pi.layout import Layout
from bundler.privacy.aliases import AliasIssuer
from bundler.privacy.names import NamePolicy
from bundler.privacy.packages import PackageEvidence
from bundler.privacy.paths.roles import PathStart, Role, classify_parts
from bundler.privacy.paths.syntax import get_comparison_key, normalize_path
from bundler.privacy.paths.vocabulary import (
    CODE_SUFFIXES,
    MODEL_SUFFIXES,
    PUBLIC_GIT_HOSTS,
    STORE_ENTRY,
    STRUCTURAL_NAMES,
    get_public_suffix,
    is_common_part,
)

_MAX_NAME_WORDS = 4
_VIRTUAL_FILE = r"(?:node|bun|builtin|command|internal):[\w/.:-]{1,100}|<[\w .:-]{1,60}>|\[(?:eval|stdin)\][\w-]{0,10}"


class _AliasedRoot(NamedTuple):
    kind: str
    value: str
    implied: tuple[str, ...] = ()
    """The parts between the aliased directory and this one, such as `.pi/agent`."""


class _ClassifiedPath(NamedTuple):
    root: _AliasedRoot | None
    parts: list[str]
    roles: list[Role]


class PathAliaser:
    """Redacts the paths of code and configuration. `redact_name` redacts a private file or directory name."""

    def __init__(
        self,
        layout: Layout,
        aliases: AliasIssuer,
        policy: NamePolicy,
        packages: PackageEvidence,
        redact_name: Callable[[str], str],
    ) -> None:
        self._layout, self._aliases, self._policy, self._packages = layout, aliases, policy, packages
        self._redact_name = redact_name
        self._roots = _build_aliased_roots(layout)
        self._resources: dict[str, int] = {}

    def add_resource(self, path: str, named_part_count: int) -> None:
        """Declare `path` an extension or a skill, whose last `named_part_count` parts are names under rule 6."""
        self._resources[get_comparison_key(path)] = named_part_count

    def is_code(self, raw: str) -> bool:
        """Return whether `raw` belongs to Pi, a package or a resource, rather than to the user's own files."""
        if _is_virtual_file(raw):
            return True
        if len(raw) > MAX_PATH_CHARS:
            return False
        root, parts, roles = self._classify_path(normalize_path(raw))
        in_pi_directory = self._layout.config_dir in parts or "$bunfs" in parts or (root and root.kind == "agent")
        return "code" in roles or "public" in roles or bool(in_pi_directory and roles[-1:] != ["private"])

    def redact_path(self, raw: str, *, is_file_shared: bool = False) -> str:
        """Return the redacted form of `raw`. With `is_file_shared`, its last part is treated as public."""
        if _is_virtual_file(raw):
            return raw if self._packages.is_public_file(raw) else " ".join(map(self._redact_name, raw.split(" ")))
        if len(raw) > MAX_PATH_CHARS or (":" in raw and re.match(r"(?!file:)[a-z][a-z+-]+:", raw)):
            return self._aliases.get_alias("path", raw)  # a URL may contain credentials
        path = normalize_path(raw)
        root, parts, roles = self._classify_path(path)
        if is_file_shared and parts:
            roles[-1] = "public"
        redacted_parts: list[str] = []
        if root:
            original = "~" if root.kind == "home" else root.value
            redacted_parts.append(self._aliases.get_alias(root.kind, root.value, original))
        for index, (part, role) in enumerate(zip(parts, roles, strict=True)):
            if role == "private":
                redacted_parts.append(self._redact_private_part(root, parts, index))
            else:
                redacted_parts.append(part if role == "common" else self._redact_part(part, role))
        return "/".join(redacted_parts) or "/" * path.startswith("/")

    def redact_git_host(self, host: str) -> str:
        """Return `host` if it is a public forge, and otherwise its alias."""
        return host if host in PUBLIC_GIT_HOSTS else self._aliases.get_alias("host", host.lower())

    def _classify_path(self, path: str) -> _ClassifiedPath:
        key = get_comparison_key(path)
        root, parts = None, path.split("/")
        for prefix, candidate in self._roots:
            if key == prefix or key.startswith(prefix + "/"):
                root, parts = candidate, [*candidate.implied, *parts[len(parts) - key.count("/", len(prefix)) :]]
                break
        start = PathStart(root.value if root else "", self._layout.config_dir, bool(root and root.kind == "agent"))
        roles = classify_parts(parts, start)
        for index in range(max(len(parts) - self._resources.get(key, 0), 0), len(parts)):
            if roles[index] in ("private", "common"):
                roles[index] = "code"
        for index in range(max(len(parts) - self._packages.count_public_parts(path), 0), len(parts)):
            roles[index] = "public"
        return _ClassifiedPath(root, parts, roles)

    def _redact_private_part(self, root: _AliasedRoot | None, parts: list[str], index: int) -> str:
        part, is_last = parts[index], index == len(parts) - 1
        if (is_last and part.endswith(CODE_SUFFIXES + MODEL_SUFFIXES)) or self._policy.is_revealed(part):
            return self.redact_code_name(part)
        suffix = get_public_suffix(part) if is_last else ""
        full_path = "/".join([root.value if root else "", *parts[: index + 1]])
        return self._aliases.get_alias("file" if suffix else "dir", full_path, part.removesuffix(suffix)) + suffix

    def _redact_part(self, part: str, role: Role) -> str:
        match role:
            case "public":
                return self._policy.redact_public_name(part)
            case "code":
                return self.redact_code_name(part)
            case "git-host":
                return self.redact_git_host(part)
            case "owner":
                return self._policy.redact_owner(part)
            case "store-entry":  # after the version, it may encode a git URL, a local path or a private peer
                if not (entry := re.match(STORE_ENTRY, part)):
                    return self._aliases.get_alias("dir", part)
                return "+".join(map(self.redact_code_name, entry["name"].split("+"))) + entry["version"]
        return self._aliases.get_alias("host" if role == "server" else "user", part)

    def redact_code_name(self, part: str) -> str:
        """Redact `part`, a file or directory name inside a private package or a resource directory."""
        suffix = get_public_suffix(part)
        stem = part.removesuffix(suffix)
        if stem in STRUCTURAL_NAMES or is_common_part(part):
            return part
        if " " not in part and ":" not in part:
            return self._redact_name(part)
        words = part.split(" ")
        if len(words) <= _MAX_NAME_WORDS and ":" not in part and self._policy.is_preserved("-".join(words)):
            return part
        return self._aliases.get_alias("name", stem) + suffix


def _build_aliased_roots(layout: Layout) -> list[tuple[str, _AliasedRoot]]:
    """Return the comparison key of each directory that has its own alias, innermost first."""
    home = _AliasedRoot("home", str(layout.home))
    default_parts = (layout.config_dir, "agent")
    agent, agent_key = _AliasedRoot("agent", str(layout.agent_dir)), get_comparison_key(layout.agent_dir)
    if agent_key == get_comparison_key("/".join([home.value, *default_parts])):
        agent = home._replace(implied=default_parts)
    project = _AliasedRoot("project", str(layout.cwd))
    roots = {"~": home}
    for directory, root in [(layout.home, home), (layout.agent_dir, agent), (layout.cwd, project)]:
        real_path = os.path.realpath(directory) if os.path.isabs(directory) else directory
        for key in (get_comparison_key(directory), get_comparison_key(real_path)):
            is_inside_agent_dir = root is project and key.startswith(agent_key + "/")
            if key.count("/") and key != "/" and not is_inside_agent_dir:
                roots.setdefault(key, root)
    return sorted(roots.items(), key=lambda item: -len(item[0]))


def _is_virtual_file(raw: str) -> bool:
    return not raw.startswith("/") and re.fullmatch(_VIRTUAL_FILE, raw) is not None
