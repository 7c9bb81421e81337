"""Collect the state of Pi's configuration files, the allow-listed settings and the lock directories."""

import math
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

from bundler.collectors.context import Context
from bundler.limits import MAX_SETTINGS
from bundler.model.base import MAX_SAFE_INTEGER, NAME_CHARS, Scope
from bundler.model.config import Config, ConfigFile, ConfigName, Lock, MisplacedFile, SchemaViolation, Setting
from bundler.pi.config import files as pi_config
from bundler.pi.config.schemas import RawViolation
from bundler.pi.config.settings import RawSetting, read_settings, resolve_default_tools
from bundler.privacy.scrubber import Scrubber
from redaction import Redacted

_NETWORK_VARIABLES = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR"
_NODE_VARIABLES = "NODE_EXTRA_CA_CERTS NODE_TLS_REJECT_UNAUTHORIZED NODE_USE_SYSTEM_CA NODE_USE_ENV_PROXY NODE_OPTIONS"
_PI_VARIABLES = """
    PI_CACHE_RETENTION PI_CLEAR_ON_SHRINK PI_CODING_AGENT_DIR PI_CODING_AGENT_SESSION_DIR PI_HARDWARE_CURSOR
    PI_HYPERLINKS PI_IMAGE_PROTOCOL PI_OFFLINE PI_PACKAGE_DIR PI_SKIP_VERSION_CHECK PI_TRUE_COLOR PI_TUI_ESC_TIMEOUT
"""
_CLOCK_SKEW_TOLERANCE_SECONDS = 60


def collect_config(context: Context) -> Config:
    """Build the `config` section from `context`."""
    layout, config, scrubber = context.layout, context.config, context.scrubber
    files: list[tuple[pi_config.RawConfigFile, Scope]] = [
        (file, "user") for file in (config.settings, config.auth, config.models, config.trust, config.mcp)
    ]
    files.append((pi_config.read_config_file(layout.agent_dir / "keybindings.json", layout), "user"))
    files += [(config.project_settings, "project"), (config.project_mcp, "project")]
    default_tools = resolve_default_tools(config, trusted=context.is_trusted)
    set_variables = {name.upper() for name, value in layout.environ.items() if value}
    variables = f"{_NETWORK_VARIABLES} {_NODE_VARIABLES} {_PI_VARIABLES}".replace(
        "PI_CODING", f"{layout.env_prefix}_CODING"
    )
    lockable_paths = [*(file.path for file, _ in files), layout.agent_dir / "models-store.json"]
    redact_variable = scrubber.redact_public_name if layout.env_prefix == "PI" else scrubber.redact_name
    return Config(
        status="ok" if any(file.exists for file, _ in files) else "empty",
        agent_dir=scrubber.redact_path(layout.agent_dir),
        files=tuple(_describe_file(file, scope, scrubber) for file, scope in files if file.exists),
        settings=tuple(
            describe_setting(raw_setting, scrubber, scope)
            for file, scope in files
            if file.path.name == "settings.json"
            for raw_setting in read_settings(file.effective, layout)
        ),
        variables_set=tuple(redact_variable(name) for name in variables.split() if name in set_variables),
        locks=tuple(lock for path in lockable_paths for lock in _iter_locks(path, scrubber)),
        misplaced_files=tuple(
            MisplacedFile(path=scrubber.redact_path(path), intended=name)
            for path, name in pi_config.find_misplaced_files(layout)
        ),
        default_tools=None
        if default_tools is None
        else tuple(map(scrubber.redact_tool_name, default_tools[:MAX_SETTINGS])),
    )


def describe_setting(raw_setting: RawSetting, scrubber: Scrubber, scope: Scope = "user") -> Setting:
    """Convert `raw_setting` to a `Setting` of `scope`, redacted by `scrubber`.

    An unknown key that is not an identifier is aliased, since it could be a path or an address.
    """
    return Setting(
        key=_redact_setting_key(raw_setting, scrubber),
        value=_redact_setting_value(raw_setting.value, scrubber),
        scope=scope,
        known=raw_setting.known,
        resembles=scrubber.redact_text(raw_setting.resembles) if raw_setting.resembles else None,
        wrong_type=raw_setting.wrong_type,
    )


def _redact_setting_key(setting: RawSetting, scrubber: Scrubber) -> Redacted:
    # A misspelling of one of Pi's keys contains nothing of the user's, unless it appends a word.
    is_misspelling = len(setting.name) <= len((setting.resembles or "").rpartition(".")[2]) + 1
    if setting.known or (is_misspelling and re.fullmatch(r"[A-Za-z_.-]+", setting.name)):
        name = setting.name
    elif re.fullmatch(r"[A-Za-z][A-Za-z_.-]{0,63}[0-9]{0,2}", setting.name):
        name = scrubber.redact_name(setting.name)
    else:
        name = scrubber.get_alias("key", setting.name)
    return scrubber.redact_text(setting.group + name, NAME_CHARS)


def _redact_setting_value(value: bool | float | str | None, scrubber: Scrubber) -> bool | float | Redacted | None:
    if isinstance(value, str):
        return scrubber.redact_text(value, NAME_CHARS)
    return value if value is not None and abs(value) <= MAX_SAFE_INTEGER and math.isfinite(value) else None


def _describe_file(file: pi_config.RawConfigFile, scope: Scope, scrubber: Scrubber) -> ConfigFile:
    return ConfigFile(
        name=cast(ConfigName, file.path.name),
        scope=scope,
        problem=file.problem,
        rejected_by_pi=file.rejected,
        line=file.line,
        field=scrubber.redact_text(file.field) if file.field else None,
        # The violations of a server's entry are stored with that server.
        violations=describe_violations(
            (v for v in file.violations or () if v.path[:1] != ("mcpServers",) or len(v.path) == 1), scrubber
        ),
    )


def describe_violations(violations: Iterable[RawViolation], scrubber: Scrubber) -> tuple[SchemaViolation, ...]:
    """Redact `violations` with `scrubber`. Their `field` and `expected` contain only the schema's own text."""
    return tuple(
        SchemaViolation(
            kind=violation.kind,
            field=scrubber.redact_text(violation.field, NAME_CHARS),
            key=scrubber.redact_optional_name(violation.user_key),
            unknown_key=scrubber.redact_optional_name(violation.kind == "unknown" and violation.path[-1]),
            expected=scrubber.redact_text(violation.expected) if violation.expected else None,
        )
        for violation in violations
    )


def _iter_locks(file: Path, scrubber: Scrubber) -> Iterator[Lock]:
    """Yield the lock of `file`, if any: an empty sibling directory whose modification time the holder refreshes."""
    path = file.with_name(f"{file.name}.lock")
    try:
        status = os.stat(path)
        removable = stat.S_ISDIR(status.st_mode) and not os.listdir(path)
    except OSError, ValueError:
        return
    age = time.time() - status.st_mtime
    yield Lock(
        file=scrubber.redact_path(path),
        age_seconds=max(0, int(age)),
        stuck=not removable or age < -_CLOCK_SKEW_TOLERANCE_SECONDS,
    )
