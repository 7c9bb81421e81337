"""Describe one package, extension or skill: its redacted name and path, its source, and whether Pi loads it."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, get_args

from bundler.limits import MAX_EXTENSION_NAMES, MAX_SKILL_TOOLS
from bundler.model.base import NAME_CHARS, parse_version_string
from bundler.model.resources import Extension, ExtensionEvent, ExtensionSource, Origin, Package, Skill
from bundler.pi.layout import Layout
from bundler.pi.resources.disk import read_package_json
from bundler.pi.resources.extension_source import find_missing_exports, summarize_extension
from bundler.pi.resources.package_checks import find_unmet_requirements
from bundler.pi.resources.packages import DiscoveredPackage
from bundler.pi.resources.search_roots import DiscoveredResource
from bundler.privacy.known.public import TOOLS
from bundler.privacy.paths.syntax import normalize_path
from bundler.privacy.paths.vocabulary import RESOURCE_DIRECTORIES
from bundler.privacy.provenance import Provenance
from bundler.privacy.scrubber import Scrubber
from redaction import Redacted

if TYPE_CHECKING:
    from bundler.pi.resources.skills import DiscoveredSkill

_BUILD_DIRECTORIES = ("build", "bundle", "cjs", "dist", "esm", "lib", "out", "src")
_ORIGINS: dict[str, Origin] = {"pi": "discovered", "agents": "discovered", "settings": "settings", "package": "package"}


class ResourceDescriber:
    """Converts discovered resources to their models with `scrubber`. `extensions` are all that were discovered."""

    def __init__(self, scrubber: Scrubber, layout: Layout, extensions: Sequence[DiscoveredResource]) -> None:
        self._scrubber, self._layout = scrubber, layout
        self._extension_counts = Counter(id(extension.search_root.package) for extension in extensions)
        self._provenances: dict[int, Provenance] = {}

    def describe_package(self, package: DiscoveredPackage, node_version: str | None, *, is_empty: bool) -> Package:
        """Describe `package`, and check its requirements against Pi's version and `node_version`."""
        pi_version = ".".join(map(str, self._layout.version)) if self._layout.version else None
        unmet = tuple(find_unmet_requirements(package, pi_version, node_version))
        return self._get_provenance(package).model.replace(unmet_requirements=unmet, is_empty=is_empty)

    def _get_provenance(self, package: DiscoveredPackage) -> Provenance:
        if id(package) not in self._provenances:
            self._provenances[id(package)] = Provenance(package, self._scrubber)
        return self._provenances[id(package)]

    def describe_extension(self, resource: DiscoveredResource) -> Extension:
        """Describe the extension `resource`, and the source of one that loads."""
        search_root = resource.search_root
        package = self._get_provenance(search_root.package).model if search_root.package else None
        # The last part of a missing path may be any directory of the user's.
        path = self._redact_path(resource, _get_depth(resource) or int(os.path.isfile(resource.path)))
        why_not = resource.skip or (None if search_root.settings.trusted else "untrusted")
        return Extension(
            name=self._get_extension_name(resource, path),
            path=path,
            scope=search_root.settings.scope,
            origin=_ORIGINS[search_root.kind],
            package=package.name if package else None,
            version=package.version if package else self._read_standalone_version(resource),
            enabled=why_not is None,
            why_not=why_not,
            source=None if why_not else _describe_extension_source(resource, self._layout, self._scrubber),
        )

    def describe_skill(self, skill: DiscoveredSkill) -> Skill:
        """Describe `skill`. Its name is aliased later if the session did not use it."""
        resource, search_root, front_matter = skill.found, skill.found.search_root, skill.front_matter
        provenance = self._get_provenance(search_root.package) if search_root.package else None
        redact_name = provenance.redact_name if provenance else self._scrubber.redact_private_name
        depth = named_part_count = _get_depth(resource)
        if search_root.kind == "settings":  # the user's own directories may be between the root and the skill
            in_own_directory = os.path.basename(os.path.dirname(resource.path)) == skill.name
            named_part_count = 0 if skill.size is None else 1 + in_own_directory
        path = self._redact_path(resource, named_part_count)
        is_bare_path = skill.size is None and not named_part_count and not resource.path.endswith(".md")
        why_not = skill.problem or (None if search_root.settings.trusted else "untrusted")
        return Skill(
            name=self._scrubber.redact_text(path.rpartition("/")[2]) if is_bare_path else redact_name(skill.name),
            path=path,
            scope=search_root.settings.scope,
            origin=_ORIGINS[search_root.kind],
            root=search_root.kind,
            depth=depth,
            package=provenance.model.name if provenance else None,
            size=skill.size,
            enabled=why_not is None,
            why_not=why_not,
            front_matter=front_matter.fault,
            line=front_matter.line,
            invalid_name=skill.size is not None and skill.has_invalid_name,
            command_only=front_matter.fields.get("disable-model-invocation") is True,
            tools=tuple(map(redact_name, filter(_is_tool_name, skill.tools[:MAX_SKILL_TOOLS]))),
        )

    def _get_extension_name(self, resource: DiscoveredResource, redacted_path: str) -> Redacted:
        """Name an extension after its package or directory, since most entry files are called `index.ts`."""
        scrubber, package = self._scrubber, resource.search_root.package
        file_name = redacted_path.rpartition("/")[2]
        if package and (package.source.kind != "local" or package.package_json.get("name")):
            provenance = self._get_provenance(package)
            directory = _find_naming_directory(resource.path, package.path)
            if self._extension_counts[id(package)] == 1 or directory == package.path:
                return provenance.model.name
            member = provenance.redact_name(os.path.basename(directory)) if directory else file_name
            return scrubber.redact_text(f"{provenance.model.name}:{member}", NAME_CHARS)
        directory = _find_naming_directory(resource.path, str(self._layout.home))
        if directory is None or directory == str(self._layout.home):
            return scrubber.redact_text(file_name)
        if scrubber.packages.is_public_package(directory):
            return scrubber.redact_public_name(normalize_path(directory).rpartition("node_modules/")[2])
        return scrubber.redact_private_name(os.path.basename(directory))

    def _redact_path(self, resource: DiscoveredResource, named_part_count: int) -> Redacted:
        root = resource.search_root
        if root.kind in ("pi", "agents") and named_part_count and resource.real_path == resource.path:
            return self._scrubber.redact_resource_path(root.directory, resource.path[len(root.directory) + 1 :])
        self._scrubber.paths.add_resource(resource.path, named_part_count)
        if resource.real_path != resource.path:  # stack frames contain the real path
            self._scrubber.paths.add_resource(resource.real_path, min(named_part_count, 1))
        return self._scrubber.redact_path(resource.path)

    def _read_standalone_version(self, resource: DiscoveredResource) -> str | None:
        """Return the version of an extension that has its own directory and package.json."""
        if _get_depth(resource) < 2:
            return None
        root = resource.search_root.directory
        directory = os.path.join(root, resource.path[len(root) + 1 :].split(os.sep)[0])
        return parse_version_string(read_package_json(directory, self._layout).get("version"))


def _find_naming_directory(path: str, top: str) -> str | None:
    """Return the directory, at most `top`, that names the entry file `path`, or None if the file's own name does."""
    directory, file_name = os.path.split(path)
    if not file_name.startswith("index."):
        return None
    while directory != top and os.path.basename(directory) in _BUILD_DIRECTORIES:
        directory = os.path.dirname(directory)
    if os.path.basename(directory) in RESOURCE_DIRECTORIES:
        return top if os.path.dirname(directory) == top else None
    return directory


def _is_tool_name(word: str) -> bool:
    """Some authors write a sentence under `allowed-tools`, so a plain `word` must be a known tool."""
    return word.lower() in TOOLS or re.search(r"[_-]|[a-z][A-Z]", word) is not None


def _get_depth(resource: DiscoveredResource) -> int:
    """Return the number of path parts of `resource` below its search root."""
    root = resource.search_root.directory
    return resource.path.count(os.sep, len(root)) if resource.path.startswith(root + os.sep) else 0


def _describe_extension_source(resource: DiscoveredResource, layout: Layout, scrubber: Scrubber) -> ExtensionSource:
    """Return what the extension `resource` registers, and which of its imports the Pi of `layout` lacks.

    `scrubber` redacts the names.
    """
    package, directory = resource.search_root.package, resource.search_root.directory
    root = os.path.realpath(directory)
    if not resource.real_path.startswith(root + os.sep):  # a single file, or a link to another directory
        root = os.path.dirname(resource.real_path)
    is_installed = package is not None and package.source.kind != "local"
    summary = summarize_extension(resource.real_path, root, is_installed=is_installed)
    is_public = scrubber.packages.is_public_file(resource.real_path)
    redact_tool_name = scrubber.redact_public_name if is_public else scrubber.redact_tool_name
    return ExtensionSource(
        has_tools=summary.has_tools,
        tools=tuple(map(redact_tool_name, sorted(summary.tools)[:MAX_EXTENSION_NAMES])),
        has_provider=summary.has_provider,
        events=tuple(event for event in get_args(ExtensionEvent) if event in summary.events),
        missing_exports=tuple(map(scrubber.redact_name, find_missing_exports(summary, layout)[:MAX_EXTENSION_NAMES])),
    )
