"""Resolution of the configured packages and inspection of their installed state."""

import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from bundler.limits import MAX_RANGE_CHARS
from bundler.model.base import Scope
from bundler.model.resources import PackageProblem
from bundler.pi.json_values import as_list
from bundler.pi.layout import Layout
from bundler.pi.resources.disk import is_valid_path, read_package_json, resolve_settings_path
from bundler.pi.resources.git_checkout import is_off_pin, read_head_commit
from bundler.pi.resources.npmrc import find_global_roots
from bundler.pi.resources.package_source import PackageSource, parse_source


class SettingsScope(Struct, frozen=True):
    """The content of one settings file, and the base directory of its relative paths."""

    scope: Scope
    directory: str
    data: Mapping[str, Any]
    boundary: str | None = None
    """The root directory of an untrusted project. Its settings cannot direct discovery outside this directory."""

    @property
    def trusted(self) -> bool:
        return self.boundary is None

    def allows_path(self, path: str) -> bool:
        """Whether `path` is inside `boundary`, or there is no boundary."""
        return self.boundary is None or (path + os.sep).startswith(os.path.join(self.boundary, ""))


class DiscoveredPackage(NamedTuple):
    """A `packages` entry and the state of its installation."""

    source: PackageSource
    settings: SettingsScope
    filters: Mapping[str, Any] | None
    """The settings entry, if it is an object."""
    path: str
    package_json: Mapping[str, Any] = {}
    commit: str | None = None
    off_pin: bool = False
    problem: PackageProblem | None = None

    @property
    def identity(self) -> tuple[str, ...]:
        kind, name, host, _ = self.source
        return (kind, os.path.normcase(self.path)) if kind == "local" else (kind, host, name)

    @property
    def overrides_user_entry(self) -> bool:
        return self.settings.scope == "project" and (self.filters or {}).get("autoload") is False


def find_packages(layout: Layout, project: SettingsScope, user: SettingsScope) -> list[DiscoveredPackage]:
    """Return the packages of the `project` and `user` settings of `layout`, in Pi's order. For duplicates, the
    project's last entry wins, or else the user's first.
    """
    user_packages = _parse_package_entries(layout, user)
    user_packages_by_identity = {package.identity: package for package in reversed(user_packages)}
    chosen: dict[tuple[str, ...], DiscoveredPackage] = {}
    others = []
    for package in _parse_package_entries(layout, project):
        if not project.allows_path(package.path):
            continue
        if package.overrides_user_entry and (base := user_packages_by_identity.get(package.identity)):
            package = package._replace(source=base.source, path=base.path)
        if project.trusted:
            chosen[package.identity] = package
        else:
            others.append(package)
    packages = list(chosen.values())
    for package in user_packages:
        winner = chosen.setdefault(package.identity, package)
        if winner is package or winner.overrides_user_entry:
            packages.append(package)
        else:
            others.append(package._replace(problem="overridden"))
    return [_inspect_package(package, layout) for package in packages + others]


def _parse_package_entries(layout: Layout, settings: SettingsScope) -> list[DiscoveredPackage]:
    packages = []
    for entry in as_list(settings.data.get("packages")):
        filters = entry if isinstance(entry, dict) else None
        text = entry.get("source") if filters is not None else entry
        if is_valid_path(text):
            source = parse_source(text)
            packages.append(
                DiscoveredPackage(source, settings, filters, _resolve_install_path(source, settings, layout))
            )
    return packages


def _resolve_install_path(source: PackageSource, settings: SettingsScope, layout: Layout) -> str:
    if source.kind == "local":
        return resolve_settings_path(source.name, settings.directory, layout)
    if source.kind == "git":
        return os.path.normpath(os.path.join(settings.directory, "git", source.host, source.name))
    managed = os.path.normpath(f"{settings.directory}/npm/node_modules/{source.name}")
    if settings.scope == "project" or os.path.exists(managed):
        return managed
    roots = find_global_roots(layout)
    if settings.data.get("npmCommand") and layout.package_dir:  # Pi is in the global directory of pnpm or Bun
        roots.append(layout.package_dir.parent.parent)
    legacy = (os.path.normpath(f"{root}/{source.name}") for root in roots)
    return next(filter(os.path.exists, legacy), managed)


def _inspect_package(package: DiscoveredPackage, layout: Layout) -> DiscoveredPackage:
    kind, name, _, pin = package.source
    if not os.path.exists(package.path):
        # Pi treats any unparsable source as a local path.
        is_invalid_source = kind == "local" and re.match(r"\s*(?:[\w+.-]{2,}:|@|[\w.-]+@|\w[\w-]*\.\w+/)", name)
        return package._replace(problem=package.problem or ("bad-source" if is_invalid_source else "not-installed"))
    package_json = read_package_json(package.path, layout)
    if kind != "npm":
        off_pin = pin is not None and is_off_pin(package.path, pin)
        return package._replace(package_json=package_json, commit=read_head_commit(package.path), off_pin=off_pin)
    version = package_json.get("version")
    if not version:
        return package._replace(problem=package.problem or "not-installed")
    if pin and not satisfies_range(str(version), pin):
        package = package._replace(off_pin=True, problem=package.problem or "off-pin")
    return package._replace(package_json=package_json)


def satisfies_range(version: str, pin: str) -> bool:
    """Whether `version` is in the npm range `pin`. A tag or an oversized range accepts every version."""
    if version == pin or max(len(pin), len(version)) > MAX_RANGE_CHARS:
        return True
    import nodesemver  # type: ignore[import-untyped]

    try:
        version_range = nodesemver.make_range(pin, loose=False)
    except ValueError:  # a tag, such as `latest`
        return True
    try:
        return bool(version_range.test(version))
    except ValueError:
        return False
