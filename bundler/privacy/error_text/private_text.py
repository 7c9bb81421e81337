"""Detect the interpolated text in a message that private code may have written."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from bundler.privacy.error_text.marks import NAME, Mark, MarkedText
from bundler.privacy.error_text.templates.matching import MIN_SPECIFIC_WORDS, TemplateMatch
from bundler.privacy.error_text.tokens import Token, is_failure_word
from bundler.privacy.error_text.vocabulary import END, START, is_known_sequence

# The start of a nested error of the runtime or of a server, which the other detectors redact.
_NESTED_ERROR = (
    r"(?:^|(?<=: )|(?<=\n)|(?<=\())(?:(?:Type|Reference|Syntax|Range)Error\b|(?:HTTP )?[45]\d\d(?=: | [A-Za-z]|$)"
    r"|(?:(?:spawn|connect|read|write|listen|getaddrinfo) (?:\S+ )?)?(?P<errno>E[A-Z_]{3,})\b"
    r"|Cannot (?:(?:read|set) properties of |find (?:module|package) ')"
    r"|[\w$.?]+ is not (?:a function|defined|a constructor|iterable)\b)"
)
_HEADING = r"(?i)(?:could not|couldn't|cannot|can't|unable to|failed to)(?: \S+){1,3}(?=: )|(?:\S+ ){1,3}failed(?=: )"


def starts_with_public_wording(text: str, tokens: list[Token], matches: Sequence[TemplateMatch]) -> bool:
    """Return whether a known message or one of `matches` identifies a public program as the author of `text`."""
    return _find_known_sentence_end(text, tokens) > 0 or any(
        match.is_public
        and match.wording[0][0] == 0
        and sum(len(text[start:end].split()) for start, end in match.wording) >= MIN_SPECIFIC_WORDS
        for match in matches
    )


def find_interpolated_marks(
    marks: MarkedText, tokens: list[Token], matches: Sequence[TemplateMatch], *, is_thrown: bool
) -> Iterator[Mark]:
    """Yield a mark for each run of `tokens` that is not the wording of a template, the runtime or a provider.

    If `is_thrown`, a heading such as "Could not sync:" counts as a literal whose source is unavailable.
    """
    content_kinds = [token.kind for token in tokens if token.kind != "grammar"]
    if is_thrown and content_kinds == ["jargon", "jargon"]:
        return  # two error terms, as in "queue is closed", reveal no more than a generic name
    heading = re.match(_HEADING, marks.text) if is_thrown and tokens and not marks.is_wording(0) else None
    start = heading.end() if heading else _find_known_sentence_end(marks.text, tokens)
    end = _find_nested_error(marks.text, tokens)
    # `find_slot_marks` decides on the slots that follow a public template's wording.
    public_slots = [
        slot for match in matches if match.is_public for slot in match.slots if slot.start > match.wording[0][0]
    ]

    def is_interpolated(token: Token) -> bool:
        is_public_slot = any(slot.start <= token.start < slot.end for slot in public_slots)
        return start <= token.start < end and not marks.is_wording(token.start) and not is_public_slot

    for is_value, group in groupby(tokens, is_interpolated):
        run = list(group)
        if not is_value or _is_known_wording(run):
            continue
        if all(token.kind == "number" or marks.get_mark(token.start) for token in run):
            continue
        yield Mark(run[0].start, run[-1].end, NAME if len(run) == 1 else "text")


def _find_known_sentence_end(text: str, tokens: list[Token]) -> int:
    """Return the end of the first sentence of `text` if it is a specific known message, and 0 otherwise."""
    end = len(re.split(r"[.:]\s", text, maxsplit=1)[0])
    words = [token.key for token in tokens if token.end <= end]
    return end if len(words) > MIN_SPECIFIC_WORDS and is_known_sequence([START, *words, END]) else 0


def _find_nested_error(text: str, tokens: list[Token]) -> int:
    """Return the offset in `text` of a runtime's or a server's error, or the length of `text`."""
    for match in re.finditer(_NESTED_ERROR, text):
        rest = [token for token in tokens if token.start >= match.start()]
        if match["errno"]:
            is_error = any(token.text == match["errno"] and token.kind == "jargon" for token in rest)
        else:  # a number in the range of HTTP statuses can also be an amount
            is_error = not match[0].isdigit() or _is_known_wording(rest[1:4]) or any(map(is_failure_word, rest))
        if is_error:
            return match.start()
    return len(text)


def _is_known_wording(tokens: list[Token]) -> bool:
    return is_known_sequence([START, *(token.key for token in tokens)])
