"""Parsers for Node, Bun and Python stack traces. Source lines are discarded."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

MAX_MESSAGE_LINES = 40
MAX_FRAME_CHARS = 700

_CLASS = r"(?:[A-Za-z_$][\w$]*)?(?:Error|Exception|Rejection|Warning|Failure|Fault)\w{0,20}"
_JS_HEADER = (
    r"\s*(?:Uncaught |\[?(?:cause|error|suppressed|reason|originalError)\]?: (?=\[?[A-Z])|Caused by: )?(\[)?"
    rf"({_CLASS}|error)(?: \[([\w.]+)\])?(?:: ?(.*)|\]?(?: \{{)?$)"
)
_JS_FRAME = r"\s*at (?:async )?(?:(.*?) \((.*)\)|(.*?))(?: \{|,)?\s*"
_STACKLESS_ERROR = r"\s*(?:Uncaught |\[?\w+\]?: )?\[[A-Z]\w*(?: \[\w+\])?(?:: .*)?\](?: \{|,)?"
_EMITTER_LINE = r"Emitted 'error' event(?: on \w+ instance)? at:"
# A property of an error, also in a log that lost its indentation.
_NODE_PROPERTY = r"$|\s|[\w$\[\]()']+: |\],?$"
_CODE_PROPERTY = r"\s*code: '([A-Z][A-Z0-9_]{2,60})',?"
# Bun prints an error's properties between its message and its frames.
_BUN_PROPERTY = r' *[\w$]+: (?:".*"|-?\d+|true|false|.*[,{\[])'
_PYTHON_FRAME = r'  File "(.*)", line (\d{1,9})(?:, in (.*))?'
# Only a module-qualified class, such as socket.timeout, can start with a lowercase letter.
_PYTHON_HEADER = r"(?:(?:[\w<>]+\.)+|(?=_?[A-Z]))([A-Za-z_]\w*)(?:: ?(.*))?"
_GROUP_MARGIN = r"^(?:  )+[|+](?: |$)"
_GROUP_SEPARATOR = r" +\+[-+ \d.]+"
_TRACEBACK = "Traceback (most recent call last):"
_PYTHON_CHAIN_MARKERS = ("The above exception was the direct cause", "During handling of the above exception")


class RawFrame(NamedTuple):
    function: str | None
    file: str | None
    line: int | None = None
    column: int | None = None


class RawError(NamedTuple):
    error_class: str | None
    message: str
    frames: Sequence[RawFrame] = ()
    """Innermost frame first."""
    code: str | None = None


class ParsedStack(NamedTuple):
    errors: list[RawError]
    """The error, followed by its causes or the members of its group."""
    end: int
    """The index of the first line after the stack trace."""


def parse_js_header(line: str) -> RawError | None:
    """Parse `line` as `Class [code]: message`, or return None."""
    if "rror" not in line and not re.search("Exception|Rejection|Warning|Failure|Fault", line):
        return None
    header = re.fullmatch(_JS_HEADER, line)
    if not header:
        return None
    is_bracketed, error_class, code, message = header.groups("")
    if is_bracketed:  # Node prints an error that has no stack as `[Class: message]`
        message = re.sub(r"\](?: \{|,)?$", "", message)
    return RawError("Error" if error_class == "error" else error_class, message, (), code or None)


def parse_js_frame(line: str) -> RawFrame | None:
    """Parse `line` as a V8 or JavaScriptCore stack frame, or return None."""
    frame = re.fullmatch(_JS_FRAME, line) if len(line) <= MAX_FRAME_CHARS and line.lstrip().startswith("at ") else None
    if not frame:
        return None
    function, location = frame[1], frame[2] or frame[3] or ""
    function = re.sub(r"^new | \[as .*\]$", "", function) if function else None
    if location.startswith("eval at "):
        return RawFrame(function, "<eval>")
    if re.fullmatch(r"\d+:\d+", location) and line.startswith("    "):  # a Bun built-in
        return RawFrame(function, None)
    if located := re.fullmatch(r"(.+?):(\d{1,9})(?::(\d{1,9}))?", location):
        column = int(located[3]) if located[3] else None
        is_location = column is not None or re.search(r"[/\\.<]|[a-z]:", located[1])  # excludes "at 10:30"
        return RawFrame(function, located[1], int(located[2]), column) if is_location else None
    # A line that starts with "at" and has no location can be prose.
    return RawFrame(function, None) if re.fullmatch(r"<anonymous>|native|index \d+|unknown", location) else None


def parse_js_stack(lines: Sequence[str], start: int, first: RawError | None = None) -> ParsedStack | None:
    """Parse the stack trace whose header is `lines[start]`. `first` replaces a header that `parse_js_header` cannot
    parse.
    """
    head = _parse_js_error(lines, start, first)
    if not head:
        return None
    errors, position = head
    if lines[position - 1].endswith("{"):
        errors, position = _parse_properties(lines, position, errors[0])
    while position < len(lines) and lines[position].startswith("Caused by: "):
        if not (cause := _parse_js_error(lines, position, None)):
            break
        errors, position = [*errors, *cause.errors], cause.end
    return ParsedStack(errors, position)


def _parse_properties(lines: Sequence[str], position: int, error: RawError) -> ParsedStack:
    """Parse the properties of `error`, which start at `lines[position]`. Only its code and nested errors are kept."""
    nested_errors: list[RawError] = []
    while position < len(lines) and re.match(_NODE_PROPERTY, lines[position]):
        if nested := _parse_js_error(lines, position, None):
            nested_errors += nested.errors
        elif not (nested_errors or error.code) and (code := re.fullmatch(_CODE_PROPERTY, lines[position])):
            error = error._replace(code=code[1])
        position = nested.end if nested else position + 1
    while position < len(lines) and lines[position] in ("}", "},", "]"):
        position += 1
    return ParsedStack([error, *nested_errors], position)


def _parse_js_error(lines: Sequence[str], start: int, first: RawError | None) -> ParsedStack | None:
    error = first or parse_js_header(lines[start])
    if not error:
        return None
    position = start + 1
    if not first and re.fullmatch(_STACKLESS_ERROR, lines[start]):
        return ParsedStack([error], position)
    while position < len(lines) and not parse_js_frame(lines[position]):
        if re.fullmatch(_EMITTER_LINE, lines[position]):
            break
        if position - start > MAX_MESSAGE_LINES or parse_js_header(lines[position]) or is_caret_line(lines[position]):
            return None
        position += 1
    continuation_lines = list(
        takewhile(lambda line: not re.fullmatch(_BUN_PROPERTY, line), lines[start + 1 : position])
    )
    frames = []
    while position < len(lines):
        if frame := parse_js_frame(lines[position]):
            frames.append(frame)
        elif not re.match(rf"\s+(?:at |\.\.\. \d+ lines matching)|{_EMITTER_LINE}", lines[position]):
            break
        position += 1
    message = "\n".join([error.message, *continuation_lines]).strip()
    return ParsedStack([error._replace(message=message, frames=frames)], position) if frames else None


def is_caret_line(line: str) -> bool:
    """Whether `line` is the `^^^` marker that a runtime prints under a source line."""
    return set(line.strip()) == {"^"}


def starts_traceback(line: str) -> bool:
    """Whether `line` is the first line of a Python traceback."""
    return line.endswith(_TRACEBACK) or bool(re.fullmatch(_PYTHON_FRAME, line))


def parse_python_traceback(lines: Sequence[str], start: int) -> ParsedStack:
    """Parse the traceback at `lines[start]` with its chained tracebacks. Python prints causes first and group members
    last.
    """
    chain: list[RawError] = []
    members: list[RawError] = []
    frames: list[RawFrame] = []
    position, expects_header, in_group = start, True, False
    is_announced = lines[start].endswith(_TRACEBACK)
    while position < len(lines):
        in_group = in_group or "Exception Group Traceback" in lines[position]
        line = re.sub(_GROUP_MARGIN, "", lines[position]) if in_group else lines[position]
        in_margin = line != lines[position]
        is_member = in_margin and lines[position].startswith("    ")
        if frame := re.fullmatch(_PYTHON_FRAME, line):
            frames.append(RawFrame(frame[3], frame[1], int(frame[2])))
            expects_header = True
        elif line.startswith(_PYTHON_CHAIN_MARKERS) or re.fullmatch(_GROUP_SEPARATOR, line):
            expects_header = True
        elif not (is_announced or chain or line.startswith(" ") or _is_error_header(line)):
            break  # `stack_info` output has frames and no exception line
        elif expects_header and (header := re.fullmatch(_PYTHON_HEADER, line)):
            (members if is_member else chain).append(RawError(header[1], header[2] or "", frames[::-1]))
            frames, expects_header = [], False
        elif not expects_header and not in_margin and line and not _is_chain_continuation(lines, position):
            break
        position += 1
    if frames:  # the traceback is truncated
        chain.append(RawError(None, "", frames[::-1]))
    return ParsedStack([*chain[::-1], *members] or [RawError(None, "")], position)


def _is_error_header(line: str) -> bool:
    return re.match(rf"(?:\w+\.)*{_CLASS}(?::|$)", line) is not None


def _is_chain_continuation(lines: Sequence[str], position: int) -> bool:
    """Whether `lines[position]` continues the message of a cause or group member."""
    for line in lines[position : position + MAX_MESSAGE_LINES]:
        if line.startswith(_PYTHON_CHAIN_MARKERS) or re.fullmatch(_GROUP_SEPARATOR, line):
            return True
        if starts_traceback(line):
            break
    return False
