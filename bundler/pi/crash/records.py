"""Parsers for crash files: crashes.json, the header of the TUI crash log, and Node's diagnostic report."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bundler.files import Source, open_regular, read_bytes
from bundler.limits import MAX_CONFIG_BYTES, MAX_CRASH_AGE_MS, MAX_SESSION_CRASH_AGE_MS
from bundler.pi.crash.raw_fault import RawFault, refine_fault_kind
from bundler.pi.crash.stacks import RawError, parse_js_frame
from bundler.pi.crash.stderr import parse_stderr
from bundler.pi.json_values import as_list, as_object, as_text
from bundler.pi.layout import Layout
from bundler.pi.protocol import parse_iso_timestamp
from bundler.text_input import open_utf8
from redaction.decoding import decode_bytes

# The TUI crash log has no session or directory field, so it is matched by timestamp.
LOG_LAG_MS = 15 * 60 * 1000
_CRASH_LOG_HEADER_BYTES = 256  # the rest is screen content
_CRASH_LOG_HEADER = r"Crash at (\S+)\s+Terminal width: (\d{1,9})\s+Line (\d{1,9}) visible width: (\d{1,9})"


class CrashScope(NamedTuple):
    """The session and time range that select the crash records for a bundle. Times are in epoch milliseconds."""

    session: Path | None
    since: int | None
    now: int


def read_crashes(layout: Layout, scope: CrashScope) -> Iterator[RawFault]:
    """Yield the records of the crashes.json of `layout` that are in `scope`."""
    try:
        records = json.loads(decode_bytes(read_bytes(layout.agent_dir / "crashes.json", MAX_CONFIG_BYTES)))
    except OSError, ValueError, RecursionError:
        return
    for record in map(as_object, as_list(records)):
        time = parse_iso_timestamp(record.get("timestamp"))
        if time is not None and _is_in_scope(record, time, layout, scope):
            errors = _parse_errors(as_text(record.get("stack")), as_text(record.get("message")))
            fault = RawFault("crashes.json", "uncaught", errors, time=time, pi_version=record.get("version"))
            is_terminal_lost = record.get("kind") == "terminal_lost"
            yield fault._replace(kind="terminal-lost") if is_terminal_lost else refine_fault_kind(fault)


def read_tui_logs(layout: Layout, scope: CrashScope) -> Iterator[RawFault]:
    """Yield the line-width crashes in `scope` from the TUI crash logs of `layout`. Only the log header is read."""
    for name in ("pi-crash.log", "pi-tui-crash.log"):
        try:
            with open_regular(layout.agent_dir / name) as file:
                header = re.match(_CRASH_LOG_HEADER, decode_bytes(file.read(_CRASH_LOG_HEADER_BYTES), "utf-8"))
        except OSError:
            continue
        time = parse_iso_timestamp(header[1]) if header else None
        if header and time is not None and _is_in_time_window(time, scope):
            error = RawError("Error", f"Rendered line {header[3]} exceeds terminal width ({header[4]} > {header[2]})")
            yield refine_fault_kind(RawFault("tui-crash-log", "uncaught", [error], time=time))


def read_node_report(source: Source) -> RawFault | None:
    """Return the fault in the Node diagnostic report `source`, or None if the process did not crash. The environment
    and command line are not read.

    Raises `OSError`, or `ValueError` if `source` is not a diagnostic report.
    """
    with open_utf8(source).file as file:
        report = as_object(json.loads(file.read(MAX_CONFIG_BYTES).decode(errors="replace")))
    header, stack, heap = (as_object(report.get(key)) for key in ("header", "javascriptStack", "javascriptHeap"))
    if "reportVersion" not in header:
        raise ValueError("header.reportVersion is missing")
    if header.get("trigger") not in ("Exception", "FatalError", "OOMError"):
        return None  # the report was requested by a signal or the API
    lines = [as_text(stack.get("message")), *map(as_text, as_list(stack.get("stack")))]
    errors = _parse_errors("\n".join(lines), "")
    if header["trigger"] != "Exception":
        errors = [RawError(None, as_text(header.get("event")), list(filter(None, map(parse_js_frame, lines))))]
    stamp = as_text(header.get("dumpEventTimeStamp"))
    fault = RawFault(
        "node-report",
        "uncaught",
        errors,
        time=int(stamp) if re.fullmatch("[0-9]{1,15}", stamp) else None,
        runtime_version=header.get("nodejsVersion"),
        heap_used_bytes=heap.get("usedMemory"),
        heap_limit_bytes=heap.get("memoryLimit"),
    )
    return refine_fault_kind(fault)


def _parse_errors(stack: str, message: str) -> list[RawError]:
    faults = parse_stderr(stack).faults
    if not faults:
        return [RawError(None, message)]
    error, *causes = faults[0].errors
    frames = error.frames or list(filter(None, map(parse_js_frame, stack.split("\n"))))
    return [error._replace(message=error.message or message, frames=frames), *causes]


def _is_in_scope(record: dict[str, Any], time: int, layout: Layout, scope: CrashScope) -> bool:
    is_selected_session = _is_same_path(record.get("sessionFile"), scope.session)
    if not is_selected_session and not _is_same_path(record.get("cwd"), layout.cwd):
        return False
    if scope.since is not None:
        return time >= scope.since
    if is_selected_session:
        return scope.now - time <= MAX_SESSION_CRASH_AGE_MS
    # Include another session's crash in this directory only if it is newer than the selected session.
    return scope.now - time <= MAX_CRASH_AGE_MS and time >= _get_session_mtime(scope)


def _is_in_time_window(time: int, scope: CrashScope) -> bool:
    if scope.since is not None:
        return time >= scope.since
    return abs(time - (_get_session_mtime(scope) or scope.now)) <= LOG_LAG_MS


def _get_session_mtime(scope: CrashScope) -> float:
    with suppress(OSError):
        return os.stat(scope.session).st_mtime * 1000 if scope.session else 0
    return 0


def _is_same_path(recorded: object, path: Path | None) -> bool:
    """Whether `recorded` equals `path`. `recorded` is not resolved, because that could access a network share."""
    if not isinstance(recorded, str) or path is None:
        return False
    return os.path.normcase(recorded) in map(os.path.normcase, (os.path.abspath(path), os.path.realpath(path)))
