"""Discovery of the child sessions (subagents) of a session."""

import os
from pathlib import Path

from bundler.limits import MAX_CHILD_CANDIDATES, MAX_CHILD_SESSIONS
from bundler.pi.json_values import as_text
from bundler.pi.protocol import parse_iso_timestamp
from bundler.pi.session.directories import iter_modification_times, iter_nested_directories
from bundler.pi.session.peek import has_session_failed, read_header


def find_child_sessions(parent: Path) -> list[Path]:
    """Return up to `MAX_CHILD_SESSIONS` child sessions of `parent`, oldest first. Failed ones are preferred.

    A child is a session in the directory that is named after `parent`, or one beside it whose header names `parent`.
    """
    candidates = sorted([*_list_nested_children(parent), *_list_sibling_children(parent)], reverse=True)
    if len(candidates) > MAX_CHILD_SESSIONS:
        candidates.sort(key=lambda candidate: not has_session_failed(candidate[1]))
    return [path for _, path in sorted(candidates[:MAX_CHILD_SESSIONS])]


def _list_nested_children(parent: Path) -> list[tuple[float, Path]]:
    if parent.suffix != ".jsonl":
        return []
    files = sorted(iter_modification_times(iter_nested_directories(parent.with_suffix(""))), reverse=True)
    headers = ((modified, Path(name), read_header(Path(name))) for modified, name in files[:MAX_CHILD_CANDIDATES])
    # The directory name alone is evidence only if it has Pi's form, which includes the session id.
    session_id = as_text(read_header(parent).get("id")) if files else ""
    is_own_directory = bool(session_id) and session_id in parent.name
    return [
        (modified, path)
        for modified, path, header in headers
        if header and (is_own_directory or header.get("parentSession"))
    ]


def _list_sibling_children(parent: Path) -> list[tuple[float, Path]]:
    """A fork also names its parent, but the user continues in the fork, so the parent is not written afterwards."""
    header = read_header(parent)
    started = parse_iso_timestamp(header.get("timestamp"))
    if started is None:
        return []
    files = sorted(iter_modification_times([parent.parent]), reverse=True)
    last_write = next((modified for modified, name in files if os.path.basename(name) == parent.name), 0) * 1000
    children = []
    for modified, name in files[:MAX_CHILD_CANDIDATES]:
        if modified * 1000 < started:
            break
        child = read_header(Path(name))
        reference = as_text(child.get("parentSession")).replace("\\", "/").rpartition("/")[2]
        names_parent = bool(reference) and reference in (parent.name, header.get("id"))
        is_concurrent = (parse_iso_timestamp(child.get("timestamp")) or last_write) < last_write
        if names_parent and is_concurrent and os.path.basename(name) != parent.name:
            children.append((modified, Path(name)))
    return children
