"""Split a message into tokens, and classify each by the vocabulary."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from bundler.privacy.error_text.vocabulary import (
    is_in_word_list,
    is_jargon,
    is_pi_product,
    is_word,
    load_error_word_list,
    match_chinese_word,
)
from bundler.privacy.vocabulary import is_generic_name

MAX_NUMBER_DIGITS = 8
# A combining mark or a symbol is part of its word, so that an unknown word is masked whole.
_LETTER = r"[^\s!-/:-@\[-^`{-~£¥€￥«»\u2010-\u2027\u2190-\u21ff\u3000-\u303f\u4e00-\u9fff\uff01-\uff0f\uff1a-\uff20]"
_TOKEN = rf"([\u4e00-\u9fff]+)|{_LETTER}+(?:(?:[-./@'’]|(?<=\d),(?=\d{{3}})){_LETTER}+)*"
_ASCII_TOKEN = _TOKEN.replace(r"\u9fff", r"\u4e00")  # the CJK range takes milliseconds to compile
_UNIT = r"(?:[kmgtb]|[kmgt]i?b|[mnuµ]?s|sec|min|h|d|px|x|st|nd|rd|th)"
_NUMBER = (
    rf"(?i)(?:\d{{1,3}}(?:,\d{{3}}){{1,3}}|\d{{1,{MAX_NUMBER_DIGITS}}})(?:\.\d{{1,9}})?{_UNIT}?"
    r"|(?:\d{1,3}(?:\.\d{1,9})?[dhms]){2,4}|\d{1,5}x\d{1,5}|v?\d{1,4}(?:\.\d{1,4}){1,2}|[1-5]xx"
    r"|20\d\d-\d\d(?:-\d\d(?:t\d\d)?)?|\d\d(?:\.\d{1,9})?z|\d{1,7}/\d{1,8}|\d{1,3}-\d{1,3}|\d{1,2}[ap]m"
    r"|20\d{6}t\d{6}z"
    r"|0x(?:[\da-f]{1,2}|[8c]00[\da-f]{5})"  # a byte, or a Windows status code
)
# A field path is split into segments, so that one unknown segment does not mask the others.
_FIELD_PATH = r"(?:body\.)?(?:messages|tools|input|contents)\.\d+\.[\w.]+$|[A-Z]\w+Error\.[A-Z][\w.]+$|litellm\.[\w.]+$"

_FIRST_PERSON = ("i", "i'm", "me", "my", "we", "we're", "we'll", "our", "us", "let's")
_NEGATIONS = ("no", "not", "never", "none", "nothing")

TokenKind = Literal["grammar", "jargon", "word", "number", "unknown"]


class Token(Struct, frozen=True):
    start: int
    end: int
    text: str
    kind: TokenKind
    key: str
    """`text` in lowercase, for lookups in the word lists."""


def tokenize_message(text: str) -> list[Token]:
    """Return the words and numbers of `text`, without punctuation."""
    tokens: list[Token] = []
    for match in re.finditer(_ASCII_TOKEN if text.isascii() else _TOKEN, text):
        word = match[0]
        if match[1]:
            tokens += _tokenize_chinese(word, match.start())
        elif "." in word and classify_word(word) == "unknown" and re.match(_FIELD_PATH, word):
            tokens += (_create_token(part[0], match.start() + part.start()) for part in re.finditer(r"[^.]+", word))
        else:
            tokens.append(_create_token(word, match.start()))
    return tokens


def _create_token(text: str, start: int) -> Token:
    return Token(start, start + len(text), text, classify_word(text), text.lower().replace("’", "'"))


def is_failure_word(word: Token) -> bool:
    """Return whether `word`, or a part of it, is in failure_words.txt."""
    return _is_failure_key(word.key)


@lru_cache(maxsize=16_384)
def _is_failure_key(key: str) -> bool:
    return any(is_in_word_list(piece, "failure_words") for piece in (key, *re.split("[_./]", key)))


def reads_like_error(tokens: list[Token], *, is_from_server: bool) -> bool:
    """Return whether `tokens` read like a program's message. The first person is allowed only if `is_from_server`."""
    keys = {token.key for token in tokens}
    if not is_from_server and not keys.isdisjoint(_FIRST_PERSON):
        return False
    kinds = [token.kind for token in tokens if token.kind in ("jargon", "word")]
    is_technical = kinds.count("jargon") >= kinds.count("word") or any(
        re.search(r"[a-z][A-Z]|[a-z][_.][a-z]|^[A-Z]{3}", token.text) for token in tokens
    )
    return not keys.isdisjoint(_NEGATIONS) or any(map(is_failure_word, tokens)) or is_technical


@lru_cache(maxsize=16_384)
def classify_word(word: str) -> TokenKind:
    """Return the vocabulary class of `word`. Words of class `unknown` are masked."""
    lower = word.lower().replace("’", "'")
    if lower in load_error_word_list("grammar"):
        return "grammar"
    if word.istitle() and lower in load_error_word_list("surnames"):
        return "unknown"
    if is_jargon(lower):
        return "jargon"
    if not lower.isascii():
        return "unknown"
    if not word.isalpha() and re.fullmatch(_NUMBER, word):
        return "number"
    if word.isdecimal() and len(word) <= 20 and 1 in (int(word).bit_count(), (int(word) + 1).bit_count()):
        return "number"  # the bound of an integer type
    if re.fullmatch(r"[a-z]+(?:'s)?", lower) and is_word(word, may_be_name=word.istitle()):
        return "word"
    kind = _classify_identifier(word)
    is_surname_like = word.istitle() and word.endswith(("er", "or", "ing", "ly"))
    return "word" if kind == "unknown" and not is_surname_like and _is_generic_token(word) else kind


def _is_generic_token(word: str) -> bool:
    """Two words with a dot may be a username, and a long run of digits may be an id."""
    return not re.search(r"^[a-z]+\.[a-z]+$|[@/]|\d{4}|^[\d\W]+$", word) and is_generic_name(word)


def _classify_identifier(word: str) -> TokenKind:
    """Classify an identifier by its parts: `max_tokens`, `messages.3.content`, `BadRequestError`."""
    pieces = [piece for piece in re.split(r"[-./@_]", word) if piece]
    if "@" in word or sum(map(str.isdigit, word)) > MAX_NUMBER_DIGITS + 4:
        return "unknown"
    if not any(map(str.isalpha, word)):
        return "unknown" if pieces else "grammar"  # a phone number, an address or an id
    if re.fullmatch(r"[a-z]+\.[a-z]+", word) and (len(pieces[0]) == 1 or not is_jargon(pieces[0])):
        return "unknown"  # the usual form of a username
    is_model_id = any(is_pi_product(re.sub(r"[\d.]+$", "", piece.lower())) for piece in pieces[:2])
    parts: list[str] = []
    for piece in pieces:
        if is_jargon(piece.lower()) or re.fullmatch(rf"(?i)\d{{1,4}}{_UNIT}?|20\d{{6}}|[a-z]\d{{1,2}}", piece):
            continue
        if is_model_id and re.fullmatch(r"(?i)[a-z]{0,2}\d{1,3}(?:x\d{1,3})?[a-z]{0,2}|\d{5,6}|[a-z]", piece):
            continue
        if not re.fullmatch(r"[A-Za-z]+\d{0,3}(?:[A-Z][a-z]+)*", piece):
            return "unknown"
        parts += re.findall(r"OAuth|OpenAI|[A-Z]+(?![a-z])|[A-Z]?[a-z]+", piece)
    # A random string splits into short parts, some of which are words.
    short_part_count = sum(len(part) < 3 for part in parts)
    if parts == [word] or short_part_count * 2 > len(parts) + len(pieces) - 1 or not all(map(is_word, parts)):
        return "unknown"
    return "jargon" if all(is_jargon(part.lower()) for part in parts) else "word"


def _tokenize_chinese(run: str, offset: int) -> Iterator[Token]:
    index = 0
    while index < len(run):
        word = match_chinese_word(run, index)
        kind: TokenKind = (
            "unknown" if not word else "grammar" if len(word) == 1 else "jargon" if is_jargon(word) else "word"
        )
        text = word or run[index]
        yield Token(offset + index, offset + index + len(text), text, kind, text)
        index += len(text)
