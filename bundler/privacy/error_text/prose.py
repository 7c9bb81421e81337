"""Detect the user's prose by its topic, when no template, quotation mark or log delimits it."""

from collections.abc import Iterator

from bundler.privacy.error_text.marks import Mark, MarkedText
from bundler.privacy.error_text.tokens import Token, is_failure_word
from bundler.privacy.error_text.vocabulary import is_known_sequence, is_topic_word

_MIN_RUN_WORDS = 3
# Counts of ordinary words: those that are neither jargon nor grammar.
_MIN_WORDS_WITH_TOPIC, _MIN_WORDS_WITHOUT_TOPIC = 3, 4
_PRONOUNS = frozenset(["i", "we", "us", "our", "they", "their"])
# The program's own predicate resumes at one of these words.
_AUXILIARY_VERBS = frozenset(["is", "are", "was", "were", "has", "have", "does", "did", "could", "not"])
# Topic words that also name an operation of a program.
_OPERATION_VERBS = ("launch", "press", "hide", "quit")
_OPERATION_PREFIXES = ("failed to ", "unable to ", "could not ", "cannot ")


def find_prose_marks(marks: MarkedText, tokens: list[Token], *, is_strict: bool) -> Iterator[Mark]:
    """Yield a `text` mark for each run of `tokens` in `marks` that reads like the user's prose.

    `is_strict` is for a program that can read the user's data. It needs less evidence, and costs more wording.
    """
    for run in _iter_runs(marks, tokens):
        ordinary = [index for index, token in enumerate(run) if _is_ordinary_word(token)]
        topical = [index for index, token in enumerate(run) if _is_topical(marks.text, token)]
        if is_strict:
            has_hint = any(word.key in _PRONOUNS or (word.kind == "unknown" and word.text.islower()) for word in run)
            has_topic = (bool(topical) or (has_hint and len(ordinary) > 1)) and len(run) >= _MIN_RUN_WORDS
            is_prose = has_topic or len(ordinary) >= _MIN_WORDS_WITHOUT_TOPIC
        else:  # a provider's own errors are about money too
            is_prose = len(topical) > 1 or (bool(topical) and len(ordinary) >= _MIN_WORDS_WITH_TOPIC)
        if is_prose and not is_known_sequence(token.key for token in run):
            indexes = topical or ordinary
            yield _trim_wording(run, indexes[0], indexes[-1])


def _iter_runs(marks: MarkedText, tokens: list[Token]) -> Iterator[list[Token]]:
    """Yield the runs of plain words between punctuation, failure words, identifiers, wording and marks."""
    run: list[Token] = []
    for token in tokens:
        is_option = token.kind != "unknown" and marks.text.endswith(" --", 0, token.start)
        is_plain = token.text.isalpha() and token.text.isascii() and not (is_option or is_failure_word(token))
        mark = marks.get_mark(token.start)
        # Prose about a team or a department has a false `account` mark.
        is_marked = mark is not None and not (mark.kind == "account" and token.kind == "word")
        is_member = is_plain and not is_marked and not marks.is_wording(token.start)
        if run and not (is_member and marks.text[run[-1].end : token.start] == " "):
            yield run
            run = []
        if is_member:
            run.append(token)
    if run:
        yield run


def _trim_wording(run: list[Token], first_index: int, last_index: int) -> Mark:
    """Return a mark from `first_index` to `last_index` of `run`, extended over the words that may belong to them."""
    # The first content word is usually the program's, as in "to send" or "Issue".
    start = next((index + 1 for index in range(first_index) if run[index].kind != "grammar"), first_index)
    stop = next((index for index in range(last_index + 1, len(run)) if run[index].key in _AUXILIARY_VERBS), len(run))
    while stop > last_index + 1 and run[stop - 1].kind == "grammar":
        stop -= 1
    return Mark(run[start].start, run[stop - 1].end, "text")


def _is_topical(text: str, token: Token) -> bool:
    """Return whether `token` is a topic word, other than the operation that failed, as in "Failed to launch"."""
    is_operation = token.key in _OPERATION_VERBS and text[: token.start].lower().endswith(_OPERATION_PREFIXES)
    return is_topic_word(token.key) and not is_operation


def _is_ordinary_word(token: Token) -> bool:
    return token.kind in ("word", "unknown") or token.key in _PRONOUNS
