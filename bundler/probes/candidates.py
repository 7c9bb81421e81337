"""What `bisect` can disable: the extensions, and the skills, prompts and themes of packages."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bundler.pi.config.files import PiConfig
from bundler.pi.config.trust import resolve_project_trust
from bundler.pi.json_values import as_text
from bundler.pi.layout import Layout
from bundler.pi.resources.discovery import ResourceDiscovery
from bundler.pi.resources.packages import DiscoveredPackage
from bundler.pi.resources.search_roots import DiscoveredResource
from bundler.probes.observations import Observation, ObservationLog

_BUILT_IN_PREFIX = "builtin:"
_RESOURCE_FLAGS = {"skills": "--skill", "prompts": "--prompt-template", "themes": "--theme"}
_NO_RESOURCE_FLAGS = ("--no-skills", "--no-prompt-templates", "--no-themes")


class BisectCandidate(NamedTuple):
    """An extension, or all other resources of a package."""

    name: str
    path: str
    flags: Sequence[str]
    """The flags that load it."""
    disable_hint: str


class CandidateCatalog:
    """Lists the candidates of the Pi in `layout`. `approve` is the value of Pi's `--approve` or `--no-approve`."""

    def __init__(self, layout: Layout, config: PiConfig, approve: bool | None) -> None:
        self._layout = layout
        trusted = bool(resolve_project_trust(layout, config).trusted) if approve is None else approve
        discovery = ResourceDiscovery(layout, config, trusted=trusted)
        self._packages = discovery.packages
        self._extensions = {resource.path: resource for resource in discovery.find_resources("extensions")}

    def list_extensions(self, log: ObservationLog) -> list[BisectCandidate]:
        """Return the enabled extensions in load order: those that Pi reported in `log`, else those on disk."""
        if loaded := log.get_last("loaded"):
            paths = [extension["path"] for extension in loaded["extensions"]]
            if loaded["failed_paths"]:  # only the steps show where in the order these are
                paths = [*log.step_durations, *paths, *loaded["failed_paths"]]
        else:
            on_disk = self._extensions.values()
            enabled_paths = [item.path for item in on_disk if not item.skip and item.search_root.settings.trusted]
            paths = [*log.step_durations, *enabled_paths]
        return [self._describe_extension(path) for path in dict.fromkeys(paths) if not path.startswith("<")]

    def split_package_resources(self, started: Observation) -> tuple[list[BisectCandidate], list[str]]:
        """Return a candidate per package with resources in `started`, and the flags that load only the other ones."""
        flags_by_package: dict[str | None, list[str]] = {None: [*_NO_RESOURCE_FLAGS]}
        for kind, flag in _RESOURCE_FLAGS.items():
            for resource in started.get(kind, ()):
                flags_by_package.setdefault(resource.get("package"), []).extend((flag, resource["path"]))
        base_flags = flags_by_package.pop(None)
        return [self._describe_package(str(path), flags) for path, flags in flags_by_package.items()], base_flags

    def _describe_extension(self, path: str) -> BisectCandidate:
        resource = self._extensions.get(path)
        if resource and (package := resource.search_root.package):
            return BisectCandidate(_get_package_name(package), path, ("-e", path), self._format_package_hint(package))
        directory, name = os.path.split(path)
        if name.startswith("index.") and os.path.basename(directory) != "extensions":
            name = os.path.basename(directory)
        return BisectCandidate(name, path, ("-e", path), self._format_extension_hint(path, resource))

    def _describe_package(self, directory: str, flags: Iterable[str]) -> BisectCandidate:
        package = next((package for package in self._packages if package.path == directory), None)
        name = _get_package_name(package) if package else os.path.basename(directory)
        return BisectCandidate(name, directory, tuple(flags), self._format_package_hint(package))

    def _format_package_hint(self, package: DiscoveredPackage | None) -> str:
        scope_flag = " -l" if package and package.settings.scope == "project" else ""
        config, remove = (f"{self._layout.app_name} {command}{scope_flag}" for command in ("config", "remove"))
        if package and package.source.kind == "npm":
            remove += f" npm:{package.source.name}"
        return f"Turn it off in `{config}`, or uninstall its package with `{remove}`."

    def _format_extension_hint(self, path: str, resource: DiscoveredResource | None) -> str:
        if resource is None and not path.startswith(_BUILT_IN_PREFIX):
            return "Remove the `-e` argument or the settings entry that names it."
        directory = resource.search_root.settings.directory if resource else str(self._layout.agent_dir)
        pattern = path.removeprefix(directory + os.sep).replace(os.sep, "/")
        return f'Add "-{pattern}" to the "extensions" list in {os.path.join(directory, "settings.json")}.'


def _get_package_name(package: DiscoveredPackage) -> str:
    return as_text(package.package_json.get("name")) or os.path.basename(package.path)
