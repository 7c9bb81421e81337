"""Decoding of escapes and color codes, with a mapping back to the original offsets."""

import io
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from redaction.lazy import compile_lazily
from redaction.values import Detection, encode_text

_HEX = "[0-9A-Fa-f]"
_COLOR_CODE = r"\[[0-9;]{0,32}[mK]"
_ENTITIES = {b"&quot;": b'"', b"&apos;": b"'", b"&amp;": b"&", b"&lt;": b"<", b"&gt;": b">"}
_ENTITY = rf"&(?:quot|apos|amp|lt|gt|#[0-9]{{2,3}}|#x{_HEX}{{2}});"

ESCAPE_PATTERNS = (
    rf"%{_HEX}{{2}}",
    rf"\\u{_HEX}{{4}}",
    rf"\\x{_HEX}{{2}}",
    r"\\/",
    r"\\033\[",
    r"\\e\[",
    _ENTITY,
    r"\x1b\[",
    r"[ -~]\x00[ -~]\x00[ -~]\x00",
)

_ESCAPES = compile_lazily(
    rf"""(?x)(
      \\ (?=[\\ux0e/])
         # Each JSON layer doubles an escape's backslash. Earlier backslashes are literal, as in C:\\\u738b.
         (?: (?: (?<!\\\\)(?:\\(?:\\\\)?+)?+ | (?<=[^\\]\\{{3}}) | (?<=[^\\]\\{{5}})\\{{0,3}}+ )
                      (?: (?:u001[bB]|x1[bB]|033|e){_COLOR_CODE}
                          | u[dD][89abAB]{_HEX}{{2}}\\{{1,4}}u[dD][c-fC-F]{_HEX}{{2}}
                          | u{_HEX}{{4}} | x{_HEX}{{2}} ) | (?<!\\\\)/ )
    | %(?![A-Z]{{2}}[A-Z0-9_]{{1,40}}+%(?!{_HEX}{{2}})){_HEX}{{2}}  # excludes a Windows variable such as %DB_HOST%
    | {_ENTITY.replace("#", "[#]")} | \x1b{_COLOR_CODE}
    | \x00(?<=[ -~]\x00)(?:(?=[ -~]\x00)|(?<=\x00.\x00))  # UTF-16 embedded in UTF-8
    )"""
)
_UNICODE_ESCAPE = compile_lazily(rf"(?<!\\)\\u{_HEX}{{4}}")
_OPEN_COLOR_CODE = compile_lazily(r"(?:\x1b|\\u001[bB]|\\x1[bB]|\\033|\\e)\[[0-9;]*\Z")


class UnescapedText:
    """Holds `original` with its escapes decoded, as `data`."""

    def __init__(self, original: bytes) -> None:
        self._parts = _ESCAPES.split(original)  # literal text at even indexes, escapes at odd ones
        self._unescaped_parts = self._parts.copy()
        self._unescaped_parts[1::2] = map(_decode_escape, self._parts[1::2])
        joined = io.BytesIO()  # `join` allocates 80 bytes per part, and the input can consist of escapes
        joined.writelines(self._unescaped_parts)
        self.data = joined.getvalue()

    def map_to_original(self, detections: list[Detection]) -> Iterator[Detection]:
        """Translate `detections` to offsets in the original text. Adjacent color codes are excluded."""
        if not detections:
            return
        unescaped_offsets = array("q", accumulate(map(len, self._unescaped_parts), initial=0))
        original_offsets = array("q", accumulate(map(len, self._parts), initial=0))
        for start, end, kind, value in detections:
            first, last = bisect_right(unescaped_offsets, start) - 1, bisect_left(unescaped_offsets, end) - 1
            start = original_offsets[first] if first % 2 else original_offsets[first] + start - unescaped_offsets[first]
            end = original_offsets[last + 1] if last % 2 else original_offsets[last] + end - unescaped_offsets[last]
            yield start, end, kind, value


def align_to_unicode_escapes(data: bytes, detection: Detection) -> Detection:
    r"""Widen `detection` to whole `\uXXXX` escapes of `data`, so that replacing it leaves JSON valid."""
    start, end, kind, value = detection
    if escape := _find_enclosing_escape(data, start):
        start = escape.start()
    if escape := _find_enclosing_escape(data, end):
        end = escape.end()
    return start, end, kind, value


def _find_enclosing_escape(data: bytes, offset: int) -> re.Match[bytes] | None:
    backslash = data.rfind(b"\\", max(offset - 5, 0), offset)
    return _UNICODE_ESCAPE.match(data, backslash) if backslash >= 0 else None


def starts_in_color_code(data: bytes, offset: int) -> bool:
    """Return whether `offset` is inside an ANSI color code in `data`."""
    return (
        data[offset - 1] in b"[;0123456789" and _OPEN_COLOR_CODE.search(data, max(offset - 40, 0), offset) is not None
    )


@lru_cache(maxsize=4096)
def _decode_escape(escape: bytes) -> bytes:
    if b"[" in escape or escape == b"\x00":
        return b""
    if escape.startswith(b"&#"):
        return encode_text(chr(int(escape[3:-1], 16) if escape[2:3] == b"x" else int(escape[2:-1])))
    if escape.startswith(b"&"):
        return _ENTITIES[escape]
    if escape.endswith(b"/"):
        return b"/"
    code = bytes.fromhex(escape.translate(None, b"%\\ux").decode())
    return encode_text(code.decode("utf-16-be", "surrogatepass")) if b"u" in escape else code
