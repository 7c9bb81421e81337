"""The installed programs that templates are read from, and the byte ranges of each that contain strings."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec import Struct

from bundler.files import open_regular
from bundler.limits import (
    KIB,
    MAX_DEPENDENCY_FILES,
    MAX_TEMPLATE_FILE_BYTES,
    MAX_TEMPLATE_FILES,
    MAX_TEMPLATE_PACKAGES,
    MIB,
)
from bundler.pi.execution.runtime import find_runtime_program
from bundler.pi.jsonfile import read_object
from bundler.pi.layout import Layout
from bundler.pi.resources.extension_source import SCRIPT_SUFFIXES
from bundler.privacy.packages import PackageEvidence

# Version managers install shims, which are smaller than this and contain none of Node's messages.
_MIN_RUNTIME_BYTES = 10 * MIB
_BLOCK_BYTES, _SAMPLE_BYTES = 32 * KIB, 512
_MAX_RANGE_BYTES, _RANGE_OVERLAP_BYTES = 1 * MIB, 2 * KIB
_SKIPPED_SUFFIXES = (".d.ts", ".d.mts", ".min.js", ".test.ts", ".test.js", ".spec.ts", ".spec.js")
# Tests and examples are not the program, and the other directories repeat it in another module format.
_SKIPPED_DIRECTORIES = frozenset(
    ["node_modules", "test", "tests", "__tests__", "fixtures", "examples", "docs", "dist-types", "dist-es", "umd"]
)


class FileRange(Struct, frozen=True, array_like=True):
    path: str
    start: int
    end: int

    def read_bytes(self) -> bytes:
        """Return the bytes of this range, or none if the file cannot be read."""
        with suppress(OSError), open_regular(self.path) as file:
            file.seek(self.start)
            return file.read(self.end - self.start)
        return b""


class ProgramSource(Struct, frozen=True):
    path: Path
    kind: Literal["executable", "scripts", "dependencies"]
    """`scripts`: the file or directory `path`. `dependencies`: the packages that the one at `path` depends on."""
    is_public: bool

    @property
    def cache_name(self) -> str:
        return f"templates:{self.kind}:{self.path}"

    def get_version_stamp(self) -> str:
        """Return a string that changes when the program is upgraded or reinstalled."""
        with suppress(OSError):
            status = os.stat(self.path / "package.json" if os.path.isdir(self.path) else self.path)
            return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        return ""

    def list_ranges(self, packages: PackageEvidence) -> Iterator[FileRange]:
        """Yield the ranges that may contain string literals. Dependencies that `packages` finds private are skipped."""
        if self.kind == "executable":
            return _list_text_ranges(self.path)
        if self.kind == "scripts":
            return islice(_list_scripts(str(self.path)), MAX_TEMPLATE_FILES)
        return islice(self._list_dependency_scripts(packages), MAX_TEMPLATE_FILES)

    def _list_dependency_scripts(self, packages: PackageEvidence) -> Iterator[FileRange]:
        """A dependency in the package's own npm scope is a part of the same program, so it has no separate limit."""
        for directory in _list_dependencies(self.path, packages):
            is_same_scope = directory.parent.name == self.path.parent.name != "node_modules"
            yield from islice(_list_scripts(str(directory)), None if is_same_scope else MAX_DEPENDENCY_FILES)


def list_sources(layout: Layout, packages: PackageEvidence, code_paths: Iterable[str]) -> list[ProgramSource]:
    """Return the sources of the Pi of `layout` and the public `packages`, in search order. `code_paths` are the
    extensions and the files in stack frames.
    """
    public_directories = [Path(directory) for directory in packages.list_public_directories()]
    executables = _list_runtime_files(layout)
    sources = []
    if layout.package_dir and layout.installation:
        if layout.installation.compiled and layout.installation.entry:
            executables = [layout.installation.entry]
        if packages.is_public_file(str(layout.package_dir / "package.json")):
            public_directories.insert(0, layout.package_dir)
        else:
            sources.append(ProgramSource(layout.package_dir, "scripts", is_public=False))
    sources += [
        ProgramSource(path, "scripts", packages.is_public_file(str(path)))
        for path in islice(dict.fromkeys(_list_local_paths(code_paths)), MAX_TEMPLATE_PACKAGES)
        if path.is_file() or not any(map(path.is_relative_to, public_directories))
    ]
    sources += [ProgramSource(directory, "scripts", is_public=True) for directory in public_directories]
    sources += [ProgramSource(executable, "executable", is_public=True) for executable in executables]
    return sources + [ProgramSource(directory, "dependencies", is_public=True) for directory in public_directories]


def find_private_declarations(layout: Layout, packages: PackageEvidence, code_paths: Iterable[str]) -> set[str]:
    """Return the names that the private extensions among `code_paths` assign, such as the names of their tools."""
    return {
        name.decode()
        for source in list_sources(layout, packages, code_paths)
        if not source.is_public and source.path != layout.package_dir
        for file_range in source.list_ranges(packages)
        for name in re.findall(rb"""[:=]\s*["'`]([\w.-]+)["'`]""", file_range.read_bytes())
    }


def _list_local_paths(paths: Iterable[str]) -> Iterator[Path]:
    """A stack names a module by path or file URL. A UNC path is skipped, since reading it would use the network."""
    for text in paths:
        with suppress(ValueError, OSError):
            path = Path.from_uri(text) if text.startswith("file:///") else Path(text)
            if path.is_absolute() and not str(path).startswith(("//", "\\\\")) and os.path.exists(path):
                yield path


def _list_runtime_files(layout: Layout) -> list[Path]:
    """Return the runtime's executable, or the shared library that Debian and Homebrew put its code in."""
    with suppress(OSError):
        if program := find_runtime_program(layout):
            if program.stat().st_size >= _MIN_RUNTIME_BYTES:
                return [program]
            patterns = ("lib/libnode.*", "lib64/libnode.*", "lib/*-linux-*/libnode.*")
            return [path for pattern in patterns for path in program.parent.parent.glob(pattern)][:1]
    return []


def _list_text_ranges(executable: Path) -> Iterator[FileRange]:
    """Sample each block for English text: nine tenths of a runtime is machine code and Unicode tables."""
    ranges: list[list[int]] = []
    has_words = re.compile(rb" [a-z]{2,} [a-z]{2}|\n  +[a-z}]").search
    with suppress(OSError), open_regular(executable) as file:
        for offset in range(0, os.fstat(file.fileno()).st_size, _BLOCK_BYTES):
            file.seek(offset)
            if has_words(file.read1(_SAMPLE_BYTES)):
                if not ranges or ranges[-1][1] < offset - 2 * _BLOCK_BYTES:
                    ranges.append([max(0, offset - 2 * _BLOCK_BYTES), 0])
                ranges[-1][1] = offset + 2 * _BLOCK_BYTES
    for start, end in ranges:
        yield from _split_range(str(executable), start, end)


def _split_range(path: str, start: int, end: int) -> Iterator[FileRange]:
    for offset in range(start, end, _MAX_RANGE_BYTES):
        yield FileRange(path, offset, min(end, offset + _MAX_RANGE_BYTES + _RANGE_OVERLAP_BYTES))


def _list_scripts(root: str) -> Iterator[FileRange]:
    """Yield the script `root`, or the scripts under it breadth first. Each module is listed in one format."""
    if os.path.isfile(root):
        yield from _split_script(root)
    queue = [root]
    for directory in queue:
        try:
            entries = {entry.name: entry for entry in os.scandir(directory)}
        except OSError:
            continue
        stems = set[str]()
        for name in sorted(entries):
            if entries[name].is_dir(follow_symlinks=False):
                if not _is_skipped_directory(name, entries):
                    queue.append(entries[name].path)
            elif _is_script(name) and (stem := name.rpartition(".")[0]) not in stems:
                stems.add(stem)
                yield from _split_script(entries[name].path)


def _is_script(name: str) -> bool:
    return name.endswith(SCRIPT_SUFFIXES) and not name.endswith(_SKIPPED_SUFFIXES)


def _is_skipped_directory(name: str, siblings: Container[str]) -> bool:
    is_build_input = name == "src" and "dist" in siblings and "package.json" in siblings
    is_pi_bundle = name == "bundle" and "main.js" in siblings  # it repeats dist/ and the dependencies
    return name in _SKIPPED_DIRECTORIES or name.startswith(".") or is_build_input or is_pi_bundle


def _split_script(path: str) -> Iterator[FileRange]:
    with suppress(OSError):
        yield from _split_range(path, 0, min(os.stat(path).st_size, MAX_TEMPLATE_FILE_BYTES))


def _list_dependencies(package: Path, packages: PackageEvidence) -> Iterator[Path]:
    """Yield the public dependencies of `package`, breadth first, as Node resolves them."""
    queue, seen = [package], set[str]()
    for directory in queue:
        dependencies = read_object(directory / "package.json").get("dependencies")
        for name in dependencies if isinstance(dependencies, dict) else ():
            if name in seen or name.startswith("@types/") or ".." in name or len(seen) >= MAX_TEMPLATE_PACKAGES:
                continue
            seen.add(name)
            candidates = (f"{parent}/node_modules/{name}" for parent in (directory, *directory.parents))
            found = next(filter(os.path.isdir, candidates), None)
            if found and packages.is_public_file(os.path.join(found, "package.json")):
                queue.append(Path(os.path.realpath(found)))
                yield queue[-1]
