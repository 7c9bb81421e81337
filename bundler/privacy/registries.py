"""Read the package registry settings of npm, Yarn, Bun and configured command lines, as npm-style key-value pairs."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from bundler.files import iter_ancestors
from bundler.pi.config.endpoints import is_public_registry
from bundler.pi.config.files import PiConfig
from bundler.pi.json_values import as_list, as_object
from bundler.pi.jsonfile import read_text
from bundler.pi.layout import Layout
from bundler.pi.resources import npmrc

RegistrySetting = tuple[str, str]

_REGISTRY_KEY = r"(?:@([^:]+):)?registry"
_ADDRESS_FIELDS = ("npmRegistryServer", "url")


def read_registry_settings(layout: Layout, config: PiConfig) -> list[RegistrySetting]:
    """Return every registry setting that applies to `layout` and `config`, including credentials."""
    settings = [*npmrc.read_npm_settings(layout), *_iter_command_line_settings(config)]
    for directory in dict.fromkeys([layout.home, *iter_ancestors(layout.cwd)]):
        settings += re.findall(r"""(?m)^"?([^\s"#]+)"?[ \t]+"?([^\s"]+)""", read_text(directory / ".yarnrc"))
        settings += _parse_yarn_settings(read_text(directory / ".yarnrc.yml"))
        settings += _parse_bun_settings(read_text(directory / "bunfig.toml"))
    for directory in (layout.home, Path(layout.environ.get("XDG_CONFIG_HOME") or layout.home / ".config")):
        settings += _parse_bun_settings(read_text(directory / ".bunfig.toml"))
    return settings


def find_private_scopes(settings: Iterable[RegistrySetting]) -> set[str]:
    """Return the scopes, without `@`, that `settings` map to a private registry. `*` is the default registry."""
    private = (key.lower() for key, url in settings if not is_public_registry(url.partition("//")[2].rstrip("/")))
    return {mapped[1] or "*" for key in private if (mapped := re.fullmatch(_REGISTRY_KEY, key))}


def _iter_command_line_settings(config: PiConfig) -> Iterator[RegistrySetting]:
    commands = [file.data.get("npmCommand") for file in (config.settings, config.project_settings)]
    for file in (config.mcp, config.project_mcp):
        for server in map(as_object, as_object(file.data.get("mcpServers")).values()):
            commands.append(server.get("args"))
            for name, value in as_object(server.get("env")).items():
                if name.lower().startswith(npmrc.VARIABLE_PREFIX) and isinstance(value, str):
                    yield name.lower().removeprefix(npmrc.VARIABLE_PREFIX), value
    for command in commands:
        line = " ".join(word for word in as_list(command) if isinstance(word, str))
        yield from re.findall(r"(?<!\S)--((?:@[\w.-]+:)?registry)[= ](\S+)", line)


def _parse_yarn_settings(text: str) -> Iterator[RegistrySetting]:
    if "npm" not in text:
        return
    import yaml

    with suppress(yaml.YAMLError, RecursionError):
        data = as_object(yaml.load(text, yaml.BaseLoader))
        yield from _flatten_registries(data, data.get("npmScopes"))


def _parse_bun_settings(text: str) -> Iterator[RegistrySetting]:
    if "install" not in text:
        return
    import tomllib

    with suppress(ValueError, RecursionError):
        install = as_object(tomllib.loads(text).get("install"))
        yield from _flatten_registries(install.get("registry"), install.get("scopes"))


def _flatten_registries(default: object, scopes: object) -> Iterator[RegistrySetting]:
    """Yield the settings of `default` and `scopes`. Each entry is a URL, or a table with a URL and credentials."""
    by_key = {f"@{scope.removeprefix('@')}:registry": entry for scope, entry in as_object(scopes).items()}
    for key, entry in {"registry": default, **by_key}.items():
        for field, value in (as_object(entry) or {"url": entry}).items():
            if isinstance(value, str):
                yield key if field in _ADDRESS_FIELDS else field, value
