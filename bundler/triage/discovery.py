"""Find the files and directories that may be bundles."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from bundler.archive.members import DOCUMENT, SIGNATURE, is_metadata_file


def find_bundle_paths(paths: Iterable[Path]) -> list[str]:
    """Return each file in `paths`, and each non-hidden file or unpacked bundle under its directories, once."""
    return list(dict.fromkeys(found for path in paths for found in _walk_directory(str(path))))


def _walk_directory(root: str) -> Iterator[str]:
    pending = [root]
    while pending:
        directory = pending.pop()
        try:
            names = sorted(name for name in os.listdir(directory) if not _is_hidden(name))
        except OSError:  # a file, or an unreadable path whose error the verifier reports
            yield directory
            continue
        is_unpacked = SIGNATURE in names or DOCUMENT in names
        if is_unpacked:
            yield directory
        for path in (os.path.join(directory, name) for name in names):
            if os.path.isdir(path) and not os.path.islink(path):
                pending.append(path)
            elif not is_unpacked or path.lower().endswith(".zip"):
                yield path


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX" or is_metadata_file(name)
