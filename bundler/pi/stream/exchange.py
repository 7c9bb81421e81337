"""Pairing of the host's commands with Pi's responses, and merging of both streams.

Pi does not echo commands and its output has no timestamps, so the order is inferred from causality.
"""

from collections import defaultdict, deque
from collections.abc import Sequence

from bundler.limits import MAX_NOTABLE_LINES, MAX_WHOLE_STREAM
from bundler.pi.stream.outline import StreamLine

_LAST_LINES = 800
_EXTENSION_EFFECTS = frozenset(["extension_ui_request", "extension_error"])
# The events that each command can emit before its response.
_EFFECTS = {
    "compact": _EXTENSION_EFFECTS | {"compaction_start", "compaction_end"},
    "prompt": _EXTENSION_EFFECTS | {"queue_update", "entry_appended"},
    "steer": frozenset(["queue_update"]),
    "follow_up": frozenset(["queue_update"]),
    "abort": frozenset(["agent_settled", "agent_end", "turn_end", "message_end", "tool_execution_end"]),
    **dict.fromkeys(["bash", "new_session", "switch_session", "fork", "clone", "set_model"], _EXTENSION_EFFECTS),
}


def pair_commands(
    output: Sequence[StreamLine], commands: Sequence[StreamLine], *, starts_with_bom: bool
) -> list[StreamLine]:
    """Set `counterpart` on the lines of `output` and `commands`. Return `commands` without the blank lines that Pi did
    not reject. `starts_with_bom` is whether the command log has a byte-order mark.
    """
    rejections = sum(item.type == "response" and item.name == "parse" for item in output)
    unexplained_count = rejections - sum(item.problem not in (None, "blank", "not-an-object") for item in commands)
    if unexplained_count > 0 and starts_with_bom and commands and not commands[0].problem:
        commands[0].problem, unexplained_count = "byte-order-mark", unexplained_count - 1
    commands = [item for item in commands if item.problem != "blank" or unexplained_count > 0]

    responses: defaultdict[tuple[str | None, str], deque[StreamLine]] = defaultdict(deque)
    for item in output:
        if item.type == "response":
            responses[item.id, item.name].append(item)
        elif item.type == "extension_ui_request":
            responses[item.id, "extension_ui_response"].append(item)
    # A command without an id has the first claim to a response without one.
    anonymous_types = {command.type for command in commands if command.id is None}
    anonymous_responses = {
        name: unpaired for (key, name), unpaired in responses.items() if key is None and name not in anonymous_types
    }
    for command in commands:
        unpaired = responses.get(_get_response_key(command))
        while unpaired and _precedes_command(unpaired[0], command):
            unpaired.popleft()
        if not unpaired and command.id is not None:  # older versions omit the id from some failures
            unpaired = anonymous_responses.get(command.type)
        if unpaired and not command.is_null:
            command.counterpart = unpaired.popleft()
            command.counterpart.counterpart = command
    return commands


def interleave_streams(output: Sequence[StreamLine], commands: Sequence[StreamLine]) -> list[StreamLine]:
    """Merge `output` and `commands`. A command is placed as late as possible, and a dialog response as early."""
    positions = {item: position for position, item in enumerate(output)}
    latest, bounds = len(output), []
    for command in reversed(commands):
        if command.type != "extension_ui_response":
            response_position = positions[command.counterpart] if command.counterpart else latest
            latest = min(latest, _find_effects_start(output, response_position, command))
        bounds.append(latest)

    has_timestamps = bool(output) and not (output[0].timestamp is None and output[-1].timestamp is None)
    merged, merged_count = list[StreamLine](), 0
    for command, bound in zip(commands, reversed(bounds), strict=True):
        position = bound
        if command.type == "extension_ui_response" and command.counterpart:
            position = positions[command.counterpart] + 1
        if command.timestamp is not None and has_timestamps:
            response = command.counterpart if command.type != "extension_ui_response" else None
            candidates = range(merged_count, positions[response] if response else len(output))
            position = _find_first_after(output, candidates, command.timestamp)
        merged += [*output[merged_count:position], command]
        merged_count = max(merged_count, position)
    return [*merged, *output[merged_count:]]


def trim_exchange(items: Sequence[StreamLine]) -> list[StreamLine | int]:
    """Return the tail of `items` and the earlier faults. An integer is the count of omitted lines at that position."""
    if len(items) <= MAX_WHOLE_STREAM:
        return list(items)
    tail_start = len(items) - _LAST_LINES
    tail_start = next(
        (index for index in range(tail_start, tail_start - _LAST_LINES // 4, -1) if items[index].type == "turn_start"),
        tail_start,
    )
    selected = {*_select_notable_lines(items[:tail_start]), *items[tail_start:]}
    selected |= {item.counterpart for item in selected if item.counterpart}
    trimmed: list[StreamLine | int] = []
    next_position = 0
    for position, item in enumerate(items):
        if item in selected:
            trimmed += [position - next_position, item] if position > next_position else [item]
            next_position = position + 1
    return trimmed


def _get_response_key(command: StreamLine) -> tuple[str | None, str]:
    if command.problem:
        return None, "" if command.problem == "not-an-object" else "parse"
    return command.id, command.type


def _precedes_command(response: StreamLine, command: StreamLine) -> bool:
    """Whether `response` is older than `command`. A truncated recording can have a response without its command."""
    return (
        response.type == "response"
        and response.timestamp is not None
        and command.timestamp is not None
        and response.timestamp < command.timestamp
    )


def _find_effects_start(output: Sequence[StreamLine], position: int, command: StreamLine) -> int:
    if position < len(output) and output[position].failed and command.type != "compact":
        return position  # a rejected command emits no events
    effects = _EFFECTS.get(command.type, frozenset())
    earliest = max(position - _LAST_LINES, 0)
    while position > earliest and output[position - 1].type in effects:
        position -= 1
    return position


def _find_first_after(output: Sequence[StreamLine], candidates: range, time: int) -> int:
    """Return the first of the positions `candidates` whose line is later than `time`, or the end of the range."""
    return next((position for position in candidates if (output[position].timestamp or 0) > time), candidates.stop)


def _select_notable_lines(items: Sequence[StreamLine]) -> list[StreamLine]:
    faults, by_id, latest_of_kind = list[StreamLine](), dict[str, StreamLine](), dict[str, StreamLine]()
    for item in items:
        expects_response = item.stream == "commands" or item.type == "extension_ui_request"
        if item.is_fault or (expects_response and not item.counterpart):
            faults.append(item)
        if item.stream == "commands" and item.id is not None:
            faults += [by_id[item.id], item] if item.id in by_id else []
            by_id[item.id] = item
        if item.type == "response" and not item.failed:
            latest_of_kind[item.name] = item
    return [*faults[-MAX_NOTABLE_LINES:], *list(latest_of_kind.values())[:MAX_NOTABLE_LINES]]
