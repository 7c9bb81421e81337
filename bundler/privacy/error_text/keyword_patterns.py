"""Regular expressions that are compiled and run only for a message that contains one of their keywords."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct


class KeywordPattern(Struct, frozen=True):
    kind: str
    """The kind of mark for the text that the pattern finds."""
    keywords: tuple[str, ...]
    """Lowercase substrings. Every message that the pattern should match contains one."""
    pattern: str


def find_pattern_matches(text: str, patterns: Iterable[KeywordPattern]) -> Iterator[tuple[re.Match[str], str]]:
    """Yield each match of `patterns` in `text` with its kind, in the order of `patterns`."""
    lower = text.lower()
    for entry in patterns:
        for keyword in entry.keywords:
            if keyword in lower:
                yield from ((match, entry.kind) for match in re.finditer(entry.pattern, text))
                break
