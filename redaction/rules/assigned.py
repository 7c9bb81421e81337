"""Parsing of the quoted or bare value that follows a sensitive name."""

import re
from functools import cache
from typing import NamedTuple

from redaction.lazy import compile_lazily

_CLASSIFIED_BYTES = 256  # only this prefix of a value is classified, which keeps the scan linear

_WRAPPER = r"(?:new String|Some|Secret(?:Str)?|String::from|Buffer\.from|\[\]byte)\(|\[ ?|<<"
_OPENING = rf"""(?:{_WRAPPER})?[bruLN@]{{0,2}}(?P<quote>\\{{0,7}}["'`]|“|‘|「)(?:(?P=quote){{2}}(?=\w))?"""
_SCHEME = r"(?i:bearer|basic|token|apikey|api-key|key|bot|ssws|oauth|negotiate|ntlm|splunk|dpop)(?: +|%20|\+)"
# YAML's tags and anchors, Lua's long strings and ODBC's braces.
_VALUE_PREFIX = r"!!(?:str|binary) |!unsafe |\[\[(?=\w+\]\])|&\w+ (?=\S)|(?<=[dD]=)\{(?=[^\s{}]*[\d!@#][^\s{}]*\};)"
_VALUE_START = compile_lazily(rf"(?:{_VALUE_PREFIX})?(?:{_OPENING})?(?P<scheme>{_SCHEME})?")
_CLOSERS = {"“".encode(): "”".encode(), "‘".encode(): "’".encode(), "「".encode(): "」".encode()}
_ESCAPED_CLOSERS = {b'\\"': rb'|\\{3}"', b"'": rb"|(?<=\w)''(?=\w)"}  # in JSON inside JSON, and in SQL
_BARE = compile_lazily(
    r"""(?x)(?: [^\s"'`\\<&;,\x00\x1b\xe2-\xef] | (?:\\\\)++(?!\\?["']|u[0-9a-f]{4}) | \\(?![nrtux"'\\]|033|e\[)[!-~]
    | (?<=\w)'(?=\w) | <(?![/!]|\w+/?>)
    | [&;,](?![\s"'\\]|[\w.-]{1,40}[=:]|amp;) )++"""
)
_NOT_AN_OPENING = compile_lazily(r"[\s,:;.+)\]}]|\\[nr]")


class AssignedValue(NamedTuple):
    """The span and text of a value, its opening quote, and whether a scheme such as `Bearer` precedes it."""

    start: int
    end: int
    text: bytes
    quote: bytes
    has_scheme: bool


def could_be_long_word(data: bytes, offset: int, length: int) -> bool:
    """Return False if the value at `offset` in `data` has neither a scheme nor `length` bytes without a space."""
    return _compile_long_word(length).match(data, offset) is not None


@cache
def _compile_long_word(length: int) -> re.Pattern[bytes]:
    return re.compile(rf'(?:{_OPENING})?+(?:{_SCHEME}|(?(quote)[^ \n]{{{length}}}|[^\s"]{{{length}}}))'.encode())


def read_value(data: bytes, offset: int, limit: int = _CLASSIFIED_BYTES) -> AssignedValue | None:
    """Parse up to `limit` bytes of the value at `offset` in `data`. Returns None if there is no value."""
    quote, scheme = b"", b""
    if prefix := _VALUE_START.match(data, offset):
        (quote, scheme), offset = prefix.groups(b""), prefix.end()
    if quote and (body := _compile_quoted_body(quote).match(data, offset, offset + limit)):
        is_closed = data.startswith(_CLOSERS.get(quote, quote), body.end()) or body.end() >= offset + limit - 8
        # The quote may close an earlier string, as in `"password: " + name + "."`. The body is then short code.
        is_short = len(body[0].strip()) < (26 if b" " in body[0] else 6)
        if is_closed and not (is_short and _NOT_AN_OPENING.match(data, offset)):
            return AssignedValue(offset, body.end(), body[0], quote, bool(scheme))
    if (quote and _NOT_AN_OPENING.match(data, offset)) or not (bare := _BARE.match(data, offset, offset + limit)):
        return None
    if (link_end := bare[0].find(b")](")) > 0:  # the end of a Markdown image
        return AssignedValue(offset, offset + link_end, bare[0][:link_end], b"", bool(scheme))
    is_whole = bare[0].startswith((b"[", b"{", b"(", b"<")) or bare[0].endswith(b"...")
    text = bare[0] if is_whole else bare[0].rstrip(b".,;:)]}>")
    return AssignedValue(offset, offset + len(text), text, b"", bool(scheme)) if text else None


def read_full_value(data: bytes, offset: int, preview: AssignedValue) -> AssignedValue:
    """Return the complete value at `offset` in `data`, of which `preview` may be only a prefix."""
    is_truncated = len(preview.text) > _CLASSIFIED_BYTES - 16
    return (read_value(data, offset, len(data)) if is_truncated else None) or preview


@cache
def _compile_quoted_body(quote: bytes) -> re.Pattern[bytes]:
    """Compile the pattern of a string inside `quote`. A double quote that could end a JSON string also ends it."""
    closer = re.escape(_CLOSERS.get(quote, quote))
    escaped_closer = _ESCAPED_CLOSERS.get(quote, b"")
    return re.compile(
        rb'(?:[^\\\r\n"\'`\xe2\xe3]++%b|(?!%b|"[,:}\]\r\n])(?:\\[^\r\n]|[^\\\r\n]))++' % (escaped_closer, closer)
    )
