"""Read the members of a bundle that was unpacked into a directory."""

import os
from pathlib import Path

from bundler.archive import members
from bundler.errors import BundleError
from bundler.files import open_regular
from bundler.limits import MAX_ARCHIVE_ENTRIES


class DirectoryContainer:
    """The files under `root`, by member name. Symbolic links are not followed."""

    def __init__(self, root: Path) -> None:
        self._entries = _scan_entries(root)
        self.paths = members.locate_members(list(self._entries))

    def read(self, name: str) -> bytes:
        """Return the member `name`. Raises `BundleError` if it is too large or not a regular file."""
        entry = self._entries[self.paths[name]]
        if not entry.is_file(follow_symlinks=False):
            raise BundleError(f"{name} is not a regular file")
        with open_regular(Path(entry.path)) as file:
            members.check_member_size(name, size := os.fstat(file.fileno()).st_size)
            return file.read(size)


def _scan_entries(root: Path) -> dict[str, os.DirEntry[str]]:
    found, pending, entry_count = {}, [""], 0
    while pending:
        directory = pending.pop()
        with os.scandir(root / directory) as entries:
            for entry in entries:
                if (entry_count := entry_count + 1) > MAX_ARCHIVE_ENTRIES:
                    raise members.make_entry_limit_error()
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{directory}{entry.name}/")
                else:
                    found[directory + entry.name] = entry
    return found
