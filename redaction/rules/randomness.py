"""A character trigram model that separates generated strings from names that people wrote.

The model is a logistic regression. `scripts/train_randomness_model.py` generates its training set and its weights.
"""

import string
from functools import cache

from redaction.lazy import compile_lazily
from redaction.resources import read_data_file

MODEL_FILE = "randomness.bin"
WEIGHT_SCALE = 16
"""Each weight is stored as a signed byte, in units of 1/16."""
MAX_SCORED_BYTES = 96

# Each letter is a symbol, and so is each of these groups. Symbol 0 is any other byte.
SYMBOL_GROUPS = ("", *string.ascii_letters, "012", "3456789", "-_", "/", "+=", ".:", "\n")
SYMBOL_COUNT = len(SYMBOL_GROUPS)

_MIN_DISTINCT_BYTES = 4  # fewer are a mask or padding
_RANDOM_ABOVE = 0.0  # log-odds
_WORDS_BELOW = -4.0

_SYMBOL_OF = {ord(character): symbol for symbol, group in enumerate(SYMBOL_GROUPS) for character in group}
_TO_SYMBOLS = bytes(_SYMBOL_OF.get(byte, 0) for byte in range(256))
_MIXED = compile_lazily(r"(?=[^0-9]*+[0-9])[^A-Za-z]*+[A-Za-z]")

UUID = compile_lazily(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")


def extract_trigrams(value: bytes) -> list[int]:
    """Return the weight index of each trigram in `value`, which is padded with a boundary symbol."""
    symbols = (b"\n%b\n" % value[:MAX_SCORED_BYTES]).translate(_TO_SYMBOLS)
    return [
        (first * SYMBOL_COUNT + second) * SYMBOL_COUNT + third
        for first, second, third in zip(symbols, symbols[1:], symbols[2:], strict=False)
    ]


def score_randomness(value: bytes) -> float:
    """Return the log-odds that `value` is generated."""
    return sum(map(_load_weights().__getitem__, extract_trigrams(value))) / WEIGHT_SCALE


def looks_random(value: bytes) -> bool:
    """Return whether `value` is more likely generated than written."""
    return len(set(value)) >= _MIN_DISTINCT_BYTES and not value.isdigit() and score_randomness(value) > _RANDOM_ABOVE


def is_random_mixed_case(value: bytes) -> bool:
    """Return whether `value` looks random, and is not in a single letter case as hex digests are."""
    return not (value.islower() or value.isupper()) and looks_random(value)


def looks_like_words(value: bytes) -> bool:
    """Return whether `value` is almost certainly written, not generated."""
    return score_randomness(value) < _WORDS_BELOW


def has_letters_and_digits(value: bytes) -> bool:
    """Return whether the first 128 bytes of `value` contain both a letter and a digit."""
    return _MIXED.match(value, 0, 128) is not None


@cache
def _load_weights() -> memoryview:
    return memoryview(read_data_file(MODEL_FILE)).cast("b")
