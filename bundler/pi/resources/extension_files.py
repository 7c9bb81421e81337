"""Discovery of the extension files in a directory, including those that Pi silently skips."""

import os
import re
from collections.abc import Iterator

from bundler.model.resources import SkipReason
from bundler.pi.resources.disk import filter_valid_paths, read_package_json, read_utf8_text
from bundler.pi.resources.ignore import IgnoreRules
from bundler.pi.resources.scan import DirectoryEntry, DirectoryScanner, ResourceCandidate

_LOADED_SUFFIXES = (".ts", ".js")
_SCRIPT_SUFFIXES = (*_LOADED_SUFFIXES, ".mjs", ".cjs", ".mts", ".cts", ".tsx", ".jsx", ".ts.txt", ".js.txt")
_NOT_ENTRY_POINTS = (".d.ts", ".test.ts", ".test.js", ".spec.ts", ".spec.js", ".config.ts", ".config.js", ".config.mjs")
_FACTORY = r"export\s+default|module\.exports\s*="
_USES_PI = r"ExtensionAPI|ExtensionFactory|\bpi\.(?:on|register\w+)\(|\(\s*_?pi\s*[):]"


def find_extensions(directory: str, scanner: DirectoryScanner, *, include_skipped: bool) -> list[ResourceCandidate]:
    """Return the extensions that `scanner` finds in `directory`.

    With `include_skipped`, also return the skipped files that look like extensions. A package has unrelated scripts.
    """
    own_entries = _find_entry_points(directory, scanner)
    if _has_loadable_candidate(own_entries) and not include_skipped:
        return own_entries
    found = list(_search_directory(directory, scanner))
    if _has_loadable_candidate(own_entries):
        own_paths = {entry.path for entry in own_entries}
        found = [other._replace(skip=other.skip or "shadowed") for other in found if other.path not in own_paths]
    found = own_entries + found
    loaded = [candidate for candidate in found if candidate.skip is None]
    return [
        candidate
        for candidate in found
        if candidate.skip is None or (include_skipped and _is_intended_extension(candidate, loaded))
    ]


def _has_loadable_candidate(candidates: list[ResourceCandidate]) -> bool:
    return any(candidate.skip is None for candidate in candidates)


def _find_entry_points(directory: str, scanner: DirectoryScanner) -> list[ResourceCandidate]:
    """Return the entries of the `pi.extensions` manifest in `directory`, or else its index file."""
    manifest = read_package_json(directory, scanner.layout).get("pi")
    entries = filter_valid_paths(manifest.get("extensions")) if isinstance(manifest, dict) else []
    paths = (os.path.normpath(os.path.join(directory, entry)) for entry in entries)
    listed = [ResourceCandidate.from_path(path, None if os.path.exists(path) else "missing") for path in paths]
    if not _has_loadable_candidate(listed):
        for name in ("index.ts", "index.js"):
            if os.path.exists(path := os.path.join(directory, name)):
                return [ResourceCandidate.from_path(path)]
    return listed


def _search_directory(directory: str, scanner: DirectoryScanner) -> Iterator[ResourceCandidate]:
    items = scanner.list_directory(directory, os.path.realpath(directory))
    ignore = IgnoreRules()
    ignore.read_ignore_files(directory, "", items)
    for name, item in items.items():
        if name in ("node_modules", ".git"):
            continue
        relative = name + "/" if item.kind == "directory" else name
        skip: SkipReason | None = "hidden" if name.startswith(".") else ignore.get_skip_reason(relative)
        for candidate in _list_candidates(name, item, scanner):
            yield candidate._replace(skip=skip or candidate.skip)


def _list_candidates(name: str, item: DirectoryEntry, scanner: DirectoryScanner) -> list[ResourceCandidate]:
    if item.kind == "directory":
        return _find_entry_points(item.path, scanner) or [
            inner.to_candidate("wrong-file-name")
            for inner in scanner.list_directory(item.path, item.real_path).values()
            if inner.kind == "file" and _is_script(inner.path)
        ]
    if item.kind == "broken-link":
        return [item.to_candidate("broken-link")]
    if item.kind == "file" and name.endswith(_LOADED_SUFFIXES):
        return [item.to_candidate()]
    return [item.to_candidate("wrong-file-name")] if item.kind == "file" and _is_script(name) else []


def _is_script(name: str) -> bool:
    return name.lower().endswith(_SCRIPT_SUFFIXES) and not name.endswith(_NOT_ENTRY_POINTS)


def _is_intended_extension(candidate: ResourceCandidate, loaded: list[ResourceCandidate]) -> bool:
    """Whether `candidate` exports a factory that uses Pi's API, and no extension in `loaded` imports it."""
    if candidate.skip in ("missing", "broken-link"):
        return True
    source = read_utf8_text(candidate.path)
    if not (re.search(_FACTORY, source) and re.search(_USES_PI, source)):
        return False
    directory, name = os.path.split(candidate.path)
    stem = name.rpartition(".")[0]
    imported = "/" + re.escape(os.path.basename(directory) if stem == "index" else stem) + r"(?:/index)?(?:\.\w+)?[\"']"
    return not any(re.search(imported, read_utf8_text(other.path)) for other in loaded)
