"""Build a redactor from the user's real secrets and identity, which patterns alone could miss."""

import os
import platform
from collections.abc import Iterable, Iterator

from bundler.config import load_config
from bundler.files import iter_ancestors
from bundler.pi.config.files import PiConfig, read_config
from bundler.pi.install.programs import resolve_real_path
from bundler.pi.json_values import as_list, as_object
from bundler.pi.layout import Layout, locate_pi
from bundler.privacy.known.config import iter_config_values
from bundler.privacy.known.credential_files import iter_credential_file_values
from bundler.privacy.known.environment import iter_environment_values
from bundler.privacy.known.identity import (
    iter_account_values,
    iter_branch_values,
    iter_directory_values,
    iter_employer_values,
    iter_git_values,
    iter_owner_values,
    iter_registry_values,
    iter_scope_values,
)
from bundler.privacy.known.values import is_opaque
from bundler.privacy.packages import PackageEvidence
from bundler.privacy.registries import read_registry_settings
from redaction import Known, Redactor


def build_redactor(
    layout: Layout,
    known: Iterable[Known],
    hide: Iterable[str] = (),
    allow: Iterable[str] = (),
    *,
    for_bundle: bool = True,
) -> Redactor:
    """Return a redactor for `known`, `hide`, `allow` and the user config that `layout` selects.

    With `for_bundle`, host names are left to the privacy rules, which preserve those in public wording, and the
    result for one field does not depend on the fields before it. Raises `BundleError` if the user config is invalid.
    """
    user_config = load_config(layout.environ)
    hidden = [*user_config.hide, *hide]
    allowed = [*user_config.allow, *(value for value in allow if value not in hidden)]
    ignored_kinds = ["host"] if for_bundle else []
    return Redactor(
        known, hide=hidden, patterns=user_config.patterns, allow=allowed, ignore=ignored_kinds, remember=not for_bundle
    )


def build_machine_redactor(hide: Iterable[str] = ()) -> Redactor:
    """Return a redactor for `hide` and this process's user, environment and directory."""
    layout = locate_pi(os.environ)
    return build_redactor(layout, find_known_values(layout, read_config(layout)), hide, for_bundle=False)


def find_known_values(layout: Layout, config: PiConfig, session_cwd: str | None = None) -> list[Known]:
    """Return the private values of `layout`, `config` and `session_cwd`, each once.

    A value with several kinds gets the first of: secret, an identity kind, `env`.
    """
    candidates = list(_iter_all_values(layout, config, session_cwd))
    candidates += list(iter_employer_values(candidates))
    candidates.sort(key=lambda known: (known.kind != "secret", known.kind == "env", known.kind == "owner"))
    allowlist = _build_name_allowlist(layout, config)
    kinds: dict[str, str] = {}
    for kind, value in candidates:
        if not _is_allowlisted_name(kind, value, allowlist):
            kinds.setdefault(value, kind)
    return [Known(kind, value) for value, kind in kinds.items()]


def _iter_all_values(layout: Layout, config: PiConfig, session_cwd: str | None) -> Iterator[Known]:
    environ, home, cwd = layout.environ, layout.home, layout.cwd
    yield from iter_account_values(environ, home)
    # A submodule or a worktree may be nested in another checkout.
    checkouts = [directory for directory in iter_ancestors(cwd) if os.path.exists(directory / ".git")]
    for directory in dict.fromkeys([str(cwd), str(resolve_real_path(cwd)), session_cwd or "", *map(str, checkouts)]):
        yield from iter_directory_values(directory)
    yield from iter_git_values(environ, home, checkouts)
    yield from iter_branch_values(checkouts)
    yield from iter_scope_values([cwd, *checkouts])
    yield from iter_registry_values(read_registry_settings(layout, config))
    yield from iter_config_values(config, environ)
    yield from iter_credential_file_values(layout)
    yield from iter_owner_values(PackageEvidence(layout, config))
    default_agent_dir = home / ".pi" / "agent"
    if default_agent_dir != layout.agent_dir:  # its credentials also belong to the user
        yield from iter_config_values(read_config(layout._replace(agent_dir=default_agent_dir)), environ)
    yield from iter_environment_values(environ, layout.env_prefix)


def _build_name_allowlist(layout: Layout, config: PiConfig) -> dict[str, str]:
    """Map each configured provider, model and system name to its category."""
    providers = as_object(config.models.data.get("providers"))
    entries = [entry for provider in providers.values() for entry in as_list(as_object(provider).get("models"))]
    models = [as_object(entry).get("id") for entry in entries]
    models += [config.settings.data.get("defaultModel"), layout.environ.get(f"{layout.env_prefix}_MODEL")]
    return {
        **dict.fromkeys([platform.machine(), layout.environ.get("TERM", "")], "system"),
        **{model: "model" for model in models if isinstance(model, str)},
        **dict.fromkeys(providers, "provider"),
    }


def _is_allowlisted_name(kind: str, value: str, allowlist: dict[str, str]) -> bool:
    """Exempt a variable that equals a model name, and a placeholder key that equals its provider's name."""
    if value not in allowlist or is_opaque(value):
        return False
    return kind == "env" or (kind == "secret" and allowlist[value] == "provider")
