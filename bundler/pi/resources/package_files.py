"""Discovery of the extensions and skills of one package, with the filters of its settings entry applied."""

import os

from bundler.pi.resources.disk import filter_valid_paths
from bundler.pi.resources.packages import DiscoveredPackage
from bundler.pi.resources.patterns import ResourcePatterns, expand_glob, is_glob, is_override
from bundler.pi.resources.scan import DirectoryScanner, ResourceCandidate
from bundler.pi.resources.search_roots import (
    DiscoveredResource,
    ResourceKind,
    SearchRoot,
    apply_patterns,
    discover_directory,
    discover_path,
    mark_disabled,
    mark_skipped,
)

_RESOURCE_TYPES = ("extensions", "skills", "prompts", "themes")


def find_package_resources(
    package: DiscoveredPackage, kind: ResourceKind, scanner: DirectoryScanner
) -> list[DiscoveredResource]:
    """Return the resources of `kind` that `scanner` finds in `package`, including disabled and skipped ones."""
    if package.problem not in (None, "off-pin"):
        return []
    search_root = SearchRoot("package", package.path, package.settings, package)
    if package.source.kind == "local" and _is_single_extension(package, scanner):
        extension = DiscoveredResource(*ResourceCandidate.from_path(package.path), search_root)
        return [extension] if kind == "extensions" else []
    found = _filter_package_files(package, search_root, kind, scanner)
    if package.problem:
        return [item._replace(skip=item.skip or "off-pin") for item in found if item.skip != "disabled"]
    return found


def _is_single_extension(package: DiscoveredPackage, scanner: DirectoryScanner) -> bool:
    if os.path.isfile(package.path):
        return True
    has_directories = any(os.path.exists(os.path.join(package.path, name)) for name in _RESOURCE_TYPES)
    return package.filters is None and _read_manifest(package, scanner) is None and not has_directories


def _read_manifest(package: DiscoveredPackage, scanner: DirectoryScanner) -> dict[str, list[str]] | None:
    declared = package.package_json.get("pi")
    if not isinstance(declared, dict):
        return None
    lists = {name: declared[name] for name in _RESOURCE_TYPES if isinstance(declared.get(name), list)}
    manifest = {name: entries for name, entries in lists.items() if filter_valid_paths(entries) == entries}
    return None if not manifest and scanner.layout.is_at_least(1, 5) else manifest


def _filter_package_files(
    package: DiscoveredPackage, search_root: SearchRoot, kind: ResourceKind, scanner: DirectoryScanner
) -> list[DiscoveredResource]:
    manifest, filters = _read_manifest(package, scanner), package.filters
    entries = (manifest or {}).get(kind)
    if filters is None and manifest is not None:
        listed = _find_declared_resources(search_root, kind, scanner, entries or [])
        if kind != "skills" or entries in (["skills"], ["./skills"]):
            return listed
        return listed + mark_skipped(_find_declared_resources(search_root, kind, scanner, None), "not-in-manifest")
    if filters is None:
        return _find_declared_resources(search_root, kind, scanner, None)
    is_opt_in = filters.get("autoload") is False
    if kind not in filters and not is_opt_in:
        return _find_declared_resources(search_root, kind, scanner, entries)
    found = _find_declared_resources(search_root, kind, scanner, entries or None)
    filter_entries = filter_valid_paths(filters.get(kind))
    patterns = ResourcePatterns(filter_entries, package.path, scanner.layout)
    if is_opt_in:
        verdicts = ((item, patterns.evaluate_last_match(item.path)) for item in found)
        return [item if enabled else mark_disabled(item) for item, enabled in verdicts if enabled is not None]
    return apply_patterns(found, patterns) if filter_entries else [mark_disabled(item) for item in found]


def _find_declared_resources(
    search_root: SearchRoot, kind: ResourceKind, scanner: DirectoryScanner, entries: list[str] | None
) -> list[DiscoveredResource]:
    """Return the resources that the manifest `entries` declare, or those in the conventional directory if `entries` is
    None.
    """
    if entries is None:
        return discover_directory(os.path.join(search_root.directory, kind), search_root, kind, scanner)
    found = []
    for entry in entries:
        exact = os.path.normpath(os.path.join(search_root.directory, entry))
        if not is_override(entry) and search_root.settings.allows_path(exact):
            paths = expand_glob(entry, search_root.directory) if is_glob(entry) else [exact]
            found += [item for path in paths for item in discover_path(path, search_root, kind, scanner)]
    patterns = ResourcePatterns(filter(is_override, entries), search_root.directory, scanner.layout)
    return [item for item in found if patterns.is_enabled(item.path)]
