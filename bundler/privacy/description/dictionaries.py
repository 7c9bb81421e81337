"""Word lists for typed text: the built-in vocabularies, and pyspellchecker's dictionaries, loaded on first use."""

import errno
import gzip
import pkgutil
import re
from bisect import bisect_left
from collections import Counter
from functools import cache
from string import ascii_lowercase

import msgspec

from bundler.privacy.error_text.vocabulary import is_word
from bundler.privacy.vocabulary import is_generic_word, is_inflection, load_word_list

_MIN_TYPO_CHARS, _MAX_TYPO_CHARS = 6, 24
_MIN_STEM_CHARS, _ENDING_CHARS = 4, 2
_STOP_WORDS = {
    "de": "der das und ist nicht nach bei beim wenn ich ein eine mit auch wird von auf dem den mein meine im sich für",
    "es": "el los las y es cuando después una con por también pero mi del se que",
    "fr": "le les et est pas quand après une avec je mon des du il ne aussi chez",
    "pt": "não quando depois uma com meu também mas são ao é está",
    "it": "il non quando dopo una che anche mio è della gli di",
    "nl": "het een niet bij ik wordt ook mijn na van wanneer",
}
_MIN_ENGLISH_SHARE = 0.5
_MIN_SAMPLE_WORDS = 5


def is_technical_word(word: str) -> bool:
    """Return whether `word` is in the vocabulary of software or of error messages."""
    return is_generic_word(word) or is_word(word, may_be_name=True) or word in errno.errorcode.values()


def is_common_word(word: str) -> bool:
    """Return whether `word` is a technical or an everyday English word."""
    lower = word.lower().replace("’", "'")
    return (
        is_technical_word(word)
        or is_inflection(lower, load_word_list("everyday"))
        or lower in load_word_list("capitalized")
    )


def detect_language(text: str) -> str | None:
    """Return the language code of the Latin-script words in `text`, or None if it has no dictionary."""
    words = re.findall(r"(?<![\w./-])[A-Za-zß-ž][a-zß-ž]+(?![\w/-])", text)
    foreign_words = [word.lower() for word in words if not is_common_word(word)]
    votes = Counter(code for word in foreign_words for code, stop in _STOP_WORDS.items() if word in stop.split())
    is_mostly_english = len(foreign_words) <= len(words) * (1 - _MIN_ENGLISH_SHARE)
    if votes and (not is_mostly_english or votes.most_common(1)[0][1] > 1):
        return votes.most_common(1)[0][0]
    if is_mostly_english or len(words) < _MIN_SAMPLE_WORDS:
        return "en"
    lowercase_words = [word for word in words if word.islower()]
    english_count = sum(is_common_word(word) or is_in_dictionary(word, "en") for word in lowercase_words)
    return "en" if english_count >= len(lowercase_words) * _MIN_ENGLISH_SHARE else None


def is_in_dictionary(word: str, language: str) -> bool:
    """Return whether the dictionary of `language` has `word`. The dictionaries also contain frequent proper names."""
    lower = word.lower()
    if language in ("en", "de") or lower in _load_dictionary(language):
        return lower in _load_dictionary(language)
    # The other dictionaries lack most inflected forms, so the stem decides.
    stem, words = lower[: max(len(lower) - _ENDING_CHARS, _MIN_STEM_CHARS)], _list_sorted_words(language)
    index = bisect_left(words, stem)
    return index < len(words) and words[index].startswith(stem)


def is_german_compound(word: str) -> bool:
    """Return whether `word` consists of two German or technical words, as `Sitzungsdatei` does."""
    splits = ((word[:index], word[index:]) for index in range(4, len(word) - 3))
    return any(
        (is_in_dictionary(tail, "de") or is_technical_word(tail))
        and any(is_in_dictionary(form, "de") or is_technical_word(form) for form in (head, head.removesuffix("s")))
        for head, tail in splits
    )


def is_typo(word: str) -> bool:
    """Return whether `word` is one edit away from a common word."""
    if not _MIN_TYPO_CHARS <= len(word) <= _MAX_TYPO_CHARS:
        return False
    from spellchecker import SpellChecker

    checker = SpellChecker(language=None)
    checker.word_frequency.add(f"{ascii_lowercase}'")  # edits use the letters of its words
    return any(map(is_common_word, checker.edit_distance_1(word) & _load_dictionary("en").keys()))


@cache
def _load_dictionary(language: str) -> dict[str, int]:
    """Return the frequency of each word. `SpellChecker(language)` takes three times as long to load the same file."""
    content = pkgutil.get_data("spellchecker", f"resources/{language}.json.gz") or b""
    return msgspec.json.decode(gzip.decompress(content), type=dict[str, int])


@cache
def _list_sorted_words(language: str) -> list[str]:
    return sorted(_load_dictionary(language))
