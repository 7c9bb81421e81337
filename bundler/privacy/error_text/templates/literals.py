"""Parse the JavaScript, Python or C string literal at an offset of a program into templates."""

import re
from collections.abc import Iterator

from msgspec import Struct

_BYTES_BEFORE, _BYTES_AFTER = 400, 1_600
_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_STRING = rf""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:\${_BRACES}|[^`\\]|\\.)*+`"""
_OPENING_QUOTE = r"""(?:[(\[{,:=?+|&>]|\b(?:return|throw)|\n)\s*+(f?)(?=["'`])"""
_OPERAND = rf"(?s)\s*\+\s*(?:({_STRING})|((?:[\w$.?]++|\((?:[^()]|\([^()]*+\))*+\)|\[[^\[\]]*+\])++))"
_FORMAT_SPECIFIER = r"%(?:[sdijoOu]|l+[du]|zu)?(?![\w%])"
_ERROR_CONTEXT = r"(?i)(?:error|exception|throw|raise|reject|reason|notify|message|msg|fail|warn)[^;]{0,60}\Z"
_ESCAPE = r"(?s)\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))"
_ESCAPED = {"n": "\n", "r": "", "t": " ", "\n": ""}
# Delimits a slot's expression until the literal is split. No literal that is parsed contains it.
_DELIMITER = "\0"


class Template(Struct, frozen=True, array_like=True):
    """One line of a string literal: constant `parts`, with a slot between each two."""

    parts: tuple[str, ...]
    expressions: tuple[str, ...]
    """The source expression of each slot, or an empty string for a format specifier."""


def parse_templates(program: bytes, offset: int, *, errors_only: bool) -> list[Template]:
    """Return a template for each line of the string literal in `program` that contains `offset`.

    With `errors_only`, the literal must have a slot, or follow a word such as `throw` or `Error` in the same statement.
    """
    head = program[max(0, offset - _BYTES_BEFORE) : offset].decode(errors="replace")
    tail = program[offset : offset + _BYTES_AFTER].decode(errors="replace")
    if "\0" in head and "\0" in tail:
        literal = head.rpartition("\0")[2] + tail.partition("\0")[0]
        is_c_string = literal.replace("\n", "").isprintable() and not errors_only
        return list(_split_lines(_mark_format_slots(literal))) if is_c_string else []
    source = (head + tail).replace("\0", "\n")
    for opening in reversed(list(re.finditer(_OPENING_QUOTE, source[: len(head) + 1]))):
        string = re.compile(_STRING, re.DOTALL).match(source, opening.end())
        if string and string.end() > len(head):
            literal = _format_slot("") if opening[0].startswith("+") else ""
            literal += _decode_string(string[0], is_f_string=bool(opening[1]))
            literal += _read_concatenation(source, string.end())
            is_message = not errors_only or _DELIMITER in literal or re.search(_ERROR_CONTEXT, source[: string.start()])
            return list(_split_lines(literal)) if is_message else []
    return []


def _read_concatenation(source: str, offset: int) -> str:
    literal = ""
    while operand := re.compile(_OPERAND).match(source, offset):
        literal += _decode_string(operand[1]) if operand[1] else _format_slot(operand[2])
        offset = operand.end()
    return literal


def _decode_string(string: str, *, is_f_string: bool = False) -> str:
    has_slots = is_f_string or string[0] == "`"
    pieces = re.split(f"({_BRACES})" if is_f_string else rf"\$({_BRACES})", string[1:-1]) if has_slots else None
    return "".join(
        _format_slot(piece[1:-1]) if index % 2 else _mark_format_slots(re.sub(_ESCAPE, _decode_escape, piece))
        for index, piece in enumerate(pieces or [string[1:-1]])
    )


def _decode_escape(match: re.Match[str]) -> str:
    code = match[1] or match[2]
    character = chr(int(code, 16)) if code else _ESCAPED.get(match[3], match[3])
    return character if character.isprintable() or character == "\n" else ""


def _mark_format_slots(text: str) -> str:
    return re.sub(_FORMAT_SPECIFIER, _format_slot(""), text)


def _format_slot(expression: str) -> str:
    return _DELIMITER + " ".join(expression.split()) + _DELIMITER


def _split_lines(literal: str) -> Iterator[Template]:
    for line in literal.split("\n"):
        pieces = line.strip().split(_DELIMITER)
        if re.search(r"[^\W\d]{2}\S* \W*[^\W\d]{2}", " ".join(pieces[::2])):  # one word proves nothing
            yield Template(tuple(pieces[::2]), tuple(pieces[1::2]))
