"""Mapping of a stack frame in Pi's compiled code to the source file in Pi's repository."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from bundler.pi.crash.stacks import RawFrame
from bundler.pi.install.package import OLD_PACKAGE, PACKAGE, Installation
from bundler.pi.jsonfile import read_text

_LIBRARIES = {"pi-agent-core": "agent", "pi-ai": "ai", "pi-tui": "tui", "pi-mcp": "mcp", "pi-codemode": "codemode"}
_PACKAGE_DIRECTORIES = {"pi-coding-agent": "coding-agent", **_LIBRARIES}
_COMPILED_FILE = r".*/(pi-[a-z-]+)/dist/(?!bundle/)(.+)\.js"
_BUNDLED_FILE = r"/dist/bundle/|/\$bunfs/|/~BUN/"


def map_source_files(frames: Collection[RawFrame], installation: Installation | None) -> dict[RawFrame, str]:
    """Return the source file of each of Pi's `frames` that has one, as a path under `packages/` in Pi's repository.

    The minified bundle has no source map, but keeps function names. A name that exactly one unbundled module of
    `installation` declares identifies that module. Only paths of existing modules are returned.
    """
    if installation is None or installation.package.name not in (PACKAGE, OLD_PACKAGE):  # a fork can be private
        return {}
    directories = {name: installation.find_dependency(name) for name in _LIBRARIES}
    directories["pi-coding-agent"] = installation.package.directory
    roots = {name: directory / "dist" for name, directory in directories.items() if directory}
    sources, bundled_frames = {}, {}
    for frame in frames:
        path = (frame.file or "").replace("\\", "/")
        if re.search(_BUNDLED_FILE, path):
            bundled_frames[frame] = _list_declared_names(frame.function or "")
        elif (match := re.fullmatch(_COMPILED_FILE, path)) and _has_module(roots.get(match[1]), match[2]):
            sources[frame] = _format_source_path(match[1], match[2])
    modules = _find_declarations({name for names in bundled_frames.values() for name in names}, roots)
    for frame, names in bundled_frames.items():
        if unique := next((modules[name] for name in names if len(modules[name]) == 1), None):
            sources[frame] = min(unique)
    return sources


def _has_module(root: Path | None, module: str) -> bool:
    return root is not None and ".." not in module and bool(read_text(root / f"{module}.js"))


def _list_declared_names(function: str) -> list[str]:
    """Return the source names that `function` can have. esbuild renames `Name` to `_Name` or `Name2`."""
    owner, _, member = function.rpartition(".")
    name = owner if owner not in ("", "Object", "Module", "Function") else member
    return list(dict.fromkeys([name, name.lstrip("_").rstrip("0123456789")])) if name.isidentifier() else []


def _find_declarations(names: set[str], roots: dict[str, Path]) -> defaultdict[str, set[str]]:
    modules: defaultdict[str, set[str]] = defaultdict(set)
    alternatives = "|".join(map(re.escape, names))
    declaration = re.compile(
        rf"(?:function\*?|class) ({alternatives})\b|const ({alternatives}) = (?:async )?(?:\(|function)"
    )
    for package, root in roots.items() if names else ():
        for file in _iter_modules(root):
            source_path = _format_source_path(package, file.relative_to(root).as_posix().removesuffix(".js"))
            for match in declaration.finditer(read_text(file)):
                modules[match[1] or match[2]].add(source_path)
    return modules


def _iter_modules(root: Path) -> Iterator[Path]:
    for directory, subdirectories, files in root.walk():
        subdirectories[:] = [name for name in subdirectories if name not in ("bundle", "vendor", "data")]
        yield from (directory / name for name in files if name.endswith(".js") and f"{name}.map" in files)


def _format_source_path(package: str, module: str) -> str:
    return f"{_PACKAGE_DIRECTORIES[package]}/src/{module}.ts"
