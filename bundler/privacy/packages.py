"""Privacy rule 6: decide from offline evidence whether a package is published."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from glob import escape, glob
from pathlib import Path
from typing import Any, NamedTuple

from bundler.pi.config.endpoints import is_public_registry, parse_hostname
from bundler.pi.config.files import PiConfig, read_config
from bundler.pi.json_values import as_list, as_object, as_text
from bundler.pi.jsonfile import read_object, read_text
from bundler.pi.layout import Layout
from bundler.pi.resources.disk import is_valid_path
from bundler.pi.resources.npmrc import find_global_roots
from bundler.pi.resources.package_source import PackageSource, parse_source
from bundler.privacy.paths.syntax import get_comparison_key, normalize_path
from bundler.privacy.paths.vocabulary import PUBLIC_GIT_HOSTS, STORE_ENTRY
from bundler.privacy.registries import RegistrySetting, find_private_scopes, read_registry_settings

# Pi and its dependencies. They are public without evidence, since a stack may come from another machine.
_PUBLIC_SCOPES = """
    anthropic-ai aws aws-sdk babel earendil-works google isaacs mariozechner mistralai modelcontextprotocol protobufjs
    silvia-odwyer sinclair smithy types
"""
_PUBLIC_LIBRARIES = """
    agent-base ajv chalk cross-spawn diff gaxios google-auth-library graceful-fs highlight.js http-proxy-agent
    https-proxy-agent ignore jiti marked minimatch node-fetch openai p-retry partial-json proper-lockfile protobufjs
    quickjs-wasi semver signal-exit typebox undici ws yaml zod
"""
_PI_CODE_DIRECTORIES = ("dist", "src", "docs", "examples")
_PI_WORKSPACES = ("agent", "ai", "codemode", "coding-agent", "mcp", "schema", "telemetry", "tui")
# Any program that Bun compiles has frames under `$bunfs`, so the executable must be Pi's.
_RUNTIME_FILE = (
    r"(?:node|bun):[\w/.:-]{1,100}|<frozen [\w.]{1,60}>"
    r"|(?:[A-Z]:)?/(?:\$bunfs|~BUN)/root/pi(?:-(?:linux|darwin|windows)-\w+)?(?:\.exe)?"
)
_PYTHON_LIBRARY = r"(?i).*/(?:lib(?:64)?/python3\.\d+t?|python3\d+/lib)/(?!.*-packages/)(.+)"

_OPEN_SOURCE_LICENSE = (
    r"(?i)\b(?:MIT|ISC|0?BSD|Apache|[AL]?GPL(?:v\d)?|MPL|EPL|EUPL|BlueOak|BSL-1|CC0|CC-BY|Unlicense|WTFPL|Zlib)\b"
)
_OPEN_SOURCE_LICENSE_TEXT = (
    r"(?i)Permission is hereby granted, free of charge|Permission to use, copy, modify|Redistribution and use in source"
    r"|(?:MIT|Apache|General Public|Mozilla Public) License|released into the public domain"
)
_LICENSE_FILES = ("LICENSE", "LICENSE.md", "LICENSE.txt", "LICENCE", "COPYING", "license", "license.md")
_DEPENDENCY_FIELDS = ("dependencies", "devDependencies", "optionalDependencies")
# `npm init` writes this license, so it shows no intent to publish.
_DEFAULT_LICENSE = "ISC"


class ConfiguredPackage(NamedTuple):
    """An npm or git entry of `packages` in the settings."""

    source: PackageSource
    directory: str
    needs_credentials: bool
    """Whether the entry uses SSH or contains a login, which indicates restricted access."""


class PackageEvidence:
    """Finds out which packages on this machine are public. It reads manifests and runs nothing.

    `is_identity` tells whether a package owner is the user or their employer. Such a package needs stronger evidence.
    """

    def __init__(
        self, layout: Layout, config: PiConfig | None = None, is_identity: Callable[[str], bool] = lambda _: False
    ) -> None:
        self._layout, self._given_config, self._is_identity = layout, config, is_identity
        self._verdicts: dict[str, bool] = {}
        self._read_shared_file = cache(read_object)

    def is_public_package(self, directory: str | os.PathLike[str]) -> bool:
        """Return whether `directory` is the root of a public npm or git package."""
        path = normalize_path(directory)
        if path not in self._verdicts:
            self._verdicts[path] = self._has_evidence(path)
        return self._verdicts[path]

    def is_public_file(self, path: str) -> bool:
        """Return whether `path` belongs to the runtime, to Pi or to a public package."""
        return bool(re.fullmatch(_RUNTIME_FILE, normalize_path(path))) or self.count_public_parts(path) > 0

    def count_public_parts(self, path: str) -> int:
        """Return how many trailing parts of `path` are public: a public package's name and everything inside it."""
        path = normalize_path(path)
        if path.startswith("~/"):
            path = normalize_path(self._layout.home) + path[1:]
        key = get_comparison_key(path)
        for prefix, prefix_part_count in self._public_prefixes:
            if (key + "/").startswith(prefix):
                return key.count("/", len(prefix) - 1) + prefix_part_count
        if "node_modules/" in path:
            for package in re.finditer(r"(?<![^/])node_modules/(?=((?:@[^/]+/)?[^/.@][^/]*))", path):
                if self.is_public_package(path[: package.end(1)]):
                    return path.count("/", package.start(1)) + 1
        library = re.fullmatch(_PYTHON_LIBRARY, path) if path.endswith(".py") else None
        return library[1].count("/") + 1 if library else 0

    def contains_symbol(self, path: str, symbol: str) -> bool:
        """Return whether the file `path` is public and its text contains the identifier `symbol`."""
        path = normalize_path(path)
        if not (_is_local(path) and self.is_public_file(path)):
            return False
        return re.search(rf"\b{re.escape(symbol)}\b", read_text(Path(path))) is not None

    def is_public_npm_name(self, name: str) -> bool:
        """Return whether the npm package `name`, which a runner such as npx starts, is public."""
        cache = escape(str(self._layout.home / ".npm/_npx"))
        copies = [*glob(f"{cache}/*/node_modules/{escape(name)}"), f"{self._layout.cwd}/node_modules/{name}"]
        return any(map(self.is_public_package, copies))

    def list_public_directories(self) -> list[str]:
        """Return the directory of each public package in Pi's settings."""
        return [each.directory for each in self.configured_packages if self.is_public_package(each.directory)]

    @cached_property
    def configured_packages(self) -> list[ConfiguredPackage]:
        """The npm and git packages in the user's and the project's settings."""
        layout, config = self._layout, self._config
        scopes = ((config.settings, layout.agent_dir), (config.project_settings, layout.cwd / layout.config_dir))
        return [package for file, base in scopes for package in self._iter_packages(file.data, base)]

    def _iter_packages(self, settings: Mapping[str, Any], base: Path) -> Iterator[ConfiguredPackage]:
        for entry in as_list(settings.get("packages")):
            text = entry.get("source") if isinstance(entry, dict) else entry
            if not is_valid_path(text):
                continue
            source = parse_source(text)
            if source.kind == "git":
                has_login = re.search(rf"ssh://|@{re.escape(source.host)}|[?&]\w*token=", text) is not None
                yield ConfiguredPackage(source, normalize_path(f"{base}/git/{source.host}/{source.name}"), has_login)
            elif source.kind == "npm":
                directory = f"{base}/npm/node_modules/{source.name}"
                if not os.path.exists(directory):  # old versions of Pi install globally
                    copies = (f"{root}/{source.name}" for root in self._global_roots)
                    directory = next(filter(os.path.exists, copies), directory)
                yield ConfiguredPackage(source, normalize_path(directory), needs_credentials=False)

    def _has_evidence(self, directory: str) -> bool:
        if package := re.search(r"(?<![^/])node_modules/((?:@[^/]+/)?[^/]+)$", directory):
            name = package[1]
            return is_well_known_package(name) or (_is_local(directory) and self._is_published_on_npm(directory, name))
        entries = [package for package in self.configured_packages if package.directory == directory]
        return bool(entries) and all(map(self._is_published_on_forge, entries))

    def _is_published_on_npm(self, directory: str, name: str) -> bool:
        manifest = read_object(Path(directory, "package.json"))
        publish_config = as_object(manifest.get("publishConfig"))
        scope = name[1:].partition("/")[0].lower() if name.startswith("@") else None
        resolved = self._find_resolved_url(directory)
        if (
            manifest.get("private") is True
            or publish_config.get("access") == "restricted"
            or not self._private_scopes.isdisjoint((scope, "*"))
            or not all(map(_is_default_registry, filter(None, [resolved, as_text(publish_config.get("registry"))])))
            or not _is_registry_copy(directory)
            or self._is_declared_with_location(directory, name)
        ):
            return False
        license_name, has_license_file = _get_license_name(manifest), _has_open_source_license_file(directory)
        if license_name == "UNLICENSED" or not (has_license_file or re.search(_OPEN_SOURCE_LICENSE, license_name)):
            # The default registry cannot restrict an unscoped package.
            return bool(resolved) and scope is None and not license_name
        if publish_config.get("access") == "public":
            return True
        if scope is None:
            return bool(resolved) or has_license_file or license_name != _DEFAULT_LICENSE
        # A scoped package is restricted by default, but installing a restricted one requires a login.
        may_be_private = self._has_npm_login or license_name == _DEFAULT_LICENSE
        return not self._is_identity(scope) and (has_license_file or not may_be_private)

    def _is_published_on_forge(self, package: ConfiguredPackage) -> bool:
        if package.source.host not in PUBLIC_GIT_HOSTS or package.needs_credentials:
            return False
        license_name = _get_license_name(manifest := read_object(Path(package.directory, "package.json")))
        if license_name == "UNLICENSED" or as_object(manifest.get("publishConfig")).get("access") == "restricted":
            return False
        if _has_open_source_license_file(package.directory):
            return True
        may_be_private = license_name == _DEFAULT_LICENSE or manifest.get("private") is True
        is_own = self._is_identity(package.source.name.partition("/")[0])
        return bool(re.search(_OPEN_SOURCE_LICENSE, license_name)) and not (may_be_private or is_own)

    def _find_resolved_url(self, directory: str) -> str:
        """Return the URL from which npm installed `directory`, or an empty string if no lock file records it."""
        root, _, relative = directory.partition("/node_modules/")
        packages = as_object(self._read_shared_file(Path(root, "node_modules/.package-lock.json")).get("packages"))
        return as_text(as_object(packages.get(f"node_modules/{relative}")).get("resolved"))

    def _is_declared_with_location(self, directory: str, name: str) -> bool:
        """Return whether the project that contains `directory` takes `name` from a path, a URL or a repository."""
        manifest = self._read_shared_file(Path(directory.partition("/node_modules/")[0], "package.json"))
        specifiers = (as_text(as_object(manifest.get(field)).get(name)) for field in _DEPENDENCY_FIELDS)
        return any(re.match(r"(?!npm:|catalog:).*[:/]", specifier) for specifier in specifiers)

    @cached_property
    def _public_prefixes(self) -> list[tuple[str, int]]:
        """The comparison key of each public directory outside node_modules, and how many of its parts are public."""
        prefixes = [
            (package.directory, package.source.name.rstrip("/").count("/") + 2)
            for package in self.configured_packages
            if package.source.kind == "git" and self.is_public_package(package.directory)
        ]
        directory, installation = self._layout.package_dir, self._layout.installation
        if directory and (installation is None or is_well_known_package(installation.package.name or "")):
            if directory.parent.name == "packages":  # a checkout of Pi's monorepo
                prefixes += [(str(directory.parent / name), 2) for name in _PI_WORKSPACES]
            elif directory.parent.parent.name != "node_modules":
                prefixes += [(f"{directory}/{name}", 1) for name in _PI_CODE_DIRECTORIES]
        return [(get_comparison_key(path) + "/", count) for path, count in prefixes]

    @cached_property
    def _config(self) -> PiConfig:
        return self._given_config or read_config(self._layout)

    @cached_property
    def _global_roots(self) -> list[Path]:
        return find_global_roots(self._layout)

    @cached_property
    def _registry_settings(self) -> list[RegistrySetting]:
        return read_registry_settings(self._layout, self._config)

    @cached_property
    def _private_scopes(self) -> set[str]:
        return find_private_scopes(self._registry_settings)

    @cached_property
    def _has_npm_login(self) -> bool:
        logins = (key for key, _ in self._registry_settings if key.lower().endswith(("authtoken", "_auth")))
        return any(not key.startswith(("//", "#", ";")) or _is_default_registry(f"https:{key}") for key in logins)


def is_well_known_package(name: str) -> bool:
    """Return whether the npm package `name` is Pi or one of its dependencies."""
    scope = re.match(r"@([^/+]+)", name)
    return scope[1] in _PUBLIC_SCOPES.split() if scope else name in _PUBLIC_LIBRARIES.split()


def _is_local(path: str) -> bool:
    """Reject a relative path, and a UNC path, since reading one would open a network connection."""
    return os.path.isabs(path) and not path.startswith("//") and is_valid_path(path)


def _is_default_registry(url: str) -> bool:
    return url.startswith("http") and is_public_registry(parse_hostname(url) or "")


def _is_registry_copy(directory: str) -> bool:
    """Reject a package that is linked from a workspace, or that pnpm or Bun took from a file or a git URL."""
    real_path = normalize_path(os.path.realpath(directory))
    entry = re.search(r"/\.(?:pnpm|bun)/([^/]+)/node_modules/", real_path)
    return "/node_modules/" in real_path and (entry is None or re.match(STORE_ENTRY, entry[1]) is not None)


def _get_license_name(manifest: Mapping[str, Any]) -> str:
    value = manifest.get("license")
    return as_text(value) or as_text(as_object(value).get("type"))


def _has_open_source_license_file(directory: str) -> bool:
    return any(re.search(_OPEN_SOURCE_LICENSE_TEXT, read_text(Path(directory, name))) for name in _LICENSE_FILES)
