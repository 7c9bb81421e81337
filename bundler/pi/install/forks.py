"""Discovery of rebranded Pi forks, whose command is not named `pi`."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from bundler.limits import MAX_FORK_CANDIDATES
from bundler.pi.install.programs import find_programs, list_path_directories

_AGENT_DIR_VARIABLE = "_CODING_AGENT_DIR"


def find_fork_commands(environ: Mapping[str, str], home: Path) -> list[Path]:
    """Return the commands on the PATH of `environ` that can be a fork, most likely first.

    `home` is the user's home directory.
    """
    names = [name.removesuffix(_AGENT_DIR_VARIABLE).lower() for name in environ if name.endswith(_AGENT_DIR_VARIABLE)]
    hidden = (entry for entry in _list_directory(str(home)) if entry.name.startswith("."))
    names += [entry.name[1:] for entry in hidden if os.path.isdir(os.path.join(entry.path, "agent"))]
    commands = [command for name in names for command in find_programs(name, environ)]
    commands += [command for directory in list_path_directories(environ) for command in _iter_node_commands(directory)]
    return list(dict.fromkeys(commands))[:MAX_FORK_CANDIDATES]


def _iter_node_commands(directory: str) -> Iterator[Path]:
    """Yield the commands that a Node package manager installed in `directory`."""
    only_node_commands = os.path.basename(directory) in (".bin", "pnpm")
    for entry in _list_directory(directory):
        try:
            linked = entry.is_symlink() and "node_modules" in os.readlink(entry.path)
        except OSError:
            continue
        if linked or only_node_commands or entry.name.endswith(".cmd"):
            yield Path(entry.path)


def _list_directory(directory: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(directory) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []
