"""Classify each part of a path. The role determines how the part is redacted."""

import os
import re
from typing import Literal

from msgspec import Struct

from bundler.privacy.paths.vocabulary import (
    FLAT_GIT_HOSTS,
    PACKAGE_DIRECTORIES,
    RESOURCE_DIRECTORIES,
    SKILL_PARENT_DIRECTORIES,
    is_common_part,
)

Role = Literal["common", "public", "code", "private", "user", "server", "git-host", "owner", "store-entry"]
"""`code`: inside a private package or a resource directory. `store-entry`: a directory in pnpm's or Bun's store."""


class PathStart(Struct, frozen=True):
    """The directory that the parts are relative to."""

    directory: str
    config_dir: str
    in_agent_dir: bool = False


def classify_parts(parts: list[str], start: PathStart) -> list[Role]:
    """Return the role of each of `parts`, which are relative to `start`."""
    roles: list[Role] = []
    in_pi_directory = start.in_agent_dir
    while len(roles) < len(parts):
        index = len(roles)
        part, previous = parts[index], parts[index - 1] if index else ""
        if not start.directory and _is_home(parts, index):
            roles.append("user")
        elif _is_code_root(part, previous, in_pi_directory):
            roles += _classify_code_parts(parts[index:])
        elif part == "git" and in_pi_directory:
            roles += _classify_git_parts(parts[index:], "/".join([start.directory, *parts[:index]]))
        else:
            roles.append(_classify_plain_part(parts, index, start.config_dir))
        in_pi_directory = part in (start.config_dir, ".pi") or (in_pi_directory and part == "agent")
    return roles


def _is_home(parts: list[str], index: int) -> bool:
    """Detect a home directory by `index` alone, since a user may be named `node` or `test`."""
    return index > 0 and parts[index - 1].lower() in ("home", "users") and index <= 5


def _is_code_root(part: str, previous: str, in_pi_directory: bool) -> bool:
    if part in PACKAGE_DIRECTORIES or (in_pi_directory and part in RESOURCE_DIRECTORIES):
        return True
    if part == "skills":
        return previous in SKILL_PARENT_DIRECTORIES
    standard_library = f"{previous}/{part}"
    return "ython3" in standard_library and bool(
        re.fullmatch(r"lib(64)?/python3\.\d+|Python3\d+/Lib", standard_library)
    )


def _classify_plain_part(parts: list[str], index: int, config_dir: str) -> Role:
    part = parts[index]
    if index == 2 and parts[:2] == ["", ""] and part not in ("wsl$", "wsl.localhost"):
        return "server"
    is_drive = len(part) == 1 and part.isascii() and parts[:index] in ([""], ["", "mnt"], ["", "cygdrive"])
    return (
        "common"
        if is_drive or part == config_dir or part in SKILL_PARENT_DIRECTORIES or is_common_part(part)
        else "private"
    )


def _classify_code_parts(parts: list[str]) -> list[Role]:
    roles: list[Role] = ["code"] * len(parts)
    for index, part in enumerate(parts[:-1]):
        if part in (".pnpm", ".bun", ".store") and parts[index + 1] not in PACKAGE_DIRECTORIES:
            roles[index + 1] = "store-entry"
    return roles


def _classify_git_parts(parts: list[str], directory: str) -> list[Role]:
    """Classify `parts` of the form `git/<host>/<owner and subgroups>/<repository>/...`."""
    repository = _find_repository_index(parts, directory)
    roles: list[Role] = ["common", "git-host"]
    roles += ["owner"] * (repository - len(roles))
    return roles[: len(parts)] + _classify_code_parts(parts[repository:])


def _find_repository_index(parts: list[str], directory: str) -> int:
    """Return the index of the repository in `parts`. Without a checkout, every directory may be a subgroup."""
    if len(parts) < 4 or parts[1] in FLAT_GIT_HOSTS:
        return 3
    for index in range(3, len(parts)):
        checkout = "/".join([directory, *parts[: index + 1]])
        # A stat call on a UNC path would open a network connection.
        if not checkout.startswith("//") and any(os.path.exists(f"{checkout}/{n}") for n in (".git", "package.json")):
            return index
    return len(parts) - 1 if "." in parts[-1] else len(parts)
