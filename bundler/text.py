"""Formatting and escaping of text for messages."""

import re
import time
from collections.abc import Callable, Iterable

MAX_LISTED_NAMES = 5
# `str.isprintable` accepts these, but they draw nothing: fillers, variation selectors and the blank Braille cell.
_BLANK_CODE_POINTS = frozenset(
    [
        *(0x034F, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x2800, 0x3164, 0xFFA0),
        *range(0x180B, 0x1810),
        *range(0xFE00, 0xFE10),
        *range(0xE0100, 0xE01F0),
    ]
)
_NOT_PRINTABLE_ASCII = "[^ -~]"
_WIDE_SPACES = "\u00a0\u3000"
_DURATION_UNITS = [("d", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1_000)]


def format_count(count: int, noun: str, plural_noun: str | None = None) -> str:
    """Return `count` with `noun`, or with `plural_noun` (by default, `noun` and an s) unless `count` is 1."""
    return f"{count:,} {noun if count == 1 else plural_noun or noun + 's'}"


def format_list(names: Iterable[object]) -> str:
    """Join the distinct `names` as `a, b and c`, truncated to `MAX_LISTED_NAMES` items."""
    unique_names = [str(name) for name in dict.fromkeys(names)]
    if len(unique_names) > MAX_LISTED_NAMES:
        unique_names[MAX_LISTED_NAMES - 1 :] = [f"{len(unique_names) - MAX_LISTED_NAMES + 1:,} more"]
    return " and ".join(filter(None, [", ".join(unique_names[:-1]), *unique_names[-1:]]))


def find_similar_name(name: str, candidates: Iterable[str], cutoff: float = 0.8) -> str | None:
    """Return the one of `candidates` most similar to `name`, ignoring case and punctuation, if its ratio reaches
    `cutoff`.
    """
    from difflib import get_close_matches

    def normalize_name(text: str) -> str:
        return "".join(filter(str.isalnum, text[:80].lower()))

    by_normalized = {normalize_name(candidate): candidate for candidate in candidates}
    matches = get_close_matches(normalize_name(name), by_normalized, 1, cutoff)
    return by_normalized[matches[0]] if matches else None


def escape_control_characters(text: str) -> str:
    """Return `text` as one line, with each control, direction override and invisible character escaped."""
    return replace_unprintable(text, lambda char: " " if char in _WIDE_SPACES else ascii(char)[1:-1])


def replace_unprintable(text: str, escape: Callable[[str], str]) -> str:
    """Replace each unprintable or invisible character of `text` with the result of `escape`."""

    if text.isascii() and text.isprintable():
        return text

    def replace_match(match: re.Match[str]) -> str:
        char = match[0]
        return char if char.isprintable() and ord(char) not in _BLANK_CODE_POINTS else escape(char)

    return re.sub(_NOT_PRINTABLE_ASCII, replace_match, text)


def format_byte_size(count: float) -> str:
    """Return `count` bytes in decimal units, such as `4.2 KB`."""
    for unit in ("B", "KB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.{1 if count < 10 and unit != 'B' else 0}f} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def format_duration(milliseconds: int) -> str:
    """Return `milliseconds` in the largest unit that fits, such as `1.5 min`."""
    for unit, size in _DURATION_UNITS:
        if milliseconds >= size:
            amount = milliseconds / size
            return f"{amount:,.{1 if amount < 10 else 0}f}".removesuffix(".0") + f" {unit}"
    return f"{milliseconds} ms"


def format_timestamp(milliseconds: int) -> str:
    """Return the Unix time `milliseconds` as a UTC date and time."""
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(milliseconds // 1000))


def format_date(milliseconds: int) -> str:
    """Return the Unix time `milliseconds` as a UTC month and day, such as `Nov 20`."""
    return time.strftime("%b %d", time.gmtime(milliseconds // 1000))


def format_time_of_day(milliseconds: int | None) -> str:
    """Return the Unix time `milliseconds` as a UTC time of day, or an empty string for None."""
    return "" if milliseconds is None else time.strftime("%H:%M:%S", time.gmtime(milliseconds // 1000))
