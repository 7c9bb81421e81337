"""The notice that an automatic crash bundle is newer than the session that was just examined."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from bundler.collectors.context import Context
from bundler.config import get_crash_directory
from bundler.errors import BundleError
from bundler.limits import MAX_CRASH_AGE_MS
from bundler.text import escape_control_characters


def print_crash_bundle_notice(context: Context) -> None:
    """Print the latest crash bundle of the working directory to stderr, if it is recent and newer than the session."""
    with suppress(BundleError, OSError):
        if context.request.session is None:
            last_write_ms = os.stat(context.session.path).st_mtime * 1000 if context.session else 0
            since = int(max(last_write_ms, time.time() * 1000 - MAX_CRASH_AGE_MS))
            # Each crash that is recorded changes the directory: SQLite creates and deletes its journal there.
            if (directory := get_crash_directory()).stat().st_mtime * 1000 >= since:
                _print_project_bundle(directory, context.layout.cwd, since)


def _print_project_bundle(directory: Path, cwd: Path, since: int) -> None:
    import shlex

    from bundler.hosts.crash_index import find_project_bundle

    if found := find_project_bundle(directory, cwd, since):
        path, title = found
        lines = [
            f"A newer crash bundle exists for this directory: {title or 'no finding'}.",
            "It has the crash output, which this report may lack. Attach it, or view it with:",
            f"  pi-bundle show {shlex.quote(str(path))}",
        ]
        print("", *map(escape_control_characters, lines), sep="\n", file=sys.stderr)
