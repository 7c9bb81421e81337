"""Inference of Pi's project trust decision from the files on disk."""

import os
from pathlib import Path

from msgspec import Struct

from bundler.files import iter_ancestors
from bundler.model.resources import TrustReason
from bundler.pi.config.files import MCP_SINCE, PiConfig
from bundler.pi.layout import Layout

_GATED = ("settings.json", "extensions", "skills", "prompts", "themes", "SYSTEM.md", "APPEND_SYSTEM.md")


class TrustDecision(Struct, frozen=True):
    """The trust state of the project. `gated` lists the project paths that Pi loads only if it is trusted."""

    trusted: bool | None
    """None if Pi prompts the user. Without a UI, Pi then treats the project as untrusted."""
    reason: TrustReason
    gated: list[str]
    inherited: bool = False


def resolve_project_trust(layout: Layout, config: PiConfig) -> TrustDecision:
    """Return the trust decision for `layout.cwd`, from trust.json and `defaultProjectTrust` in `config`."""
    if not layout.is_at_least(0, 79):
        return TrustDecision(True, "before-project-trust", [])
    cwd = Path(os.path.realpath(layout.cwd))
    gated = _list_gated_paths(layout, cwd)
    if gated or layout.is_at_least(1, 5):
        if config.trust.rejected:
            return TrustDecision(None, "store-unreadable", gated)
        decisions = {_normalize_store_key(path, layout): value for path, value in config.trust.effective.items()}
        for directory in iter_ancestors(cwd):
            decision = decisions.get(_normalize_store_key(str(directory), layout))
            if isinstance(decision, bool):
                return TrustDecision(decision, "trust-store", gated, inherited=directory != cwd)
    if not gated:
        return TrustDecision(True, "nothing-to-trust", gated)
    default = config.settings.effective.get("defaultProjectTrust")
    if default in ("always", "never"):
        return TrustDecision(default == "always", "default-setting", gated)
    return TrustDecision(None, "never-decided", gated)


def _list_gated_paths(layout: Layout, cwd: Path) -> list[str]:
    names = (*_GATED, "mcp.json") if layout.is_at_least(*MCP_SINCE) else _GATED
    gated = [f"{layout.config_dir}/{name}" for name in names if os.path.exists(cwd / layout.config_dir / name)]
    home = Path(os.path.realpath(layout.home))
    if any(directory != home and os.path.exists(directory / ".agents/skills") for directory in iter_ancestors(cwd)):
        gated.append(".agents/skills")
    return gated


def _normalize_store_key(path: str, layout: Layout) -> str:
    return os.path.normcase(os.path.normpath(os.path.join(layout.cwd, path))) if layout.is_at_least(1, 5) else path
