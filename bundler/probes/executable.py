"""Resolve a Pi installation to the command that starts it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bundler.errors import BundleError
from bundler.pi.install.package import Installation, resolve_command
from bundler.pi.install.programs import find_program
from bundler.pi.json_values import as_object, as_text
from bundler.pi.jsonfile import read_object
from bundler.pi.layout import Layout, locate_pi


class PiExecutable(NamedTuple):
    """Pi's script or compiled program, and the Node that runs it."""

    node: Path
    program: Path
    version: str | None


def find_user_command(layout: Layout, named_path: Path | None) -> list[str]:
    """Return the command that starts the Pi of `layout` as the user does. `named_path` is the value of `--pi`.

    The launcher is preferred to Pi's own script, since it may set variables such as `NODE_EXTRA_CA_CERTS`.
    Raises `BundleError` if there is no Pi, or if it cannot be run.
    """
    installation = layout.installation
    launcher = named_path
    if not (launcher and launcher.exists()):
        launcher = find_program(str(named_path or layout.app_name), layout.environ)
    # On Windows the launcher is a batch file, which would interpret the arguments.
    if launcher and os.name != "nt" and launcher.is_file() and os.access(launcher, os.X_OK):
        resolved = resolve_command(launcher, layout.environ, layout.home)
        if resolved and installation and resolved.package == installation.package:
            return [str(launcher.absolute())]
    program = str(_find_entry(layout))
    return [program] if installation and installation.compiled else [str(_find_node(layout)), program]


def resolve_pi_executables(paths: Sequence[Path]) -> list[PiExecutable]:
    """Return the Pi at each of `paths`, or else the one on PATH. Raises `BundleError` if one cannot be run."""
    return list(map(_resolve_pi_path, paths)) or [find_pi_executable(locate_pi(os.environ))]


def _resolve_pi_path(path: Path) -> PiExecutable:
    try:
        return find_pi_executable(locate_pi(os.environ, pi=path))
    except BundleError:
        if not (path.is_file() and os.access(path, os.X_OK)):
            raise
    # A launcher that leads to no built package, such as the script that runs Pi from its source.
    return PiExecutable(_find_node(locate_pi(os.environ)), path.absolute(), None)


def find_pi_executable(layout: Layout) -> PiExecutable:
    """Return Pi's own script in `layout`, since a version manager's shim fails in a temporary home directory.

    Raises `BundleError` if Pi or Node is missing.
    """
    program = _find_entry(layout)
    return PiExecutable(_find_node(layout), program, layout.installation and layout.installation.package.version)


def _find_entry(layout: Layout) -> Path:
    installation = layout.installation
    if installation is None:
        raise BundleError("Pi was not found; pass its path with --pi")
    program = installation.entry or _get_declared_program(installation)
    if not program.is_file() or program.suffix == ".ts":
        raise BundleError(f"the Pi in {installation.package.directory} is not built; name the script that starts it")
    return program


def _find_node(layout: Layout) -> Path:
    from bundler.pi.execution.runtime import find_runtime  # it loads pydantic, which would delay the start of Pi

    runtime = find_runtime(layout)
    node = (runtime and runtime.path) or find_program("node", layout.environ)
    if node is None:
        raise BundleError("Pi needs Node, and there is no node on PATH")
    return node


def _get_declared_program(installation: Installation) -> Path:
    package = installation.package
    if installation.compiled:
        return package.directory / (package.app_name + (".exe" if os.name == "nt" else ""))
    commands = as_object(read_object(package.directory / "package.json").get("bin"))
    return package.directory / (as_text(next(iter(commands.values()), None)) or "dist/cli.js")
