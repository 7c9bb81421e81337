"""Crash bundles for Python hosts. A child process writes the bundle, so the host never imports the pipeline."""

import asyncio
import json
import os
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from bundler.files import PathLike
from bundler.hosts.event_log import EventLog
from bundler.hosts.protocol import CrashBundle
from bundler.limits import MAX_REPORT_SECONDS
from bundler.self_command import get_self_command

NONFATAL_ERROR_COOLDOWN_SECONDS = 60

_active_handler: CrashHandler | None = None
_hooks_installed = False


class CrashHandler(EventLog):
    """The event log and crash reporter that `install_crash_handler` returns."""

    def __init__(
        self,
        report_fields: dict[str, object],
        session: PathLike | Callable[[], PathLike | None] | None,
        on_bundle: Callable[[CrashBundle], object] | None,
        command: Sequence[str],
        log_file: PathLike | None,
    ) -> None:
        super().__init__(log_file)
        self._report_fields, self._session, self._on_bundle, self._command = report_fields, session, on_bundle, command
        self._cooldown_deadlines: dict[str, float] = {}

    def report(self, error: BaseException, *, exit_code: int | None = None) -> CrashBundle | None:
        """Write a bundle for `error` and `exit_code`, and call `on_bundle`. Returns None on failure; never raises."""
        try:
            bundle = self._run_reporter(error, exit_code)
        except Exception:
            return None
        if self._on_bundle:
            with suppress(Exception):
                self._on_bundle(bundle)
        return bundle

    def uninstall(self) -> None:
        """Stop reporting uncaught exceptions."""
        global _active_handler
        if _active_handler is self:
            _active_handler = None

    def _run_reporter(self, error: BaseException, exit_code: int | None) -> CrashBundle:
        report_fields = {"pid": os.getpid(), "exitCode": exit_code, "hostEvents": self.text(), **self._report_fields}
        report_fields["stderr"] = "".join(traceback.format_exception(error))
        with suppress(Exception):
            report_fields["session"] = self._session() if callable(self._session) else self._session
        result = subprocess.run(
            [*self._command, "hook", "report"],
            input=json.dumps(report_fields, default=os.fspath).encode(),
            capture_output=True,
            timeout=MAX_REPORT_SECONDS,
            check=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        response = json.loads(result.stdout)
        return CrashBundle(**{**response, "path": Path(response["path"])})

    def _handle_uncaught(self, error: object, *, fatal: bool) -> None:
        if not isinstance(error, Exception) or vars(error).get("_pi_bundle_seen"):
            return  # an interrupt, exit or cancellation, or an error that another hook has handled
        vars(error)["_pi_bundle_seen"] = True
        if not fatal:  # each report blocks the process, so reports are rate-limited per error class
            kind, now = type(error).__qualname__, time.monotonic()
            with self._lock:
                if now < self._cooldown_deadlines.get(kind, now):
                    return
                self._cooldown_deadlines[kind] = now + NONFATAL_ERROR_COOLDOWN_SECONDS
        self.report(error, exit_code=1 if fatal else None)


def install_crash_handler(
    *,
    on_bundle: Callable[[CrashBundle], object] | None = None,
    app: str | None = None,
    cwd: PathLike | None = None,
    agent_dir: PathLike | None = None,
    pi: PathLike | None = None,
    session: PathLike | Callable[[], PathLike | None] | None = None,
    hide: str | Sequence[str] = (),
    key: PathLike | None = None,
    log_file: PathLike | None = None,
    command: Sequence[str] | None = None,
) -> CrashHandler:
    """Bundle each uncaught exception of the main thread, of other threads and of asyncio.

    `on_bundle` runs before the hooks that were installed earlier, so it can attach the bundle to their report.
    `session` is the session's file, or a function that returns the current one. `log_file` also gets the events of
    `log`. `command` is how to run pi-bundle. `app`, `cwd`, `agent_dir`, `pi`, `hide` and `key` are options of
    `pi-bundle collect`.

    A second call replaces the first.
    """
    global _active_handler
    report_fields: dict[str, object] = {
        "trigger": "python-host",
        "since": time.time_ns() // 1_000_000,
        "app": app,
        "cwd": cwd and os.path.abspath(os.path.expanduser(cwd)),  # the host may change its working directory
        "agentDir": agent_dir,
        "pi": pi,
        "key": key and os.path.abspath(key),
        "hide": [hide] if isinstance(hide, str) else list(hide),
    }
    _active_handler = CrashHandler(report_fields, session, on_bundle, command or get_self_command(), log_file)
    _install_hooks()
    return _active_handler


def _install_hooks() -> None:
    """Install the hooks once. They are never removed, because later hooks may call them."""
    global _hooks_installed
    if _hooks_installed:
        return
    _hooks_installed = True
    is_interactive = hasattr(sys, "ps1")
    sys.excepthook = _wrap_hook(
        sys.excepthook, lambda _type, error, _trace: None if is_interactive else error, fatal=True
    )
    threading.excepthook = _wrap_hook(threading.excepthook, lambda raised: raised.exc_value)
    # Patched on the class, because the loops do not exist yet and may get their own handlers.
    asyncio.BaseEventLoop.call_exception_handler = _wrap_hook(  # type: ignore[method-assign]
        asyncio.BaseEventLoop.call_exception_handler, lambda _loop, context: context.get("exception")
    )


def _wrap_hook(
    previous_hook: Callable[..., Any], get_error: Callable[..., object], *, fatal: bool = False
) -> Callable[..., Any]:
    def run_hooks(*arguments: Any, **named: Any) -> Any:
        with suppress(BaseException if fatal else Exception):  # the traceback must be printed even after Ctrl-C
            if _active_handler:
                _active_handler._handle_uncaught(get_error(*arguments, **named), fatal=fatal)
        return previous_hook(*arguments, **named)

    return run_hooks
