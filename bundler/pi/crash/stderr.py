"""Parser for the errors in the stderr of Pi or a host. Other lines can contain anything, and are only counted."""

import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from bundler.files import Source
from bundler.limits import MAX_STDERR_LINE_CHARS
from bundler.pi.crash.exit_status import has_oom_kill, parse_exit_status
from bundler.pi.crash.known_lines import parse_known_line
from bundler.pi.crash.log_excerpt import read_log_excerpt
from bundler.pi.crash.raw_fault import RawFault, refine_fault_kind
from bundler.pi.crash.stacks import (
    ParsedStack,
    RawError,
    is_caret_line,
    parse_js_frame,
    parse_js_header,
    parse_js_stack,
    parse_python_traceback,
    starts_traceback,
)
from bundler.pi.log_formats import iter_log_lines, strip_inferred_prefix, strip_terminal_codes
from bundler.pi.startup_timings import RawTiming, parse_startup_timings
from bundler.text_input import open_utf8
from redaction.decoding import decode_bytes

# Each terminal layer adds a CR before LF. A lone CR is a line end, or starts text that overwrites the line.
_LINE_END = r"\r{1,3}\n|\r"
_RUNTIME_TRAILER = r"(?:Node\.js|Bun) (v\d+\.\d+\.\d+)(?:$|[ -])"
_MAX_LINES_BEFORE_TRAILER = 2
_BUN_SYSTEM_ERROR = r"E[A-Z0-9_]+: "  # Bun prints the code instead of a class
_CRASH_BANNER = "exiting due to uncaughtException:"
_ESCAPED_FRAME = r"(?:\\n|#012) +at "
# Pi's RpcClient, and hosts like it, append the worker's stderr to their own error message.
_EMBEDDED_STDERR = r"(\b(?:exited|[Tt]imeout|process error)\b.{0,200}?) [Ss]tderr: (?=\S)"
_ERROR_WORDS = (
    r"(?i)\b(?:error|failed|cannot|can't|could not|unable to|invalid|not found|denied|refused|missing|exceed|"
    r"timed out|unsupported|terminated|unauthorized|overloaded|limit)"
)


class ParsedStderr(NamedTuple):
    """The faults and other evidence in a stderr log."""

    faults: list[RawFault]
    other_lines: int = 0
    ends_with_fault: bool = False
    """Whether the process that printed the last fault printed nothing after it."""
    final_message: str | None = None
    """The last line, if it reads as an error message and is not a fault. Print mode reports a failure in this way."""
    exit_code: int | None = None
    """The failing exit status that a shell or a supervisor logged."""
    oom_killed: bool = False
    timings: Sequence[RawTiming] = ()


def read_stderr(source: Source) -> ParsedStderr:
    """Parse the log `source`. Raises `OSError`, or its subclass `BinaryInputError` if `source` is not text."""
    with open_utf8(source).file as file:
        data, omitted_line_count = read_log_excerpt(file)
    # The first text in a legacy code page can come after the start of the log, by which `open_utf8` decides.
    parsed = parse_stderr(decode_bytes(data.replace(b"\0", b"")))
    return parsed._replace(other_lines=parsed.other_lines + omitted_line_count)


def parse_stderr(text: str) -> ParsedStderr:
    """Parse `text`, which a log collector can have prefixed and interleaved with the output of other processes."""
    streams = _split_streams(text)
    results = [_parse_stream(lines) for lines in streams]
    last = next((result for result in reversed(results) if result.faults), results[-1])
    all_lines = [line for lines in streams for line in lines]
    return last._replace(
        faults=[fault for result in results for fault in result.faults],
        other_lines=sum(result.other_lines for result in results),
        exit_code=parse_exit_status(all_lines),
        oom_killed=has_oom_kill(all_lines),
        timings=parse_startup_timings(all_lines),
    )


def _split_streams(text: str) -> list[Sequence[str]]:
    """Return the unprefixed lines of each process in `text`, ordered by each process's last line."""
    streams: dict[str, list[str]] = {}
    source = ""
    plain_text = re.sub(_LINE_END, "\n", strip_terminal_codes(text).replace("\0", ""))
    for line in iter_log_lines(_remove_indentation(plain_text).split("\n")):
        source = line.source if line.is_framed else source
        unescaped = strip_terminal_codes(line.text)
        if " at " in unescaped and re.search(_ESCAPED_FRAME, unescaped):
            unescaped = re.sub(r"\\n|#012", "\n", unescaped)
        if "tderr: " in unescaped:
            unescaped = re.sub(_EMBEDDED_STDERR, "\\1\n", unescaped, count=1)
        streams[source] = lines = streams.pop(source, [])
        lines += (part.rstrip().lstrip("\ufeff")[:MAX_STDERR_LINE_CHARS] for part in unescaped.split("\n"))
    return [strip_inferred_prefix(lines) for lines in streams.values()]


def _remove_indentation(text: str) -> str:
    """Dedent `text`, such as a Markdown code block. Python itself indents every line of an exception group."""
    dedented = textwrap.dedent(text)
    is_exception_group = dedented.lstrip("\n").startswith("+ Exception Group")
    return textwrap.indent(dedented, "  ") if is_exception_group else dedented


def _parse_stream(lines: Sequence[str]) -> ParsedStderr:
    faults: list[RawFault] = []
    position = other_lines = lines_since_fault = 0
    last_line = ""
    while position < len(lines):
        if found := _parse_fault(lines, position):
            fault, position = found
            faults.append(refine_fault_kind(fault))
            lines_since_fault, last_line = 0, ""
            continue
        line = lines[position]
        trailer = re.match(_RUNTIME_TRAILER, line)
        # A runtime prints its version only when an uncaught error ends it.
        if trailer and faults and lines_since_fault <= _MAX_LINES_BEFORE_TRAILER:
            kind = "uncaught" if faults[-1].kind == "logged" else faults[-1].kind
            faults[-1] = faults[-1]._replace(kind=kind, runtime_version=trailer[1])
        elif trailer and any(map(is_caret_line, lines[max(0, position - 50) : position])):  # a thrown plain object
            faults.append(RawFault("stderr", "uncaught", [RawError(None, "")], runtime_version=trailer[1]))
            lines_since_fault, last_line = 0, ""
        elif line:
            other_lines, lines_since_fault, last_line = other_lines + 1, lines_since_fault + 1, line
        position += 1
    is_message = not last_line.startswith((" ", "{")) and re.search(_ERROR_WORDS, last_line)
    return ParsedStderr(faults, other_lines, bool(faults) and not lines_since_fault, last_line if is_message else None)


def _parse_fault(lines: Sequence[str], start: int) -> tuple[RawFault, int] | None:
    """Return the fault that starts at `lines[start]` and the index of the line after it, or None."""
    line = lines[start]
    if not line or (start + 1 < len(lines) and is_caret_line(lines[start + 1]) and not starts_traceback(line)):
        return None  # Node prints a source line and a caret above a crash
    if starts_traceback(line):
        errors, end = parse_python_traceback(lines, start)
        return RawFault("stderr", "logged", errors, "python"), end
    if known := parse_known_line(lines, start):
        return known
    is_announced = start > 0 and lines[start - 1].endswith(_CRASH_BANNER)
    if stack := _parse_js_fault(lines, start, is_announced=is_announced):
        return RawFault("stderr", "uncaught" if is_announced else "logged", stack.errors), stack.end
    return None


def _parse_js_fault(lines: Sequence[str], start: int, *, is_announced: bool) -> ParsedStack | None:
    line, following = lines[start], lines[start + 1] if start + 1 < len(lines) else ""
    header = parse_js_header(line)
    if header and (stack := parse_js_stack(lines, start)):
        return stack
    if parse_js_frame(following) and not parse_js_frame(line):
        # Other text precedes the error on its line, or its class has an unusual name.
        named = re.search(r"\b(\w*(?:Error|Exception))(?: \[(\w+)\])?: (.*)", line)
        return parse_js_stack(lines, start, RawError(named[1], named[3], (), named[2]) if named else RawError(None, ""))
    if following.startswith("(Use `node --trace-uncaught") or is_announced:
        return ParsedStack([header or RawError(None, line)], start + 1)  # the thrown value is not an Error
    if re.match(_BUN_SYSTEM_ERROR, line) and start and lines[start - 1].endswith("^"):
        return parse_js_stack(lines, start, RawError("Error", line))
    ended_bun = line.startswith("error") and any(re.match(_RUNTIME_TRAILER, rest) for rest in lines[start : start + 4])
    is_plain_error = header and header.message and (ended_bun or not line.startswith((" ", "error")))
    return ParsedStack([header], start + 1) if header and is_plain_error else None
