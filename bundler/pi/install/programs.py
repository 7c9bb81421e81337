"""Executable lookup in the PATH of Pi's environment, which can differ from this process's PATH."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path


def list_path_directories(environ: Mapping[str, str]) -> list[str]:
    """Return the absolute PATH entries of `environ`. Relative entries would select executables from the current
    project.
    """
    directories = (directory.strip('"') for directory in environ.get("PATH", "").split(os.pathsep))
    return [directory for directory in dict.fromkeys(directories) if os.path.isabs(directory)]


def find_programs(name: str, environ: Mapping[str, str], directories: Iterable[str] | None = None) -> Iterator[Path]:
    """Yield each executable called `name` in `directories` (by default, the PATH of `environ`), in lookup order."""
    suffixes = [suffix.lower() for suffix in environ.get("PATHEXT", "").split(";") if suffix]
    for directory in list_path_directories(environ) if directories is None else directories:
        for suffix in (*suffixes, ""):
            path = os.path.join(directory, name + suffix)
            if os.path.isfile(path) and (suffix or os.access(path, os.X_OK)):
                yield Path(path)
                break


def find_program(name: str, environ: Mapping[str, str], directories: Iterable[str] | None = None) -> Path | None:
    """Return the first result of `find_programs` for `name`, `environ` and `directories`, or None."""
    return next(find_programs(name, environ, directories), None)


def resolve_real_path(path: Path | str) -> Path:
    """Return `path` with symlinks resolved. A symlink loop does not raise."""
    return Path(os.path.realpath(path))


def expand_home(path: str, home: Path) -> Path:
    """Return `path` with a leading `~` replaced by `home`."""
    return home / path[2:] if path == "~" or path.startswith(("~/", "~\\")) else Path(path)
