"""Detectors of the text's own form: undecodable bytes, existing aliases, and lines with escapes to decode."""

from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.rules.detector import Detector, TriggerHit
from redaction.unescaping import ESCAPE_PATTERNS
from redaction.values import Detection

UNDECODABLE_MARK = "\ufdd0"
"""A Unicode noncharacter. With two hex digits, it represents a byte that is invalid in the input's encoding."""

_MARKED_BYTE = rf"{UNDECODABLE_MARK}[0-9a-f]{{2}}"
# Several bytes may be a label such as "password", so the word after them is withheld too.
_UNDECODABLE = compile_lazily(
    rf"(?:{_MARKED_BYTE}(?:[\x80-\xee\xf0-\xff]|\xef(?!\xb7\x90))*+){{3,}}+"
    rf"""(?:[ :=]{{0,3}}(?:(?!{UNDECODABLE_MARK})[^\s"'\\,])++)?|(?:{_MARKED_BYTE})++"""
)


def _find_undecodable(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    for run in _UNDECODABLE.finditer(data, hits[0][0]):
        yield *run.span(), "undecodable", run[0]


def _find_aliases(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    for start, end in hits:
        yield start, end, data[start + 1 : data.rindex(b"-", start, end)].decode(), data[start:end]


def _find_escaped_lines(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    for _, hit_end in hits:
        end = hit_end - 1
        start = data.rfind(b"\n", 0, end) + 1
        yield start, end, "escaped", data[start:end]


# One hit per line. With a shared suffix pattern, Hyperscan would stop at every backslash.
_TO_LINE_END = "|".join(rf"{pattern}[^\n]*\n" for pattern in ESCAPE_PATTERNS)

UNDECODABLE = Detector(UNDECODABLE_MARK, UNDECODABLE_MARK, _find_undecodable, finds_secrets=False)
ALIASES = Detector("0]", r"\[[a-z][a-z0-9-]{0,31}-[0-9]{1,9}\]", _find_aliases, finds_secrets=False)
ESCAPES = Detector(
    "% \\ &quot; &apos; &amp; &lt; &gt; &#0 &#x \x00 \x1b", _TO_LINE_END, _find_escaped_lines, ends_only=True
)
