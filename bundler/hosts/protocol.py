"""What supervising parents, crash handlers and pi-bundle exchange: environment variables, flags and `CrashBundle`.

A handler inside a child may bundle a crash before its parent does, so it inherits the parent's options.
Hosts load this module, so it imports no third-party library at import time.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from bundler.errors import BundleError

WATCHER_VARIABLE = "PI_BUNDLE_WATCHER"
"""`<parent pid>:<random>`. It tells the extension that the parent bundles the crash, and it identifies orphans."""
OPTIONS_VARIABLE = "PI_BUNDLE_OPTIONS"
"""One JSON line per supervising parent, outermost first, with `app`, `key` and `hideFile`."""
_HIDE_FILE_PREFIX = "pi-bundle-hide-"


class CrashBundle(NamedTuple):
    """A bundle on disk. Nothing has been uploaded."""

    path: Path
    digest: str
    fingerprint: str
    title: str | None
    """The title of the primary finding, or None."""
    crashes: int
    """The number of crashes with this fingerprint in the crash directory, including this one."""
    fresh: bool
    """False when an existing bundle is reused, because the crash is rate-limited or was already bundled."""
    summary: str | None = None
    """Text for the reporter's screen. None for a host's crash handler."""
    warning: str | None = None
    """Why the bundle is signed with a one-time key instead of the configured one."""


def get_flag_value(argv: Sequence[str], flag: str) -> str | None:
    """Return the argument after the last `flag` in `argv`, as Pi parses it."""
    return dict(pairwise(argv[1:])).get(flag)


@contextmanager
def open_child_environment(
    environ: Mapping[str, str], *, app: str | None, hide: Sequence[str], key: str | None
) -> Iterator[dict[str, str]]:
    """Yield a copy of `environ` that passes `app`, `hide` and `key` to the crash handlers of a child.

    The agent can print its environment, so `hide` is passed in a private file that exists until the context exits.
    Raises `BundleError` if that file cannot be written.
    """
    if not (app or hide or key):
        yield dict(environ)
        return
    hide_file = _write_hide_file(hide) if hide else None
    line = json.dumps({"app": app, "hideFile": hide_file, "key": key})
    try:
        yield {**environ, OPTIONS_VARIABLE: f"{environ.get(OPTIONS_VARIABLE, '')}{line}\n"}
    finally:
        if hide_file:
            Path(hide_file).unlink(missing_ok=True)


def _write_hide_file(words: Sequence[str]) -> str:
    import tempfile

    try:
        _remove_stale_hide_files(Path(tempfile.gettempdir()))
        descriptor, path = tempfile.mkstemp(".json", f"{_HIDE_FILE_PREFIX}{os.getpid()}-")
        with open(descriptor, "w", encoding="ascii") as file:
            json.dump(list(words), file)
    except OSError as error:
        raise BundleError(f"--hide: cannot write to the temporary directory: {error.strerror}") from None
    return path


def _remove_stale_hide_files(directory: Path) -> None:
    """Remove the files of parents that were killed before they could do so."""
    for path in directory.glob(f"{_HIDE_FILE_PREFIX}*.json"):
        import psutil

        with suppress(OSError, ValueError, OverflowError):
            if not psutil.pid_exists(int(path.name.removeprefix(_HIDE_FILE_PREFIX).partition("-")[0])):
                path.unlink()
