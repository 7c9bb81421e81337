"""The ordinary words: English and technical vocabulary, and the names of common server software."""

from functools import cache, lru_cache

from redaction.lazy import compile_lazily, compile_text_lazily
from redaction.resources import read_data_file

_WORD = compile_text_lazily(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NON_ASCII_RUN = compile_lazily(r"[\x80-\xff]+")
_MAX_ABBREVIATION_LENGTH = 2
_MIN_COMPOUND_PART_LENGTH = 4


def split_identifier(name: str) -> list[str]:
    """Return the ASCII words of `name` in lower case: `XMLHttp_key2` has `xml`, `http` and `key`."""
    return [word.lower() for word in _WORD.findall(name)]


@cache
def load_words() -> frozenset[bytes]:
    """Return the ordinary words, in lower case."""
    return frozenset((read_data_file("words.txt") + read_data_file("software_names.txt")).split())


def is_ordinary_word(word: bytes) -> bool:
    """Return whether `word`, in any case, is a listed word or has at most two letters."""
    return len(word) <= _MAX_ABBREVIATION_LENGTH or word.lower() in load_words()


@lru_cache(maxsize=4096)
def is_ordinary_name(name: bytes) -> bool:
    """Return whether each word of `name` is an ordinary word, or two of them joined. Digits are ignored."""
    return all(is_ordinary_word(word) or _is_compound(word) for word in _split_name(name))


@lru_cache(maxsize=4096)
def has_only_ordinary_words(name: bytes) -> bool:
    """Like `is_ordinary_name`, except that two joined words are not ordinary."""
    return all(map(is_ordinary_word, _split_name(name)))


def _split_name(name: bytes) -> list[bytes]:
    return [*map(str.encode, split_identifier(name.decode("latin-1"))), *_NON_ASCII_RUN.findall(name)]


def _is_compound(word: bytes) -> bool:
    words = load_words()
    splits = range(_MIN_COMPOUND_PART_LENGTH, min(len(word), 32) - _MIN_COMPOUND_PART_LENGTH + 1)
    return any(word[:index] in words and word[index:] in words for index in splits)
