"""The `Detector` type, and the helpers that detectors share."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from redaction.lazy import compile_lazily
from redaction.values import Detection

type TriggerHit = tuple[int, int]
type Finder = Callable[[bytes, list[TriggerHit]], Iterable[Detection]]

OPEN_BLOCK = "open block"
ALNUM = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

# A word boundary, which includes the position after an escape such as `\n` or `%20`.
WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"

WORD_START_PATTERN = compile_lazily(WORD_START)
_ESCAPE_TAIL = compile_lazily(r"[nrt/]|u[0-9A-Fa-f]{4}")


class ScanPass:
    """The Hyperscan database that a trigger is compiled into. It affects only speed.

    Triggers without a literal are merged into one automaton that reads every byte. Split as below, each automaton is
    small enough to skip ahead to the next digit, capital or dot.
    """

    LITERALS = 0
    NUMBERS = 1  # sequences of digits and capitals
    TOKENS = 2  # multipart tokens
    MIXED_CASE = 3  # generated strings


class Detector(NamedTuple):
    """A three-stage filter. Each stage is slower, and runs less often, than the previous one.

    `keywords`: space-separated literals, one of which occurs in every match of `trigger`. Case is ignored, and all
    digits are equal. If it is empty, the trigger always runs.

    `trigger`: a pattern for both `re` and Hyperscan, so without lookaround. After `(?i)` it must be lower case. Two
    matches must not share an end offset, unless `ends_only` is set: then `find` uses only end offsets, and a match must
    not end inside another.

    `find`: receives the text, which starts and ends with a newline, and the trigger's matches in order.
    """

    keywords: str
    trigger: str
    find: Finder
    finds_secrets: bool = True
    ends_only: bool = False
    scan_pass: int = ScanPass.LITERALS
    reads_blocks: bool = False
    """Whether `find` can yield `mark_open_block`."""


def mark_open_block(data: bytes, preamble: bytes) -> Detection:
    """Report that a block, such as a table, is still open at the end of `data`.

    In a stream, the next segment is scanned again with `preamble` before it, so a block can have any length.
    """
    return len(data), len(data), OPEN_BLOCK, preamble


def make_match_finder(kind: str, pattern: str, check: Callable[[bytes], bool] | None = None) -> Finder:
    """Return a finder that matches `pattern` at each hit.

    The last group, or the whole match if there is none, is reported as `kind` if `check` accepts it.
    """
    compiled = compile_lazily(pattern)

    def find_matches(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
        covered = 0
        accepted: set[bytes] = set()  # skips `check` for repeated values
        for start, _ in hits:
            if start >= covered and (match := compiled.match(data, start)):
                first, covered = match.span(match.lastindex or 0)
                value = data[first:covered]
                if value in accepted or check is None or check(value):
                    accepted.add(value)
                    yield first, covered, kind, value

    return find_matches


def make_enclosing_finder(kind: str, pattern: str, max_distance: int) -> Finder:
    """Return a finder that reports as `kind` a match of `pattern` that contains a hit.

    The match starts at most `max_distance` bytes before the hit.
    """
    compiled = compile_lazily(pattern)

    def find_matches(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
        for offset, _ in hits:
            for match in compiled.finditer(data, max(offset - max_distance, 0), offset + 2 * max_distance):
                if match.start() <= offset < match.end():
                    yield *match.span(), kind, match[0]

    return find_matches


def find_run_start(data: bytes, end: int, alphabet: bytes, max_distance: int = 64) -> int:
    """Return the start of the `alphabet` run that ends at `end` in `data`, at most `max_distance` bytes back."""
    lower_bound = end - max_distance if end > max_distance else 0
    start = lower_bound + len(data[lower_bound:end].rstrip(alphabet))
    if data[start - 1] in b"\\" and (escape := _ESCAPE_TAIL.match(data, start, end)):
        return escape.end()
    return start


def is_inside_word(data: bytes, start: int, end: int) -> bool:
    """Return whether a letter or digit at either end of `data[start:end]` is joined to another one."""
    if data[start] in ALNUM and not WORD_START_PATTERN.match(data, start):
        return True
    return data[end - 1] in ALNUM and data[end : end + 1].isalnum()


def is_escape(data: bytes, offset: int) -> bool:
    """Return whether `data[offset]` is the letter of an escaped newline, carriage return or tab."""
    return data[offset - 1] in b"\\" and data[offset] in b"nrt"


def get_line_prefix(data: bytes, offset: int, max_distance: int) -> bytes:
    """Return up to `max_distance` bytes of `data` that precede `offset` on the same line."""
    return data[offset - max_distance if offset > max_distance else 0 : offset].rpartition(b"\n")[2]
