"""Redaction of nested data, where a key can mark its value as private."""

import builtins
from collections.abc import Mapping
from typing import Any, Protocol

from redaction.limits import MAX_DATA_DEPTH
from redaction.rules.containers import is_secret_member
from redaction.rules.names import Sensitivity, classify_name
from redaction.rules.placeholders import is_placeholder
from redaction.values import encode_text

_NAME_FIELDS = ("name", "key", "Name", "Key")


class ScalarRedactor(Protocol):
    """The methods of `Redactor` that redact one value."""

    def alias(self, kind: str, value: str) -> str: ...
    def text(self, text: str) -> str: ...
    def field(self, name: str, text: str) -> str: ...
    def bytes(self, data: builtins.bytes) -> builtins.bytes: ...


def redact_nested(redactor: ScalarRedactor, value: Any, label: str = "", depth: int = 0) -> Any:
    """Return a copy of `value` that `redactor` has redacted. `label` is the key of `value` in its parent.

    Raises `ValueError` if `depth` exceeds `MAX_DATA_DEPTH`.
    """
    if depth > MAX_DATA_DEPTH:
        raise ValueError(f"value is circular, or nested deeper than {MAX_DATA_DEPTH} levels")
    if isinstance(value, Mapping):
        members: dict[Any, Any] = {}
        for key, item in value.items():
            redacted_key = redact_nested(redactor, key, "", depth + 1)
            if redacted_key in members:  # two variants of one value have the same alias
                redacted_key = f"{redacted_key}#{len(members) + 1}"
            item_label = _get_label(value, key, label)
            if label and isinstance(item, str) and is_secret_member(*map(encode_text, (label, item_label, item))):
                members[redacted_key] = redactor.alias("secret", item)
            else:
                members[redacted_key] = redact_nested(redactor, item, item_label, depth + 1)
        return members
    if isinstance(value, list | tuple | set | frozenset):
        items, previous = [], ""
        for item in value:  # ["--token", "..."] and ("Authorization", "...") are name-value pairs
            items.append(redact_nested(redactor, item, previous or label, depth + 1))
            is_name = isinstance(item, str) and (item.startswith("-") or len(value) == 2)
            previous = item if is_name and _is_sensitive(item) and not _is_sensitive(label) else ""
        return next(kind for kind in (list, tuple, set, frozenset) if isinstance(value, kind))(items)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, bytes | bytearray):
        if is_placeholder(bytes(value)):
            return value
        if _is_sensitive(label):
            return encode_text(redactor.alias("secret", value.hex()))
        return redactor.bytes(bytes(value))
    redacted = _redact_scalar(redactor, str(value), label)
    return value if not isinstance(value, str) and redacted == str(value) else redacted


def _get_label(mapping: Mapping[Any, Any], key: object, outer: str) -> str:
    if key in ("value", "Value"):
        return str(next((mapping[field] for field in _NAME_FIELDS if field in mapping), outer))
    return str(key)


def _is_sensitive(label: str) -> bool:
    return classify_name(encode_text(label)) >= Sensitivity.TOKEN


def _redact_scalar(redactor: ScalarRedactor, text: str, label: str) -> str:
    if label and text and not is_placeholder(encode_text(text)):
        if _is_sensitive(label):
            return redactor.alias("secret", text)
        return redactor.field(label, text)
    return redactor.text(text)
