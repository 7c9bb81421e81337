"""Find the phrases of a message that may echo the user's content, and mark those that do."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Set
from itertools import accumulate, pairwise

from bundler.privacy.error_text.marks import PRESERVED_KINDS, Mark, MarkedText
from bundler.privacy.error_text.tokens import Token, is_failure_word
from bundler.privacy.error_text.vocabulary import END, NUMBER, SLOT, START, load_known_messages

# A window that reaches ECHO_WEIGHT is unlikely to match by chance: two ordinary words, or three error terms.
_WEIGHTS = {"grammar": 1, "jargon": 2, "number": 2, "word": 3, "unknown": 3}
ECHO_WEIGHT = 6
MIN_KNOWN_RUN_WORDS = 5
_MAX_SHORT_NUMBER_CHARS = 4
_SENTENCE_BREAKS = frozenset(".:;!?(\n。：；！？，")
_QUOTES = frozenset("'\"`‘“「")
_VALUE_OPENERS = _QUOTES | {":"}
_MAX_HEADING_WORDS = 3


class EchoDetector:
    """Splits `tokens` into the windows to search for. Wording and known provider messages are excluded."""

    def __init__(self, tokens: list[Token], marks: MarkedText) -> None:
        self._tokens, self._marks = tokens, marks
        self._known = load_known_messages()
        self._keys = [self._get_token_key(token) for token in tokens]
        self._known_runs = list(self._find_known_runs())
        self._protected = {index for run in self._known_runs if self._is_known_wording(run) for index in run}
        exposed = {index for index, token in enumerate(tokens) if self._is_exposed(index, token)}
        self._phrases = {
            window: marks.text[tokens[window[0]].start : tokens[window[-1]].end]
            for window in (self._list_windows() if exposed else ())
            if not exposed.isdisjoint(window)
        }

    def list_phrases(self) -> list[str]:
        """Return the text of each window."""
        return list(self._phrases.values())

    def find_marks(self, original_phrases: Set[str]) -> Iterator[Mark]:
        """Yield a `text` mark for each run of windows whose phrases are not in `original_phrases`."""
        echoed = (window for window, phrase in self._phrases.items() if phrase not in original_phrases)
        echoed_indexes = {index for window in echoed for index in window}
        heading = self._find_leading_heading()
        for run in _group_consecutive(echoed_indexes):
            # A fragment of a known message also occurs in any source file that handles the error.
            if len(run) > 1 and any(run[0] in known_run and run[-1] in known_run for known_run in self._known_runs):
                continue
            if self._is_error_heading(run):
                continue
            # The heading can match a JSON key: `Unknown agent: "x"` and the argument `"agent": "x"`.
            values = {index for index in run if index not in self._protected and index not in heading}
            for part in _group_consecutive(values):
                yield Mark(self._tokens[part[0]].start, self._tokens[part[-1]].end, "text")

    def _find_leading_heading(self) -> range:
        """Return the indexes of a short error heading before the first colon or quotation mark, or an empty range."""
        for stop, (token, following) in enumerate(pairwise(self._tokens[: _MAX_HEADING_WORDS + 1]), 1):
            if not _VALUE_OPENERS.isdisjoint(self._marks.text[token.end : following.start]):
                return range(stop if self._is_error_heading(range(stop)) else 0)
        return range(0)

    def _is_error_heading(self, run: range) -> bool:
        """Return whether `run` starts a clause and has only error terms, such as "JSON Parse error"."""
        tokens = self._tokens[run.start : run.stop]
        has_only_terms = all(token.kind in ("jargon", "grammar") for token in tokens)
        return has_only_terms and self._has_break_before(run.start) and any(map(is_failure_word, tokens))

    def _get_token_key(self, token: Token) -> str:
        """Return `token` in the notation of messages.txt."""
        if token.kind != "unknown" and token.key in self._known.words:
            return token.key
        if self._marks.get_mark(token.start) or token.kind == "unknown":
            return SLOT
        if token.kind == "number":
            return NUMBER
        return SLOT if token.kind == "jargon" and not token.text.isalpha() else token.key

    def _is_exposed(self, index: int, token: Token) -> bool:
        """Return whether `token` would be preserved with no evidence that a program wrote it."""
        if self._marks.is_wording(token.start) or self._marks.get_mark(token.start):
            return False
        return token.kind != "unknown" and index not in self._protected

    def _find_known_runs(self) -> Iterator[range]:
        """Yield the runs in which each pair of adjacent tokens occurs in a known message."""
        start = 0
        for index, pair in enumerate(pairwise([*self._keys, ""]), 1):
            if pair not in self._known.pairs and pair != (SLOT, SLOT):
                yield range(start, index)
                start = index

    def _is_known_wording(self, known_run: range) -> bool:
        words = [key for key in self._keys[known_run.start : known_run.stop] if key not in (SLOT, NUMBER)]
        if len(words) >= MIN_KNOWN_RUN_WORDS:
            return True
        if len(self._tokens) == 1:
            return self._tokens[0].kind == "jargon"
        first, last = self._keys[known_run[0]], self._keys[known_run[-1]]
        if not words or (START, first) not in self._known.pairs or not self._has_break_before(known_run[0]):
            return False
        return (known_run[0] == 0 and len(words) > 1) or (
            (last, END) in self._known.pairs and self._has_break_before(known_run.stop)
        )

    def _has_break_before(self, index: int) -> bool:
        if index in (0, len(self._tokens)):
            return True
        return not _SENTENCE_BREAKS.isdisjoint(
            self._marks.text[self._tokens[index - 1].end : self._tokens[index].start]
        )

    def _list_windows(self) -> list[range]:
        """Return, for each token, the shortest windows of `ECHO_WEIGHT` that start and end at it."""
        totals = list(accumulate(map(self._get_weight, self._tokens), initial=0))
        forward = ((start, bisect_left(totals, total + ECHO_WEIGHT)) for start, total in enumerate(totals))
        backward = ((bisect_right(totals, total - ECHO_WEIGHT) - 1, stop) for stop, total in enumerate(totals))
        return [
            range(start, stop) for start, stop in sorted({*forward, *backward}) if start >= 0 and stop < len(totals)
        ]

    def _get_weight(self, token: Token) -> int:
        mark = self._marks.get_mark(token.start)
        if mark and mark.kind in PRESERVED_KINDS:
            return _WEIGHTS["jargon"]
        if token.kind not in ("word", "number"):
            return _WEIGHTS[token.kind]
        is_quoted = self._marks.text[token.start - 1 : token.start] in _QUOTES
        if token.kind == "word":
            is_compound = token.text.isascii() and not (token.text.isalpha() and token.text[1:].islower())
            return ECHO_WEIGHT if is_quoted or is_compound else _WEIGHTS["word"]
        if len(token.text) <= _MAX_SHORT_NUMBER_CHARS:
            return _WEIGHTS["number"]
        return ECHO_WEIGHT if is_quoted else _WEIGHTS["word"]


def _group_consecutive(indexes: Set[int]) -> Iterator[range]:
    for start in sorted(indexes):
        if start - 1 not in indexes:
            stop = start + 1
            while stop in indexes:
                stop += 1
            yield range(start, stop)
