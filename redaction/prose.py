"""Detection of personal data in typed text: Presidio validates numbers, and name lists find people."""

import re
from collections.abc import Iterator

from redaction.names.alphabetic import find_alphabetic_names
from redaction.names.east_asian import find_east_asian_names
from redaction.presidio import LENIENCY_STRICT_GROUPING, load_phone_recognizer, load_recognizer, run_recognizer
from redaction.rules.phones import has_phone_grouping
from redaction.values import Detection, encode_text

# Importing Presidio takes about a second, so a recognizer runs only if the text contains its candidate pattern.
_RECOGNIZERS = (
    ("CreditCardRecognizer", "card", r"(?<![\w.])[13-6][0-9]{3}(?:[ -]?[0-9]){9,15}(?!\w)"),
    ("IbanRecognizer", "iban", r"(?i)\b[A-Z]{2}[0-9]{2}[ -]?[A-Z0-9]{4}[ -]?[A-Z0-9]{0,3}[0-9]"),
    ("CryptoRecognizer", "wallet", r"\b(?![0-9a-f]+\b)(?:bc1|[13])[a-zA-HJ-NP-Z0-9]{25,59}"),
)
_PHONE_CANDIDATE = r"(?:[+(]|(?<![0-9])(?<![0-9][.:-])0)[0-9 ()./+-]{5,24}[0-9]"
_PHONE_REGIONS = ("US", "GB", "DE", "FR", "IN", "BR", "CN", "JP")
_MIN_PHONE_DIGITS = 7
_TIMESTAMP_LENGTH = 13


def analyze_prose(text: str) -> Iterator[Detection]:
    """Yield the detections in `text`, with the scanner's offsets: UTF-8 bytes, after one leading newline."""
    offset, byte_offset = 0, 1
    for start, end, kind in sorted(_find_prose_spans(text.encode(errors="replace").decode())):
        offset, byte_offset = start, byte_offset + len(encode_text(text[offset:start]))
        value = encode_text(text[start:end])
        yield byte_offset, byte_offset + len(value), kind, value


def _find_prose_spans(text: str) -> Iterator[tuple[int, int, str]]:
    for name, kind, candidate_pattern in _RECOGNIZERS:
        if any(kind != "card" or len(match) > _TIMESTAMP_LENGTH for match in re.findall(candidate_pattern, text)):
            spans = run_recognizer(load_recognizer(name), text)
            yield from ((start, end, kind) for start, end in spans if end - start > _TIMESTAMP_LENGTH)
    if any(sum(map(str.isdigit, match)) >= _MIN_PHONE_DIGITS for match in re.findall(_PHONE_CANDIDATE, text)):
        for start, end in run_recognizer(load_phone_recognizer(_PHONE_REGIONS, LENIENCY_STRICT_GROUPING), text):
            if has_phone_grouping(encode_text(text[start:end])):
                yield start, end, "phone"
    yield from ((start, end, "name") for start, end in find_alphabetic_names(text))
    if not text.isascii():
        yield from ((start, end, "name") for start, end in find_east_asian_names(text))
