"""The factory of detectors for a secret that follows fixed text."""

from collections.abc import Callable

from redaction.rules.detector import Detector, make_match_finder
from redaction.rules.placeholders import is_placeholder
from redaction.rules.randomness import has_letters_and_digits, looks_random

QUOTE = r"""\\{0,3}["']"""
LINE_BREAK = r"(?:\r\n?|\n|(?:\\r)?\\n)"


def is_actual_value(value: bytes) -> bool:
    """Return whether `value` is not a placeholder."""
    return not is_placeholder(value)


def is_generated(value: bytes) -> bool:
    """Return whether `value` is not a placeholder, and is random or mixes letters and digits."""
    return is_actual_value(value) and (has_letters_and_digits(value) or looks_random(value))


def make_prefixed_detector(
    keywords: str, trigger: str, rest: str, check: Callable[[bytes], bool] = is_actual_value, *, lookahead: str = ""
) -> Detector:
    """Return a detector with `keywords` for `trigger` followed by `rest`. The secret is the last group, or the whole
    match, and must pass `check`.

    `lookahead` is the start of `rest`, appended to a trigger that would otherwise match too often.
    """
    flags, start = ("(?i)", trigger[4:]) if trigger.startswith("(?i)") else ("", trigger)
    return Detector(
        keywords, f"{flags}(?:{start}){lookahead}", make_match_finder("secret", f"{flags}(?:{start}){rest}", check)
    )
