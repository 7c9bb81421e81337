"""Directory listing for skill and extension discovery."""

import os
from typing import Literal, NamedTuple

from msgspec import Struct

from bundler.limits import MAX_SCAN_ENTRIES
from bundler.model.resources import SkipReason
from bundler.pi.layout import Layout


class ResourceCandidate(NamedTuple):
    path: str
    real_path: str
    skip: SkipReason | None = None
    """The reason why Pi skips this file."""

    @classmethod
    def from_path(cls, path: str, skip: SkipReason | None = None) -> ResourceCandidate:
        """Return the candidate at `path`. `skip` is the reason that Pi does not load it, if any."""
        return cls(path, os.path.realpath(path), skip)


class DirectoryEntry(Struct, frozen=True):
    """A directory entry. `kind` describes the target of a symlink."""

    path: str
    real_path: str
    kind: Literal["file", "directory", "broken-link", "special"]

    def to_candidate(self, skip: SkipReason | None = None) -> ResourceCandidate:
        """Return this entry as a candidate. `skip` is the reason that Pi does not load it, if any."""
        return ResourceCandidate(self.path, self.real_path, skip)


class DirectoryScanner:
    """Lists at most `MAX_SCAN_ENTRIES` entries in total, and sets `truncated` at that limit."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.truncated = False
        self._remaining_entries = MAX_SCAN_ENTRIES

    def list_directory(self, directory: str, real_directory: str) -> dict[str, DirectoryEntry]:
        """Return the entries of `directory` by name, in Node's order. `real_directory` is its resolved path."""
        items = {}
        try:
            with os.scandir(directory) as entries:
                for entry in entries:
                    self._remaining_entries -= 1
                    if self._remaining_entries < 0:
                        self.truncated = True
                        break
                    items[entry.name] = _resolve_entry(entry, real_directory)
        except OSError:
            return {}
        return dict(sorted(items.items()))


def _resolve_entry(entry: os.DirEntry[str], real_directory: str) -> DirectoryEntry:
    real_path = real_directory + os.sep + entry.name
    # Node treats a Windows junction as a symlink, but `is_symlink` does not.
    if entry.is_symlink() or (os.name == "nt" and entry.is_dir()):
        real_path = os.path.realpath(entry.path)
        if not os.path.exists(entry.path):
            return DirectoryEntry(entry.path, entry.path, "broken-link")
    return DirectoryEntry(
        entry.path, real_path, "file" if entry.is_file() else "directory" if entry.is_dir() else "special"
    )
