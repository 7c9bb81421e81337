"""The value types of the redactor's interface."""

import re
from typing import NamedTuple

type Detection = tuple[int, int, str, bytes]
"""Start offset, end offset, kind, and the value that selects the alias. A plain tuple, as a log can have millions."""

ALIAS_PATTERN = r"\[([a-z][a-z0-9-]*)-[0-9]+\]"
"""Matches an alias. Group 1 is the kind."""

CONTINUATION_BYTES = range(0x80, 0xC0)
"""The bytes of a UTF-8 character other than its first."""

UNSCANNED = "unscanned"
SECRET_KINDS = frozenset({"secret", "private-key", UNSCANNED})


class Redacted(str):
    """Text that is safe to share. Only this package creates it; concatenation and slicing return a plain `str`."""

    __slots__ = ()

    def join_path(self, *parts: Redacted) -> Redacted:
        """Append `parts` with slashes, without scanning them again. Raises `TypeError` if one is a plain `str`."""
        if not all(isinstance(part, Redacted) for part in parts):
            raise TypeError("each of parts must be Redacted")
        return Redacted("/".join([self, *parts]))


class Known(NamedTuple):
    """A value that is known to be private.

    `kind` is "secret" for a credential, "env" for a plain environment value, or the name of an identity such as
    "user", "host", "home", "project", "name", "email", "org" or "hidden".
    """

    kind: str
    value: str


class Span(NamedTuple):
    """The location of a private value, `text[start:end]`, and its kind."""

    start: int
    end: int
    kind: str


def validate_kind(kind: str) -> None:
    """Raise `ValueError` unless `kind` is valid in an alias."""
    if not re.fullmatch("[a-z][a-z0-9-]*", kind):
        raise ValueError("kind must start with a letter and contain only lower-case letters, digits and dashes")


def encode_text(text: str) -> bytes:
    """Encode `text` as UTF-8, preserving the lone surrogates that JSON allows."""
    return text.encode("utf-8", "surrogatepass")


def decode_text(data: bytes) -> str:
    """Decode `data` as `encode_text` encoded it."""
    return data.decode(errors="surrogatepass")
