"""Selection of the session that a bundle describes. If the evidence is ambiguous, no session is selected."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bundler.errors import BundleError
from bundler.files import Source, make_file_error
from bundler.limits import MAX_CHILD_DEPTH
from bundler.pi.json_values import as_text
from bundler.pi.layout import Layout
from bundler.pi.protocol import parse_iso_timestamp
from bundler.pi.session.directories import (
    SessionDirectories,
    iter_modification_times,
    iter_nested_directories,
    list_directory,
)
from bundler.pi.session.hints import SessionHints, read_session_hints
from bundler.pi.session.peek import get_rejection_reason, is_session, read_header

if TYPE_CHECKING:
    from bundler.model.timeline import SessionSelection
    from bundler.pi.config.files import PiConfig


_CLOCK_TOLERANCE_MS = 20  # file timestamps come from a coarse kernel clock
_COPY_TOLERANCE_MS = 2_000  # archives and FAT round modification times


class SessionMatch(NamedTuple):
    path: Path
    cwd: str | None
    """The `cwd` field of the session header."""
    chosen: SessionSelection


def find_session(
    layout: Layout, config: PiConfig, *, requested: Path | str | None, events: Source | None, since: int | None
) -> SessionMatch | None:
    """Select a session: `requested` (a path or id prefix), the one that `events` names, the running one, or the latest
    one modified after `since` (epoch milliseconds).

    `layout` and `config` locate the session directories. Raises `BundleError` if `requested` does not identify exactly
    one session.
    """
    directories = SessionDirectories(layout, config)
    if requested is not None:
        return _build_match(_resolve_session_option(directories, requested), "named")
    hints = SessionHints() if events is None else read_session_hints(events)
    if hints.session_id:
        path = _find_hinted_session(directories, hints)
        return _build_match(path, "from-events") if path else None
    for name in (f"{layout.env_prefix}_SESSION_FILE", "PI_SESSION_FILE"):
        if running := layout.environ.get(name):
            # Pi sets the variable before it creates the file. The latest file would belong to another run.
            path = layout.cwd / running
            return _build_match(path, "running") if is_session(path) else None
    path = next(_iter_newest_first(directories, since, hints.last_message), None)
    return _build_match(path, "latest") if path else None


def iter_recent_sessions(layout: Layout, config: PiConfig, since: int | None = None) -> Iterator[Path]:
    """Yield the sessions of `layout.cwd` that were modified after `since` (epoch milliseconds), newest first.

    `config` can set the session directory.
    """
    return _iter_newest_first(SessionDirectories(layout, config), since, None)


def _build_match(path: Path, chosen: SessionSelection) -> SessionMatch:
    return SessionMatch(path, as_text(read_header(path).get("cwd")) or None, chosen)


def _resolve_session_option(directories: SessionDirectories, requested: Path | str) -> Path:
    text = str(requested)
    if not text:
        raise BundleError("--session is empty: expected a file path or a session id prefix")
    if isinstance(requested, Path) or re.search(r"[/\\]|\.jsonl$", text) or os.path.isfile(text):
        try:
            path = Path(os.path.abspath(os.path.expanduser(text)))
            reason = get_rejection_reason(path)
        except OSError as error:
            raise make_file_error("--session", Path(text), error) from None
        if reason:
            raise BundleError(f"--session {text}: {reason}")
        return path
    matches = _search_by_id(directories, text)
    if not matches:
        raise BundleError(f"--session {text}: no such file, and no session has an id with this prefix")
    if len(matches) > 1:
        raise BundleError(f"--session {text}: {len(matches)} sessions match; pass a longer id prefix or the file path")
    return matches[0]


def _search_by_id(directories: SessionDirectories, prefix: str) -> list[Path]:
    """Search this directory's sessions, then their children, and then those of every other directory."""
    for roots in (directories.own, directories.list_all_directories()):
        nested = (directory for root in roots for directory in iter_nested_directories(root, MAX_CHILD_DEPTH + 1))
        if matches := _filter_by_id(roots, prefix) or _filter_by_id(nested, prefix):
            return matches
    return []


def _filter_by_id(directories: Iterable[Path], prefix: str) -> list[Path]:
    """Return the sessions whose id equals `prefix`, or else starts with it. Only a file not named `<time>_<id>.jsonl`
    is opened.
    """
    ids = {}
    for directory in dict.fromkeys(directories):
        for entry in list_directory(directory):
            named = re.fullmatch(r"[0-9]{4}-[0-9TZ-]+_(.+)\.jsonl", entry.name)
            ids[entry.path] = named[1] if named else as_text(read_header(Path(entry.path)).get("id"))
    exact = [path for path, found in ids.items() if found == prefix]
    starting = [path for path, found in ids.items() if found.startswith(prefix)]
    return [Path(path) for path in exact or starting if os.path.isfile(path)]


def _find_hinted_session(directories: SessionDirectories, hints: SessionHints) -> Path | None:
    def has_hinted_id(path: Path) -> bool:
        return read_header(path).get("id") in (None, hints.session_id)

    if hints.file and is_session(path := directories.cwd / hints.file) and has_hinted_id(path):
        return path
    return next(filter(has_hinted_id, _search_by_id(directories, hints.session_id)), None)


def _iter_newest_first(directories: SessionDirectories, since: int | None, last_message: int | None) -> Iterator[Path]:
    """Yield the sessions modified after `since` whose time range includes the timestamp `last_message`."""
    earliest = max((since or 0) - _CLOCK_TOLERANCE_MS, (last_message or 0) - _COPY_TOLERANCE_MS)
    real_cwd = os.path.normcase(os.path.realpath(directories.cwd))
    for modified, name in sorted(iter_modification_times(directories.own), reverse=True):
        if modified * 1000 < earliest:
            break
        path = Path(name)
        header = read_header(path)
        if last_message and (parse_iso_timestamp(header.get("timestamp")) or 0) > last_message:
            continue
        # Encoded directory names can collide: /a/b-c and /a/b/c have the same name.
        if cwd := as_text(header.get("cwd")).replace("\0", ""):
            if os.path.normcase(os.path.realpath(cwd)) == real_cwd or not (directories.shared or os.path.isdir(cwd)):
                yield path
        elif not directories.shared and is_session(path):
            yield path
