"""Parse untrusted JSON with limits on size and depth, and reject input that parsers could read differently."""

import json
import math
from contextlib import suppress
from typing import Any

import msgspec

from bundler.errors import BundleError
from bundler.limits import KIB, MAX_JSON_DEPTH, MAX_JSON_OBJECTS, MAX_JSON_VALUES

_SPLIT_BYTES = 64 * KIB
_NON_DELIMITERS = bytes(range(256)).translate(None, b",{[")


def exceeds_item_limit(data: bytes) -> bool:
    """Return whether `data` has so many small items that parsing would take about 100 times its size in memory."""
    return (
        len(data) > len(b"{},") * MAX_JSON_OBJECTS
        and _has_too_many_delimiters(data)
        and _has_too_many_delimiters(_strip_strings(data))
    )


def check_item_count(data: bytes, label: str) -> None:
    """Raise `BundleError`, which names the input by `label`, if `data` exceeds the limit on values or objects."""
    if exceeds_item_limit(data):
        raise BundleError(f"{label} exceeds the limit of {MAX_JSON_VALUES:,} values or {MAX_JSON_OBJECTS:,} objects")


def check_unique_keys(data: bytes, label: str) -> None:
    """Raise `BundleError`, which names the input by `label`, if an object in the JSON `data` repeats a key."""
    # An encoder never repeats a key. Compact JSON survives this round trip, at a quarter of the cost of `load_json`.
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        if msgspec.json.encode(msgspec.json.decode(data)) == data:
            return
    load_json(data, label)


def load_json(data: bytes, label: str) -> Any:
    """Parse `data` as UTF-8 JSON. Raises `BundleError`, which names the input by `label` and quotes none of it."""

    def reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            raise BundleError(f"{label} has a duplicate key in an object")
        return mapping

    check_item_count(data, label)
    try:
        value = json.loads(
            data.decode(),
            object_pairs_hook=reject_duplicate_keys,
            parse_constant=_parse_finite_float,
            parse_float=_parse_finite_float,
        )
    except UnicodeDecodeError:
        raise BundleError(f"{label} is not UTF-8") from None
    except ValueError:
        raise BundleError(f"{label} is not valid JSON") from None
    except RecursionError:
        raise _make_depth_error(label) from None
    if _is_too_deep(value):
        raise _make_depth_error(label)
    return value


def _has_too_many_delimiters(data: bytes) -> bool:
    delimiters = data.translate(None, _NON_DELIMITERS)
    comma_count = delimiters.count(b",")
    return comma_count > MAX_JSON_VALUES or len(delimiters) - comma_count > MAX_JSON_OBJECTS


def _strip_strings(data: bytes) -> bytes:
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    kept, inside = [], 0
    for start in range(0, len(unescaped), _SPLIT_BYTES):  # chunked, as `split` allocates an object per string
        parts = unescaped[start : start + _SPLIT_BYTES].split(b'"')
        kept.append(b"".join(parts[inside::2]))
        inside = (inside + len(parts) - 1) % 2
    return b"".join(kept)


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH + 1):
        containers = [item.values() if type(item) is dict else item for item in level if type(item) in (dict, list)]
        if not containers:
            return False
        level = [item for container in containers for item in container]
    return True


def _parse_finite_float(text: str) -> float:
    """Reject NaN and 1e999, which Python parses and JSON cannot represent."""
    if not math.isfinite(number := float(text)):
        raise ValueError
    return number


def _make_depth_error(label: str) -> BundleError:
    return BundleError(f"{label} is nested deeper than the limit of {MAX_JSON_DEPTH} levels")
