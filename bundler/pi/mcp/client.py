"""Selection of the MCP client: Pi's built-in extension or the pi-mcp-adapter package."""

import os
from typing import Any

from msgspec import Struct

from bundler.model.base import Scope
from bundler.model.config import McpSkipReason
from bundler.pi.config.files import MCP_SINCE, PiConfig, RawConfigFile
from bundler.pi.install.package import parse_version_numbers
from bundler.pi.json_values import as_list, as_object, as_text
from bundler.pi.layout import Layout
from bundler.pi.resources.discovery import ResourceDiscovery
from bundler.pi.resources.patterns import ResourcePatterns, is_override


class McpSetup(Struct, frozen=True):
    """Which client connects MCP servers, and which files it reads."""

    files: list[tuple[RawConfigFile, Scope]]
    """The files that the client reads, lowest precedence first. With no client, Pi's own files."""
    ignored_files: list[RawConfigFile]
    uses_adapter: bool
    skip_reason: McpSkipReason | None
    """Why there is no client."""


def resolve_mcp_setup(layout: Layout, config: PiConfig, *, trusted: bool) -> McpSetup:
    """Determine the MCP client for `layout` and `config`. Project settings apply only if `trusted`."""
    pi_files: list[tuple[RawConfigFile, Scope]] = [(config.mcp, "user"), (config.project_mcp, "project")]
    adapter_version = _find_adapter_version(layout, config, trusted=trusted)
    if adapter_version is None:
        reason: McpSkipReason | None = None if layout.is_at_least(*MCP_SINCE) else "pi-too-old"
        if not reason and not _is_builtin_enabled(layout, config, trusted=trusted):
            reason = "builtin-disabled"
        return McpSetup(pi_files, [file for file in config.mcp_adapter if get_server_entries(file)], False, reason)
    files: list[tuple[RawConfigFile, Scope]] = [
        (file, "project" if file.path.parent in (layout.cwd, layout.cwd / layout.config_dir) else "user")
        for file in config.mcp_adapter
    ]
    # Versions 3 and 4 of the adapter never read Pi's files, and later ones read them only if Pi does.
    if adapter_version < (3,) or (adapter_version >= (5,) and layout.is_at_least(*MCP_SINCE)):
        return McpSetup(sorted(pi_files + files, key=lambda pair: pair[1] == "project"), [], True, None)
    return McpSetup(files, [file for file, _ in pi_files if get_server_entries(file)], True, None)


def get_server_entries(file: RawConfigFile) -> dict[str, Any]:
    """Return the entries under `mcpServers` in `file`, by name."""
    return as_object(file.data.get("mcpServers"))


def _find_adapter_version(layout: Layout, config: PiConfig, *, trusted: bool) -> tuple[int, ...] | None:
    """Return the version of pi-mcp-adapter if Pi loads that package."""
    for package in ResourceDiscovery(layout, config, trusted=trusted).packages:
        if package.package_json.get("name") == "pi-mcp-adapter" and package.settings.trusted and not package.problem:
            return parse_version_numbers(as_text(package.package_json.get("version"))) or (0,)
    return None


def _is_builtin_enabled(layout: Layout, config: PiConfig, *, trusted: bool) -> bool:
    """Apply the `extensions` patterns, such as `-builtin:mcp`. A project's pattern overrides the user's."""

    def evaluate_patterns(file: RawConfigFile) -> bool | None:
        entries = [entry for entry in map(as_text, as_list(file.effective.get("extensions"))) if is_override(entry)]
        directory = os.fspath(file.path.parent)
        return ResourcePatterns(entries, directory, layout).evaluate_last_match(os.path.join(directory, "builtin:mcp"))

    project = evaluate_patterns(config.project_settings) if trusted else None
    return evaluate_patterns(config.settings) is not False if project is None else project
