"""The searchable form of a known value."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from redaction.search.literals import GRAM_LENGTH, LiteralWindow

MIN_FRAGMENT_LENGTH = 8
_MAX_WINDOW_LENGTH = 24


class ValueVariant(NamedTuple):
    """One byte string that represents a known value, and the conditions under which it matches."""

    kind: str
    value: bytes
    """The original value, so that all its variants share one alias."""
    text: bytes
    locate: Callable[[ValueVariant, bytes, int, int], tuple[int, int] | None]
    """Maps an occurrence of `text`, or of a fragment, to the span to redact, or to None."""
    stride: int = 0
    """If positive, fragments of `text` also match, and one n-gram is indexed per `stride` bytes."""
    ignore_case: bool = False
    context: tuple[int, int] = (0, 0)
    """The lengths of the prefix and suffix of `text` that are not part of the value."""
    prefix_pattern: str = ""
    """A pattern without lookaround that must end where `text` starts."""

    def get_windows(self, offset: int) -> Iterator[LiteralWindow]:
        """Yield the minimal substrings that a match through the n-gram at `offset` must contain."""
        if not self.stride:
            yield LiteralWindow(self.text[:_MAX_WINDOW_LENGTH], 0, self.prefix_pattern)
            return
        width = min(len(self.text), MIN_FRAGMENT_LENGTH)
        for start in range(max(offset + GRAM_LENGTH - width, 0), min(offset, len(self.text) - width) + 1):
            yield LiteralWindow(self.text[start : start + width], offset - start)

    def match_at(self, data: bytes, position: int, offset: int) -> tuple[int, int] | None:
        """Return the span of `data` that matches `text` when `data[position]` is aligned to `text[offset]`."""
        start = position - offset
        end = start + len(self.text)
        candidate = data[max(start, 0) : end]
        if (candidate.lower() if self.ignore_case else candidate) == self.text:
            return start, end
        if not self.stride:
            return None
        before = _get_common_prefix_length(self.text[:offset][::-1], data[max(start, 0) : position][::-1])
        after = _get_common_prefix_length(self.text[offset:], data[position : min(end, len(data) - 1)])
        return position - before, position + after


def _get_common_prefix_length(one: bytes, other: bytes) -> int:
    differences = (position for position, (left, right) in enumerate(zip(one, other, strict=False)) if left != right)
    return next(differences, min(len(one), len(other)))


def get_escaped_forms(value: str) -> set[str]:
    """Return `value` unchanged, and JSON-escaped once and twice. The scanner decodes other escapes itself."""
    once = _escape_json(value)
    return {value} if once == value else {value, once, _escape_json(once)}


def _escape_json(value: str) -> str:
    quoted = value.replace("\\", "\\\\").replace('"', '\\"')
    return quoted.replace("\n", "\\n").replace("\r", "\\r").replace("\t", "\\t")
