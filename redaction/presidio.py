"""Presidio's offline recognizers, imported on first use."""

import threading
from functools import cache, lru_cache
from typing import Any

# The leniency levels of libphonenumber.
LENIENCY_POSSIBLE = 0
LENIENCY_STRICT_GROUPING = 2

_lock = threading.Lock()


@lru_cache(maxsize=4096)
def get_recognized_length(recognizer_name: str, candidate: str) -> int:
    """Return the length of the longest prefix of `candidate` that the recognizer `recognizer_name` accepts."""
    spans = run_recognizer(load_recognizer(recognizer_name), candidate)
    return max((end for start, end in spans if start == 0), default=0)


def run_recognizer(recognizer: Any, text: str) -> list[tuple[int, int]]:
    """Return the character spans that `recognizer` accepts in `text`."""
    with _lock:
        results = recognizer.analyze(text, recognizer.supported_entities, None)
    return [(result.start, result.end) for result in results if result.score > 0]


@cache
def load_recognizer(name: str) -> Any:
    """Return an instance of the predefined recognizer class `name`."""
    from presidio_analyzer import predefined_recognizers

    if name == "PhoneRecognizer":
        return load_phone_recognizer(("US",), LENIENCY_POSSIBLE)
    return getattr(predefined_recognizers, name)()


@cache
def load_phone_recognizer(regions: tuple[str, ...], leniency: int) -> Any:
    """Return a recognizer for the national formats of `regions`, at libphonenumber's `leniency` level."""
    from presidio_analyzer.predefined_recognizers import PhoneRecognizer

    return PhoneRecognizer(supported_regions=regions, leniency=leniency)
