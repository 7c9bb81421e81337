"""Detect quoted user content in an error message, whether or not a log contains it."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from bundler.privacy.error_text.echo_markers import CONTENT_NOUNS
from bundler.privacy.error_text.marks import Mark, MarkedText
from bundler.privacy.error_text.tokens import Token, is_failure_word
from bundler.privacy.error_text.vocabulary import is_known_sequence, is_pi_product

_INPUT_PREFIX = (
    rf"(?i)(?:\b(?:{CONTENT_NOUNS}|parse|process|tokenize|encode|decode|got|saw|said|reads?)|内容|输入|消息)$"
)
_PARSER_ERROR_WORDS = ("missing", "expected", "unexpected", "unterminated", "invalid")
_QUOTED = r"""(?sx) (?<!\w)(?: ""(?!["\w]) | ''(?!['\w])
        | "(.+?)(?:"(?![\w"])|$) | '(.+?)(?:'(?![\w'])|$) | `(.+?)(?:`|$) )
    | <<+(.+?)(?:>>|$) | (?:[“「『《【«]|(?<![A-Za-z])‘)(.+?)(?:[”’」』》】»](?![a-z])|$)
    | (?<=[\u4e00-\u9fff])["'](.+?)(?:["']|$)"""
# V8 and Python quote a few characters around a syntax error.
_PARSER_EXCERPT = r"""(?s)Unexpected token '.', (.+?)(?: is not valid JSON|$)|(".*") is not valid JSON"""
# The quoted text after these prefixes is a quota name or a template engine's error.
_PUBLIC_QUOTE_PREFIXES = ("quota metric ", "' and limit ", "with jinja template: ")
_OPENING, _CLOSING = "{[", "}]"


def find_quoted_marks(marks: MarkedText, tokens: list[Token]) -> Iterator[Mark]:
    """Yield a `text` mark for each quoted sentence, data literal and parser excerpt in `marks` and its `tokens`."""
    text, offsets = marks.text, [token.start for token in tokens]

    def get_unmarked_tokens(start: int, end: int) -> list[Token]:
        inside = tokens[bisect_left(offsets, start) : bisect_left(offsets, end)]
        return [token for token in inside if not (marks.get_mark(token.start) or marks.is_wording(token.start))]

    for match in re.finditer(_QUOTED, text):
        start, end = match.span(match.lastindex or 0)
        is_public = text.endswith(_PUBLIC_QUOTE_PREFIXES, 0, match.start()) or _is_field_path(text[start:end])
        if _is_prose(get_unmarked_tokens(start, end), text[start:end]) and not is_public:
            yield Mark(start, end, "text")
    for start, end in _find_data_literals(text):
        if any(token.kind in ("word", "unknown") for token in get_unmarked_tokens(start, end)) or _has_content_field(
            text[start:end]
        ):
            yield Mark(start, end, "text")
    # A clause after a colon or a line break can be user content, so it must read like an error.
    for match in re.finditer(r"(?:: |：|\n)(?=([^\n]+))", text):
        clause = get_unmarked_tokens(*match.span(1))
        likely_input = match[0] == "\n" or (
            len(clause) > 3
            and clause[0].key not in _PARSER_ERROR_WORDS
            and bool(re.search(_INPUT_PREFIX, text[max(0, match.start() - 30) : match.start()]))
        )
        if _is_user_text(clause, likely_input=likely_input):
            # A clause such as "duplicate contact <name>" is wording up to its first unknown word.
            is_error = not likely_input and is_failure_word(clause[0])
            unknown_offsets = (token.start for token in clause if is_error and token.kind == "unknown")
            yield Mark(next(unknown_offsets, match.end()), len(text), "text")
            break
    if ("valid JSON" in text or "Unexpected token" in text) and (excerpt := re.search(_PARSER_EXCERPT, text)):
        yield Mark(*excerpt.span(excerpt.lastindex or 0), "text")


def _is_prose(tokens: list[Token], quoted: str) -> bool:
    """Return whether the `quoted` text is a sentence, and not a field name, a value or a command."""
    if re.fullmatch(r"[\w$.]+(?:(?:: | ?= ?)(?:true|false|null|undefined|\d+)|\[\d+\])", quoted):
        return False  # an option and its value, or an array element
    rare_count = sum(token.kind in ("word", "unknown") for token in tokens)
    if (len(tokens) > 1 and rare_count > 0) or len(tokens) > 5:
        return True
    if len(tokens) < 2 or not re.fullmatch(r"[\w.'-]+(?: [\w.'-]+)+[.!?]?", quoted):
        return False
    is_known = is_known_sequence(token.key for token in tokens)
    return not is_known and not any(is_pi_product(token.key) or is_failure_word(token) for token in tokens)


def _is_field_path(quoted: str) -> bool:
    return "[" in quoted and bool(re.fullmatch(r"(?:request\.)?(?:contents|messages|input|tools)\[[\w.\[\]]+", quoted))


def _is_user_text(tokens: list[Token], *, likely_input: bool) -> bool:
    unknown = sum(token.kind == "unknown" and token.text.isalpha() for token in tokens)
    content = sum(token.kind not in ("grammar", "number") for token in tokens)
    if likely_input:
        return content > 1 and sum(token.kind == "jargon" for token in tokens) * 2 < content
    return len(tokens) > 3 and unknown > 1 and unknown * 3 >= content


def _has_content_field(data: str) -> bool:
    return re.search(r"""["'](?:content|text|arguments|input)\\*["']\s*:""", data) is not None


def _find_data_literals(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each outermost object or array in `text`. An unclosed one extends to the end."""
    depth = start = 0
    for bracket in re.finditer(r"[][{}]", text):
        offset, character = bracket.start(), bracket[0]
        if character in _OPENING and (depth or re.match(r"""\{|\[\s*["'{]""", text[offset : offset + 9])):
            start, depth = start if depth else offset, depth + 1
        elif character in _CLOSING and depth:
            depth -= 1
            if not depth:
                yield start, offset + 1
    if depth:
        yield start, len(text)
