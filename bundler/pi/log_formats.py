"""Removal of the framing that log collectors add to a program's output: line prefixes and JSON envelopes.

The known formats are those of journalctl, syslog, Docker, Compose, Kubernetes, pm2, CI systems and PowerShell.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bundler.pi.json_values import as_object, as_text

_CLOCK = r"\d{1,2}:\d\d:\d\d(?:[.,:]\d{1,9})?(?: ?[AP]M)?(?:Z| ?[+-]\d\d:?\d\d| [A-Z]{1,3}[TC]\b)?"
_DATE = r"(?:[A-Z][a-z]{2},? )?(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|[^\W\d]{3,4}\.? [ \d]?\d|\d\d?月 [ \d]?\d)"
_TIME = rf"(?:{_DATE}(?:T|,? ))?{_CLOCK}|\d{{10}}(?:\d{{3}}|\.\d{{1,9}})?"
# The parts of a prefix, in any order. The capturing group of a part identifies the process or stream.
_PREFIX_PART = "|".join(
    [
        rf"\ufeff?\[?(?:{_TIME})\]?:?(?:[ \t]|$)",
        rf"([^\t]{{1,200}})\t[^\t]{{1,200}}\t(?=\ufeff?{_DATE}T)",  # gh run view --log
        r"((?:[\w.-]{1,64} )?[\w.@/-]{1,64}\[[\w.]{1,20}\]|[\w.-]{1,64} kernel):(?: |$)",  # syslog, journalctl, Heroku
        r"(stdout|stderr) [FP](?: |$)",  # Kubernetes CRI
        r"\[(pod/[^\]]{1,200})\](?: |$)",  # kubectl logs --prefix
        r"((?:\d{1,4}\|)?[A-Za-z][\w.@-]{0,63}) {0,64}\|(?: |$)",  # Compose, pm2, foreman
        r"(?<=Z )\d\d[OE][ +]",  # GitLab CI
        r"##\[\w{1,10}\]|#\d{1,4} \d{1,6}\.\d{1,3} ",  # GitHub Actions, BuildKit
        r"(?:node|bun|pi)(?:\.exe|\.cmd)? : ",  # Windows PowerShell's `2>`
        r"(?<=[ \t])(?:ERROR|WARN|INFO|DEBUG):? {1,2}",
        # A label such as `[pi]`. Node prints an error without a stack, and a nested error, in brackets too.
        r"\[(?![^\]]*(?:Error|Exception)\b[^\]])(?!(?:cause|errors?|suppressed)\]:)[^\]\[{\"]{1,80}\]:?(?: |$)",
    ]
)
_MAX_PREFIX_PARTS = 8
_TERMINAL_CODE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]_P][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])"
_ENVELOPE_TEXT_KEYS = ("stack", "log", "MESSAGE", "message", "msg", "textPayload", "line")
_ENVELOPE_METADATA_KEYS = frozenset(["time", "timestamp", "@timestamp", "ts", "__REALTIME_TIMESTAMP", "level"])
_ENVELOPE_SOURCE_KEYS = ("SYSLOG_IDENTIFIER", "_PID", "app_name", "stream", "type")
# Text that starts a line of crash output. Whatever precedes it is a prefix.
_STACK_LINE = (
    r"(?P<prefix> *\d+|\S.{0,200}?)(?P<indent>\s++)"
    r"(?:(?P<js_frame>at (?:\S.{0,200} \()?\S.{0,400}:\d+:\d+\)?$)|File \".{1,400}\", line \d)"
)
_JS_FRAME_INDENT, _PYTHON_FRAME_INDENT = "    ", "  "
_MIN_INFERRED_PREFIX_LINES = 2


class LogLine(NamedTuple):
    """A line as its program wrote it, without the terminator."""

    text: str
    source: str = ""
    """The process or stream that the collector attributes the line to, if any."""
    is_framed: bool = False


def iter_log_lines(lines: Iterable[str]) -> Iterator[LogLine]:
    """Remove the known prefixes and envelopes from `lines`, and join the lines that a container runtime split."""
    fragments: dict[str, list[str]] = {}
    prefix_part = re.compile(_PREFIX_PART)
    for line in lines:
        unframed, is_partial = _unwrap_envelope(line) or _split_prefix(line, prefix_part)
        if is_partial:
            fragments.setdefault(unframed.source, []).append(unframed.text)
        elif unframed.source in fragments:
            yield unframed._replace(text="".join([*fragments.pop(unframed.source), unframed.text]))
        else:
            yield unframed
    yield from (LogLine("".join(texts), source, is_framed=True) for source, texts in fragments.items())


def strip_terminal_codes(text: str) -> str:
    """Return `text` without ANSI escape sequences."""
    return re.sub(_TERMINAL_CODE, "", text) if "\x1b" in text else text


def strip_inferred_prefix(lines: Sequence[str]) -> Sequence[str]:
    """Remove a prefix of unknown format from `lines`. It is inferred from the text that precedes a stack frame."""
    candidates = (line for line in lines if " at " in line or " File " in line)
    frame = next(filter(None, (re.match(_STACK_LINE, line) for line in candidates)), None)
    if not frame:
        return lines
    parts = re.findall(r" *[0-9]+|.", frame["prefix"].lstrip())
    pattern = "".join(r" *+\d+" if part[-1].isdigit() else re.escape(part) for part in parts)
    # A prefix such as that of `grep -n` is not followed by a space.
    has_separator = frame["indent"] != (_JS_FRAME_INDENT if frame["js_frame"] else _PYTHON_FRAME_INDENT)
    prefix = re.compile(pattern + (r"(?:[ \t]|$)" if has_separator or frame["prefix"][-1].isalnum() else ""))
    matches = [prefix.match(line) for line in lines]
    if len(matches) - matches.count(None) < _MIN_INFERRED_PREFIX_LINES:
        return lines
    return [line[match.end() :] if match else line for line, match in zip(lines, matches, strict=True)]


def _split_prefix(line: str, pattern: re.Pattern[str]) -> tuple[LogLine, bool]:
    """Return `line` without its prefix, and whether it continues in the next line of its source."""
    end, source, is_partial = 0, "", False
    for _ in range(_MAX_PREFIX_PARTS):
        if not (part := pattern.match(line, end)):
            break
        end, source = part.end(), source + (part[part.lastindex] if part.lastindex else "")
        is_partial = is_partial or part[0] in ("stdout P ", "stderr P ")
    return LogLine(line[end:], source, end > 0), is_partial


def _unwrap_envelope(line: str) -> tuple[LogLine, bool] | None:
    """Return the text of the structured log record `line`, and whether it is partial, or None for any other line."""
    if not line.startswith("{"):
        return None
    try:
        record = json.loads(line)
    except ValueError, RecursionError:
        return None
    # Pi's own records have a `type`. pm2 uses that key for the stream.
    if _ENVELOPE_METADATA_KEYS.isdisjoint(record) or record.get("type", "out") not in ("out", "err"):
        return None
    fields = {**record, **as_object(record.get("err")), **as_object(record.get("error"))}
    key = next((key for key in _ENVELOPE_TEXT_KEYS if isinstance(fields.get(key), str)), None)
    if key is None:
        return None
    source = " ".join(filter(None, (as_text(record.get(name)) for name in _ENVELOPE_SOURCE_KEYS)))
    is_partial = key == "log" and "stream" in record and not fields[key].endswith("\n")  # Docker splits at 16 KiB
    return LogLine(fields[key].removesuffix("\n"), source, is_framed=True), is_partial
