"""The report that a crash handler sends to `pi-bundle hook report`, and its conversion to a `PreparedBundle`.

Hosts keep copies of the Node module, so the JSON keys are fixed.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from bundler.errors import BundleError
from bundler.files import Source, read_bytes
from bundler.hosts.crash_index import get_time_ms
from bundler.hosts.protocol import OPTIONS_VARIABLE, WATCHER_VARIABLE, get_flag_value
from bundler.limits import MAX_CONFIG_BYTES, MAX_USER_CONFIG_BYTES
from bundler.model.report import Trigger
from bundler.options import CollectOptions, Orphan
from bundler.pi.jsonl import parse_line
from bundler.pi.layout import locate_pi
from bundler.pi.recorder_files import get_recorder_log_path
from bundler.pi.session.find import find_session
from bundler.pipeline import PreparedBundle, prepare_bundle

_SESSION_VARIABLE = "PI_SESSION_FILE"


class _InheritedOptions(msgspec.Struct, rename="camel", kw_only=True):
    app: str | None = None
    hide: list[str] = []
    """Sent instead of `hide_file` by older copies of the Node module."""
    hide_file: str | None = None
    """A file with a JSON array of additional words to redact."""
    key: str | None = None


class CrashReport(msgspec.Struct, rename="camel", kw_only=True):
    trigger: Trigger
    pid: int
    since: int
    """The start time of process `pid`, in epoch milliseconds."""
    exit_code: int | None = None
    watcher: str | None = None
    """The value of PI_BUNDLE_WATCHER, which orphans inherit. Set only by the parent that observed the exit."""
    unseen: bool = False
    """No handler observed the exit: a later Pi found the marker file of the process."""
    parent_pid: int | None = None
    argv: list[str] = []
    environ: dict[str, str] | None = None
    cwd: str | None = None
    agent_dir: str | None = None
    pi: str | None = None
    session: str | None = None
    session_id: str | None = None
    stderr: str | None = None
    host_events: str | None = None
    recorder_errors: str | None = None
    is_terminal: bool = False
    """The result is shown only on the reporter's terminal, so its `summary` may have real names."""
    describe: str | None = None
    app: str | None = None
    hide: list[str] = []
    key: str | None = None


def parse_crash_report(data: bytes) -> CrashReport:
    """Parse the JSON in `data`. Raises `BundleError`, which names the invalid field but not its value."""
    try:
        return msgspec.convert(parse_line(data)[0], CrashReport)
    except msgspec.ValidationError as error:
        field_path = str(error).partition(" - ")[2]  # the rest can quote a value
        raise BundleError(f"the crash report is malformed {field_path}".strip()) from None


def merge_inherited_options(report: CrashReport, environ: Mapping[str, str]) -> CrashReport:
    """Return `report` with the `hide` words of every parent in `environ`, and the innermost `app` and `key`.

    Raises `BundleError` if the words cannot be read, because a bundle would then publish them.
    """
    for line in reversed(os.fsencode(environ.get(OPTIONS_VARIABLE, "")).splitlines()):
        try:
            parent = msgspec.convert(parse_line(line)[0], _InheritedOptions)
        except msgspec.ValidationError:
            raise BundleError(f"{OPTIONS_VARIABLE} is malformed; unset it") from None
        hide = [*report.hide, *parent.hide, *_read_hide_file(parent.hide_file)]
        report = msgspec.structs.replace(report, app=report.app or parent.app, hide=hide, key=report.key or parent.key)
    return report


def _read_hide_file(path: str | None) -> list[str]:
    try:
        return msgspec.json.decode(read_bytes(Path(path), MAX_USER_CONFIG_BYTES), type=list[str]) if path else []
    except OSError, ValueError:
        raise BundleError(
            f"cannot read the words to hide that {OPTIONS_VARIABLE} refers to; use `pi-bundle collect --hide`"
        ) from None


def prepare_crash_bundle(report: CrashReport, **logs: Source | None) -> PreparedBundle:
    """Collect the bundle for `report`. `logs` are the log fields of `CollectOptions`, as bytes or paths.

    An invalid session or host-event log is dropped. Raises `BundleError` if collection fails even without both.
    """
    prepared = _prepare_with_fallbacks(_build_request(report).replace(**logs))
    is_resuming = {"--continue", "-c"}.intersection(report.argv[1:]) and not report.session_id
    if is_resuming and prepared.context.session is None:
        # Pi exited before it wrote to the session that it was resuming, and that session may be the cause.
        resumed_session = find_session(
            prepared.context.layout, prepared.context.config, requested=None, events=None, since=None
        )
        if resumed_session:
            return prepare_bundle(prepared.context.request.replace(session=resumed_session.path))
    return prepared


def _prepare_with_fallbacks(request: CollectOptions) -> PreparedBundle:
    """Retry without the host events, without the session, and without both."""
    for attempt in (request, request.replace(host_events=None), request.replace(session=None)):
        with suppress(BundleError):
            return prepare_bundle(attempt)
    return prepare_bundle(request.replace(session=None, host_events=None))


def _build_request(report: CrashReport) -> CollectOptions:
    cwd = _resolve_directory(report.cwd)
    base_directory = cwd or Path()
    session_argument = report.session or get_flag_value(report.argv, "--session")
    session_file = None
    if session_argument and os.path.isfile(base_directory / session_argument):
        session_file = base_directory / session_argument
    is_unsaved = session_file is None and bool(report.session or report.session_id or "--no-session" in report.argv)
    environ = _build_environment(report, is_unsaved=is_unsaved)
    api_key = get_flag_value(report.argv, "--api-key")
    return CollectOptions(
        cwd=cwd,
        agent_dir=_resolve_directory(report.agent_dir or get_flag_value(report.argv, "--agent-dir"), base_directory),
        pi=_find_pi(report, environ, base_directory),
        session=None if is_unsaved else session_file or session_argument or get_flag_value(report.argv, "--session-id"),
        stderr=None if report.stderr is None else report.stderr.encode(),
        host_events=_build_host_event_log(report, is_unsaved=is_unsaved) or None,
        exit_code=report.exit_code,
        describe=report.describe,
        app=report.app,
        hide=(*report.hide, *([api_key] if api_key else [])),
        environ=environ,
        trigger=report.trigger,
        since=report.since,
        pid=report.pid,
        recorder_errors=report.recorder_errors.encode() if report.recorder_errors else None,
        orphans=_find_orphans(report.watcher) if report.watcher else (),
    )


def _resolve_directory(path: str | None, base: Path = Path()) -> Path | None:
    directory = base / os.path.expanduser(path) if path else None
    return directory if directory and os.path.isdir(directory) else None


def _build_environment(report: CrashReport, *, is_unsaved: bool) -> dict[str, str]:
    environ = dict(os.environ if report.environ is None else report.environ)
    environ.pop(WATCHER_VARIABLE, None)
    environ.pop(OPTIONS_VARIABLE, None)
    environ.pop(_SESSION_VARIABLE, None)  # set by an outer Pi, whose bash tool started this one
    if is_unsaved:
        environ[_SESSION_VARIABLE] = os.devnull  # prevents the fallback to another run's session
    if directory := get_flag_value(report.argv, "--session-dir"):
        environ["PI_CODING_AGENT_SESSION_DIR"] = directory
    return environ


def _find_pi(report: CrashReport, environ: dict[str, str], base_directory: Path) -> Path | None:
    """Return the first of `report.pi`, the executable, and the script of `node cli.js` that belongs to Pi."""
    scripts = [argument for argument in report.argv[1:] if argument.endswith((".js", "/pi"))]
    for candidate in filter(None, [report.pi, *report.argv[:1], *scripts[:1]]):
        path = base_directory / candidate if os.path.dirname(candidate) else Path(candidate)
        with suppress(BundleError):
            locate_pi(environ, pi=path)
            return path
    return None


def _find_orphans(watcher: str) -> list[Orphan]:
    """An orphan has a new parent and often a new process group, so it is identified by its inherited environment."""
    orphans = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and process.environ().get(WATCHER_VARIABLE) == watcher:
                orphans.append(Orphan(process.pid, process.name()))
    return orphans


def _build_host_event_log(report: CrashReport, *, is_unsaved: bool) -> bytes:
    log = (report.host_events or "").encode()
    if is_unsaved and report.agent_dir and report.session_id:  # with no session file, nothing else leads to this log
        with suppress(OSError):
            log += read_bytes(get_recorder_log_path(Path(report.agent_dir), report.session_id), MAX_CONFIG_BYTES)
    if report.unseen:
        exit_event = {
            "v": 1,
            "at": get_time_ms(),
            "event": "unclean_exit",
            "recorder": True,
            "session": report.session_id,
        }
        log += f"\n{json.dumps(exit_event)}\n".encode()
    return log
