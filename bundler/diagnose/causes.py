"""Classification of a failed model request from its redacted error."""

import re
from functools import cache, cached_property, lru_cache

from msgspec import Struct

from bundler.diagnose.tables import load_table
from bundler.model.faults import ErrorText
from bundler.model.verdict import Cause, Layer
from redaction import ALIAS_PATTERN

_MAX_DISTANCE = 90  # characters between the parts of a phrase
type _Phrase = list[list[str]]
"""Consecutive parts, each a list of alternatives."""


class CausePattern(Struct, dict=True, forbid_unknown_fields=True):
    """One entry of data/cause_patterns.toml, which documents the fields."""

    cause: Cause
    phrases: str
    statuses: tuple[int, ...] = ()
    weak: bool = False

    def find_phrases(self, text: str, status: int | None) -> list[_Phrase]:
        """Return the phrases that occur in `text`, or none if the pattern does not apply to `status`."""
        applies = not self.statuses or (status or 0) in self.statuses
        return [phrase for phrase in self._parsed_phrases if _matches_phrase(text, phrase)] if applies else []

    @cached_property
    def _parsed_phrases(self) -> list[_Phrase]:
        return [parsed for phrase in self.phrases.split(",") for parsed in _parse_phrase(phrase)]


class _CauseTable(Struct, frozen=True):
    statuses: dict[int, Cause]
    patterns: list[CausePattern]


class CauseAdvice(Struct, frozen=True):
    """One entry of data/cause_advice.toml."""

    layer: Layer
    title: str
    next_step: str
    compaction_next_step: str | None = None
    """Replaces `next_step` if the request was for a compaction's summary."""


class ErrorClassification(Struct, frozen=True):
    cause: Cause
    by_phrase: bool
    """False if only the HTTP status indicates `cause`. Providers use status codes inconsistently."""
    is_specific: bool = False
    """More than one word of the error, or a word and its status, indicate `cause`."""


@lru_cache(maxsize=1024)
def classify_error(error: ErrorText | None, provider: str | None = None) -> ErrorClassification:
    """Return the cause of `error`, from its wording if possible and otherwise from its status and `provider`."""
    if error is None:
        return ErrorClassification("unknown", by_phrase=False)
    text, table = normalize_words(error), _load_cause_table()
    for pattern in table.patterns:
        if phrases := pattern.find_phrases(text, error.status):
            is_confirmed = len(phrases) > 1 or table.statuses.get(error.status or 0) == pattern.cause
            # The first alternative of a part stands for the others. An errno is unambiguous as a single word.
            is_specific = is_confirmed or bool(error.errno) or sum(len(part[0].split()) for part in phrases[0]) > 1
            return ErrorClassification(pattern.cause, not pattern.weak, is_specific and not pattern.weak)
    if provider == "cerebras" and error.status == 400 and " no body " in text:
        return ErrorClassification("context-overflow", by_phrase=False)
    if error.status is None:
        return ErrorClassification("unknown", by_phrase=False)
    default: Cause = "overloaded" if error.status >= 500 else "bad-request"
    return ErrorClassification(table.statuses.get(error.status, default), by_phrase=False)


@cache
def load_cause_advice() -> dict[Cause, CauseAdvice]:
    """Return the finding text for each cause."""
    return load_table("cause_advice", dict[Cause, CauseAdvice])


@cache
def _load_cause_table() -> _CauseTable:
    return load_table("cause_patterns", _CauseTable)


def normalize_words(error: ErrorText) -> str:
    """Return `error` as space-delimited lower-case words, so that `RateLimit` and `rate_limit` are equal."""
    text = " | ".join(filter(None, [error.message, error.type, error.code, error.param, error.errno]))
    text = re.sub(rf"{ALIAS_PATTERN}|://\S+", " x ", text)  # a billing URL does not indicate a quota error
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower().replace("n't", " not").replace("n’t", " not")
    text = text.replace("case-sensitive", "x").replace("case sensitive", "x")  # not a filter's "sensitive" content
    return " ".join(["", *re.findall(r"[|]|[^\W_]+", text), ""])


def _parse_phrase(phrase: str) -> list[_Phrase]:
    """Return one sequence for `phrase`, or both orders if it uses `&`."""
    parts = [
        [_add_word_boundaries(word.strip()) for word in part.split("/")] for part in phrase.replace("&", "~").split("~")
    ]
    return [parts, parts[::-1]] if "&" in phrase else [parts]


def _add_word_boundaries(part: str) -> str:
    """Anchor an ASCII `part` at the start of a word, and at its end if it has `$`. Chinese text has no spaces."""
    return f" {part.replace('$', ' ')}" if part.isascii() else part


def _matches_phrase(text: str, parts: _Phrase) -> bool:
    alternatives, *rest = parts
    for first in alternatives:
        start = text.find(first)
        while start >= 0:
            end = start + len(first.rstrip())
            if not rest or _matches_phrase(text[end : end + _MAX_DISTANCE].partition("|")[0], rest):
                return True
            start = text.find(first, start + 1)
    return False
