"""Detection of the Node or Bun runtime that runs Pi."""

import os
import re
from pathlib import Path

from msgspec import Struct

from bundler.limits import MAX_VERSION_SECONDS
from bundler.model.machine import RuntimeName, RuntimeSource
from bundler.pi.install.package import Installation
from bundler.pi.install.programs import find_program, list_path_directories, resolve_real_path
from bundler.pi.install.wrappers import read_head
from bundler.pi.jsonfile import read_text
from bundler.pi.layout import Layout

_SAME_INSTALL_SECONDS = 600


class JsRuntime(Struct, frozen=True):
    name: RuntimeName
    found_by: RuntimeSource
    path: Path | None = None
    version: str | None = None


def find_runtime(layout: Layout, running: Path | None = None) -> JsRuntime | None:
    """Return the runtime of the Pi in `layout`. `running`, the executable of a running Pi process, takes precedence."""
    installation = layout.installation
    if installation and installation.compiled:
        return JsRuntime("bun", "built-in")
    program, found_by = (running, "process") if running else _find_declared_runtime(installation, layout)
    if not program:
        return None
    name: RuntimeName = "bun" if program.stem == "bun" or resolve_real_path(program).stem == "bun" else "node"
    version = (name == "node" and _read_header_version(resolve_real_path(program))) or _query_version(program, layout)
    return JsRuntime(name, found_by, resolve_real_path(program), version)


def find_runtime_program(layout: Layout) -> Path | None:
    """Return the real path of the runtime that starts the Pi in `layout`, without running it."""
    program, _ = _find_declared_runtime(layout.installation, layout)
    return resolve_real_path(program) if program else None


def _find_declared_runtime(installation: Installation | None, layout: Layout) -> tuple[Path | None, RuntimeSource]:
    if installation and installation.runtime:
        return installation.runtime, "wrapper"
    first_line = read_head(installation.entry).partition("\n")[0] if installation and installation.entry else ""
    shebang = re.match(r"#!(?:.*\s)?(\S*\b(?:node|bun))(?:\s|$)", first_line)
    name = shebang[1] if shebang else "node"
    if os.path.isabs(name):
        return Path(name) if os.path.isfile(name) else None, "shebang"
    if wrapped := find_program(name, layout.environ, installation.path if installation else ()):
        return wrapped, "wrapper"
    return find_program(name, layout.environ), "path"


def _read_header_version(node: Path) -> str | None:
    """Read the version of `node` from node_version.h, which avoids a subprocess."""
    header = node.parent.parent / "include" / "node" / "node_version.h"
    if node.stem != "node" or not _has_similar_ctime(node, header):
        return None
    numbers = re.findall(r"#define NODE_(?:MAJOR|MINOR|PATCH)_VERSION ([0-9]+)", read_text(header))
    return ".".join(numbers) if len(numbers) == 3 else None


def _has_similar_ctime(program: Path, header: Path) -> bool:
    """Whether `program` and `header` were installed together. An earlier installation can leave stale headers."""
    try:
        return abs(os.stat(program).st_ctime - os.stat(header).st_ctime) < _SAME_INSTALL_SECONDS
    except OSError:
        return False


def _query_version(program: Path, layout: Layout) -> str | None:
    """Run `program --version` without preload variables. An executable inside the project is not run."""
    import subprocess

    is_project = layout.cwd not in (layout.home, *layout.home.parents)
    if is_project and resolve_real_path(program).is_relative_to(resolve_real_path(layout.cwd)):
        return None
    environ = {name: value for name, value in layout.environ.items() if not name.startswith(("NODE_", "BUN_"))}
    # These variables stop a version manager's shim from downloading the version that the project pins.
    environ |= {"PATH": os.pathsep.join(list_path_directories(environ)), "MISE_OFFLINE": "1", "MISE_AUTO_INSTALL": "0"}
    try:
        result = subprocess.run(
            [program, "--version"],
            env=environ,
            cwd=program.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=MAX_VERSION_SECONDS,
        )
    except OSError, ValueError, subprocess.TimeoutExpired:
        return None
    return result.stdout.decode(errors="replace").strip()
