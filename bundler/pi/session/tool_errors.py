"""Extract the error message and the failure reason from the text of a failed tool result."""

import re
from typing import Literal

from msgspec import Struct

from bundler.limits import MAX_ERROR_CHARS, MAX_TOOL_ERROR_CHARS
from bundler.model.entries import ToolFailureReason

type ToolErrorOrigin = Literal["built-in", "tool", "unverified"]

BUILT_IN_TOOLS = ("bash", "powershell", "read", "write", "edit", "ls", "grep", "find")

# Each pattern matches the part of a built-in tool's error that enters a bundle. A group is a path.
_SENTENCES = r"(?: [A-Z][A-Za-z ]+\.)*$"
_BUILT_IN_ERRORS: tuple[tuple[ToolFailureReason, str], ...] = (
    ("text-not-found", rf"Could not find (?:the exact text|edits\[\d+\]) in (.+?)\.(?= The old){_SENTENCES}"),
    ("text-not-unique", rf"Found \d+ occurrences of (?:the text|edits\[\d+\]) in (.+?)\.(?= The | Each ){_SENTENCES}"),
    ("text-empty", r"(?:edits\[\d+\]\.)?oldText must not be empty in (.+)\.$"),
    ("edits-overlap", rf"edits\[\d+\] and edits\[\d+\] overlap in (.+?)\.(?= Merge ){_SENTENCES}"),
    ("no-change", rf"No changes made to (.+?)\.(?= The replacement){_SENTENCES}"),
    ("invalid-input", r"Edit tool input is invalid\.[a-z ]*\.?|Invalid timeout: [a-z\d .]+$"),
    ("invalid-input", r"Replacement range is outside[a-z ]+\.|Cannot preserve unchanged lines[a-z ]+\."),
    ("path-not-found", r"(?:Path|File) not found: (.+)"),
    ("not-a-directory", r"Not a directory: (.+)"),
    ("offset-past-end", r"Offset \d+ is beyond end of file \(\d+ lines total\)"),
    ("cwd-missing", r"Working directory does not exist: (.+)"),
    ("shell-missing", r"No bash shell found|Custom shell path not found: (.+)"),
    ("program-missing", r"(?:fd|ripgrep \(rg\)) is not available[a-z ]*"),
    ("program-missing", r"Failed to run (?:fd|ripgrep): spawn (.+) ENOENT"),
    ("invalid-pattern", r"(?:rg: |\[fd error\]: )?(?:regex parse error|error parsing glob)"),
    ("system-error", r"Could not check (.+?): E[A-Z\d]+(?=:|$)"),
    ("system-error", r"Could not edit file: (.+)\. Error code: E[A-Z\d]+\.$"),
    ("system-error", r"(?:Cannot read directory: )?E[A-Z\d]+: [a-z/ -]+, [a-z]+(?: '(.+)')?$"),
)
_ERRNO_REASONS: dict[str, ToolFailureReason] = {
    "ENOENT": "path-not-found",
    "ENOTDIR": "not-a-directory",
    "EISDIR": "is-a-directory",
    "EACCES": "permission-denied",
    "EPERM": "permission-denied",
}
# Errors of the agent loop and of Node, which any tool can have.
_COMMON_ERRORS: tuple[tuple[ToolFailureReason, str], ...] = (
    ("indirect-only", r"Tool \S+ is not available as a direct tool call"),
    ("arguments-truncated", r'Tool call ".*" was not executed: '),
    ("program-missing", r"(?:.*: )?spawn(?:Sync)? .+ ENOENT$"),
)
_SHELL_TOOL_NAME = (
    r"(?<![a-z])(?:(?:ba|z|pw|s)?sh|(?:power)?shell|exec|execute|command|cmd|terminal|tmux|run|process|python|repl)"
    r"(?![a-z])"
)
_AGENT_TOOL_NAME = r"agent|task|delegate|(?<![a-z])(?:ask|chat)(?![a-z])"
# A failed agent tool returns either an error or the last reply of its model.
_ERROR_START = r"(?i)(?:\S+ ){0,4}\W?(?:\w*error|fail|cannot|could not|invalid|unknown|unable|missing|must|not? |timed)"
_PROCESS_OUTPUT = r"(?i)\bexit(?:ed)?[ _]?(?:with )?(?:code|status)|\bstd(?:out|err)\b"
_SCRIPT_ENGINE_ERROR = r"(?:Type|Reference|Syntax|Range|Internal)Error: |Script (?:timed out|aborted|sandbox failed)"
_STACK_LINE = r"\s+at |#+ |```"


class ToolError(Struct, frozen=True):
    """The part of a failed tool result that is redacted as error text."""

    text: str
    origin: ToolErrorOrigin
    """`built-in`: Pi's wording around `path_span`. `unverified`: may be a command, its output or a model's reply."""
    reason: ToolFailureReason | None = None
    path_span: tuple[int, int] = (0, 0)
    code: str | None = None
    param: str | None = None
    tool: str | None = None
    """The tool's name, if the tool itself wrote `text`."""


def extract_tool_error(tool: str, text: str, *, is_blocked: bool = False, code: str | None = None) -> ToolError | None:
    """Return the error message in `text`, the result of a failed call to `tool`, or None if it has none.

    `is_blocked` means that `text` is a handler's reason. `code` is an error code from the result's details.
    """
    if tool == "codemode" and text.startswith("Script failed\n"):
        _, separator, error = text.rpartition("Script error:\n")  # the script's output precedes it
        # A plain `Error` is thrown by the script or by a nested call, and may contain a command's output.
        line = _get_first_line(error).removeprefix("Error: ")
        origin: ToolErrorOrigin = "tool" if re.match(_SCRIPT_ENGINE_ERROR, error) else "unverified"
        return ToolError(line, origin, "script-error") if separator else None
    if text.rstrip().endswith(killed := "Command terminated without an exit code"):
        return ToolError(killed, "built-in", "killed")
    text = text[:MAX_ERROR_CHARS].strip()
    if text.startswith('Validation failed for tool "'):
        return _parse_validation_error(text)
    if not (line := _get_first_line(text)):
        return None
    if tool in BUILT_IN_TOOLS and (built_in := match_built_in_error(line)):
        return built_in
    reason = next((reason for reason, pattern in _COMMON_ERRORS if re.match(pattern, line)), None)
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", tool).lower()
    may_be_output = tool in BUILT_IN_TOOLS or re.search(_SHELL_TOOL_NAME, words) or re.search(_PROCESS_OUTPUT, text)
    may_be_reply = re.search(_AGENT_TOOL_NAME, words) and not re.match(_ERROR_START, line)
    if not reason and (is_blocked or may_be_output or may_be_reply):
        return ToolError(line, "unverified", code=code)
    return ToolError(text if text.startswith("{") else line, "tool", reason, code=code, tool=None if reason else tool)


def match_built_in_error(line: str) -> ToolError | None:
    """Return the error of a built-in tool that `line` starts with, or None if it is not one of Pi's."""
    for reason, pattern in _BUILT_IN_ERRORS:
        if match := re.match(pattern, line):
            if reason == "system-error":
                wording = match[0].replace(match[1] or "", "")
                reason = next((name for errno, name in _ERRNO_REASONS.items() if errno in wording), reason)
            return ToolError(match[0], "built-in", reason, match.span(match.lastindex) if match.lastindex else (0, 0))
    return None


def _parse_validation_error(text: str) -> ToolError:
    heading, *lines = text.partition("\n\nReceived arguments:")[0].splitlines()
    problems = [line.removeprefix("  - ") for line in lines if line.startswith("  - ")]
    message = f"{heading} {' | '.join(problems)}"[:MAX_TOOL_ERROR_CHARS].rstrip()
    return ToolError(message, "tool", param=problems[0].partition(": ")[0] if problems else None)


def _get_first_line(text: str) -> str:
    """Return the first line of the message, joined to the next if it ends with a colon. Later lines may be output."""
    lines = [line.strip() for line in text.split("\n", 8)[:8] if line.strip() and not re.match(_STACK_LINE, line)]
    line_count = 2 if lines and lines[0].endswith(":") else 1
    return "\n".join(lines[:line_count])[:MAX_TOOL_ERROR_CHARS]
