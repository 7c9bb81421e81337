"""User-defined regular expressions."""

import re
from collections.abc import Iterator, Mapping

from redaction.values import Detection, validate_kind


def compile_patterns(patterns: Mapping[str, str]) -> dict[str, re.Pattern[str]]:
    """Compile `patterns`, a mapping from kind to regular expression.

    Raises `ValueError` for an invalid kind or pattern. The message omits the pattern, which may be private.
    """
    compiled = {}
    for kind, pattern in patterns.items():
        validate_kind(kind)
        try:
            compiled[kind] = re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            position = getattr(error, "pos", None)
            location = "" if position is None else f" (at character {position + 1})"
            raise ValueError(f"pattern {kind} is not a valid regular expression{location}") from None
    return compiled


def find_custom_matches(patterns: Mapping[str, re.Pattern[str]], data: bytes) -> Iterator[Detection]:
    """Yield the matches of `patterns` in `data`, line by line, so that the result is independent of chunking."""
    line_end = 0
    for raw in data.splitlines(keepends=True):
        line_end += len(raw)
        text = raw.lstrip(b"\x00")  # leading NULs belong to a UTF-16 newline
        line = text.rstrip(b"\r\n").decode(errors="surrogateescape")
        for kind, pattern in patterns.items():
            end, characters = line_end - len(text), 0
            for match in pattern.finditer(line):
                if value := match[0].encode(errors="surrogateescape"):
                    start = end + len(line[characters : match.start()].encode(errors="surrogateescape"))
                    end, characters = start + len(value), match.end()
                    yield start, end, kind, value
