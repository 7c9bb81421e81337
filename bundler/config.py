"""The user's settings: the config file (words to redact or preserve, the issue tracker) and the crash directory."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from bundler import files
from bundler.errors import BundleError
from bundler.limits import MAX_USER_CONFIG_BYTES

_SETTINGS = ("hide", "allow", "patterns", "issue_repository", "issue_form")


class UserConfig(NamedTuple):
    """The validated settings of config.toml."""

    hide: tuple[str, ...] = ()
    patterns: Mapping[str, str] = {}
    allow: tuple[str, ...] = ()
    issue_repository: str | None = None
    issue_form: str | None = None


def load_config(environ: Mapping[str, str]) -> UserConfig:
    """Read the file that `environ["PI_BUNDLE_CONFIG"]` names, or else the optional default config.toml.

    Raises `BundleError` for an unreadable or invalid file, since ignoring it would publish the `hide` words.
    """
    if (path := get_config_path(environ)) is None:
        return UserConfig()
    try:
        content = files.read_bytes(path, MAX_USER_CONFIG_BYTES)
    except OSError as error:
        if not environ.get("PI_BUNDLE_CONFIG") and isinstance(error, FileNotFoundError | NotADirectoryError):
            return UserConfig()
        raise files.make_file_error("config", path, error) from None
    try:
        return _parse_config(content)
    except ValueError as error:
        raise BundleError(f"config {path}: {error}") from None


def get_config_path(environ: Mapping[str, str]) -> Path | None:
    """Return the path of the user config for `environ`, or None if the user has no home directory."""
    if configured_path := environ.get("PI_BUNDLE_CONFIG"):
        return Path(configured_path)
    import platformdirs

    try:
        return platformdirs.user_config_path("pi-bundle", appauthor=False) / "config.toml"
    except RuntimeError:  # a user with no home, as in some containers
        return None


def get_crash_directory() -> Path:
    """Return `$PI_BUNDLE_DIR`, or the default in the user's state directory. Raises `BundleError` if neither exists."""
    if configured_path := os.environ.get("PI_BUNDLE_DIR"):
        return Path(os.path.abspath(os.path.expanduser(configured_path)))
    import platformdirs

    try:
        return platformdirs.user_state_path("pi-bundle", appauthor=False) / "crashes"
    except RuntimeError:
        raise BundleError("this user has no home directory; set PI_BUNDLE_DIR to a crash directory") from None


def _parse_config(content: bytes) -> UserConfig:
    import tomllib

    try:
        text = content.decode(json.detect_encoding(content))  # UTF-8, UTF-16 or UTF-32
    except UnicodeDecodeError:  # a code page is not guessed, as a `hide` word that is decoded wrongly never matches
        raise ValueError("not UTF-8 text; save it as UTF-8") from None
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        location = re.search(r" \(at [^()]*\)$", str(error))  # the rest of the message can quote the file
        raise ValueError(f"not valid TOML{location[0] if location else ''}") from None
    if table.keys() - _SETTINGS:
        raise ValueError(f"unknown setting; the settings are {', '.join(_SETTINGS)}")
    return UserConfig(
        hide=_read_string_list(table, "hide"),
        patterns=_read_patterns(table.get("patterns", {})),
        allow=_read_string_list(table, "allow"),
        issue_repository=_read_matching_string(table, "issue_repository", r"[\w.-]+/[\w.-]+", "owner/name"),
        issue_form=_read_matching_string(table, "issue_form", r"[\w.-]*", "bug.yml"),
    )


def _read_string_list(table: dict[str, Any], setting: str) -> tuple[str, ...]:
    values = table.get(setting, [])
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise ValueError(f"{setting} must be a list of strings")
    return tuple(values)


def _read_matching_string(table: dict[str, Any], setting: str, pattern: str, example: str) -> str | None:
    value = table.get(setting)
    if value is None or (isinstance(value, str) and re.fullmatch(pattern, value, re.ASCII)):
        return value
    raise ValueError(f'{setting} must look like "{example}"')


def _read_patterns(patterns: object) -> dict[str, str]:
    from redaction.custom import compile_patterns

    if not isinstance(patterns, dict) or not all(isinstance(value, str) for value in patterns.values()):
        raise ValueError("patterns must be a table of strings, after all other settings")
    if patterns.keys() & _SETTINGS:
        raise ValueError("the [patterns] table must come after all other settings")
    compile_patterns(patterns)
    return patterns
