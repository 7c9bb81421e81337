"""Escape a bundle's untrusted text for a terminal, Markdown and JSON."""

import json
import re
from itertools import groupby

from bundler.text import escape_control_characters, replace_unprintable

# A word or number with its punctuation. Markdown has no syntax outside ASCII.
_LETTER = r"(?:[A-Za-z0-9]|[^\x00-\x7f])"
_JOINER = "(?:['/-]|(?<=[A-Za-z0-9])_(?=[A-Za-z0-9]))"  # within a word, an underscore starts no emphasis
_PLAIN_WORD = rf"""[("']?(?:{_LETTER}+(?:{_JOINER}{_LETTER}+)*|[0-9]+(?:[.,][0-9]+)*%?)[)"']?[.,;:!?]?"""
# Plain words that GitHub still autolinks: an issue reference, a commit hash or the start of a URL.
_AUTOLINKED_WORD = r"(?i)gh-[0-9]|[0-9a-f]{7}|www\."


def escape_lines(text: str) -> list[str]:
    """Split `text` into escaped lines. Render them as a quotation, so that they cannot imitate the tool's output."""
    return [
        escape_control_characters(line.expandtabs(4)) for line in text.replace("\r\n", "\n").strip("\n").split("\n")
    ]


def escape_json(document: str) -> str:
    """Return the JSON `document` with control and invisible characters written as JSON escapes."""
    json_whitespace = {"\n": "\n", "\t": "\t", "\r": " "}
    return replace_unprintable(document, lambda char: json_whitespace.get(char) or json.dumps(char)[1:-1])


def truncate_text(text: str, max_length: int) -> str:
    """Return `text` cut to `max_length` characters, with an ellipsis if it was cut."""
    return text if len(text) <= max_length else text[: max(0, max_length - 1)] + "…"


def escape_markdown_inline(text: str) -> str:
    """Return `text` with everything but plain words in code spans.

    Backslash escapes are not enough: GitHub detects mentions, references and emoji after it parses the Markdown.
    """
    words = escape_control_characters(text).split()
    if words and re.fullmatch("[0-9]+[.)]", words[0]):  # would start a list
        return f"{_format_code_span(words[0])} {_wrap_special_words(words[1:])}".rstrip()
    return _wrap_special_words(words)


def _wrap_special_words(words: list[str]) -> str:
    parts = []
    for is_plain, run in groupby(_group_phrases(words), lambda phrase: all(map(_is_plain_word, phrase.split()))):
        phrase = " ".join(run)
        if not is_plain:
            code = phrase.rstrip(".,;") or phrase
            phrase = _format_code_span(code) + phrase[len(code) :]
        parts.append(phrase)
    return " ".join(parts)


def _group_phrases(words: list[str]) -> list[str]:
    """Group the `words` that a backtick must not separate.

    The final scan would read a backtick after `password:` as the opening quote of a secret.
    """
    phrases: list[list[str]] = []
    for word_or_quotation in re.findall(r'"[^"]*"\S*|\S+', " ".join(words)):
        if phrases and phrases[-1][-1].endswith((":", "：")):
            phrases[-1].append(word_or_quotation)
        else:
            phrases.append([word_or_quotation])
    return [" ".join(phrase) for phrase in phrases]


def _is_plain_word(word: str) -> bool:
    return bool(re.fullmatch(_PLAIN_WORD, word)) and not re.search(_AUTOLINKED_WORD, word)


def _format_code_span(code: str) -> str:
    code, longest = _split_backtick_runs(code)
    fence = "`" * (longest + 1)
    padding = " " if longest else ""
    return f"{fence}{padding}{code}{padding}{fence}"


def format_code_block(text: str) -> str:
    """Return `text` in a fenced code block that its content cannot close."""
    body, longest = _split_backtick_runs("\n".join(escape_lines(text)))
    fence = "`" * max(3, longest + 1)
    return f"{fence}text\n{body}\n{fence}"


def _split_backtick_runs(text: str) -> tuple[str, int]:
    """Return `text` and the length of its longest backtick run. Long runs are split, as parsers limit fence length."""
    text = re.sub("`{16}(?=`)", r"\g<0> ", text)
    return text, max(map(len, re.findall("`+", text)), default=0)
