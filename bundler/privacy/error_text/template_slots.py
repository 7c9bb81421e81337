"""Decide what to preserve of the values that a program interpolated into a template."""

import re
from collections.abc import Iterator

from bundler.privacy.error_text.marks import ID, NAME, Mark, MarkedText
from bundler.privacy.error_text.templates.matching import Slot, TemplateMatch
from bundler.privacy.error_text.tokens import Token, is_failure_word
from bundler.privacy.vocabulary import is_generic_name

MAX_LABEL_WORDS = 3
# Matched against the slot's source expression.
_NESTED_ERROR = r"(?i)err|exception|message|msg|reason|detail|cause|status|hint|(?<![\w$])(?:e|ex|exc)(?![\w$])"
_RESPONSE_BODY = r"(?i)body|text|response"
_USER_CONTENT = r"(?i)title|subject|prompt|query|task|command|cmd|content|input|output|stdout|line|summary|descr|arg"
_SUBCOMMANDS = ("install", "uninstall", "update", "view", "root", "clone", "fetch", "pull", "checkout", "reset")
_HEX_ID = r"(?=.*\d)[0-9a-f-]{8,64}"


def find_slot_marks(marks: MarkedText, tokens: list[Token], matches: list[TemplateMatch]) -> Iterator[Mark]:
    """Yield marks for the slots of `matches` in `marks` and its `tokens`. A nested error message is left to the other
    detectors.
    """
    for match in matches:
        for slot in match.slots:
            inside = [token for token in tokens if slot.start <= token.start and token.end <= slot.end]
            values = [token for token in inside if not marks.is_wording(token.start)]
            unmarked = [token for token in values if token.kind != "number" and not marks.get_mark(token.start)]
            if not unmarked or _is_nested_error(slot, inside, is_public=match.is_public):
                continue
            if len(values) == 1:
                yield Mark(values[0].start, values[0].end, ID if re.fullmatch(_HEX_ID, values[0].text) else NAME)
            elif not _is_label(slot, unmarked):
                has_subcommand = match.is_public and "args" in slot.expression and values[0].text in _SUBCOMMANDS
                yield Mark(values[1 if has_subcommand else 0].start, values[-1].end, "text")


def _is_nested_error(slot: Slot, tokens: list[Token], *, is_public: bool) -> bool:
    """A private program may give any of these names to the user's data, so its slot must also read like an error."""
    is_named_error = re.search(_NESTED_ERROR, slot.expression) is not None
    has_failure_word = any(map(is_failure_word, tokens))
    if not is_public:
        return is_named_error and (has_failure_word or all(token.kind in ("jargon", "number") for token in tokens))
    if len(tokens) == 1:
        return tokens[0].kind in ("grammar", "jargon")
    if is_named_error or re.search(_RESPONSE_BODY, slot.expression):
        return True
    # A leading slot can also hold the wording of a program that wrapped the message.
    return (has_failure_word or slot.start == 0) and not re.search(_USER_CONTENT, slot.expression)


def _is_label(slot: Slot, tokens: list[Token]) -> bool:
    """Return whether `tokens` are a few generic words that the program chose, such as "protected resource"."""
    is_generic = all(token.kind == "grammar" or is_generic_name(token.text) for token in tokens)
    return len(tokens) <= MAX_LABEL_WORDS and is_generic and not re.search(_USER_CONTENT, slot.expression)
