"""The directories where Pi stores sessions, and the files in them."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from bundler.limits import MAX_CHILD_DEPTH
from bundler.pi.json_values import as_text
from bundler.pi.layout import Layout

if TYPE_CHECKING:
    from bundler.pi.config.files import PiConfig


class SessionDirectories:
    """The directories where Pi stores sessions. `own` has those of the working directory."""

    def __init__(self, layout: Layout, config: PiConfig) -> None:
        self.cwd, self._root = layout.cwd, layout.agent_dir / "sessions"
        # Pi applies the project's `sessionDir` regardless of project trust.
        custom = (
            layout.environ.get(f"{layout.env_prefix}_CODING_AGENT_SESSION_DIR")
            or as_text(config.project_settings.effective.get("sessionDir"))
            or as_text(config.settings.effective.get("sessionDir"))
        )
        # `process.cwd()` resolves symlinks, but an SDK host can pass an unresolved path.
        spellings = dict.fromkeys([os.path.realpath(layout.cwd), str(layout.cwd)])
        self.own = [self._root / encode_directory_name(spelling) for spelling in spellings]
        self.shared = bool(custom)
        if custom:
            self.own = [layout.cwd / re.sub(r"^~(?=$|[/\\])", lambda _: str(layout.home), custom)]

    def list_all_directories(self) -> list[Path]:
        """Return `own`, then the session directory of every project."""
        return [*self.own, *(Path(entry.path) for entry in list_directory(self._root, ""))]


def encode_directory_name(cwd: str) -> str:
    """Return the name of Pi's session directory for the working directory `cwd`."""
    return "--" + re.sub(r"[/\\:]", "-", re.sub(r"^[/\\]", "", cwd)) + "--"


def iter_nested_directories(directory: Path, depth: int = MAX_CHILD_DEPTH) -> Iterator[Path]:
    """Yield `directory` and its subdirectories down to `depth`. Symlinks are not followed."""
    yield directory
    for entry in list_directory(directory, "") if depth else ():
        if entry.is_dir(follow_symlinks=False):
            yield from iter_nested_directories(Path(entry.path), depth - 1)


def iter_modification_times(directories: Iterable[Path]) -> Iterator[tuple[float, str]]:
    """Yield the modification time and path of each .jsonl file in `directories`."""
    for directory in directories:
        for entry in list_directory(directory):
            try:
                yield entry.stat().st_mtime, entry.path
            except OSError:  # a dangling symlink or a deleted file
                continue


def list_directory(directory: Path, suffix: str = ".jsonl") -> list[os.DirEntry[str]]:
    """Return the entries of `directory` whose names end with `suffix`, or none if it is unreadable."""
    try:
        with os.scandir(directory) as entries:
            return [entry for entry in entries if entry.name.endswith(suffix)]
    except OSError, ValueError:
        return []
