"""Crash attribution and recovery advice that several rules share."""

from bundler.diagnose.context import RuleContext
from bundler.model.faults import Fault, Frame
from bundler.text import format_list

FATAL_FAULT_KINDS = ("uncaught", "heap-exhausted", "native-crash", "line-too-wide", "terminal-lost")
"""Fault kinds that terminate the process."""
PENDING_WORK_RULES = ("tool.indeterminate", "rpc.unanswered", "dialog.unanswered", "run.unsettled")
"""Rules that report work left incomplete by a terminated worker."""
RECOVERY_ORDER = (
    "Recover in this order: fail the pending commands; cancel open dialogs and queues; mark running tools as "
    "indeterminate; increment the generation; restart the same Pi version; open the session; take get_state, "
    "get_messages and get_entries; reconcile at that barrier; then ask the backend what the tools really did. Do not "
    "send the prompt again before that."
)
_USER_RECOVERY = "Resume with pi -c, and check what the last tool calls really did before you repeat the prompt."


def find_responsible_frame(fault: Fault) -> Frame | None:
    """Return the first frame of `fault` outside Pi and the runtime.

    If that frame is in a library, return the extension or host frame that called it.
    """
    for thrown in (fault, *fault.causes):
        if frame := find_external_frame(thrown.frames):
            return frame
    return None


def find_external_frame(frames: tuple[Frame, ...]) -> Frame | None:
    """Like `find_responsible_frame`, for the single stack `frames`."""
    first = next((frame for frame in frames if frame.owner not in ("pi", "runtime")), None)
    return _find_calling_frame(frames, first) if first else None


def get_recovery_advice(context: RuleContext) -> str:
    """Return how to recover from the worker's exit in `context`: `RECOVERY_ORDER` for a host's developer, or else for a
    user.
    """
    bundle = context.bundle
    has_host = (
        context.has_source("commands")
        or bool(context.responses)
        or any(not event.recorder or event.embedded or event.mode == "rpc" for _, event in context.host_events)
        or bundle.recorder.embedded
        or bundle.recorder.mode == "rpc"
        or bundle.report.trigger in ("node-host", "python-host")
    )
    return RECOVERY_ORDER if has_host else _USER_RECOVERY


def format_orphans(context: RuleContext) -> str:
    """List the child processes in `context` that outlived the worker."""
    return format_list(f"{orphan.name} (pid {orphan.pid})" for orphan in context.bundle.faults.orphans)


def _find_calling_frame(frames: tuple[Frame, ...], first: Frame) -> Frame:
    for frame in frames[frames.index(first) :]:
        if frame.owner == "pi":
            break
        if frame.owner in ("extension", "host"):
            return frame
    return first
