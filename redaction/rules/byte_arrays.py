"""Keys that are written as a list of byte values."""

from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.rules.detector import Detector, TriggerHit, get_line_prefix
from redaction.rules.names import Sensitivity, classify_name
from redaction.values import Detection

_BYTE = r"(?:0[xX][0-9a-fA-F]{1,2}|25[0-5]|2[0-4]\d|1?\d?\d|-1?\d?\d)(?![\w.])"
_ARRAY = compile_lazily(rf"[\[{{(]\s*+((?:{_BYTE},\s*+){{7,512}}{_BYTE}),?\s*[\]}})]")
# The name, and then a separator with an optional type or constructor, as in `key: [u8; 16] = ` or `key = bytes(`.
_NAME_BEFORE = compile_lazily(r"""(?<![\w-])([\w-]++)[\\"']{0,3}(?:\[\d*\])? ?[:=][\w :=;&!.\[\]()<>]{0,40}\Z""")
_MAX_OPENING_BYTES = 48
_MIN_HINTED_BYTE_COUNT = 16


def _find_byte_arrays(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    covered = 0
    for _, end in hits:
        start = max(data.rfind(bracket, max(end - _MAX_OPENING_BYTES, 0), end) for bracket in b"[{(")
        if start < covered or not (array := _ARRAY.match(data, start)):
            continue
        covered = array.end()
        if not (name := _NAME_BEFORE.search(get_line_prefix(data, start, 80))) or not (level := classify_name(name[1])):
            continue
        numbers = [int(number, 16 if b"x" in number.lower() else 10) for number in array[1].split(b",")]
        is_spread = max(numbers) - min(numbers) > 64 and numbers != sorted(numbers)
        could_be_key = len(numbers) >= _MIN_HINTED_BYTE_COUNT and b"token" not in name[1].lower()
        if is_spread and (level >= Sensitivity.KEY or could_be_key):
            yield *array.span(1), "secret", array[1]


_KEYWORDS = "key secret passw token seed salt"

DETECTORS = (
    Detector(
        _KEYWORDS,
        rf"(?i)(?:{'|'.join(_KEYWORDS.split())})[^\n:=]{{0,16}}[:=][^\n,]{{0,32}}[\[{{(]\s*-?[0-9][0-9a-fx]{{0,3}},",
        _find_byte_arrays,
        ends_only=True,
    ),
)
