"""The vocabulary of error messages, and the known messages of providers."""

import os
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import pairwise

from msgspec import Struct

from bundler.privacy.vocabulary import REGULAR_SUFFIXES, is_inflection, load_word_list, read_data_lines

_DIRECTORY = os.path.dirname(__file__)
START, END, SLOT, NUMBER = "^", "$", "*", "#"
MAX_CHINESE_WORD_LENGTH = 4
_PREFIXES = ("un", "re", "non", "pre", "sub", "mis", "de", "dis", "in", "over", "under", "multi", "auto")
MIN_PREFIXED_LENGTH = {"in": 8, "de": 7}  # otherwise Ingrid is "in" + "grid"
_VERB_SUFFIXES = {suffix: REGULAR_SUFFIXES[suffix] for suffix in ("s", "ed", "ing")}
# Derivational suffixes, with the endings that each may have replaced.
_SUFFIXES = REGULAR_SUFFIXES | {
    "ly": ("", "le"),
    "ily": ("y",),
    "ally": ("",),
    "ier": ("y",),
    "or": ("", "e"),
    "est": ("", "e"),
    "ability": ("able",),
    "ity": ("", "e"),
    "ion": ("", "e"),
    "ation": ("", "e"),
    "ication": ("y",),
    "ment": ("",),
    "ness": ("",),
    "less": ("",),
    "ful": ("",),
    "fully": ("",),
}
# These form agent nouns, many of which are surnames: Porter, Turner, Walker.
_AGENT_SUFFIXES = ("er", "or", "ier", "ers", "ors")
MAX_AGENT_NOUN_LENGTH = 7


class KnownMessages(Struct, frozen=True):
    """The words and the adjacent word pairs of messages.txt."""

    words: frozenset[str]
    pairs: frozenset[tuple[str, str]]


@cache
def load_error_word_list(name: str) -> frozenset[str]:
    """Return the words in this package's `data/<name>.txt`."""
    return load_word_list(name, _DIRECTORY)


@cache
def load_known_messages() -> KnownMessages:
    """Return the words and word pairs of messages.txt, with the words of jargon.txt."""
    messages = [[START, *line.split(), END] for line in read_data_lines("messages", _DIRECTORY)]
    words = frozenset(word for message in messages for word in message) - {START, END, SLOT, NUMBER}
    return KnownMessages(
        words | load_error_word_list("jargon"), frozenset(pair for message in messages for pair in pairwise(message))
    )


def is_known_sequence(words: Iterable[str]) -> bool:
    """Return whether each two adjacent lowercase `words` are adjacent in a known message."""
    return load_known_messages().pairs.issuperset(pairwise(words))


def is_pi_product(word: str) -> bool:
    """Return whether the lowercase `word` names a model family, or a provider, runtime or tool that Pi works with."""
    return word in load_error_word_list("pi_products") or word in load_word_list("models")


def is_jargon(word: str) -> bool:
    """Return whether the lowercase `word` is common in error messages."""
    return word in load_known_messages().words or word in load_error_word_list("grammar") or is_pi_product(word)


def is_in_word_list(word: str, name: str) -> bool:
    """Return whether the lowercase `word`, or its stem, is in the word list `name`."""
    return is_inflection(word, load_error_word_list(name), _VERB_SUFFIXES)


@lru_cache(maxsize=16_384)
def is_topic_word(word: str) -> bool:
    """Return whether the lowercase `word` is in topic_words.txt, or is derived from a word in it."""
    return is_inflection(word, load_error_word_list("topic_words"), _SUFFIXES)


def is_word(word: str, *, may_be_name: bool = False) -> bool:
    """Return whether `word` is in the vocabulary in any inflection. `may_be_name` excludes agent nouns."""
    lower = word.lower().replace("’", "'").removesuffix("'s")
    if lower in _load_base_forms():
        return True
    if may_be_name and len(lower) <= MAX_AGENT_NOUN_LENGTH and lower.endswith(_AGENT_SUFFIXES):
        return False
    unprefixed = [
        lower.removeprefix(prefix) for prefix in _PREFIXES if len(lower) >= MIN_PREFIXED_LENGTH.get(prefix, 6)
    ]
    spellings = (lower, re.sub("is(?=e|ing|ation)", "iz", lower), *(form for form in unprefixed if len(form) > 3))
    forms = {form for spelling in spellings for form in (spelling, spelling.removesuffix("s") * (len(spelling) > 4))}
    return any(is_inflection(form, _load_base_forms(), _SUFFIXES) for form in forms if form)


@cache
def _load_base_forms() -> frozenset[str]:
    shared_lists = map(load_word_list, ("software", "products", "models"))
    error_lists = map(load_error_word_list, ("english", "grammar", "pi_products"))
    return load_known_messages().words.union(*shared_lists, *error_lists)


def match_chinese_word(text: str, start: int) -> str | None:
    """Return the longest known word at `start` of `text` that leaves a known word after it: 不 符合, not 不符 合."""
    words = _list_chinese_words(text, start)
    candidates = (
        word for word in words if start + len(word) == len(text) or _list_chinese_words(text, start + len(word))
    )
    return next(candidates, words[0] if words else None)


def _list_chinese_words(text: str, start: int) -> list[str]:
    candidates = (text[start : start + size] for size in range(MAX_CHINESE_WORD_LENGTH, 0, -1))
    return [
        word for word in candidates if word in load_error_word_list("chinese") or word in load_known_messages().words
    ]
