"""The single-line error messages of Pi, its runtime, npm, shells and dynamic loaders."""

import re
from collections.abc import Sequence
from functools import cache

from bundler.model.faults import FaultKind
from bundler.pi.crash.raw_fault import RawFault
from bundler.pi.crash.stacks import RawError, parse_js_frame, parse_js_header

# An extension's child processes share Pi's stderr, so a shell error counts only for these programs.
_PROGRAM = r"(?:node|nodejs|bun|pi|npm|npx)(?:\.exe|\.cmd|\.ps1)?"
_SHELL_ERRORS = (
    r"(?:command )?not found|No such file or directory|Permission denied|Operation not permitted|Text file busy|"
    r"Argument list too long|cannot execute.*|Exec format error|.{1,200}: bad interpreter.*"
)
_EXEC_FAILURE = "|".join(
    [
        rf"(?:exec: |env: )?['‘\"]?{_PROGRAM}(?:\\r)?['’\"]?: (?:{_SHELL_ERRORS})",
        rf"(?:command not found|permission denied|exec format error|Unknown command): {_PROGRAM}",
        rf"(?:The term )?['\"]+{_PROGRAM}['\"]+ (?:is not recognized as|不是内部或外部命令).*",
        rf"exec: \"{_PROGRAM}\": executable file not found.*",
        rf"{_PROGRAM} cannot be loaded.*",
        rf"{_PROGRAM}: (?:error while loading shared libraries|bad option|.{{1,200}} not allowed in NODE_OPTIONS).*",
        r"version [`'](?:GLIBC|GLIBCXX|CXXABI)_[\d.]+' not found.*",
        r"(?:Library not loaded|Symbol not found): .*",
    ]
)
_NATIVE_CRASH = "|".join(
    [
        r"FATAL ERROR: .*",
        r"panic(?:\([\w ]+\))?: (?:Segmentation fault|Illegal instruction|Bus error|Internal assertion|Stack over).*",
        r"Fatal (?:error in |JavaScript |process ).*",
        r"fatal runtime error: .*",
        r"(?:\S+\.cc?:\d+:.{0,400}: )?Assertion [`'].*' failed\.",
        r"Assertion failed: .*(?:\.c, line \d+|\.cc?:\d+.*)",
    ]
)
_PATTERNS: tuple[tuple[FaultKind, str], ...] = (
    ("extension-load", r'(?:Error: |Warning: )?Failed to load extension "(?P<extension>.+?)": (?P<message>.*)'),
    ("extension-load", r'Error: Extension "(?P<extension>.+?)" error: (?P<message>.*)'),
    ("extension-handler", r"Extension error \((?P<extension>.+?)\): (?P<message>.*)"),
    ("heap-exhausted", r"(?:FATAL ERROR: |# (?=Fatal JavaScript))(?P<message>.*out of memory.*)"),
    ("native-crash", rf"(?:# +)?(?P<message>{_NATIVE_CRASH})"),
    ("exec-failed", rf"(?:.{{0,300}}?(?::\d*:? |[/\\]))??(?P<message>{_EXEC_FAILURE})"),
    (
        "start-failed",
        r"(?:Error: )?(?P<message>(?:No API key (?:found )?for|No models? (?:available|selected)"
        r"|No session found matching"
        r'|Model ".*" (?:not found|is ambiguous)|Unknown (?:provider|options?)\b|Authentication failed for "'
        r"|Session already exists|Stored session working directory does not exist|Session file is not a valid"
        r"|The current working directory no longer exists|Invalid \S+ setting: ).*)",
    ),
    (
        "request-failed",
        r'(?P<message>(?:[45]\d\d:? (?:[{"<A-Z]|[45]\d\d |status code)|[\w -]{1,40} API error \(\d{3}\): '
        r'|\{"(?:type":")?error"|Connection error\.|Request timed out\.|Codex error: ).*)',
    ),
    ("warning", r"(?P<message>MCP(?::| servers need attention| initialization failed).*)"),
    ("warning", r"npm (?:warn|WARN|error|ERR!) (?:EBADENGINE|engine) (?P<message>Unsupported engine).*"),
    ("logged", r"(?P<message>npm (?:error|ERR!) code \w+)"),
    ("warning", r"(?:\(node:\d+\) (?:\[\w+\] )?(?=\w*Warning: )|Warning: )(?P<message>.*)"),
)
_SCHEMA_ERROR = r"Invalid [\w.-]+ schema:$"  # followed by one line for each invalid field
_SERVER_LIST = "MCP servers need attention"  # followed by one line for each server
# Every pattern needs one of these, or one of the prefixes below. Most lines have neither.
_REQUIRED_TEXT = (
    r"error|err!|warning|fail|fatal|panic|not |no |unknown|denied|cannot|busy|long|bad |session|ambiguous|timed"
    r"|invalid|unsupported|不是"
)


def parse_known_line(lines: Sequence[str], start: int) -> tuple[RawFault, int] | None:
    """If `lines[start]` is a known message, return its fault and the index of the line after its continuation."""
    if lines[start].startswith(("4", "5", "MCP")) or re.search(_REQUIRED_TEXT, lines[start].lower()):
        for kind, pattern in _compile_patterns():
            if match := pattern.fullmatch(lines[start]):
                return _build_fault(kind, match, lines, start + 1)
    return None


@cache
def _compile_patterns() -> list[tuple[FaultKind, re.Pattern[str]]]:
    return [(kind, re.compile(pattern)) for kind, pattern in _PATTERNS]


def _build_fault(kind: FaultKind, match: re.Match[str], lines: Sequence[str], end: int) -> tuple[RawFault, int]:
    message, frames = match["message"].removeprefix("Failed to load extension: "), []
    is_schema_error, is_server_list = re.search(_SCHEMA_ERROR, message), message.startswith(_SERVER_LIST)
    while end < len(lines) and re.match(r" +\S|Require stack:|- ", line := lines[end]):
        frame = parse_js_frame(line)
        if not frame and kind == "extension-load":  # a syntax error has its location on a separate line
            frame = parse_js_frame(f"at {line.strip()}")
        if frame:
            frames.append(frame)
        elif is_server_list or (is_schema_error and line.startswith("  - ")):  # other lines can contain anything
            message += "\n" + line
        end += 1
    error = parse_js_header(message) or RawError(None, message)
    return RawFault("stderr", kind, [error._replace(frames=frames)], extension=match.groupdict().get("extension")), end
