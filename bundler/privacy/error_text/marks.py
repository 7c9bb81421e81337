"""Per-character redaction decisions for one message."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from bundler.privacy.scrubber import Scrubber

# Marks of these kinds are passed to the matching `Scrubber` method. Any other kind becomes an alias of that kind.
VERBATIM, WORDING, PUBLIC_NAME = "verbatim", "wording", "public-name"
NAME, EXPRESSION, ID, PATH, SUBPATH = "known-name", "expression", "known-id", "known-path", "subpath"
PRESERVED_KINDS = frozenset([VERBATIM, WORDING, PUBLIC_NAME, NAME, EXPRESSION, ID, PATH, SUBPATH])


class Mark(NamedTuple):
    start: int
    end: int
    kind: str


class MarkedText:
    """A message with at most one mark on each character."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._marks_by_offset: list[Mark | None] = [None] * len(text)
        self._is_wording = bytearray(len(text))

    def get_mark(self, offset: int) -> Mark | None:
        """Return the mark that covers `offset`, or None."""
        return self._marks_by_offset[offset]

    def is_unmarked(self, start: int, end: int) -> bool:
        """Return whether no mark overlaps the range from `start` to `end`."""
        return not any(self._marks_by_offset[start:end])

    def is_wording(self, offset: int) -> bool:
        """Return whether the character at `offset` is fixed wording of a message template."""
        return bool(self._is_wording[offset])

    def set_wording(self, start: int, end: int) -> None:
        """Record that a program wrote the text from `start` to `end`, so `override_marks` leaves it unchanged."""
        self._is_wording[start:end] = b"\1" * (end - start)

    def get_unmarked_text(self) -> str:
        """Return the text with each marked character replaced by a line feed."""
        return "".join("\n" * len(text) if mark else text for text, mark in self._iter_spans())

    def add_marks(self, marks: Iterable[Mark]) -> None:
        """Apply `marks` to unmarked characters. A preserving mark is dropped if any of its span is marked."""
        for mark in marks:
            current = self._marks_by_offset[mark.start : mark.end]
            if mark.kind not in PRESERVED_KINDS or not any(current):
                self._marks_by_offset[mark.start : mark.end] = [existing or mark for existing in current]

    def override_marks(self, marks: Iterable[Mark]) -> None:
        """Apply `marks` to every character that is not wording."""
        for mark in marks:
            for run in re.compile(b"\0+").finditer(self._is_wording, mark.start, mark.end):
                self._marks_by_offset[run.start() : run.end()] = [mark] * len(run[0])

    def render_text(self, scrubber: Scrubber) -> str:
        """Return the text with each marked span replaced by `scrubber` as its kind requires."""
        return "".join([_render_span(text, mark, scrubber) for text, mark in self._iter_spans()])

    def _iter_spans(self) -> Iterator[tuple[str, Mark | None]]:
        start = 0
        for mark, characters in groupby(self._marks_by_offset):
            end = start + len(list(characters))
            yield self.text[start:end], mark
            start = end


def _render_span(text: str, mark: Mark | None, scrubber: Scrubber) -> str:
    if mark is None or text.isspace() or (mark.kind in ("path", "text") and text in ("/", "\\", ".")):
        return text
    if mark.kind not in PRESERVED_KINDS:
        return scrubber.get_alias(mark.kind, text)
    if len(text) < mark.end - mark.start:
        return scrubber.get_alias("text", text)  # an echo overrode the rest of the mark
    if mark.kind == NAME:
        return scrubber.redact_name(text)
    if mark.kind == PUBLIC_NAME:
        return scrubber.redact_public_name(text)
    if mark.kind == EXPRESSION:
        return re.sub(r"[\w$]+", lambda member: scrubber.redact_name(member[0]), text)
    if mark.kind == SUBPATH:
        return "/".join(scrubber.redact_name(part) if part.strip(".") else part for part in text.split("/"))
    if mark.kind == ID:
        return scrubber.redact_id(text)
    if mark.kind == PATH:
        is_pi_path = scrubber.paths.is_code(text) or re.search(r"agent[/\\]sessions\b", text)
        return scrubber.redact_path(text) if is_pi_path else scrubber.get_alias("path", text)
    return text
