"""Detect proper names that consist of ordinary words, such as "First National Trust" or "support-agent"."""

import re
from collections.abc import Iterator
from itertools import dropwhile, pairwise, takewhile

from bundler.privacy.error_text.marks import Mark
from bundler.privacy.error_text.tokens import Token, classify_word, is_failure_word
from bundler.privacy.error_text.vocabulary import is_in_word_list, is_pi_product, load_known_messages
from bundler.privacy.vocabulary import is_generic_name

_VERBS_AFTER_NAME = ("has", "have", "is", "was", "does")
_WORDS_BEFORE_NAME = ("hello", "hi", "dear", "sorry", "admin", "administrator", "manager", "policy", "rule")
_USER_NAMED_NOUNS = (
    *("environment", "branch", "route", "host", "machine", "device", "network", "file", "folder", "document"),
    *("dataset", "database", "table", "collection", "pool", "queue", "job", "pipeline", "workflow", "bearer"),
)
_ADJECTIVE_PREFIXES = (
    *("non", "pre", "re", "sub", "multi", "mid", "cross", "self", "auto", "per", "on", "in", "out", "off", "up"),
    *("over", "under", "well", "half", "too", "no", "not", "same", "max", "min", "content", "form"),
)
_ADJECTIVE_SUFFIXES = (
    "ed",
    "able",
    "ible",
    "ly",
    "less",
    "like",
    "specific",
    "side",
    "wide",
    "level",
    "aware",
    "naive",
    "party",
)


def find_proper_name_marks(text: str, tokens: list[Token]) -> Iterator[Mark]:
    """Yield a `name` mark for each capitalized name and each slug among the `tokens` of `text`."""
    for run in _find_capitalized_runs(text, tokens):
        if _is_name(text, tokens, run):
            yield Mark(tokens[run[0]].start, tokens[run[-1]].end, "name")
        elif name := _extend_unknown_name(tokens[run.start : run.stop]):
            yield Mark(name[0].start, name[-1].end, "name")
    for index, token in enumerate(tokens):
        if not token.text.isalpha() and _is_slug(text, tokens, index):
            yield Mark(token.start, token.end, "name")


def _find_capitalized_runs(text: str, tokens: list[Token]) -> Iterator[range]:
    start = 0
    for index, token in enumerate(tokens):
        if not token.text.istitle() or token.kind == "grammar" or token.key in _WORDS_BEFORE_NAME:
            start = index + 1
            continue
        following = tokens[index + 1] if index + 1 < len(tokens) else None
        if not following or not following.text.istitle() or text[token.end : following.start] != " ":
            yield range(start, index + 1)
            start = index + 1


def _is_name(text: str, tokens: list[Token], run: range) -> bool:
    words = tokens[run.start : run.stop]
    previous = tokens[run.start - 1] if run.start else None
    if previous and previous.key in _WORDS_BEFORE_NAME and text[previous.end : words[0].start] == " ":
        return len(words) > 1 or not _is_provider_term(words[0])
    if len(words) < 2 or any(_is_provider_term(word) for word in words):
        return False
    if any((first.key, second.key) in load_known_messages().pairs for first, second in pairwise(words)):
        return False
    if all(is_generic_name(word.text) for word in words) and words[-1].kind == "jargon":
        return False  # a feature, such as Structured Outputs
    within_sentence = previous is not None and previous.text.islower() and text[previous.end : words[0].start] == " "
    return within_sentence or any(token.key in _VERBS_AFTER_NAME for token in tokens[run.stop : run.stop + 1])


def _extend_unknown_name(run: list[Token]) -> list[Token]:
    """Return the unknown word in `run` with the ordinary words that follow it: "Fennimore Energy Group"."""
    rest = dropwhile(lambda word: word.kind != "unknown", run)
    name = list(takewhile(lambda word: not _is_provider_term(word), rest))
    return name if len(name) > 1 else []


def _is_provider_term(word: Token) -> bool:
    is_feature = any(is_in_word_list(piece, "features") for piece in word.key.split("/"))
    return is_feature or is_pi_product(word.key) or is_failure_word(word)


def _is_slug(text: str, tokens: list[Token], index: int) -> bool:
    token = tokens[index]
    if not re.fullmatch(r"[a-z]+(?:[-_][a-z0-9]+)+", token.text) or token.key in load_known_messages().words:
        return False
    pieces = re.split("[-_]", token.text)
    is_header_or_option = pieces[0] == "x" or text.endswith("--", 0, token.start)
    if is_header_or_option or (any(map(is_pi_product, pieces)) and is_generic_name(token.text)):
        return False
    if index and text[tokens[index - 1].end : token.start] == " " and tokens[index - 1].key in _USER_NAMED_NOUNS:
        return True
    if "_" in token.text or any(is_in_word_list(piece, "failure_words") for piece in pieces if token.kind == "jargon"):
        return False
    # A compound in a program's wording is an adjective, by its affix or by the next noun: "on-demand throughput".
    if (
        pieces[0] in _ADJECTIVE_PREFIXES
        or pieces[-1].endswith(_ADJECTIVE_SUFFIXES)
        or classify_word(pieces[1]) == "grammar"
    ):
        return False
    following = tokens[index + 1 : index + 2]
    if any(word.kind != "grammar" and text[token.end : word.start] == " " for word in following) and len(pieces) == 2:
        return False
    return token.kind == "word" or text.endswith((" for ", " by ", " from ", " of "), 0, token.start)
