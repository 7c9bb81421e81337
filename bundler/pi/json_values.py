"""Type coercion for values from unvalidated JSON, where any field can have any type."""

from typing import Any

type Record = dict[str, Any]


def as_object(value: object) -> Record:
    """Return `value` if it is a JSON object, or else an empty dict."""
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    """Return `value` if it is a JSON array, or else an empty list."""
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    """Return `value` if it is a string, or else an empty string."""
    return value if isinstance(value, str) else ""
