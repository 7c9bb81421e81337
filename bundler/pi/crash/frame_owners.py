"""Attribution of a stack frame to Pi, the runtime, an extension, a library or the host."""

import os
import re
from typing import NamedTuple
from urllib.parse import unquote

from bundler.model.faults import Owner
from bundler.pi.layout import Layout

_RUNTIME = r"node:|bun:|internal[/:]|native$|<(?:anonymous|eval|frozen .*)>|wasm:|\w+\.js$"
_PYTHON_LIBRARY = r"(?i)/lib(?:64)?/python3\.\d+t?/|/python3\d*/lib/"
_PI_PACKAGE = r"@(?:earendil-works|mariozechner)/(?:pi-[a-z-]+|jiti)"
_PACKAGE_NAME = r"(?:@[^/]+/)?[^/]+"


class FrameOwnership(NamedTuple):
    owner: Owner
    name_parts: slice | None = None
    """The path segments that name the package or extension, as negative indexes."""


def classify_frame_owner(file: str | None, layout: Layout) -> FrameOwnership:
    """Return the owner of `file`, a path or URL from a stack frame of the Pi of `layout`."""
    if file is None or re.match(_RUNTIME, file):
        return FrameOwnership("runtime")
    path = _normalize_path(file)
    library = re.match(rf".*/(?:node_modules|site-packages|dist-packages)/({_PACKAGE_NAME})", path)
    if library and re.fullmatch(_PI_PACKAGE, library[1]):
        return FrameOwnership("pi")
    extension = _match_extension_path(path, layout)
    if extension and (not library or library.end() <= extension.end()):
        return FrameOwnership("extension", _get_name_slice(extension))
    if _is_pi_path(path, layout, after=library.end() if library else 0):
        return FrameOwnership("pi")
    if library:
        return FrameOwnership("package", _get_name_slice(library))
    return FrameOwnership("runtime" if re.search(_PYTHON_LIBRARY, path) else "host")


def _match_extension_path(path: str, layout: Layout) -> re.Match[str] | None:
    """Match `path` up to the name of an extension or of a package that Pi installed."""
    roots = rf"(?:{re.escape(_normalize_path(str(layout.agent_dir)))}|.*/{re.escape(layout.config_dir)}(?:/agent)?)"
    patterns = ("extensions/([^/]+)", rf"npm/node_modules/({_PACKAGE_NAME})", "git/[^/]+/[^/]+/([^/]+)")
    return re.match(rf"(?i){roots}/(?:{'|'.join(patterns)})", path)


def _is_pi_path(path: str, layout: Layout, after: int) -> bool:
    """Whether `path` is in Pi's package directory, and not in a nested library, whose name ends at `after`."""
    if "/$bunfs/" in path or "/~BUN/" in path:
        return True
    directory = layout.package_dir
    if directory is None:
        return False
    root = _normalize_path(os.path.realpath(directory.parent if directory.parent.name == "packages" else directory))
    return path.startswith(root + "/") and after <= len(root) and "/examples/" not in path[len(root) :]


def _get_name_slice(match: re.Match[str]) -> slice:
    group = match.lastindex or 0
    after = match.string.count("/", match.end(group))
    return slice(-after - match[group].count("/") - 1, -after or None)


def _normalize_path(file: str) -> str:
    path = unquote(file.removeprefix("file://")) if file.startswith("file://") else file
    return re.sub(r"^/(?=[A-Za-z]:)", "", path.replace("\\", "/"))
