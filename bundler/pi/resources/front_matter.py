"""Parsing and validation of a skill's YAML front matter.

Only parser events are consumed, so no object is constructed and no alias is expanded.
"""

import re
from typing import Any, NamedTuple

import yaml

from bundler.limits import MAX_YAML_DEPTH
from bundler.model.resources import FrontMatterFault
from bundler.pi.layout import Layout
from bundler.pi.resources.disk import BYTE_ORDER_MARK, strips_byte_order_mark

type YamlValue = str | bool | float | list[str] | None
"""A reduced YAML value: a list keeps only its strings, a number becomes 0.0 or 1.0, and a mapping becomes an empty
list.
"""


class FrontMatter(NamedTuple):
    """The top-level fields, and the kind and line number of the fault that makes Pi reject them."""

    fields: dict[str, YamlValue]
    fault: FrontMatterFault | None = None
    line: int | None = None


_NUMBER = r"[-+]?(?:(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?|\.(?:inf|Inf|INF))|0o[0-7]+|0x[0-9a-fA-F]+"
_KEYWORDS: dict[str, YamlValue] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# YAML 1.1 rejects these characters or treats them as line breaks. Pi's YAML 1.2 parser accepts them.
_YAML_11_SPECIAL_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")
_MAX_RECOVERED_LINES = 50


def _resolve_plain_scalar(text: str) -> YamlValue:
    """Resolve the unquoted scalar `text` by the YAML 1.2 core schema, as Pi does: `no` and dates are strings."""
    if text in _KEYWORDS:
        return _KEYWORDS[text]
    if text[0] in "+-.0123456789" and re.fullmatch(_NUMBER, text):
        return 1.0 if text.strip("+-.0") else 0.0
    return text


def read_front_matter(data: bytes, layout: Layout) -> FrontMatter:
    """Parse the front matter of the skill file content `data` as the Pi of `layout` does. If it has a fault, `fields`
    contains the recoverable fields, so that the skill can still be named.
    """
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return _parse_front_matter(data.decode("utf-16", "replace"))._replace(fault="utf-16", line=None)
    text = data.decode(errors="replace")
    parsed = _parse_front_matter(text.removeprefix(BYTE_ORDER_MARK))
    if parsed.fault:
        return parsed
    if text.startswith(BYTE_ORDER_MARK) and not strips_byte_order_mark(layout):
        return parsed._replace(fault="byte-order-mark")
    name, description = parsed.fields.get("name"), parsed.fields.get("description")
    if description is not None and not isinstance(description, str):
        return parsed._replace(fault="description-not-text")
    if not (description or "").strip():
        return parsed._replace(fault="no-description")
    if name not in (None, False) and not isinstance(name, str) and not layout.is_at_least(0, 84, 3):
        return parsed._replace(fault="name-not-text")
    return parsed


def _parse_front_matter(text: str) -> FrontMatter:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.startswith("---"):
        if text.lstrip().startswith("---"):
            return _parse_front_matter(text.lstrip())._replace(fault="not-first", line=None)
        return FrontMatter({}, "absent")
    end = text.find("\n---", 3)
    if end < 0:
        return FrontMatter({}, "unclosed")
    lines = text[4:end].split("\n")
    parsed = _parse_yaml(lines)
    return parsed._replace(fields=_recover_fields(lines)) if parsed.fault else parsed


def _recover_fields(lines: list[str]) -> dict[str, YamlValue]:
    """Parse each unindented line of invalid front matter as a separate document. The first value of a key wins."""
    unindented = [line for line in lines[:_MAX_RECOVERED_LINES] if line[:1].isalpha()]
    return {key: value for line in reversed(unindented) for key, value in _parse_yaml([line]).fields.items()}


class _FrontMatterError(Exception):
    def __init__(self, fault: FrontMatterFault, line: int) -> None:
        self.fault, self.line = fault, line


def _parse_yaml(lines: list[str]) -> FrontMatter:
    try:
        fields = _YamlEventReader(lines).read_document()
    except _FrontMatterError as error:
        fault, line = error.fault, error.line
    except yaml.MarkedYAMLError as error:
        fault = "unquoted-colon" if "mapping values are not allowed" in (error.problem or "") else "syntax"
        line = error.problem_mark.line if error.problem_mark else 0
    else:
        return FrontMatter(fields)
    return FrontMatter({}, fault, min(line, len(lines) - 1) + 2)  # 1-based, after the opening `---`


class _YamlEventReader:
    """Reduces libyaml's events to `YamlValue`s, and rejects the documents that only Pi's parser rejects."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        text = _SURROGATE_ESCAPE.sub("_", _YAML_11_SPECIAL_CHARACTER.sub("_", "\n".join(lines)))
        self._read_event: Any = _LOADER(text).get_event
        self._anchors: dict[str | None, YamlValue] = {}

    def read_document(self) -> dict[str, YamlValue]:
        fields: dict[str, YamlValue] = {}
        while event := self._read_event():
            if isinstance(event, yaml.MappingStartEvent):
                fields, _ = self._read_mapping(1)
            elif isinstance(event, yaml.NodeEvent):
                self._read_node(event, 0)
        return fields

    def _read_mapping(self, depth: int) -> tuple[dict[str, YamlValue], Any]:
        """Return the fields of a mapping whose start event was read, and its end event."""
        fields: dict[str, YamlValue] = {}
        while not isinstance(event := self._read_event(), yaml.MappingEndEvent):
            key = self._read_node(event, depth)
            value = self._read_node(self._read_event(), depth)
            if isinstance(event, yaml.ScalarEvent):
                name = key if isinstance(key, str) else f"={event.value}"
                if name in fields:
                    raise _FrontMatterError("duplicate-key", getattr(event.start_mark, "line", 0))
                fields[name] = value
        return fields, event

    def _read_sequence(self, depth: int) -> tuple[list[str], Any]:
        """Return the strings of a sequence whose start event was read, and its end event."""
        strings = []
        while not isinstance(event := self._read_event(), yaml.SequenceEndEvent):
            if isinstance(item := self._read_node(event, depth), str):
                strings.append(item)
        return strings, event

    def _read_node(self, event: Any, depth: int) -> YamlValue:
        if depth > MAX_YAML_DEPTH:
            raise _FrontMatterError("syntax", event.start_mark.line)
        value: YamlValue
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else _resolve_plain_scalar(event.value)
            last_event, is_delimited = event, event.style in ('"', "'")
        elif isinstance(event, yaml.MappingStartEvent):
            value, last_event, is_delimited = [], self._read_mapping(depth + 1)[1], bool(event.flow_style)
        elif isinstance(event, yaml.SequenceStartEvent):
            (value, last_event), is_delimited = self._read_sequence(depth + 1), bool(event.flow_style)
        elif event.anchor in self._anchors:  # an alias
            return self._anchors[event.anchor]
        else:
            raise _FrontMatterError("syntax", event.start_mark.line)
        if depth and is_delimited:
            self._check_indent(event, last_event)
        self._anchors[event.anchor] = value
        return value

    def _check_indent(self, first_event: Any, last_event: Any) -> None:
        """Reject an unindented continuation of a quoted or flow value. libyaml accepts it, but Pi's parser does not."""
        first_line = first_event.start_mark.line + 1
        for number, line in enumerate(self._lines[first_line : last_event.end_mark.line + 1], first_line):
            if line[:1] not in ("", " ", "]", "}", "#"):
                raise _FrontMatterError("syntax", number)
