"""Recognition of JSON numbers, whose alias must be quoted to keep the document valid."""

from redaction.lazy import compile_lazily
from redaction.rules.detector import get_line_prefix

_NUMBER_ALPHABET = b"0123456789.eE+-"
_MAX_NUMBER_BYTES = 64
_MAX_LINE_PREFIX_BYTES = 512
_IN_ARRAY = compile_lazily(r'\A[\d., -]*+\Z|(?<!\\)": ?\[[\d., -]*+\Z')
_NUMBER = compile_lazily(r"-?\d++(?:\.\d++)?(?:[eE][+-]?\d++)?")
_NUMBER_LIST = compile_lazily(r"(?:-?\d++,\s*+)++-?\d++")
_KEY = compile_lazily(r'(\\*")[ \t]*:\s*\Z')
_INLINE_ITEM = compile_lazily(r"[ \t]*(?:\"[^\"]*\": ?)?[\[{].*(?<=[\[,])[ \t]*\Z")
_ITEM_ON_OWN_LINE = compile_lazily(r"[\[,]\r?\n[ \t]+\Z")
_VALUE_END = compile_lazily(r"[ \t]*(?:[,}\]\r\n]|\\n|\Z)")
_ESCAPE = compile_lazily(r"\\.")


def find_json_number(data: bytes, start: int, end: int) -> tuple[int, int, bytes] | None:
    """If `data[start:end]` is in a JSON number, return that number's span and the quote for its nesting level."""
    if data[start] not in _NUMBER_ALPHABET:
        return None
    if not _NUMBER_LIST.fullmatch(data, start, end):
        before = data[max(start - _MAX_NUMBER_BYTES, 0) : start]
        number = _NUMBER.match(data, start - len(before) + len(before.rstrip(_NUMBER_ALPHABET)))
        if not number or number.end() < end:
            return None
        start, end = number.span()
    if not _VALUE_END.match(data, end):
        return None
    lower_bound = max(start - _MAX_NUMBER_BYTES, 0)
    if key := _KEY.search(data, lower_bound, start):
        return start, end, key[1]
    if _ITEM_ON_OWN_LINE.search(data, lower_bound, start):
        return start, end, b'"'
    if not data[lower_bound:start].rstrip().endswith((b"[", b",")):
        return None
    line = get_line_prefix(data, start, _MAX_LINE_PREFIX_BYTES)
    if len(line) == _MAX_LINE_PREFIX_BYTES:  # the quotes cannot be counted, so the nearest ones decide
        is_item = bool(_IN_ARRAY.search(line))
    else:
        is_item = bool(_INLINE_ITEM.match(line)) and _ESCAPE.sub(b"", line).count(b'"') % 2 == 0
    return (start, end, b'"') if is_item else None
