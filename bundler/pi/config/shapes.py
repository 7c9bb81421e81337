"""Structural checks that make Pi reject a whole configuration file, for the versions that ship no schema."""

from collections.abc import Iterator
from typing import Any

_NUMBER = (int, float)
_HEADERS = {"*": str}
_MODALITY = frozenset({"text", "image"})
_LIMITS = {"contextWindow": _NUMBER, "maxTokens": _NUMBER, "reasoning": (bool,), "input": [_MODALITY], "name": str}
_MODEL = {"id!": str, "api": str, "baseUrl": str, "headers": _HEADERS, "compat": {}, **_LIMITS}
_PRICES = {f"{name}!": _NUMBER for name in ("input", "output", "cacheRead", "cacheWrite")}
_PROVIDER = {
    **dict.fromkeys(("name", "baseUrl", "apiKey", "api"), str),
    "headers": _HEADERS,
    "compat": {},
    "authHeader": (bool,),
    "models": [{**_MODEL, "cost": _PRICES}],
    "modelOverrides": {"*": {"headers": _HEADERS, "compat": {}, **_LIMITS}},
}
# A dict describes an object (`*` matches every key, `!` marks a required key), a list an array, a set an enum.
_SHAPES: dict[str, Any] = {
    "models.json": {"providers!": {"*": _PROVIDER}},
    "trust.json": {"*": (bool, type(None))},
    "mcp.json": {"mcpServers": {}},
}


def find_invalid_field(file_name: str, value: object) -> str | None:
    """Return the path of the first invalid field in `value`, the content of `file_name`. User-defined keys become `*`,
    as in `providers.*.models.*.id`.
    """
    paths = _iter_invalid_fields(value, _SHAPES.get(file_name, {}), ())
    return next((".".join(path) or "root" for path in paths), None)


def _iter_invalid_fields(value: object, shape: Any, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(shape, dict) and isinstance(value, dict):
        for key, inner in shape.items():
            name = key.removesuffix("!")
            if key.endswith("!") and name not in value:
                yield (*path, name)
            for item in value.values() if key == "*" else [value[name]] if name in value else []:
                yield from _iter_invalid_fields(item, inner, (*path, name))
    elif isinstance(shape, list) and isinstance(value, list):
        for item in value:
            yield from _iter_invalid_fields(item, shape[0], (*path, "*"))
    elif not _matches_shape(value, shape, path):
        yield path


def _matches_shape(value: object, shape: Any, path: tuple[str, ...]) -> bool:
    if shape is str:  # only header values may be empty
        return isinstance(value, str) and (value != "" or path[-1] == "*")
    if isinstance(shape, frozenset):
        return isinstance(value, str) and value in shape
    return isinstance(shape, tuple) and type(value) in shape
