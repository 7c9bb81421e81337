"""Results that are expensive to compute, stored in the user's cache directory. A cache failure is only a miss."""

from collections.abc import Callable
from contextlib import suppress

from bundler.version import VERSION
from redaction.cache import read_cache_entry, write_cache_entry


def load_cached[T](name: str, key: object, value_type: type[T], compute: Callable[[], T]) -> T:
    """Return the value stored as `name` if it was computed for `key`. Otherwise call `compute` and store its result.

    The value is stored as JSON of `value_type`, and must not contain a secret.
    """
    value = read_cached(name, key, value_type)
    if value is None:
        write_cached(name, key, value := compute())
    return value


def read_cached[T](name: str, key: object, value_type: type[T]) -> T | None:
    """Return the value of `value_type` that is stored as `name` for `key`, or None."""
    import msgspec  # `redact` imports this module and never calls it

    if content := read_cache_entry(name, (VERSION, key)):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(content, type=value_type)
    return None


def write_cached(name: str, key: object, value: object) -> None:
    """Store `value` as `name` for `key`, replacing the value for any other key."""
    import msgspec

    with suppress(UnicodeEncodeError):
        write_cache_entry(name, (VERSION, key), msgspec.json.encode(value))
