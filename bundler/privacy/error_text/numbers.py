"""Detect numbers that may be identifiers, such as account, invoice or phone numbers."""

import re
from collections.abc import Iterator

from bundler.privacy.error_text.marks import Mark
from bundler.privacy.error_text.tokens import Token
from bundler.privacy.error_text.vocabulary import is_in_word_list

MIN_IDENTIFIER_DIGITS = 5
MAX_PORT = 65535
_WORDS_BEFORE, _WORDS_AFTER = 4, 2
# A number after one of these labels is an identifier, unless a unit follows it.
_OWNER_LABEL = (
    r"(?i)(?:\b(?:id|uid|asn|no|number|card|pin|ext|phone|tel|call|invoice|order|ticket|employee|seat|for|by)|#|号|群)"
    r"[ .:：=#(\[]{0,3}$"
)
_SHORT_LABELS = ("card", "pin", "ext", "uid", "employee", "invoice", "ticket", "seat")


def find_number_marks(text: str, tokens: list[Token]) -> Iterator[Mark]:
    """Yield a `number` mark for each of `tokens` that is a labelled id, or is long and not a quantity in `text`."""
    last_quantity_index: int | None = None
    for index, token in enumerate(tokens):
        if token.kind != "number" or not token.text.isdigit():
            continue
        if index and _is_short_id(text, tokens[index - 1], token):
            yield Mark(token.start, token.end, "number")
        elif len(token.text) < MIN_IDENTIFIER_DIGITS:
            continue
        elif _is_quantity(
            text, tokens, index, follows_quantity=last_quantity_index is not None and index - last_quantity_index <= 2
        ):
            last_quantity_index = index
        else:
            yield Mark(token.start, token.end, "number")


def _is_short_id(text: str, previous: Token, token: Token) -> bool:
    return previous.key in _SHORT_LABELS and len(text[previous.end : token.start]) <= 2


def _is_quantity(text: str, tokens: list[Token], index: int, *, follows_quantity: bool) -> bool:
    token = tokens[index]
    if len(tokens) == 1:
        return True  # an envelope's `code`
    if re.search(_OWNER_LABEL, text[max(0, token.start - 16) : token.start]):
        following = tokens[index + 1 : index + 2]
        return any(unit.start == token.end + 1 and is_in_word_list(unit.key, "quantity_words") for unit in following)
    previous = tokens[index - 1]
    if index and "." in previous.text and text[previous.end : token.start] == ":" and int(token.text) <= MAX_PORT:
        return True
    is_round = token.text.endswith("000") or int(token.text) % 1024 in (0, 1023)
    context_tokens = tokens[max(0, index - _WORDS_BEFORE) : index + 1 + _WORDS_AFTER]
    words = (word for context_token in context_tokens for word in re.split("[_.-]", context_token.key))
    return follows_quantity or is_round or any(is_in_word_list(word, "quantity_words") for word in words)
