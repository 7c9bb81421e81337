"""Resolution of a command or directory to Pi's package."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from bundler.limits import MAX_WRAPPER_DEPTH
from bundler.pi.install.programs import find_program, resolve_real_path
from bundler.pi.install.wrappers import read_head, read_wrapper
from bundler.pi.json_values import as_object, as_text
from bundler.pi.jsonfile import read_object, read_text

PACKAGE = "@earendil-works/pi-coding-agent"
OLD_PACKAGE = "@mariozechner/pi-coding-agent"
_RUNTIMES = ("node", "nodejs", "bun")
_SCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".ts")


class PiPackage(NamedTuple):
    """The fields of the package.json of Pi or a fork."""

    directory: Path
    name: str | None
    version: str | None
    app_name: str
    config_dir: str
    node_range: str | None


class Installation(NamedTuple):
    """A Pi package and the way that its command starts it."""

    package: PiPackage
    entry: Path | None = None
    """The script or binary that the command finally executes."""
    runtime: Path | None = None
    """The Node or Bun executable that a wrapper script specifies."""
    path: tuple[str, ...] = ()
    """The directories that wrapper scripts prepend to PATH."""

    @property
    def compiled(self) -> bool:
        """Whether this is a release binary, which embeds Bun and has its package.json in the same directory."""
        directory = self.package.directory
        if self.entry:
            return self.entry.suffix not in _SCRIPT_SUFFIXES and not read_head(self.entry).startswith("#!")
        return os.path.isdir(directory / "theme") and not os.path.isdir(directory / "dist")

    def find_dependency(self, name: str) -> Path | None:
        """Return the directory of the Pi library `name`, such as `pi-ai`, by Node's module resolution."""
        for directory in (self.package.directory, *self.package.directory.parents):
            for scope in ("@earendil-works", "@mariozechner"):
                if os.path.isdir(library := directory / "node_modules" / scope / name):
                    return library
        return None


def read_package(directory: Path) -> PiPackage | None:
    """Return the package in `directory` if it is Pi or a fork."""
    manifest = read_object(directory / "package.json")
    name = as_text(manifest.get("name"))
    if "piConfig" not in manifest and not name.endswith("/pi-coding-agent"):
        return None
    brand = as_object(manifest.get("piConfig"))
    return PiPackage(
        directory=resolve_real_path(directory),
        name=name or None,
        version=as_text(manifest.get("version")) or None,
        app_name=as_text(brand.get("name")) or "pi",
        config_dir=as_text(brand.get("configDir")) or ".pi",
        node_range=as_text(as_object(manifest.get("engines")).get("node")) or None,
    )


def find_installation(directory: Path) -> Installation | None:
    """Find Pi in `directory`: its package directory, a project or prefix that contains it, or a source checkout."""
    subpaths = [
        f"{modules}/{name}" for name in (PACKAGE, OLD_PACKAGE) for modules in ("node_modules", "lib/node_modules")
    ]
    packages = (read_package(directory / subpath) for subpath in ("", *subpaths, "packages/coding-agent"))
    return next((Installation(package) for package in packages if package), None)


def resolve_command(command: Path, environ: Mapping[str, str], home: Path) -> Installation | None:
    """Return the installation that `command` starts, following symlinks, shims and wrapper scripts.

    `environ` and `home` expand the paths in them.
    """
    seen: set[Path] = set()

    def resolve_file(file: Path, depth: int) -> Installation | None:
        target = resolve_real_path(file)
        if target.stem == "volta-shim" or file.parent.parent.name.lower() in (".volta", "volta"):
            return _resolve_volta_shim(file)
        if target in seen or depth > MAX_WRAPPER_DEPTH:
            return None
        seen.add(target)
        if package := _find_containing_package(target):
            return Installation(package, target)
        if "node_modules" in target.parts and target.parent.name != ".bin":
            return None  # an executable of another package
        wrapper = read_wrapper(target, environ, home)
        runtime = next((named for named in wrapper.files if named.stem in _RUNTIMES), None)
        # The last file that a wrapper names is normally the one that it executes.
        inner = (resolve_file(named, depth + 1) for named in reversed(wrapper.files) if named.stem not in _RUNTIMES)
        found = (
            _resolve_managed_install(target) or _resolve_asdf_shim(target, environ) or next(filter(None, inner), None)
        )
        if not found and wrapper.package_dir:
            found = find_installation(wrapper.package_dir)
        return found and found._replace(runtime=found.runtime or runtime, path=(*found.path, *wrapper.path))

    return resolve_file(command, 0)


def parse_version_numbers(text: str | None) -> tuple[int, ...] | None:
    """Return up to three numeric components of the first version in `text`, or None."""
    match = re.search(r"[0-9]{1,6}(?:\.[0-9]{1,6}){0,2}", text or "")
    return tuple(map(int, match[0].split("."))) if match else None


def _find_containing_package(file: Path) -> PiPackage | None:
    """Return the Pi package that contains `file`. The copy of package.json in dist/ is ignored."""
    for directory in file.parents[:4]:
        if directory.name in ("node_modules", ".bin"):
            break
        if directory.name != "dist" and os.path.isfile(directory / "package.json"):
            return read_package(directory)
    return None


def _resolve_managed_install(launcher: Path) -> Installation | None:
    """Resolve a `launcher` of Pi's installer, which names the active release in `install/current-version`."""
    root = launcher.parent.parent / "install"
    version = read_text(root / "current-version").strip()
    return find_installation(root / "releases" / version) if version else None


def _resolve_volta_shim(shim: Path) -> Installation | None:
    """Resolve a Volta `shim` to its package and to the Node version that Volta pinned at install time."""
    tools = shim.parent.parent / "tools"
    tool = read_object(tools / "user" / "bins" / f"{shim.stem}.json")
    name = as_text(tool.get("package"))
    if not name:
        return None
    image = tools / "image" / "packages" / name
    package = read_package(image / "lib" / "node_modules" / name) or read_package(image / "node_modules" / name)
    node = tools / "image" / "node" / str(as_object(tool.get("platform")).get("node"))
    return package and Installation(package, path=(str(node / "bin"), str(node)))


def _resolve_asdf_shim(shim: Path, environ: Mapping[str, str]) -> Installation | None:
    """Resolve an asdf `shim`, whose comments list the Node versions that provide the command."""
    for version in re.findall(r"(?m)^# asdf-plugin: nodejs (\S+)", read_head(shim)):
        programs = str(shim.parent.parent / "installs" / "nodejs" / version / "bin")
        command = find_program(shim.name, environ, [programs])
        if command and (package := _find_containing_package(resolve_real_path(command))):
            return Installation(package, resolve_real_path(command), path=(programs,))
    return None
