"""Classification of a failed tool call by its error text."""

import re

from msgspec import Struct

from bundler.limits import MAX_TOOL_ERROR_CHARS
from bundler.model.entries import ToolFailure
from bundler.pi.session.tool_errors import BUILT_IN_TOOLS, match_built_in_error

_EDGE_CHARS = 400  # the status is at the start or the end of the text
_AGENT_LOOP: dict[ToolFailure, str] = {
    "not-found": r"Tool .{0,200} not found\Z|Tool \S+ is not available as a direct tool call",
    "invalid-arguments": r'(?:Validation failed|Invalid arguments) for tool "|Tool call ".*" was not executed: ',
    "blocked": r"Tool execution was blocked|Extension failed, blocking execution",
}
_SHELL_STATUS = r"(?:\A|\n)(?:Command exited with code (-?[0-9]{1,10})|(Command timed out after .*)|Command aborted)\Z"
_SYSTEM_ERROR = (
    r"\bE[A-Z0-9]{3,14}\b[:,.]|\bspawn\b|\bERR_[A-Z_]+|os error|(?:Type|Range)Error"
    r"|must be (?:a|of type) |Cannot create a string|File size .* is greater"
)
# Errors that a built-in tool passes on from a program that it starts.
_PROGRAM_ERROR = r"^(?:\[?fd\b|rg\b|ripgrep\b|Failed to run|[Ee]rror\b)|(?:^|\n)Command (?:failed|terminated)"
_REFUSAL = (
    r"(?i)^(?:blocked|not (?:allowed|approved)|(?:the )?user (?:denied|rejected|declined|refused)"
    r"|(?:\S+ ){0,5}(?:(?:blocked|denied|rejected|declined|refused) by (?:the )?(?:user|policy)"
    r"|(?:needs|requires) approval))\b"
)


class ToolFailureClass(Struct, frozen=True):
    kind: ToolFailure
    exit_code: int | None = None
    inferred: bool = False


def classify_tool_failure(tool: str, text: str, *, ran: bool | None) -> ToolFailureClass:
    """Classify the error `text` of `tool`. `ran` is whether it executed, or None if Pi did not record that."""
    head, tail = text[:_EDGE_CHARS], text[-_EDGE_CHARS:].rstrip()
    if not ran:
        for kind, pattern in _AGENT_LOOP.items():
            if re.match(pattern, head):
                return ToolFailureClass(kind)
    if head.strip() in ("Operation aborted", "aborted"):
        return ToolFailureClass("aborted")
    if status := re.search(_SHELL_STATUS, tail):
        if status[1]:
            return ToolFailureClass("exit-code", int(status[1]))
        return ToolFailureClass("timeout" if status[2] else "aborted")
    if ran is not None:
        return ToolFailureClass("failed" if ran else "blocked")
    if _is_handler_error(tool, text[:MAX_TOOL_ERROR_CHARS], tail):
        return ToolFailureClass("blocked", inferred=True)
    return ToolFailureClass("failed")


def _is_handler_error(tool: str, head: str, tail: str) -> bool:
    """An error under the name of a built-in tool that the tool does not raise comes from a `tool_call` handler."""
    if re.match(_REFUSAL, head):
        return True
    if tool not in BUILT_IN_TOOLS or not head or match_built_in_error(head.partition("\n")[0]):
        return False
    return not re.search(f"{_PROGRAM_ERROR}|{_SYSTEM_ERROR}", f"{head}\n{tail}")
