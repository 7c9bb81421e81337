"""Lenient parsing of hand-edited JSON files, with the reason why `JSON.parse` rejects each."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bundler.files import read_bytes
from bundler.limits import MAX_CONFIG_BYTES, MAX_JSON_DEPTH
from bundler.pi.json_values import as_object
from redaction.decoding import decode_bytes

if TYPE_CHECKING:
    from bundler.model.config import FileProblem


_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = rf"({_STRING})|//[^\n]*"
_TRAILING_COMMA = rf"({_STRING})|,(?=\s*+[}}\]])"
_SCALAR = rf"""{_STRING}|'[^'\n]*+'?|[“”][^“”"\n]*+[“”"]?|[^\s{{}}\[\]:,"'“”]++"""
_TOKEN = rf"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|[{{}}\[\]]|({_SCALAR})(\s*+:)?"


class ParsedJson(NamedTuple):
    """The recovered value, and the kind and line number of the first syntax problem."""

    value: Any
    problem: FileProblem | None = None
    line: int | None = None


def read_text(path: Path) -> str:
    """Return the text of the small file `path`, or an empty string if it is unreadable."""
    try:
        return decode_bytes(read_bytes(path, MAX_CONFIG_BYTES))
    except OSError, ValueError:
        return ""


def read_object(path: Path) -> dict[str, Any]:
    """Parse the generated JSON file `path`, such as package.json. Return an empty dict if it is missing or invalid."""
    try:
        return as_object(json.loads(read_text(path)))
    except ValueError, RecursionError:
        return {}


def parse_lenient_json(text: str) -> ParsedJson:
    """Return the recoverable value of `text`, and the least severe problem that makes it invalid JSON."""
    strict = _parse_strictly(text)
    if not strict.problem:
        return strict
    without_comments = re.sub(_COMMENT, r"\1", text)
    lenient = _parse_strictly(re.sub(_TRAILING_COMMA, r"\1", without_comments))
    if lenient.problem:
        return ParsedJson(_recover_object(text), "syntax", lenient.line)
    return ParsedJson(lenient.value, "trailing-comma" if without_comments == text else "comments", strict.line)


def iter_key_value_strings(text: str) -> Iterator[tuple[str, str]]:
    """Yield each scalar in `text` with its preceding key, regardless of structure and including comments."""
    for part in (text, *re.findall(r"(?<!:)//([^\n]*)", text), *re.split(r"/\*", text)[1:]):
        key = ""
        for token in re.finditer(_TOKEN, part):
            if token[2]:
                key = _unquote_token(token[1])
            elif token[1]:
                yield key, _unquote_token(token[1])


def has_duplicate_key(text: str) -> bool:
    """Whether an object in the JSON `text` repeats a key, so that parsing discards a value."""
    sizes: list[int] = []
    with suppress(ValueError, RecursionError):
        json.loads(text, object_pairs_hook=lambda pairs: sizes.append(len(pairs) - len(dict(pairs))))
    return any(sizes)


def _parse_strictly(text: str) -> ParsedJson:
    try:
        return ParsedJson(json.loads(text, parse_constant=_reject_constant))
    except (ValueError, RecursionError) as error:
        return ParsedJson(None, "syntax", getattr(error, "lineno", None))


def _reject_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _recover_object(text: str) -> dict[str, Any]:
    """Build an object from the brackets in `text`, ignoring commas. Every scalar but a boolean becomes a string."""
    root: dict[str, Any] = {}
    stack: list[Any] = [root]
    key = ""
    for token in re.finditer(_TOKEN, text.partition("{")[2]):
        if token[2]:
            key = _unquote_token(token[1])
        elif token[0] in ("}", "]"):
            del stack[max(1, len(stack) - 1) :]
        elif token[1] or token[0] in ("{", "["):
            value = _recover_value(token[0])
            if isinstance(stack[-1], list):
                stack[-1].append(value)
            else:
                stack[-1].setdefault(key, value)
            if not token[1] and len(stack) < MAX_JSON_DEPTH:
                stack.append(value)
    return root


def _recover_value(token: str) -> object:
    literals = {"{": {}, "[": [], "true": True, "false": False}
    return literals[token] if token in literals else _unquote_token(token)


def _unquote_token(token: str) -> str:
    value = _parse_strictly(token).value if token.startswith('"') and "\\" in token else None
    return value if isinstance(value, str) else token.strip("\"'“”\r")
