"""Known values of several words, which match with any whitespace between the words."""

import re
from collections.abc import Iterable, Iterator

from redaction.known.identities import get_case_forms
from redaction.known.variant import ValueVariant
from redaction.lazy import compile_lazily
from redaction.values import Known, encode_text

# ASCII and Unicode spaces, escaped line breaks, and the markers that start a wrapped comment or quotation.
_GAP = (
    r"(?:\s|\xc2\xa0|\xe2\x80[\x80-\x8b\xa8\xa9\xaf]|\xe3\x80\x80|\\{1,4}[nrt]|&nbsp;"
    r"|(?<=\s)(?:[>#*]|//|│)(?=\s)){1,120}+"
)
_MAX_WORD_COUNT = 16
_MIN_PHRASE_LENGTH = 6  # a shorter one would match inside other words
_PHRASE_KINDS = ("hidden", "name", "org", "project")


def generate_phrase_variants(kind: str, value: str) -> Iterator[ValueVariant]:
    """If `value` is a phrase, yield a variant of `kind` for each case form. Its text is the first word."""
    for words in _split_phrase(kind, value):
        pattern = compile_lazily(f"(?i){_GAP.join(map(re.escape, words))}")

        def locate_phrase(
            variant: ValueVariant, data: bytes, start: int, end: int, pattern: re.Pattern[bytes] = pattern
        ) -> tuple[int, int] | None:
            match = pattern.match(data, start)
            return match and match.span()

        yield ValueVariant(kind, encode_text(value), encode_text(words[0]).lower(), locate_phrase, ignore_case=True)


def compile_open_phrases(known: Iterable[Known]) -> re.Pattern[bytes] | None:
    """Return a pattern for the first words of a phrase in `known` at the end of a text, or None without phrases."""
    starts = [
        _GAP.join(map(re.escape, words[:count]))
        for kind, value in known
        for words in _split_phrase(kind, value)
        for count in range(1, len(words))
    ]
    return compile_lazily(rf"(?i)(?:{'|'.join(starts)}){_GAP}\Z") if starts else None


def _split_phrase(kind: str, value: str) -> list[list[str]]:
    if kind not in _PHRASE_KINDS or len(value) < _MIN_PHRASE_LENGTH or not 1 < len(value.split()) <= _MAX_WORD_COUNT:
        return []
    return [form.split() for form in get_case_forms(value)]
