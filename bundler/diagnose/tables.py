"""Typed access to the TOML tables in `data/`.

A table is parsed on first use. The large ones use literal strings, which tomllib does not scan character by character.
"""

from pathlib import Path

import msgspec


class Explanation(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Why something failed, as a clause, and what to do about it."""

    reason: str
    next_step: str


def load_table[T](name: str, table_type: type[T]) -> T:
    """Parse `data/<name>.toml` as `table_type`. Raises `msgspec.ValidationError` if the table does not match it."""
    return msgspec.toml.decode((Path(__file__).with_name("data") / f"{name}.toml").read_bytes(), type=table_type)
