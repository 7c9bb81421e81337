"""Discovery of extensions and skills in Pi's order of precedence. No extension is executed."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from bundler.files import iter_ancestors
from bundler.pi.config.files import PiConfig
from bundler.pi.layout import Layout
from bundler.pi.resources.disk import filter_valid_paths, find_git_root, resolve_settings_path
from bundler.pi.resources.package_files import find_package_resources
from bundler.pi.resources.packages import SettingsScope, find_packages
from bundler.pi.resources.patterns import ResourcePatterns, expand_glob, is_glob, is_override
from bundler.pi.resources.scan import DirectoryScanner
from bundler.pi.resources.search_roots import (
    DiscoveredResource,
    ResourceKind,
    SearchRoot,
    apply_patterns,
    discover_directory,
    discover_path,
    mark_skipped,
)

_SUFFIXES = {"skills": (".md",), "extensions": (".ts", ".js")}


class ResourceDiscovery:
    """Discovers the resources of `layout` and `config`. Project resources are enabled only if `trusted`."""

    def __init__(self, layout: Layout, config: PiConfig, *, trusted: bool) -> None:
        self._layout = layout
        self.scanner = DirectoryScanner(layout)
        project_directory = str(layout.cwd / layout.config_dir)
        boundary = None if trusted else str(find_git_root(layout.cwd) or layout.cwd)
        self._project = SettingsScope("project", project_directory, config.project_settings.effective, boundary)
        self._user = SettingsScope("user", str(layout.agent_dir), config.settings.effective)
        self.packages = find_packages(layout, self._project, self._user)

    def find_resources(self, kind: ResourceKind) -> list[DiscoveredResource]:
        """Return the resources of `kind` that Pi lists, highest precedence first, then those that it skips. Each real
        path appears once.
        """
        scopes = (self._project, self._user)
        found = [item for package in self.packages for item in find_package_resources(package, kind, self.scanner)]
        found += [item for settings in scopes for item in self._search_settings_paths(settings, kind)]
        found += [
            item
            for search_root in self._iter_default_roots(kind)
            for item in self._search_default_root(search_root, kind)
        ]
        for search_root in self._iter_misplaced_roots(kind):
            found += mark_skipped(
                discover_directory(search_root.directory, search_root, kind, self.scanner), "wrong-folder"
            )
        # Pi deduplicates by path in discovery order before it sorts by precedence.
        listed = _deduplicate_resources((item for item in found if item.listed_by_pi), "path")
        skipped = [item for item in found if not item.listed_by_pi]
        return _deduplicate_resources(
            sorted(listed, key=_get_precedence) + sorted(skipped, key=lambda item: item.skip is not None), "real_path"
        )

    def _iter_default_roots(self, kind: ResourceKind) -> Iterator[SearchRoot]:
        layout = self._layout
        yield SearchRoot("pi", os.path.join(self._project.directory, kind), self._project)
        if kind == "skills":
            for directory in self._list_ancestors(find_git_root(layout.cwd)):
                if directory != layout.home:
                    yield SearchRoot("agents", str(directory / ".agents" / kind), self._project)
        yield SearchRoot("pi", os.path.join(self._user.directory, kind), self._user)
        if kind == "skills":
            yield SearchRoot("agents", str(layout.home / ".agents" / kind), self._user)

    def _iter_misplaced_roots(self, kind: ResourceKind) -> Iterator[SearchRoot]:
        """Yield the directories where users commonly put resources, but which Pi does not search."""
        layout = self._layout
        yield SearchRoot("pi", str(layout.home / layout.config_dir / kind), self._user)
        for settings in (self._project, self._user):
            yield SearchRoot("pi", os.path.join(settings.directory, kind.removesuffix("s")), settings)
        if layout.cwd != layout.home:
            yield SearchRoot("pi", os.path.join(self._project.directory, "agent", kind), self._project)
        for directory in self._list_ancestors(find_git_root(layout.cwd) or layout.cwd)[1:]:
            yield SearchRoot("pi", str(directory / layout.config_dir / kind), self._project)

    def _list_ancestors(self, top: Path | None) -> list[Path]:
        directories = list(iter_ancestors(self._layout.cwd))
        return directories[: directories.index(top) + 1] if top else directories

    def _search_default_root(self, search_root: SearchRoot, kind: ResourceKind) -> list[DiscoveredResource]:
        overrides = filter(is_override, _get_settings_entries(search_root.settings, kind))
        patterns = ResourcePatterns(overrides, os.path.dirname(search_root.directory), self._layout)
        return apply_patterns(discover_directory(search_root.directory, search_root, kind, self.scanner), patterns)

    def _search_settings_paths(self, settings: SettingsScope, kind: ResourceKind) -> list[DiscoveredResource]:
        patterns, found = [], []
        for entry in _get_settings_entries(settings, kind):
            if is_override(entry) or is_glob(entry):
                patterns.append(entry)
            elif not entry.startswith("builtin:"):
                path = resolve_settings_path(entry, settings.directory, self._layout)
                found += discover_path(path, SearchRoot("settings", path, settings), kind, self.scanner)
        if not found:
            return [item for pattern in patterns for item in self._expand_unused_pattern(pattern, settings, kind)]
        return apply_patterns(found, ResourcePatterns(patterns, settings.directory, self._layout))

    def _expand_unused_pattern(
        self, pattern: str, settings: SettingsScope, kind: ResourceKind
    ) -> list[DiscoveredResource]:
        """Return the resources that `pattern` was intended to add. In settings, a glob only filters other entries."""
        directory, name = os.path.split(resolve_settings_path(pattern, settings.directory, self._layout))
        if is_override(pattern) or "/" not in pattern or "**" in name or not settings.allows_path(directory):
            return []
        search_root = SearchRoot("settings", directory, settings)
        paths = expand_glob(name, directory) if os.path.isdir(directory) else []
        usable = (path for path in paths if os.path.isdir(path) or path.endswith(_SUFFIXES[kind]))
        return mark_skipped(
            [item for path in usable for item in discover_path(path, search_root, kind, self.scanner)], "only-a-pattern"
        )


def _get_settings_entries(settings: SettingsScope, kind: ResourceKind) -> list[str]:
    entries = settings.data.get(kind)
    if kind == "skills" and isinstance(entries, dict):  # the legacy format, which Pi migrates
        entries = entries.get("customDirectories")
    return filter_valid_paths(entries)


def _get_precedence(item: DiscoveredResource) -> tuple[bool, bool, bool]:
    if item.search_root.package:
        return True, False, False
    return False, item.search_root.settings.scope == "user", item.search_root.kind != "settings"


def _deduplicate_resources(
    found: Iterable[DiscoveredResource], field: Literal["path", "real_path"]
) -> list[DiscoveredResource]:
    first: dict[str, DiscoveredResource] = {}
    for item in found:
        first.setdefault(os.path.normcase(getattr(item, field)), item)
    return list(first.values())
