"""What an extension registers and imports, found by searching its source text. Nothing is executed.

The search cannot see computed names or tell whether a statement runs, so rules treat the result as a likely one.
"""

import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from msgspec import Struct

from bundler.cache import load_cached
from bundler.files import read_bytes
from bundler.limits import MAX_EXTENSION_FILES, MAX_EXTENSION_NAMES, MAX_EXTENSION_SOURCE_BYTES
from bundler.pi.layout import Layout
from redaction.decoding import decode_bytes

SCRIPT_SUFFIXES = (".ts", ".js", ".mjs", ".cjs", ".mts", ".tsx")
_COMMENT = r"\n[ \t]*+(?://|/?\*).*"
# Each pattern starts with a literal, which `re` finds several times faster than an alternation.
_RELATIVE_IMPORTS = [
    rf"""{keyword}\s*+\(?["'](\.\.?/[^"'\n]{{1,200}}+)["']""" for keyword in ("from", "import", "require")
]
_PI_IMPORT = (
    r"""import\s*+\{([^{}]{1,4000}+)\}\s*+from\s*+["']@(?:earendil-works|mariozechner)/"""
    r"""(pi-(?:coding-agent|ai|tui|agent-core))["']"""
)
_STRING = r"""["'`]([\w-]{1,64})["'`]"""
_NAME = rf"name:\s*+(?:{_STRING}|(?:[\w$]++\.)*+([\w$]{{1,64}}+))"
# Of Pi's object types, only a tool definition has both a name and a label.
_TOOL_NAMES = (
    rf"{_NAME}(?: as const)?\s*+,(?:\s*+\.\.\.[\w$]++,)?\s*+label\b",
    rf"Tool(?:(?<=registerTool)|(?<=defineTool))(?:<[^(\n]{{1,80}}>)?\(\s*+\{{\s*+{_NAME}",
)
_SPREAD_BUILT_IN = r"registerTool\(\s*+(?:\{\s*+\.\.\.)?create(Read|Bash|Edit|Write|Grep|Find|Ls)Tool"
_HANDLER = r"""\.on\(\s*+["'`]([a-z_]{1,40})["'`]"""
_EXPORT = (
    r"""(?m)^export (?:\{([^}]*)\}|\* from "([^"]+)"|\* as (\w+)"""
    r"|(?:async )?(?:function\*?|class|const|let|var) ([\w$]+))"
)


class SourceSummary(Struct):
    tools: set[str]
    events: set[str]
    """First arguments of `.on()` calls, on any object."""
    has_tools: bool
    has_provider: bool
    imports: set[tuple[str, str]]
    """`(library, name)` for each import from Pi's libraries that is used as a value."""


def summarize_extension(entry_path: str, root: str, *, is_installed: bool) -> SourceSummary:
    """Search `entry_path` and the files under `root` that it imports.

    If `is_installed`, `root` is a package that only an update changes, so the result is cached.
    """

    def search_sources() -> SourceSummary:
        sources = list(_iter_sources(entry_path, root))
        text = "\n".join(sources)
        has_tools = "registerTool" in text
        return SourceSummary(
            tools=set(_iter_tool_names(text) if has_tools else ()),
            events=set(re.findall(_HANDLER, text)),
            has_tools=has_tools,
            has_provider="registerProvider" in text,
            imports={item for source in sources for item in _iter_value_imports(source)},
        )

    if not is_installed:
        return search_sources()
    paths = (entry_path, os.path.join(root, "package.json"), os.path.join(root, ".git", "index"))
    revision = [os.stat(path).st_ctime_ns for path in paths if os.path.exists(path)]
    return load_cached(f"extension {entry_path}", revision, SourceSummary, search_sources)


def find_missing_exports(summary: SourceSummary, layout: Layout) -> list[str]:
    """Return the names that `summary` imports from Pi and that the Pi of `layout` does not export."""
    if not layout.installation:
        return []
    missing = []
    for library, name in sorted(summary.imports):
        directory = layout.package_dir if library == "pi-coding-agent" else layout.installation.find_dependency(library)
        exports = _load_exports(directory, layout.version) if directory else None
        # Pi adds TypeBox's `Type` to the pi-ai module that extensions receive.
        if exports and name not in exports and name != "Type":
            missing.append(name)
    return missing


def _iter_sources(entry_path: str, root: str) -> Iterator[str]:
    paths, remaining_bytes = [entry_path], MAX_EXTENSION_SOURCE_BYTES
    prefix, targets = os.path.join(root, ""), set()
    for path in paths:
        try:
            content = read_bytes(path, remaining_bytes)
        except OSError:
            continue
        remaining_bytes -= len(content)
        source = re.sub(_COMMENT, "", "\n" + decode_bytes(content))
        yield source
        for specifier in dict.fromkeys(match for pattern in _RELATIVE_IMPORTS for match in re.findall(pattern, source)):
            target = os.path.normpath(os.path.join(os.path.dirname(path), specifier))
            if target not in targets and len(paths) < MAX_EXTENSION_FILES and (target + os.sep).startswith(prefix):
                targets.add(target)
                if (imported := _resolve_import(target)) and imported not in paths:
                    paths.append(imported)


def _resolve_import(path: str) -> str | None:
    stem = path.removesuffix(".js")  # TypeScript imports a .ts file by its .js name
    candidates = (path, f"{stem}.ts", f"{stem}.js", os.path.join(path, "index.ts"), os.path.join(path, "index.js"))
    return next((file for file in candidates if file.endswith(SCRIPT_SUFFIXES) and os.path.isfile(file)), None)


def _iter_tool_names(source: str) -> Iterator[str]:
    """Yield literal names, and the values of constants and properties that are used as names."""
    yield from map(str.lower, re.findall(_SPREAD_BUILT_IN, source))
    matches = dict.fromkeys(match for pattern in _TOOL_NAMES for match in re.findall(pattern, source))
    yield from (literal for literal, _ in matches if literal)
    for identifier in [identifier for _, identifier in matches if identifier not in ("", "name")][:MAX_EXTENSION_NAMES]:
        definitions = re.finditer(rf"{re.escape(identifier)}\s*+[:=]\s*+{_STRING}", source)
        yield from islice((match[1] for match in definitions if not source[match.start() - 1].isalnum()), 1)


def _iter_value_imports(source: str) -> Iterator[tuple[str, str]]:
    """TypeScript erases an import that is only used as a type, so a removed type is harmless."""
    imports = {
        words[-1]: (library, words[0])
        for specifiers, library in re.findall(_PI_IMPORT, source)
        for words in map(str.split, specifiers.split(","))
        if words and words[0] != "type"
    }
    for name in list(imports)[:MAX_EXTENSION_NAMES]:
        if any(use in source for use in (f"{name}(", f"{name}.", f"...{name}")):
            yield imports[name]


@cache
def _load_exports(directory: Path, version: tuple[int, ...] | None) -> set[str]:
    """Return the names that the library in `directory` exports, or an empty set if they cannot all be determined."""

    def read_exports() -> set[str]:
        entries = [path for name in ("index.js", "compat.js") if (path := directory / "dist" / name).is_file()]
        try:
            return _read_exports(entries)
        except OSError:
            return set()

    return load_cached(f"exports {directory}", version, set[str], read_exports)


def _read_exports(paths: list[Path]) -> set[str]:
    """Raises `OSError` if a module is unreadable, which includes a re-export of another package."""
    names: set[str] = set()
    for path in paths:
        source = re.sub(r"//.*", "", decode_bytes(read_bytes(path, MAX_EXTENSION_SOURCE_BYTES)))
        for specifiers, module, namespace, declared in re.findall(_EXPORT, source):
            names.update(
                words[-1] for words in map(str.split, f"{specifiers},{namespace},{declared}".split(",")) if words
            )
            if module and (target := Path(os.path.normpath(path.parent / module))) not in paths:
                paths.append(target)
    return names
