"""Build the RPC lines that a replay sends, and the data for the faux provider and the stub tools."""

import json
import re
from collections.abc import Collection, Sequence
from typing import Literal

from bundler.model.entries import AssistantMessage, BaseEvent, ToolCall, ToolResult
from bundler.model.stream import PROMPT_COMMANDS, BadLine, Command, Response
from bundler.replay.filler import Filler, Json, sanitize_name
from bundler.replay.records import format_error_message

UNKNOWN_COMMAND = "unknown_command"
# Any other command could have side effects, so it is replaced with `get_state` under the same id.
_INERT_COMMAND_PATTERN = r"get_[a-z_]{1,40}|prompt|steer|follow_up|compact|abort|abort_retry|clear_queue"
_PLACEHOLDER_COMMAND = '{"type":"get_state"}'
_BAD_LINES = {
    "not-an-object": "[]",
    "several-records": _PLACEHOLDER_COMMAND * 2,
    "part-of-a-record": "{",
    "torn": _PLACEHOLDER_COMMAND[:-5],
    "blank": "",
    "byte-order-mark": f"\ufeff{_PLACEHOLDER_COMMAND}",
}

type WaitMode = Literal["no", "briefly", "for-answer", "for-run"]
type HostLine = Command | BadLine | Response
"""A line that the host sent. Without a command log, a response represents its command."""


def build_step(wait: WaitMode, **command: object) -> Json:
    """Return a step that sends the fields of `command` as one line, and then waits as `wait` specifies."""
    fields = {name: value for name, value in command.items() if value is not None}
    return {"send": json.dumps(fields) + "\n", "wait": wait}


def build_prompt_step(message: str = "filler") -> Json:
    """Return a step that sends `message` as a prompt and waits for the run to end."""
    return build_step("for-run", id="replay-prompt", type="prompt", message=message)


def is_inert_command(command: str) -> bool:
    """Return whether the RPC command named `command` has no effect outside Pi's session."""
    return bool(re.fullmatch(_INERT_COMMAND_PATTERN, command))


def build_line_step(line: HostLine, *, overlaps: bool = False, unknown: bool = False) -> Json:
    """Return the step that replays `line`.

    With `overlaps`, the next line is sent before this one completes. With `unknown`, Pi rejected the original as an
    unknown command.
    """
    if isinstance(line, BadLine):
        text = "null" if line.is_null else _BAD_LINES.get(line.problem, "filler")
        return {"send": f"{text}\n", "wait": "for-answer"}
    if line.command == "parse":
        return {"send": "filler\n", "wait": "for-answer"}
    name = line.command if is_inert_command(line.command) else UNKNOWN_COMMAND if unknown else "get_state"
    fields: Json = {"id": line.id, "type": name}
    if name in PROMPT_COMMANDS:
        fields["message"] = f"filler {getattr(line, 'same', None) or 0}"
        fields["streamingBehavior"] = getattr(line, "streaming_behavior", None)
    if isinstance(line, Command) and line.unterminated:
        return {"send": build_step("no", **fields)["send"].rstrip(), "wait": "briefly"}
    if name == "prompt":
        return build_step("for-answer" if overlaps else "for-run", **fields)
    return build_step("no" if overlaps else "for-answer", **fields)


def build_playback(events: Sequence[BaseEvent], filler: Filler) -> Json:
    """Return the replies and tool results in `events`, with content from `filler`, and the tools that need a stub."""
    results = [event for event in events if isinstance(event, ToolResult)]
    replies = [event for event in events if isinstance(event, AssistantMessage)]
    invalid = {result.call_id for result in results if result.failure == "invalid-arguments"}
    absent = {sanitize_name(result.tool) for result in results if result.failure == "not-found"}
    called = {sanitize_name(block.tool) for reply in replies for block in reply.blocks if isinstance(block, ToolCall)}
    return {
        "tools": sorted(called - absent),
        "turns": [_build_turn(reply, invalid, filler) for reply in replies],
        "results": [_build_result(result, filler) for result in results],
    }


def _build_turn(reply: AssistantMessage, invalid: Collection[str], filler: Filler) -> Json:
    content = filler.make_blocks(block for block in reply.blocks if block.type != "image")
    for call in (block for block in content if block["type"] == "toolCall"):
        call["name"] = sanitize_name(call["name"])
        if call["id"] in invalid:
            call["arguments"] = {}
    stop = reply.stop if reply.stop in ("length", "toolUse", "error", "aborted") else "stop"
    return {
        "content": content,
        "stopReason": stop,
        **({"errorMessage": format_error_message(reply.error)} if reply.error else {}),
    }


def _build_result(result: ToolResult, filler: Filler) -> Json:
    if result.failure:
        return {"id": result.call_id, "error": filler.make_text(sum(block.size for block in result.blocks) or 1)}
    return {"id": result.call_id, "content": filler.make_blocks(result.blocks)}
