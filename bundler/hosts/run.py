"""The implementation of `pi-bundle run`. It imports neither typer nor pydantic before the child starts."""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

from bundler.errors import BundleError
from bundler.hosts.batch_files import get_popen_arguments
from bundler.hosts.protocol import CrashBundle, open_child_environment
from bundler.hosts.supervisor import SupervisedRun, exit_with_status, supervise_command
from bundler.limits import MAX_ON_BUNDLE_SECONDS


class RunOptions(NamedTuple):
    on_bundle: Sequence[str] = ()
    host_events: Path | None = None
    app: str | None = None
    hide: Sequence[str] = ()
    key: str | None = None
    """An absolute path, because the child may change its working directory."""


def run_supervised(command: Sequence[str], options: RunOptions | None = None) -> NoReturn:
    """Run `command`, write a bundle according to `options` if it crashes, and exit with its status.

    Raises `BundleError` if `options.hide` cannot be passed to the child.
    """
    options = options or RunOptions()
    try:
        with open_child_environment(os.environ, app=options.app, hide=options.hide, key=options.key) as environ:
            result = supervise_command(command, environ)
    except OSError as error:
        _print_status(f"cannot run {command[0]}: {error.strerror}")
        exit_with_status(127 if isinstance(error, FileNotFoundError) else 126)
    if result.crashed:
        try:
            bundle = _bundle_run(result, command, options)
            _print_bundle(bundle)
            if options.on_bundle:
                _run_callback(options.on_bundle, bundle)
        except Exception as error:  # the exit status is always the child's
            _print_status(f"no bundle: {error if isinstance(error, BundleError) else type(error).__name__}")
    exit_with_status(result.exit_code)


def _bundle_run(result: SupervisedRun, command: Sequence[str], options: RunOptions) -> CrashBundle:
    from bundler.hosts.crash_report import CrashReport
    from bundler.hosts.crashes import bundle_crash

    report = CrashReport(
        trigger="supervisor",
        pid=result.pid,
        since=result.since,
        exit_code=result.exit_code,
        watcher=result.watcher,
        argv=list(command),
        app=options.app,
        hide=list(options.hide),
        key=options.key,
        is_terminal=os.isatty(2),
    )
    return bundle_crash(report, host_events=options.host_events, **result.logs)


def _print_bundle(bundle: CrashBundle) -> None:
    if title := bundle.summary or bundle.title:
        _print_status(title + (f" (seen {bundle.crashes} times)" if bundle.crashes > 1 else ""))
    _print_status(f"{'wrote' if bundle.fresh else 'see'} {bundle.path}")
    _print_status(f"digest {bundle.digest}")
    if bundle.warning:
        _print_status(bundle.warning)


def _run_callback(callback: Sequence[str], bundle: CrashBundle) -> None:
    """Run `callback` with its stdout redirected to stderr, because stdout may carry a protocol."""
    try:
        arguments = get_popen_arguments([*callback, str(bundle.path), bundle.digest])
        subprocess.run(**arguments, stdin=subprocess.DEVNULL, stdout=2, timeout=MAX_ON_BUNDLE_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        _print_status(f"--on-bundle: stopped after {MAX_ON_BUNDLE_SECONDS} seconds")
    except OSError as error:
        _print_status(f"--on-bundle: cannot run {callback[0]}: {error.strerror}")


def _print_status(message: str) -> None:
    from bundler.text import escape_control_characters

    if sys.stderr:  # with None, `print` writes to stdout, which may carry a protocol
        with suppress(OSError):
            print(f"pi-bundle: {escape_control_characters(message)}", file=sys.stderr, flush=True)
