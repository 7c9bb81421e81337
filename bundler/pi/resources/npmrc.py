"""Parsing of npm's configuration, and location of its global package directory."""

import os
import re
from pathlib import Path

from bundler.files import iter_ancestors
from bundler.pi.install.programs import find_program, resolve_real_path
from bundler.pi.jsonfile import read_text
from bundler.pi.layout import Layout

VARIABLE_PREFIX = "npm_config_"
_PNPM_DIRECTORIES = (".config/pnpm", "Library/Preferences/pnpm", "AppData/Local/pnpm/config")


def find_global_roots(layout: Layout) -> list[Path]:
    """Return the candidates for `npm root -g` in `layout`, without running npm."""
    prefix = next((value for key, value in read_npm_settings(layout) if key == "prefix"), None)
    prefixes = (
        [Path(re.sub(r"^(~|\$\{HOME\})", lambda _: str(layout.home), prefix))]
        if prefix
        else _find_default_prefixes(layout)
    )
    return [directory / ("node_modules" if os.name == "nt" else "lib/node_modules") for directory in prefixes]


def _find_default_prefixes(layout: Layout) -> list[Path]:
    if os.name == "nt":
        return [Path(layout.environ.get("APPDATA", layout.home / "AppData/Roaming"), "npm")]
    node = find_program("node", layout.environ)
    # Homebrew symlinks Node, and installs global packages relative to the symlink.
    return [path.parent.parent for path in (resolve_real_path(node), node)] if node else []


def read_npm_settings(layout: Layout) -> list[tuple[str, str]]:
    """Return every npm key and value of `layout`, including credentials, highest precedence first. A commented key
    keeps its comment prefix.
    """
    pairs = [
        (name.lower().removeprefix(VARIABLE_PREFIX), value)
        for name, value in layout.environ.items()
        if name.lower().startswith(VARIABLE_PREFIX)
    ]
    directories = [
        layout.home,
        layout.agent_dir / "npm",
        layout.cwd / layout.config_dir / "npm",
        *iter_ancestors(layout.cwd),
    ]
    files = [Path(value) for key, value in pairs if key in ("userconfig", "globalconfig")]
    files += [directory / ".npmrc" for directory in directories]
    files += [prefix / "etc/npmrc" for prefix in _find_default_prefixes(layout)]
    files += [layout.home / directory / "rc" for directory in _PNPM_DIRECTORIES]
    for file in files:
        lines = (line.partition("=") for line in read_text(file).splitlines())
        pairs += [(key.strip(" \t\"'").lower(), value.strip(" \t\"'")) for key, _, value in lines if value]
    return pairs
