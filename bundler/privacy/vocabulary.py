"""The generic software vocabulary of privacy rule 6: the words that a private name may consist of."""

import os
import re
from functools import cache, lru_cache
from itertools import pairwise

from redaction import ALIAS_PATTERN

type SuffixTable = dict[str, tuple[str, ...]]

_DIRECTORY = os.path.dirname(__file__)
_TOKEN = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\d_]+")
_RUN = re.compile(r"[^\W_]+")
_MODEL_SIZE = re.compile(r"(?<![0-9])[0-9]{1,4}[Bb](?![A-Za-z])")
# A year, a version, a size, or the release date of a model.
_HARMLESS_NUMBER = re.compile(r"[0-9]{1,4}|20[2-3][0-9][01][0-9][0-3][0-9]|2[3-9][01][0-9][0-3][0-9]")
_MAX_LETTER_TOKENS = 4
_MAX_LETTER_TOKENS_PER_RUN = 2
_MIN_STEM_CHARS = 3
# Each suffix, with the endings that it may have replaced.
REGULAR_SUFFIXES: SuffixTable = {
    "s": ("",),
    "es": ("",),
    "ies": ("y",),
    "ied": ("y",),
    "ed": ("", "e"),
    "ing": ("", "e"),
    "er": ("", "e"),
    "able": ("", "e"),
    "ly": ("",),
}
_PREFIXES = ("un", "re", "pre", "sub", "non", "auto", "multi")
_MIN_PREFIXED_STEM_CHARS = 4
# These model families are also common code names, so they are generic only in a name with a parameter count.
_AMBIGUOUS_FAMILIES = frozenset(
    ["aya", "cogito", "dolphin", "falcon", "granite", "hermes", "jamba", "maverick", "orca", "solar", "vicuna", "yi"]
)
# Private topics that consist of generic words.
_PRIVATE_PHRASES = frozenset(
    tuple(phrase.split())
    for phrase in (
        *("job search", "job application", "job change", "job tracker", "job board", "cover letter"),
        *("performance review", "performance improvement", "notice period", "exit plan", "child support"),
        *("cycle tracker", "period tracker", "weight tracker", "sleep tracker", "credit card", "credit score"),
        *("term sheet", "cap table", "data room", "board meeting", "board update", "exit interview"),
    )
)


@cache
def load_word_list(name: str, directory: str = _DIRECTORY) -> frozenset[str]:
    """Return the words in `data/<name>.txt` under `directory`."""
    return frozenset(" ".join(read_data_lines(name, directory)).split())


def read_data_lines(name: str, directory: str) -> list[str]:
    """Return the lines of `data/<name>.txt` under `directory`, without comments and blank lines."""
    with open(os.path.join(directory, "data", f"{name}.txt"), encoding="utf-8") as file:
        return [line for line in file.read().splitlines() if line and not line.startswith("//")]


def split_words(name: str) -> list[str]:
    """Split `name` at separators, case changes and digits, into lowercase words and numbers."""
    return [token.lower() for token in _TOKEN.findall(name)]


def is_product(word: str) -> bool:
    """Return whether `word` names a widely used product, vendor or model family."""
    lower = word.lower()
    return lower in load_word_list("products") or lower in load_word_list("models")


@lru_cache(maxsize=4096)
def is_generic_word(word: str) -> bool:
    """Return whether `word` is a product name or a software term, in any regular inflection."""
    lower = word.lower()
    if lower in load_word_list("software") or is_product(lower):
        return True
    if lower in load_word_list("not_generic"):
        return False
    stems = [lower.removeprefix(prefix) for prefix in _PREFIXES if lower.startswith(prefix)]
    forms = [lower, *(stem for stem in stems if len(stem) >= _MIN_PREFIXED_STEM_CHARS)]
    return any(is_inflection(form, load_word_list("software")) for form in forms)


def is_inflection(word: str, base_forms: frozenset[str], suffixes: SuffixTable = REGULAR_SUFFIXES) -> bool:
    """Return whether the lowercase `word` is one of `base_forms`, or one with one of `suffixes`."""
    if word in base_forms:
        return True
    for form in (word, word[:-1]) if word.endswith(("ers", "ings")) else (word,):
        for suffix, endings in suffixes.items():
            stem = form.removesuffix(suffix)
            if stem != form and len(stem) > 1:
                stems = [stem + ending for ending in endings] + [stem[:-1]] * (stem[-1] == stem[-2])
                if any(len(base) >= _MIN_STEM_CHARS and base in base_forms for base in stems):
                    return True
    return False


def is_generic_name(name: str, extra_words: frozenset[str] = frozenset()) -> bool:
    """Return whether every word of `name` is generic or in `extra_words`. Aliases in `name` are ignored."""
    if "[" in name:
        name = re.sub(ALIAS_PATTERN, " ", name)
    if _MODEL_SIZE.search(name):
        extra_words |= _AMBIGUOUS_FAMILIES
    words: list[str] = []
    for run in _RUN.findall(name):
        if run.isdigit() or (run.isalpha() and run.islower()):
            words.append(run)
            continue
        # `GitHub`, `iTerm` and `macOS` are single words despite their case changes.
        is_single_token = is_product(run) or run.lower() in extra_words
        tokens = [run.lower()] if is_single_token else _join_products(split_words(run))
        if _count_letters(tokens) > _MAX_LETTER_TOKENS_PER_RUN or "".join(tokens) != run.lower():
            return False
        words += tokens
    return (
        all(map(_is_generic_token, set(words) - extra_words))
        and _count_letters(words) <= _MAX_LETTER_TOKENS
        and _PRIVATE_PHRASES.isdisjoint(pairwise(words))
    )


def _join_products(tokens: list[str]) -> list[str]:
    """Rejoin adjacent `tokens` that form one listed word, as in `createOAuthClient` or `DeepSeekError`."""
    joined: list[str] = []
    for token in tokens:
        if joined and (is_product(joined[-1] + token) or joined[-1] + token in load_word_list("software")):
            joined[-1] += token
        else:
            joined.append(token)
    return joined


def _count_letters(tokens: list[str]) -> int:
    return len([token for token in tokens if len(token) == 1 and token.isalpha()])


def _is_generic_token(token: str) -> bool:
    if token.isdigit():
        return _HARMLESS_NUMBER.fullmatch(token) is not None
    return token.isascii() and (len(token) == 1 or is_generic_word(token))
