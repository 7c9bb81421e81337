"""`Message`, the unit of masking: the normalized text of an error, and its origin."""

import re
from typing import Literal

from msgspec import Struct

from bundler.pi.log_formats import strip_terminal_codes
from bundler.privacy.error_text import MessageKind
from bundler.privacy.error_text.vocabulary import END, START, is_jargon, is_known_sequence

type MessageOrigin = Literal["server", "program", "built-in", "unverified"]

_MAX_KNOWN_MESSAGE_CHARS = 110
# A Windows path is matched first, so that the `\n` of `C:\new` is not decoded.
_WINDOWS_PATH = r"""\b[A-Za-z]:\\(?:[^\\\n'":]{0,60}\\)*[^\s'"]*|\\\\[\w.-]+\\[^\s'"]*"""
_ESCAPE = f"({_WINDOWS_PATH})" + r"""|\\{1,8}u([0-9a-fA-F]{4})|\\{1,8}([nrt'"])"""
_ESCAPED = {"n": "\n", "r": "", "t": " "}


class Message(Struct, frozen=True):
    """A normalized message, or a field of its envelope."""

    text: str
    origin: MessageOrigin
    """`server`: it has an HTTP status. The last two are those of `ToolError`."""
    path_span: tuple[int, int] = (0, 0)
    has_layers: bool = False
    """`text` joins the messages of nested envelopes."""
    kind: MessageKind | None = None
    """Set if private code may have written `text`."""
    has_user_data: bool = False
    """The author of `text` is a tool or private code, which can read data that no log contains."""


def is_known_message(text: str) -> bool:
    """Return whether `text` is an error type or a known provider message with no slot. Neither needs masking."""
    if len(text) > _MAX_KNOWN_MESSAGE_CHARS:
        return False
    if text.endswith("_error") and all(map(is_jargon, text.split("_"))):
        return True
    return is_known_sequence([START, *_split_words(text), END])


def starts_like_known_message(text: str) -> bool:
    """Return whether the first two words of `text` are those of a known message."""
    words = _split_words(text.lstrip("0123456789: "))[:2]
    return bool(words) and is_known_sequence([START, *words])


def _split_words(text: str) -> list[str]:
    return [word.strip(".,:;!") for word in text.lower().split()]


def normalize_message(raw: str, max_chars: int) -> str:
    """Decode escapes and HTML entities in `raw`, remove control characters, and truncate it to `max_chars`."""
    text = re.sub(_ESCAPE, _decode_escape, raw) if "\\" in raw else raw
    if "&" in text and ";" in text:
        import html

        # On the whole text, `unescape` fails on a very long number and decodes the `&copy=` of a URL.
        text = re.sub(r"&#?\w{2,8};", lambda entity: html.unescape(entity[0]), text)
    if not text.isprintable():
        text = strip_terminal_codes(text).replace("\t", " ")
        lines = (_remove_unprintable(line).strip() for line in text.splitlines())
        text = "\n".join(filter(None, lines))
    if len(text) <= max_chars:
        return text
    # A partial word could be the unrecognizable start of a private value.
    return re.sub(r"(?a)(?<![\w-])[\w-]+\Z", "", text[:max_chars]) + "…"


def _remove_unprintable(line: str) -> str:
    return line if line.isprintable() else "".join(char for char in line if char.isprintable() or char.isspace())


def _decode_escape(match: re.Match[str]) -> str:
    path, code, letter = match.groups()
    return path or (chr(int(code, 16)) if code else _ESCAPED.get(letter, letter))
