"""Numbers identified by a preceding label."""

from collections.abc import Callable, Iterator

from redaction.lazy import compile_lazily
from redaction.rules.detector import WORD_START, Detector, TriggerHit, find_run_start
from redaction.rules.prefixed import LINE_BREAK
from redaction.values import Detection

_FILLER = (
    r"""(?:[ :=#"'\\.,_*>|\t-]|[\x80-\xff]|(?i:numbers?|num|no|nr|id|is|was|of"""
    r"""|me|us|my|him|her|them|at|on|to|the|code|card|value|home|work|back))"""
)
_WORD_SEPARATOR = "[ _'-]{0,2}"
_MAX_LABEL_DISTANCE = 32
_NON_DIGITS = bytes(range(256)).translate(None, b"0123456789")


def make_labelled_detector(
    kind: str, labels: str, shape: str, check: Callable[[bytes], bool] | None = None
) -> Detector:
    """Return a detector of `kind` for a match of `shape` that follows one of `labels` and passes `check`.

    `labels` are lower case and have no digits; `.` separates the words of one label. `shape` must have a digit near its
    start.
    """
    words = " ".join(max(label.split("."), key=len) for label in labels.split())
    names = "|".join(labels.split()).replace(".", _WORD_SEPARATOR)
    label_pattern = compile_lazily(
        rf"(?:{WORD_START}|(?<=[a-z])(?=[A-Z]))(?i:{names})(?![a-z])(?:{_FILLER}{{0,16}}?|:{LINE_BREAK} *)"
        rf"(?P<start>[+(]{{0,2}}|[A-Z]{{1,5}}[ -]?|[A-Z][a-z]{{2,8}} )\Z"
    )
    value = compile_lazily(rf"(?:{shape})(?![0-9A-Za-z]|[.:-][0-9])")

    def find_labelled(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
        label_offsets: dict[bytes, int | None] = {}  # caches the slow search for repeated contexts
        for _, end in hits:
            digit = end - 1
            lower_bound = find_run_start(data, digit, _NON_DIGITS, 2 * _MAX_LABEL_DISTANCE - 1)
            context = data[max(lower_bound - 3, 0) : digit]  # includes the lookbehind of WORD_START
            if context not in label_offsets:
                label = label_pattern.search(data, lower_bound, digit)
                label_offsets[context] = digit - label.start("start") if label else None
            if (before_digit := label_offsets[context]) is None:
                continue
            found = value.match(data, digit - before_digit) or value.match(data, digit)
            if found and (check is None or check(found[0])):
                yield *found.span(), kind, found[0]

    trigger = rf"(?i)(?:{_build_label_trigger(labels)})[^0-9]{{0,{_MAX_LABEL_DISTANCE}}}[0-9]"
    return Detector(words, trigger, find_labelled, finds_secrets=False, ends_only=True)


def _build_label_trigger(labels: str) -> str:
    """Join `labels` into a pattern. A short label occurs inside many words, so it must be delimited."""
    parts = [f"[^a-z]{label}[^a-z0-9\\n]" if len(label) < 4 and label.isascii() else label for label in labels.split()]
    return "|".join(parts).replace(".", _WORD_SEPARATOR)


def extract_digits(value: bytes) -> bytes:
    """Return only the ASCII digits of `value`."""
    return bytes(filter(b"0123456789".__contains__, value))
