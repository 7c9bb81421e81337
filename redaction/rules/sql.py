"""Values that an INSERT statement assigns to a sensitive column."""

from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.limits import MAX_CONTEXT_BYTES
from redaction.rules.detector import Detector, TriggerHit, mark_open_block
from redaction.rules.names import Sensitivity, classify_name
from redaction.rules.placeholders import is_placeholder
from redaction.values import Detection

_INSERT = compile_lazily(r"(?i)insert into \S{1,80}? ?\(([^()]{1,1000})\)\s{0,40}values ?")
_CELL = compile_lazily(
    r"""(?:,?\s{0,40}\()?\s{0,40}(?:N?'((?:[^'\\\n]|''|\\.){0,8000}+)'|[\w.$?:-]{1,80}(?:\(\))?)\s?[,)]"""
)
_NEXT_ROW = compile_lazily(r"(?i)(?:(?!insert )[^;\n]|;(?!\s))*?\),\s{0,40}(?=\()")
_UNFINISHED = compile_lazily(r",?\s*\Z|[^\n;]*\n\Z")


def _find_inserted_secrets(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    offset = 0
    for start, _ in hits:
        if start < offset or not (insert := _INSERT.match(data, start)):
            continue
        levels = [classify_name(column) for column in insert[1].split(b",")]
        if max(levels) < Sensitivity.TOKEN:
            continue
        offset, column = insert.end(), 0
        while True:
            if cell := _CELL.match(data, offset):
                if cell[1] and levels[column] >= Sensitivity.TOKEN and not is_placeholder(cell[1]):
                    yield *cell.span(1), "secret", cell[1]
                offset, column = cell.end(), 0 if cell[0].endswith(b")") else (column + 1) % len(levels)
            elif next_row := _NEXT_ROW.match(data, offset, offset + MAX_CONTEXT_BYTES):  # skips an unparsed row
                offset, column = next_row.end(), 0
            else:
                break
        if len(data) - offset < MAX_CONTEXT_BYTES and _UNFINISHED.match(data, offset):
            yield mark_open_block(data, insert[0])
            return


DETECTORS = (Detector("insert", "(?i)insert into ", _find_inserted_secrets, reads_blocks=True),)
