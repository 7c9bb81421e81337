"""Search roots, and discovery of the resources under one root."""

import os
from typing import Literal, NamedTuple

from msgspec import Struct

from bundler.model.resources import SkillRoot, SkipReason
from bundler.pi.resources.extension_files import find_extensions
from bundler.pi.resources.packages import DiscoveredPackage, SettingsScope
from bundler.pi.resources.patterns import ResourcePatterns
from bundler.pi.resources.scan import DirectoryScanner, ResourceCandidate
from bundler.pi.resources.skill_files import SkillSearch

ResourceKind = Literal["extensions", "skills"]


class SearchRoot(Struct, frozen=True):
    """The directory where a search starts, and the settings or package that supplied it."""

    kind: SkillRoot
    directory: str
    settings: SettingsScope
    package: DiscoveredPackage | None = None


class DiscoveredResource(NamedTuple):
    """An extension or skill file. `skip` is the reason why Pi does not load it."""

    path: str
    real_path: str
    skip: SkipReason | None
    search_root: SearchRoot

    @property
    def listed_by_pi(self) -> bool:
        """Whether Pi's resource list includes it, either enabled or disabled."""
        return self.skip in (None, "disabled") and self.search_root.settings.trusted


def discover_path(
    path: str, search_root: SearchRoot, kind: ResourceKind, scanner: DirectoryScanner
) -> list[DiscoveredResource]:
    """Return the resources of `kind` that `scanner` finds at `path`, a file or directory of `search_root`."""
    if not search_root.settings.allows_path(path):
        return []
    if os.path.isdir(path):
        return discover_directory(path, search_root, kind, scanner)
    if os.path.isfile(path):
        return [DiscoveredResource(*ResourceCandidate.from_path(path), search_root)]
    return [DiscoveredResource(path, path, "unreadable" if os.path.exists(path) else "missing", search_root)]


def discover_directory(
    directory: str, search_root: SearchRoot, kind: ResourceKind, scanner: DirectoryScanner
) -> list[DiscoveredResource]:
    """Return the resources of `kind` that `scanner` finds in `directory` of `search_root`."""
    if not os.path.isdir(directory):
        return (
            [DiscoveredResource(directory, directory, "broken-link", search_root)] if os.path.islink(directory) else []
        )
    if kind == "skills":
        candidates = SkillSearch(scanner, agents_directory=search_root.kind == "agents").find_candidates(directory)
    else:
        candidates = find_extensions(directory, scanner, include_skipped=search_root.package is None)
    return [DiscoveredResource(*candidate, search_root) for candidate in candidates]


def mark_disabled(item: DiscoveredResource) -> DiscoveredResource:
    """Return `item` as disabled, unless it already has a skip reason."""
    return item._replace(skip="disabled") if item.skip is None else item


def apply_patterns(found: list[DiscoveredResource], patterns: ResourcePatterns) -> list[DiscoveredResource]:
    """Return `found`, with each resource that `patterns` excludes marked as disabled."""
    return [item if patterns.is_enabled(item.path) else mark_disabled(item) for item in found]


def mark_skipped(found: list[DiscoveredResource], skip: SkipReason) -> list[DiscoveredResource]:
    """Return the otherwise loadable resources in `found`, with the skip reason `skip`."""
    return [item._replace(skip=skip) for item in found if item.skip is None]
