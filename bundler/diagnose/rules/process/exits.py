"""Section 19: process exits without a stack trace."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal

from msgspec import Struct

from bundler.diagnose.context import INTERRUPT_EXIT_CODES, RuleContext
from bundler.diagnose.crashes import FATAL_FAULT_KINDS, PENDING_WORK_RULES, format_orphans
from bundler.diagnose.error_format import describe_exception, normalize_error_message
from bundler.diagnose.evidence import NO_KEY_FOUND, UNKNOWN_MODEL
from bundler.diagnose.extensions import describe_enabled_extensions, get_enabled_extension_paths
from bundler.diagnose.known_errors import apply_known_error
from bundler.diagnose.pi_sources import MAIN
from bundler.diagnose.request_failures import is_printed_request_error
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.diagnose.tables import load_table
from bundler.model.entries import AssistantMessage, ToolResult, UserMessage
from bundler.text import format_count

_WINDOWS_INTERRUPT = 0xC000013A
_WINDOWS_ERRORS = range(0xC0000000, 0xC0010000)
_SIGBUS, _MACOS_SIGBUS, _SIGKILL = 7, 10, 9
type Activity = Literal["tool", "request", "dialog", "idle"]
_ACTIVITY_PHRASES = {
    "tool": " during a tool call",
    "request": " during a model request",
    "dialog": " while a dialog awaited the host",
    "idle": " while idle",
    None: "",
}


class _ExitStatus(Struct, frozen=True):
    name: str
    next_step: str


class _ExitStatusTable(Struct, frozen=True):
    signals: dict[int, _ExitStatus]
    codes: dict[int, _ExitStatus]


@cache
def _load_exit_statuses() -> _ExitStatusTable:
    return load_table("exit_statuses", _ExitStatusTable)


@rule("worker.killed", section=19, layer="worker", stage=Stage.CRASH, explains=PENDING_WORK_RULES)
def check_worker_killed(context: RuleContext) -> Iterator[RuleMatch]:
    """A signal other than SIGINT terminated the process."""
    faults = context.bundle.faults
    number = _get_signal_number(faults.exit_code)
    if number is None or (
        number != _SIGKILL and any(fault.kind in ("heap-exhausted", "native-crash") for fault in faults.faults)
    ):
        return
    if number == _MACOS_SIGBUS and context.bundle.system.os == "macos":
        number = _SIGBUS
    unknown_name = f"the Windows error 0x{number:X}" if number in _WINDOWS_ERRORS else f"signal {number}"
    status = _load_exit_statuses().signals.get(
        number, _ExitStatus(unknown_name, "Look in the system log for its source.")
    )
    name, title, next_step = status.name, f"The process was ended by {status.name}", status.next_step
    if number == _SIGKILL and faults.oom_killed:
        title = "The system ran out of memory and killed the process (SIGKILL)"
        next_step = "Raise the memory limit. Try a new session, and pi -ne, to tell a large history from a leak."
    is_graceful, activity = name in ("SIGTERM", "SIGHUP"), _get_last_activity(context)
    yield RuleMatch(
        title,
        f"It ended{_ACTIVITY_PHRASES[activity]} with status {faults.exit_code}."
        + (" The status is from the log." if faults.exit_code_logged else "")
        + ("" if is_graceful else " Extensions received no session_shutdown."),
        next_step,
        confidence="likely" if faults.exit_code_logged else "certain",
        severity="info" if is_graceful and activity in ("idle", "dialog", None) else "error",
        # An unknown activity shares the signature of the most common one, a tool call.
        signature=[name, activity] if activity in ("request", "idle") else [name],
    )


@rule("worker.quit", section=19, layer="worker", stage=Stage.CRASH, explains=PENDING_WORK_RULES, pi_source=[MAIN])
def check_worker_quit(context: RuleContext) -> Iterator[RuleMatch]:
    """The process exited during a run without reporting an error."""
    code = context.bundle.faults.exit_code
    # RPC mode also exits with 0 in a run when the host closes its input.
    if context.is_run_open and (
        _is_exit_unexplained(context) or (code == 0 and context.is_json_mode and not _has_last_request_failed(context))
    ):
        match = RuleMatch(
            f"The process exited with status {code}{_ACTIVITY_PHRASES[_get_last_activity(context)]}",
            "The bundle has no stack trace. There is none if an extension calls process.exit, or awaits a promise that "
            f"never settles.{describe_enabled_extensions(context)}",
            "If stderr was not collected, run it again under pi-bundle run. Try pi -ne to rule out extensions.",
            confidence="undetermined",
            files=get_enabled_extension_paths(context),
            signature=[str(code)],
        )
        yield _apply_conventional_code(match, code)


@rule("worker.bad-exit", section=19, layer="worker", stage=Stage.SETUP, pi_source=[MAIN])
def check_worker_bad_exit(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi failed to start, or exited with an unexplained failure status outside a run."""
    faults = context.bundle.faults
    startup_error = next((fault for fault in reversed(faults.faults) if fault.kind == "start-failed"), None)
    if startup_error and not _has_last_request_failed(context):
        message = startup_error.error.message if startup_error.error else ""
        if not (is_printed_request_error(startup_error) or re.match(f"{NO_KEY_FOUND}|{UNKNOWN_MODEL}", message)):
            earlier = [describe_exception(fault) for fault in faults.faults if fault.kind == "logged"][-1:]
            match = RuleMatch(
                "Pi stopped with an error",
                f"It reported {', after '.join([describe_exception(startup_error), *earlier])}.",
                "Correct what the message names, and start it again.",
                confidence="likely",
                signature=[normalize_error_message(startup_error.error)],
            )
            yield apply_known_error(match, startup_error)
    elif _is_exit_unexplained(context) and not context.is_run_open:
        match = RuleMatch(
            f"The process exited with status {faults.exit_code}, and the bundle does not show why",
            "Pi exits with 1 when an extension fails to load or there is no model, and reports the reason only on "
            "stderr.",
            "Run it again under pi-bundle run, or pass its stderr with --stderr. Try pi -ne to rule out extensions.",
            severity="warning",
            confidence="undetermined",
            signature=[str(faults.exit_code)],
        )
        yield _apply_conventional_code(match, faults.exit_code)


@rule("worker.left-children", section=16, layer="worker", stage=Stage.SYMPTOM)
def check_worker_left_children(context: RuleContext) -> Iterator[RuleMatch]:
    """Child processes were still running after the worker exited."""
    if orphans := context.bundle.faults.orphans:
        yield RuleMatch(
            f"{format_count(len(orphans), 'process', 'processes')} outlived the worker",
            f"Still running: {format_orphans(context)}.",
            "See what they are doing and stop them before you restart Pi: they can still finish a side effect.",
            severity="warning",
        )


def _apply_conventional_code(match: RuleMatch, code: int | None) -> RuleMatch:
    """Return `match` with the conventional meaning of the exit status `code`, if it has one."""
    status = _load_exit_statuses().codes.get(code or 0)
    if status is None:
        return match
    return match._replace(
        title=f"The process exited with status {code}, which indicates {status.name}",
        detail="The bundle has no error message for it.",
        next_step=status.next_step,
        confidence="likely",
    )


def _get_last_activity(context: RuleContext) -> Activity | None:
    """Return Pi's activity at exit. An abort during an open run is attributed to the shutdown, not to the user."""
    messages = (e for e in reversed(context.events) if isinstance(e, (UserMessage, AssistantMessage, ToolResult)))
    last = next((m for m in messages if not (context.is_run_open and getattr(m, "stop", None) == "aborted")), None)
    if context.open_dialogs:
        return "dialog"
    if context.has_source("events") and not context.is_run_open:
        return "idle"
    if isinstance(last, AssistantMessage) and (last.stop == "toolUse" or not context.is_run_open):
        return "tool" if last.stop == "toolUse" else "idle"
    if isinstance(last, ToolResult) and last.failure == "aborted":
        return "tool"
    return "request" if last or context.is_run_open else None


def _has_last_request_failed(context: RuleContext) -> bool:
    """In print mode, Pi prints a failed request's error and exits with status 1."""
    return context.last_stop_reason in ("error", "aborted", "length")


def _is_exit_unexplained(context: RuleContext) -> bool:
    """Return whether the exit status is a failure that no signal, stack trace or failed request explains."""
    code, faults = context.bundle.faults.exit_code, context.bundle.faults.faults
    explained = any(
        fault.kind in (*FATAL_FAULT_KINDS, "extension-load", "request-failed", "start-failed", "exec-failed")
        for fault in faults
    )
    is_expected = code in (None, 0, _WINDOWS_INTERRUPT, *INTERRUPT_EXIT_CODES) or _get_signal_number(code)
    return not (is_expected or explained or _has_last_request_failed(context))


def _get_signal_number(code: int | None) -> int | None:
    """Decode `code`: -N from a parent process, 128+N from a shell, or a Windows NTSTATUS value."""
    if code is None or code in INTERRUPT_EXIT_CODES:
        return None
    if -64 <= code < 0 or 128 < code <= 128 + 64:
        return -code if code < 0 else code - 128
    return code % 2**32 if code % 2**32 in _WINDOWS_ERRORS and code % 2**32 != _WINDOWS_INTERRUPT else None
