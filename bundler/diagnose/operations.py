"""Describe the operations and blocks that the flight recorder observed."""

from bundler.diagnose.crashes import find_external_frame
from bundler.diagnose.error_format import shorten_path
from bundler.model.faults import Frame
from bundler.model.recorder import MIN_STALL_MS, FlightRecord, LoopBlock, Operation

_FIXED_DESCRIPTIONS = {
    "compaction": "a compaction",
    "retry": "the delay before a retry",
    "run": "the agent loop",
    "startup": "the extensions to load",
    "exit": "the process to exit",
}
_ENDINGS = {
    "running": " Pi is still running.",
    "suspended": " Pi is suspended.",
    "exited": " Pi has since exited.",
    "killed": " Pi has since been killed.",
    "unknown": "",
}
_MIN_BUSY_CPU_PERCENT = 10
_MIN_BLOCK_MS = 5_000
_COMPILER_PACKAGE = "jiti"


def describe_operation(operation: Operation) -> str:
    """Return a noun phrase for `operation`, such as `the context handler of filter.ts`."""
    owner = f" of {shorten_path(operation.extension)}" if operation.extension else ""
    match operation.kind:
        case "handler" | "tool":
            return f"the {operation.name} {operation.kind}{owner}"
        case "command":
            return f"the command /{operation.name}{owner}"
        case "dialog" if operation.name == "terminal":
            return "another program that has the terminal"
        case "dialog":
            return f"an answer to the {operation.name} dialog{owner}"
        case "request":
            return f"a model request to {operation.name}" if operation.name else "a model request"
    return _FIXED_DESCRIPTIONS[operation.kind] + (f" ({operation.name})" if operation.name else "")


def describe_process_status(record: FlightRecord) -> str:
    """Return a sentence, with a leading space, on whether the process of `record` is still running."""
    return _ENDINGS[record.process]


def describe_block_activity(block: LoopBlock) -> str:
    """Return a sentence, with a leading space, on whether the thread was computing or waiting during `block`."""
    if block.cpu_percent is None:
        return ""
    if block.cpu_percent >= _MIN_BUSY_CPU_PERCENT:
        return f" It was computing, at {block.cpu_percent}% of a core."
    return " It used almost no CPU, as in a synchronous call such as execSync or a read from a slow disk."


def get_block_culprit(block: LoopBlock) -> str | None:
    """Return the file outside Pi that `block` is attributed to: by its stack, or else by the pending operation."""
    if block.frames:
        frame = find_external_frame(block.frames)
        return frame.file if frame and frame.package != _COMPILER_PACKAGE else None
    return block.operation.extension if block.operation and block.operation.kind != "dialog" else None


def find_block_location(block: LoopBlock) -> Frame | None:
    """Return the frame of `block` to show: the first outside Pi, or else the first in Pi."""
    return find_external_frame(block.frames) or next((frame for frame in block.frames if frame.owner == "pi"), None)


def is_loading_block(block: LoopBlock) -> bool:
    """Return whether `block` occurred while Pi was starting, or compiling an extension's source."""
    frame = find_external_frame(block.frames)
    return block.during_startup or (frame is not None and frame.package == _COMPILER_PACKAGE)


def is_reportable_block(block: LoopBlock) -> bool:
    """Return whether `block` is long enough to be a fault. Pi blocks on purpose while an editor has the terminal."""
    if block.operation and block.operation.kind == "dialog" and block.operation.name == "terminal":
        return False
    is_attributed = get_block_culprit(block) is not None and not block.during_startup
    duration_ms = block.duration_ms
    if not block.is_ongoing and block.cpu_percent and _MIN_BUSY_CPU_PERCENT <= block.cpu_percent < 100:
        duration_ms = duration_ms * block.cpu_percent // 100  # the rest was spent waiting for a core
    return duration_ms >= (_MIN_BLOCK_MS if is_attributed else MIN_STALL_MS)
