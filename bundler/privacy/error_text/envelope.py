"""Parse an error into its status, a fixed set of fields and its messages. All other fields are dropped."""

import json
import re
from typing import Any

from pydantic_core import from_json

from bundler.limits import MAX_ENVELOPE_DEPTH, MAX_ERROR_CHARS
from bundler.pi.json_values import as_list, as_object, as_text
from bundler.privacy.error_text.echo_markers import find_echo_start
from bundler.privacy.error_text.vocabulary import is_in_word_list

MAX_LISTED_ERRORS = 3

# Keys are compared in lower case, without `_` and `-`.
_WRAPPER_KEYS = ("error", "errors", "detail", "baseresp", "response", "innererror", "cause", "lasterror", "data")
_MESSAGE_KEYS = ("message", "msg", "errordescription", "errormessage", "errormsg", "errmsg", "statusmsg", "title")
_STATUS_KEYS = ("status", "statuscode", "httpcode", "httpstatus", "httpstatuscode", "code")
_FIELD_KEYS = {
    "type": ("type", "errortype", "name", "status"),
    "code": ("code", "errorcode", "errcode", "statuscode", "reason"),
    "param": ("param",),
    "request_id": ("requestid", "traceid", "correlationid"),
}
_PLACEHOLDER_VALUES = ("", "error", "about:blank", "none", "null", "<nil>")
_STATUS_PATTERN = (
    r"(?i)(?:^\W{0,2}|\b(?:https?(?:/[\d.]+)?|status|status.?code|error|error.code|failed|returned|responded with)"
    r"[ :=(]{1,3}|(?:^|: |\| )(?=\d{3}(?::| [A-Z]| -| ?$))|\((?=\d{3}\): ))([45]\d\d)(?!\w|[.,]\d)"
)
_STATUS_SEARCH_CHARS = 300
# A status, and a body that is one JSON string.
_STRING_BODY = r'(?s)([^"]{0,60}[45]\d\d\)?):? "(.*)"'
_ERRNO = (
    r"\b(E(?:CONN[A-Z]+|[A-Z]+UNREACH|AI_[A-Z]+|ADDR[A-Z]+|TIMEDOUT|NOTFOUND|PIPE|PROTO|NO(?:ENT|SPC|MEM|TDIR)"
    r"|ACCES|PERM|ISDIR|EXIST|MFILE|BUSY|ROFS|INVAL|AGAIN|IO|LOCKED)|(?:UND_)?ERR_[A-Z0-9_]+"
    r"|[A-Z_]*(?:CERT|UNABLE_TO)_[A-Z_]+|[A-Z_]+_CERT)\b"
)
_REQUEST_ID = r"(?i)\b(?:request|trace|ray|correlation|activity)[ _-]?id\W{1,4}((?=[\w-]*\d)[A-Za-z0-9_-]{8,128})"
# Each field, a pattern that is faster to search for, and the field's pattern.
_FIELD_PATTERNS = (("errno", "E[A-Z]", _ERRNO), ("request_id", r"[Ii][Dd]\W", _REQUEST_ID))
_ERROR_HEADING_PATTERN = r"(?i)\b(?:[45]\d\d|just a moment|(?:sign|log) ?in|down|maintenance|not)\b|[\u4e00-\u9fff]"


class ErrorEnvelope:
    """The status, named fields and messages of an error and of the errors nested in it."""

    def __init__(self, *messages: str) -> None:
        self.is_response = False
        """Whether the error contains a response body, whose wording is a server's."""
        self.status: int | None = None
        self.fields: dict[str, str] = {}
        self._messages: dict[str, None] = dict.fromkeys(messages)

    @property
    def message(self) -> str:
        """The messages of all layers, outermost first."""
        return ": ".join(self._messages)

    @property
    def has_layers(self) -> bool:
        return len(self._messages) > 1

    def read_value(self, value: object, depth: int) -> None:
        """Add the fields and messages of `value`, which is text or decoded JSON at nesting level `depth`."""
        if depth > MAX_ENVELOPE_DEPTH:
            return
        if isinstance(value, str):
            self._read_text(value.strip(), depth)
        elif isinstance(value, list):
            for item in value[:MAX_LISTED_ERRORS]:
                self.read_value(item, depth + 1)
        elif isinstance(value, dict):
            self._read_object(_normalize_keys(value), depth + 1)

    def _read_text(self, text: str, depth: int) -> None:
        if "<" in text and (page := _search_before_echo(r"(?i)<(?:!doctype html|html|head|body)\b", text)):
            self._add_message(text[: page.start()].rstrip(" :-\n"))
            headings = _extract_error_headings(text[page.start() :])
            self._add_message(f"HTML page: {'. '.join(headings[:MAX_LISTED_ERRORS])}" if headings else "HTML page")
            return
        if text.endswith('"') and (string_body := re.fullmatch(_STRING_BODY, text)):
            self._add_message(string_body[1])
            self.read_value(string_body[2].replace('\\"', '"'), depth + 1)
            return
        if "{" in text and (opening := _search_before_echo(r"""(?:b?['"])?(\{\s*\\*['"])""", text)):
            prefix = text[: opening.start()].rstrip(" :-=[\n")
            body = _parse_object(text[opening.start(1) :])
            if _is_envelope(body, is_expected=not prefix or _find_status(prefix) is not None):
                self._add_message(prefix)
                self.read_value(body, depth)
                return
        self._add_message(text)

    def _read_object(self, body: dict[str, Any], depth: int) -> None:
        self.is_response = True
        self.status = self.status or next(filter(None, (_parse_status(body.get(key)) for key in _STATUS_KEYS)), None)
        for field, keys in _FIELD_KEYS.items():
            values = [
                str(body[key]) for key in keys if type(body.get(key)) in (str, int) and not _parse_status(body[key])
            ]
            if informative_values := [value for value in values if value.lower() not in _PLACEHOLDER_VALUES]:
                self._set_field(field, informative_values[0])
        if isinstance(location := body.get("loc"), list):
            self.fields["param"] = ".".join(str(step) for step in location if type(step) in (str, int))
        self.read_value(next((body[key] for key in _MESSAGE_KEYS if body.get(key)), None), depth)
        for key in _WRAPPER_KEYS:
            if key in body and (key != "data" or _is_envelope(body[key], is_expected=False)):
                self.read_value(body[key], depth)
        if isinstance(metadata := body.get("metadata"), dict):  # OpenRouter relays the upstream's body
            self.read_value(metadata.get("raw"), depth)
        for detail in map(as_object, as_list(body.get("details"))):  # Google's ErrorInfo and QuotaFailure
            if reason := as_text(detail.get("reason")):
                self._set_field("code", reason)
            for violation in map(as_object, as_list(detail.get("violations"))):
                if quota := as_text(violation.get("quotaId")):
                    self.fields.setdefault("param", quota)

    def _set_field(self, field: str, value: str) -> None:
        """The innermost value wins. A replaced `code` becomes the default `type`."""
        if field == "code" and self.fields.get("code", value) != value:
            self.fields.setdefault("type", self.fields["code"])
        self.fields[field] = value

    def _add_message(self, text: str) -> None:
        text = _move_reason_before_excerpt(text)
        self.status = self.status or _find_status(text[:_STATUS_SEARCH_CHARS])
        for field, keyword, pattern in _FIELD_PATTERNS:
            if field not in self.fields and re.search(keyword, text) and (match := _search_before_echo(pattern, text)):
                self.fields[field] = match[1]
        if text and text != str(self.status):
            self._messages[text] = None


def parse_envelope(raw: str) -> ErrorEnvelope:
    """Parse the first `MAX_ERROR_CHARS` characters of the error `raw`."""
    envelope = ErrorEnvelope()
    envelope.read_value(raw[:MAX_ERROR_CHARS].encode(errors="replace").decode(), 0)
    return envelope


def _move_reason_before_excerpt(text: str) -> str:
    """Ollama and llama.cpp put the reason after an excerpt of the input, where it would be masked."""
    if text.startswith("error parsing tool call: raw='"):
        return re.sub(r"(?s)(raw='.*'), (err=[^\n]{1,100})$", r"\2, \1", text, count=1)
    if "While executing " in text[:40] and (ending := re.search(r"\^\nError: ([^\n]{1,200})$", text)):
        status = text.partition("While executing ")[0].rstrip("-\n ")
        return f"{status} {ending[1]}".lstrip()
    return text


def _extract_error_headings(page: str) -> list[str]:
    """Return the parts of the title and headings of `page` that describe an error. Its body often
    identifies the visitor.
    """
    import html

    found = re.findall(r"(?is)<(title|h1|h2)\b[^<>]*>(.{0,400}?)</\1", page)
    lines = (" ".join(html.unescape(re.sub("<[^<>]*>", " ", inner)).split()) for _, inner in found)
    parts = (part for line in lines for part in re.split(" [-|–—·] ", line))
    return list(dict.fromkeys(filter(_is_error_heading, parts)))


def _is_error_heading(heading: str) -> bool:
    words = re.findall("[a-z]+", heading.lower())
    return (
        any(is_in_word_list(word, "failure_words") for word in words)
        or re.search(_ERROR_HEADING_PATTERN, heading) is not None
    )


def _normalize_keys(body: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).lower().replace("_", "").replace("-", ""): value for key, value in body.items()}


def _parse_status(value: object) -> int | None:
    text = str(value) if type(value) in (str, int) else ""
    return int(text) if len(text) == 3 and text.isdecimal() and text[0] in "45" else None


def _find_status(text: str) -> int | None:
    if status := _parse_status(text):
        return status
    has_candidate = ("4" in text or "5" in text) and re.search(r"[45]\d\d", text)
    match = _search_before_echo(_STATUS_PATTERN, text) if has_candidate else None
    return int(match[1]) if match else None


def _is_envelope(body: object, *, is_expected: bool) -> bool:
    """Tool arguments can also have a `message` key, so that key alone counts only if `is_expected`."""
    if not isinstance(body, dict):
        return False
    keys = _normalize_keys(body).keys()
    if keys & {"error", "errors", "detail", "baseresp"}:
        return True
    if keys & {"text", "content"} and not keys & _MESSAGE_KEYS:
        return False  # a part of the request, which has a `type` too
    has_message, has_code = bool(keys & _MESSAGE_KEYS), bool(keys & {*_STATUS_KEYS, "errorcode", "type"})
    return (has_message or has_code) if is_expected else (has_message and has_code)


def _search_before_echo(pattern: str, text: str) -> re.Match[str] | None:
    match = re.search(pattern, text)
    return match if match and find_echo_start(text[: match.end()]) == match.end() else None


def _parse_object(text: str) -> object:
    """Return the object at the start of `text`: JSON, truncated JSON or a Python literal. Otherwise return None."""
    if text.startswith("{\\"):  # escaped again by a gateway
        text = re.sub(r"""\\(["'\\])""", r"\1", text)
    for parse in (_parse_json, _parse_truncated_json, _parse_python_literal):
        try:
            return parse(text)
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            continue
    return None


def _parse_json(text: str) -> object:
    return json.JSONDecoder(strict=False).raw_decode(text)[0]


def _parse_truncated_json(text: str) -> object:
    return from_json(re.sub(r"\.\.\. \[truncated \d+ chars\]$", "", text), allow_partial="trailing-strings")


def _parse_python_literal(text: str) -> object:
    import ast
    import warnings

    with warnings.catch_warnings(action="ignore"):  # a warning about an invalid escape would quote the text
        return ast.literal_eval(text[: text.rfind("}") + 1].replace("\n", "\\n"))
