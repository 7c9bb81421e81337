"""Format any field of any model, so that a new field is rendered with no change here."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from bundler.model.config import Setting
from bundler.model.core import Model
from bundler.model.faults import ErrorText
from bundler.text import format_byte_size, format_duration, format_timestamp

_UNIT_SUFFIXES = ("_bytes", "_ms", "_seconds", "_percent")
_TIME_FIELDS = {"time", "started", "created", "updated", "expires"}
_SPELLINGS = {
    word.lower(): word for word in ("API", "CA", "CPU", "CPUs", "MCP", "Node", "OS", "Pi", "RPC", "SSH", "WSL")
}
_LABELS = {
    "agent_dir": "agent directory",
    "cwd": "working directory",
    "same": "content no.",
    "expected_same": "expected content no.",
    "why_not": "reason",
    "in_models_json": "in models.json",
    "named": "named by the reporter",
    "duration": "took",
    "idle": "no progress for",
    "output_idle": "no output for",
    "is_ongoing": "ongoing",
    "is_unfinished": "unfinished",
    "is_utf8_locale": "UTF-8 locale",
}
_NEGATIONS = {
    "enabled": "not loaded",
    "success": "failed",
    "answered": "unanswered",
    "known": "unknown to Pi",
    "expired": "not expired",
    "command_found": "command not found",
}
_UNLABELED_FIELDS = {"name", "type", "kind", "problem", "version", "path", "source"}


class Fact(NamedTuple):
    label: str
    value: str


def iter_set_fields(model: Model, *skipped: str) -> Iterator[tuple[str, Any]]:
    """Yield the name and value of each field of `model` that is not None, not its default and not in `skipped`."""
    defaults = _get_field_defaults(type(model))
    for name, value in vars(model).items():
        if value is not None and name not in skipped and value != defaults[name]:
            yield name, value


@cache
def _get_field_defaults(model: type[Model]) -> dict[str, object]:
    return {name: field.default for name, field in model.model_fields.items()}


@cache
def format_label(name: str) -> str:
    """Return the label of the field `name`, without its unit suffix."""
    for suffix in _UNIT_SUFFIXES:
        name = name.removesuffix(suffix)
    return _LABELS.get(name) or " ".join(_SPELLINGS.get(word, word) for word in name.split("_"))


def capitalize_first(text: str) -> str:
    """Return `text` with its first character in upper case and the rest unchanged."""
    return text[:1].upper() + text[1:]


def join_nonempty(*parts: object, separator: str = ", ") -> str:
    """Join the truthy `parts` with `separator`."""
    return separator.join(str(part) for part in parts if part)


def format_value(name: str, value: object) -> str:
    """Return `value` as text, in the unit that the field `name` implies."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return _format_number(name, value)
    if isinstance(value, ErrorText):
        return format_error(value)
    if isinstance(value, Setting):
        return f"{value.key} = {format_setting(value)}"
    if isinstance(value, Model):
        return join_nonempty(*describe_fields(value))
    if isinstance(value, tuple):
        separator = "; " if value and isinstance(value[0], Model) else ", "
        return separator.join(format_value(name, item) for item in value) or "none"
    return str(value)


def describe_fields(model: Model, *skipped: str) -> list[str]:
    """Return each set field of `model` that is not in `skipped` as a phrase, such as `attempt 2` or `will retry`."""
    phrases = (_describe_field(name, value) for name, value in iter_set_fields(model, *skipped))
    return list(filter(None, phrases))


def format_error(error: ErrorText) -> str:
    """Return the message of `error`, with its envelope fields in parentheses."""
    envelope = join_nonempty(*describe_fields(error, "message"))
    return join_nonempty(error.message, envelope and f"({envelope})", separator=" ")


def format_setting_value(setting: Setting) -> str:
    """Return the value of `setting`, or a placeholder if it was not collected."""
    if setting.value is None:
        return "(value withheld)"
    return str(setting.value).lower() if isinstance(setting.value, bool) else str(setting.value)


def format_setting(setting: Setting) -> str:
    """Return the value of `setting`, with its other set fields."""
    return join_nonempty(format_setting_value(setting), *describe_fields(setting, "key", "value"))


def _describe_field(name: str, value: object) -> str:
    if value is True:
        return format_label(name)
    if value is False:
        return _NEGATIONS.get(name) or f"{format_label(name)}: no"
    text = format_value(name, value)
    if isinstance(value, Model) and not text:  # none of its fields is set
        return ""
    if name in _UNLABELED_FIELDS and isinstance(value, str):
        return text
    return f"{format_label(name)} ({text})" if isinstance(value, Model | tuple) else f"{format_label(name)} {text}"


def _format_number(name: str, value: int) -> str:
    if name.endswith("_bytes"):
        return format_byte_size(value)
    if name.endswith(("_ms", "_seconds")):
        return format_duration(value if name.endswith("_ms") else value * 1000)
    if name in _TIME_FIELDS:
        return format_timestamp(value)
    if name.endswith("_percent"):
        return f"{value}%"
    if name == "exit_code" and value < 0:
        return f"{value} (killed by signal {-value})"
    return str(value) if name.endswith(("pid", "line", "code")) else f"{value:,}"
