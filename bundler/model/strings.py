"""The strings that a model holds, for the scans of the sender and the receiver."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bundler.model.core import Model
from redaction import Redacted

_NUMBER_TYPES = frozenset([bool, int, float])


class ModelStrings(NamedTuple):
    redacted: set[str]
    constrained: set[str]
    """Enum values, versions and commits."""


def collect_strings(model: Model) -> ModelStrings:
    """Return the distinct non-empty strings at any depth of `model`."""
    redacted, constrained = strings = ModelStrings(set(), set())
    pending: list[Any] = [model]
    for container in pending:
        for value in filter(None, container if type(container) is tuple else vars(container).values()):
            if (value_type := type(value)) in _NUMBER_TYPES:
                continue
            if value_type is Redacted:
                redacted.add(value)
            elif value_type is str:
                constrained.add(value)
            else:
                pending.append(value)
    return strings


def iter_string_fields(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Yield the path, such as `report.description`, and the text of each string in `value`, which is at `path`."""
    if isinstance(value, str):
        yield ".".join(path), value
    elif isinstance(value, tuple | Model):
        for key, item in enumerate(value) if isinstance(value, tuple) else vars(value).items():
            yield from iter_string_fields(item, (*path, str(key)))
