"""File system helpers with the semantics of Pi's discovery, which treats an unreadable file as missing."""

import json
import os
from pathlib import Path
from typing import Any, TypeGuard
from urllib.parse import unquote, urlsplit

from bundler.files import iter_ancestors, read_bytes
from bundler.limits import MAX_CONFIG_BYTES
from bundler.pi.json_values import as_list, as_object
from bundler.pi.layout import Layout

BYTE_ORDER_MARK = "\ufeff"


def read_utf8_text(path: str) -> str:
    """Read `path` as Node does: UTF-8, with any byte-order mark preserved. Return an empty string on failure."""
    try:
        return read_bytes(path, MAX_CONFIG_BYTES).decode(errors="replace")
    except OSError, ValueError:
        return ""


def strips_byte_order_mark(layout: Layout) -> bool:
    """Whether the Pi of `layout` removes a byte-order mark from resource files."""
    return layout.is_at_least(0, 84, 3)


def read_package_json(directory: str, layout: Layout) -> dict[str, Any]:
    """Parse package.json in `directory` as the Pi of `layout` does. Return an empty dict on failure."""
    text = read_utf8_text(os.path.join(directory, "package.json"))
    try:
        data = json.loads(text.removeprefix(BYTE_ORDER_MARK) if strips_byte_order_mark(layout) else text)
    except ValueError, RecursionError:
        return {}
    return as_object(data)


def filter_valid_paths(value: object) -> list[str]:
    """Return the valid path strings in the JSON array `value`."""
    return [item for item in as_list(value) if is_valid_path(item)]


def is_valid_path(path: object) -> TypeGuard[str]:
    """Whether `path` is a string without NUL or lone surrogates."""
    return isinstance(path, str) and "\0" not in path and path.encode(errors="replace").decode() == path


def expand_path(path: str, layout: Layout) -> str:
    """Return `path` with a leading `~` expanded to the home of `layout`, or converted from a `file:` URL."""
    if path == "~" or path.startswith(("~/", "~" + os.sep)):
        return str(layout.home) + path[1:]
    if path.startswith("file:///"):
        return unquote(urlsplit(path).path).removeprefix("/" if os.name == "nt" else "")
    return path


def resolve_settings_path(path: str, base: str, layout: Layout) -> str:
    """Resolve the settings entry `path` relative to `base`, the directory of the settings file.

    `layout` expands `~`.
    """
    return os.path.normpath(os.path.join(base, expand_path(path.strip(), layout)))


def find_git_root(directory: Path) -> Path | None:
    """Return the nearest directory at or above `directory` that contains `.git`."""
    return next((parent for parent in iter_ancestors(directory) if os.path.exists(parent / ".git")), None)
