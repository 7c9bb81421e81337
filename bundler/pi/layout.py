"""Location of the Pi installation and its directories."""

import os
import stat
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from bundler.errors import BundleError
from bundler.files import make_file_error
from bundler.pi.install.forks import find_fork_commands
from bundler.pi.install.package import (
    Installation,
    PiPackage,
    find_installation,
    parse_version_numbers,
    read_package,
    resolve_command,
)
from bundler.pi.install.programs import expand_home, find_program, find_programs
from bundler.pi.json_values import as_text
from bundler.pi.jsonfile import read_object

_NO_HOME = "/nonexistent"  # for a user with no HOME and no entry in /etc/passwd, as in some containers


class Layout(NamedTuple):
    """The environment, directories and version of the Pi that a bundle describes."""

    environ: Mapping[str, str]
    home: Path
    cwd: Path
    agent_dir: Path
    config_dir: str = ".pi"
    """The name of the project configuration directory, which a fork can change."""
    env_prefix: str = "PI"
    package_dir: Path | None = None
    version: tuple[int, ...] | None = None
    installation: Installation | None = None
    identity: PiPackage | None = None
    """The package that supplies Pi's name and version: the installed one, unless PI_PACKAGE_DIR overrides it."""

    @property
    def app_name(self) -> str:
        return self.identity.app_name if self.identity else "pi"

    def is_at_least(self, *version: int) -> bool:
        """Whether the installed Pi is `version` or newer. An unknown version counts as the newest."""
        return self.version is None or self.version >= version


def locate_pi(
    environ: Mapping[str, str], *, cwd: Path | None = None, agent_dir: Path | None = None, pi: Path | None = None
) -> Layout:
    """Locate Pi with the PATH of `environ`. `cwd`, `agent_dir` and `pi` override the detected values.

    Raises `BundleError` if one of these three paths is invalid.
    """
    if sys.platform == "win32":
        environ = {name.upper(): value for name, value in environ.items()}
    home = _get_home_directory(environ)
    cwd = _resolve_directory_option("--cwd", cwd, home) if cwd else _get_current_directory(home)
    installation = _resolve_pi_option(pi, environ, home) if pi else next(_iter_installations(environ, home, cwd), None)

    override = environ.get("PI_PACKAGE_DIR")
    identity = read_package(cwd / expand_home(override, home)) if override else None
    if identity and not installation:
        installation = Installation(identity)
    identity = identity or (installation.package if installation else None)

    config_dir, prefix = (identity.config_dir, identity.app_name.upper()) if identity else (".pi", "PI")
    if agent_dir:
        agent_dir = _resolve_directory_option("--agent-dir", agent_dir, home)
    elif chosen := environ.get(f"{prefix}_CODING_AGENT_DIR"):
        agent_dir = Path(os.path.normpath(cwd / expand_home(chosen, home)))
    return Layout(
        environ=environ,
        home=home,
        cwd=cwd,
        agent_dir=agent_dir or home / config_dir / "agent",
        config_dir=config_dir,
        env_prefix=prefix,
        package_dir=installation.package.directory if installation else None,
        version=_read_upstream_version(installation),
        installation=installation,
        identity=identity,
    )


def iter_installations_on_path(name: str, environ: Mapping[str, str], home: Path) -> Iterator[Installation]:
    """Yield the installation behind each command called `name` on the PATH of `environ`.

    `home` expands the paths in wrapper scripts.
    """
    return filter(None, (resolve_command(command, environ, home) for command in find_programs(name, environ)))


def _iter_installations(environ: Mapping[str, str], home: Path, cwd: Path) -> Iterator[Installation]:
    yield from iter_installations_on_path("pi", environ, home)
    # An SDK host has Pi as a dependency, and no `pi` command.
    yield from filter(None, map(find_installation, (cwd, *cwd.parents)))
    yield from filter(None, (resolve_command(command, environ, home) for command in find_fork_commands(environ, home)))


def _resolve_pi_option(named: Path, environ: Mapping[str, str], home: Path) -> Installation:
    path = expand_home(str(named), home)
    if len(path.parts) == 1 and not os.path.lexists(path):
        path = find_program(path.name, environ) or path
    path, is_directory = _stat_option_path("--pi", path)
    installation = find_installation(path) if is_directory else resolve_command(path, environ, home)
    if not installation:
        raise BundleError(f"--pi {named}: not Pi; expected its command, its cli.js or its package directory")
    return installation


def _resolve_directory_option(option: str, named: Path, home: Path) -> Path:
    path, is_directory = _stat_option_path(option, expand_home(str(named), home))
    if not is_directory:
        raise BundleError(f"{option} {named}: not a directory")
    return path


def _stat_option_path(option: str, path: Path) -> tuple[Path, bool]:
    """Return the absolute `path` and whether it is a directory. Raises `BundleError`, which names `option`."""
    try:
        return Path(os.path.abspath(path)), stat.S_ISDIR(os.stat(path).st_mode)
    except OSError as error:
        raise make_file_error(option, path, error) from None


def _get_current_directory(home: Path) -> Path:
    try:
        return Path.cwd()
    except OSError:  # the working directory was deleted
        return home


def _get_home_directory(environ: Mapping[str, str]) -> Path:
    """Return the same directory as Node's `os.homedir()`, which ignores HOME on Windows."""
    named = environ.get("USERPROFILE" if sys.platform == "win32" else "HOME")
    home = named or os.path.expanduser("~")
    return Path(os.path.abspath(_NO_HOME if home == "~" else home))


def _read_upstream_version(installation: Installation | None) -> tuple[int, ...] | None:
    """Return the upstream Pi version of `installation`. For a fork, this is the version of its pi-agent-core
    dependency.
    """
    if not installation:
        return None
    package = installation.package
    if (package.name or "").endswith("/pi-coding-agent"):
        return parse_version_numbers(package.version)
    core = installation.find_dependency("pi-agent-core")
    return parse_version_numbers(as_text(read_object(core / "package.json").get("version"))) if core else None
