"""Values identified by the title of their column, in CSV, TSV, Markdown and the output of database clients."""

import re
from collections.abc import Generator, Iterator
from functools import cache, lru_cache

from redaction.lazy import compile_lazily
from redaction.rules.assigned import AssignedValue
from redaction.rules.detector import Detector, TriggerHit, mark_open_block
from redaction.rules.names import Sensitivity, classify_name
from redaction.rules.prefixed import LINE_BREAK, is_actual_value
from redaction.rules.value_filters import is_secret
from redaction.values import Detection
from redaction.words import is_ordinary_name

_MAX_HEADING_BYTES = 2000
# After this many regular rows the text is certainly a table, and a few malformed rows do not end it.
_CONFIRMING_ROW_COUNT = 3
_MAX_MALFORMED_ROWS = 8

_BAR = r"(?:\||│)"
_DELIMITERS = (rf" *+{_BAR} *+", " *+, *+", " *+; *+", r"(?:\t|\\t)", "  ++")
_TITLE = r"""(?:\\?")?[A-Za-z_][\w.-]{0,40}+(?: [A-Za-z]{1,16}+){0,2}+(?:\\?")?"""
_HEADING = compile_lazily(
    rf"(?:\xef\xbb\xbf)?(?:{_TITLE}(?:({')|('.join(_DELIMITERS)})))+{_TITLE} *+(?:{_BAR}|[,;\t])?+ *+{LINE_BREAK}"
)
_COPY_STATEMENT = compile_lazily(r"COPY \S{1,200} \(([^()\n]{1,2000})\) FROM stdin;\r?\n")
_CELL = r'"(?P<quoted>(?:[^"]|""){0,8000}+)"(?=%s|[\r\n])|(?P<bare>(?:(?!%s)[^\r\n])*+)'
# For a table inside a JSON string.
_ESCAPED_CELL = r"""\\?"(?P<quoted>[^"\\\r\n]*+)\\?"(?=%s|[\r\n]|\\[rn]|"[,}])|(?P<bare>(?:(?!%s)[^"\\\r\n])*+)"""
_LINE_START = compile_lazily(r'(?s:.*)(?:[\r\n]|\\n|(?<!\\)": ?")')
_EDGE = compile_lazily(rf"(?:\xef\xbb\xbf)? *+(?:{_BAR} *+)?")
_ROW_END = compile_lazily(rf" *+{_BAR}?+ *+{LINE_BREAK}(?:(?:[ |:+=-]|\xe2[\x94\x95].){{3,}}+{LINE_BREAK})?")
_INDENTED_LIST = compile_lazily(r"\s\s[^\n|]*(?:, |,\r?\n|,\\n)")  # parameters in source code
# For each kind, the pattern of its titles and that of its values.
_PERSONAL_COLUMNS = {
    "phone": (r".*(?:phone|mobile|fax)(?:.?n\w+)?|tel|cell", r"[+(]*\d[\d ().-]{6,20}"),
    "national-id": (r"ssn|passport.*|(?:national|tax).?id", r"[A-Z]{0,3}\d[\dA-Z -]{5,20}"),
    "birth-date": (r"dob|.*birth.*", r"\d[\d./-]{7,9}"),
    "name": (r"(?:first|last|full|sur|given|family).?name", r"[A-Z\xc3-\xe9]\D{1,60}"),
    "user": (r"user(?:.?name)?|login", r"[A-Za-z\xc3-\xed](?:[\w.\x80-\xff-]| (?=[A-Z\xc3-\xed])){2,63}"),
}
_TITLES = """
    password passwd pwd secret token _key apikey phone mobile passport ssn birth first_name last_name full_name
    password_hash
"""

type Row = list[AssignedValue]


@cache
def _compile_cell(delimiter: str, is_escaped: bool) -> re.Pattern[bytes]:
    cell = (_ESCAPED_CELL if is_escaped else _CELL) % (delimiter, delimiter)
    return re.compile(rf"(?:{cell})(?P<more>{delimiter})?".encode())


def _find_columns(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    covered = 0
    for _, end in hits:
        if end <= covered:
            continue
        line = _LINE_START.match(data, max(end - _MAX_HEADING_BYTES, covered - 2, 0), end - 3)
        covered = end
        if not line:
            continue
        start = line.end()
        heading = _HEADING.match(data, _find_first_cell(data, start), start + _MAX_HEADING_BYTES)
        if heading and not _INDENTED_LIST.match(data, start, heading.end()):
            cell = _compile_cell(_DELIMITERS[(heading.lastindex or 1) - 1], heading[0].endswith(b"\\n"))
            titles, offset = _read_row(data, start, cell)
            covered = yield from _scan_rows(data, start, offset, [title.text for title in titles if title.text], cell)


def _find_copied_columns(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    """Find the columns of a PostgreSQL dump."""
    covered = 0
    for start, _ in hits:
        if start >= covered and (statement := _COPY_STATEMENT.match(data, start)):
            titles = statement[1].replace(b'"', b"").split(b", ")
            covered = yield from _scan_rows(data, start, statement.end(), titles, _compile_cell(r"\t", False))


def _scan_rows(
    data: bytes, start: int, offset: int, titles: list[bytes], cell: re.Pattern[bytes]
) -> Generator[Detection, None, int]:
    """Yield the private cells of the rows from `offset`, and return the end of the last regular row."""
    columns = [(index, title) for index, title in enumerate(titles) if _classify_title(title)]
    row_count = malformed_count = 0
    preamble_end = table_end = offset
    follows_blank = False
    while columns and offset < len(data) - 1:
        row, row_end = _read_row(data, offset, cell)
        is_blank = len(row) == 1 and not row[0].text
        if len(row) == len(titles) or (len(row) == len(titles) + 1 and not row[-1].text):
            row_count, malformed_count, table_end = row_count + 1, 0, row_end
            preamble_end = row_end if row_count <= _CONFIRMING_ROW_COUNT else preamble_end
            for index, title in columns:
                if kind := _classify_cell(title, value := row[index], data):
                    yield value.start, value.end, kind, value.text
        elif not is_blank and (follows_blank or row_count < _CONFIRMING_ROW_COUNT):
            return table_end
        else:
            malformed_count += 1
        if malformed_count > _MAX_MALFORMED_ROWS or data[row_end - 1] not in b"\r\nn" or row_end == offset:
            return table_end
        offset, follows_blank = row_end, is_blank
    if columns:
        yield mark_open_block(data, data[start:preamble_end] + data[table_end:offset])
    return table_end


def _find_first_cell(data: bytes, line_start: int) -> int:
    return edge.end() if (edge := _EDGE.match(data, line_start)) else line_start


def _read_row(data: bytes, offset: int, cell: re.Pattern[bytes]) -> tuple[Row, int]:
    """Return the cells of the row at `offset`, and the offset after its line break."""
    offset, row = _find_first_cell(data, offset), []
    while found := cell.match(data, offset):
        group = "bare" if found["quoted"] is None else "quoted"
        text, offset = found[group].rstrip(), found.end()
        start = found.start(group)
        if len(text) > 2 and text.startswith(b"`") and text.endswith(b"`"):  # Markdown code
            start, text = start + 1, text[1:-1]
        row.append(AssignedValue(start, start + len(text), text, b'"', False))
        if not found["more"] or (found["more"].strip() not in b",;\\t" and data[offset : offset + 1] in b'\r\n\\"'):
            break
    return row, row_end.end() if (row_end := _ROW_END.match(data, offset)) else offset


@lru_cache(maxsize=256)
def _classify_title(title: bytes) -> str | None:
    if classify_name(title):
        return "secret"
    matches = (kind for kind, (titles, _) in _PERSONAL_COLUMNS.items() if re.fullmatch(titles.encode(), title.lower()))
    return next(matches, None)


def _classify_cell(title: bytes, value: AssignedValue, data: bytes) -> str | None:
    kind, text = _classify_title(title), value.text
    if kind == "secret":
        level = classify_name(title)
        # An aligned table with such a title is often documentation, where the cells are descriptions.
        may_have_spaces = level == Sensitivity.PASSWORD and data[value.start - 1] in b',;\t"'
        is_literal = (may_have_spaces or b" " not in text) and not (text.isalpha() and classify_name(text))
        return kind if is_literal and is_secret(value, level, title, data, is_setting=True) else None
    if not kind or (kind == "user" and is_ordinary_name(text)):
        return None
    return kind if re.fullmatch(_PERSONAL_COLUMNS[kind][1].encode(), text) and is_actual_value(text) else None


_ANY_TITLE = "|".join(_TITLES.split())
_AFTER_TITLE = r"""(?:\\?")?(?: ?[,;\t] ?(?:\\?")?[a-z\r\n]| [\r\n]|\\t[a-z]| +[|\xe2]|  +[a-z]|[\r\n]|\\[rn])"""

DETECTORS = (
    Detector(_TITLES, rf"(?i)(?:{_ANY_TITLE}){_AFTER_TITLE}", _find_columns, ends_only=True, reads_blocks=True),
    Detector("copy", r"COPY [a-z\x22]", _find_copied_columns, reads_blocks=True),
)
