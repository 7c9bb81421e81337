"""Run Pi, or a command that starts it, so that no process and no temporary file outlives pi-bundle.

`doctor`, `bisect` and `replay` all start their processes here. A sandbox bounds lifetimes; it does not restrict access.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

import psutil

from bundler.files import make_file_error
from bundler.limits import MAX_PROBE_OUTPUT_BYTES, MAX_STDERR_BYTES
from bundler.probes.process_tree import MARKER_VARIABLE, list_descendants, terminate_processes
from bundler.probes.watchdog import DIRECTORY_PREFIX
from bundler.self_command import get_self_command
from bundler.terminal import save_terminal_state

_POLL_SECONDS, _SNAPSHOT_SECONDS = 0.01, 0.1


class SandboxedProcess:
    """A running command. Unless it has the terminal, its output is written to files in the sandbox."""

    def __init__(self, popen: subprocess.Popen[bytes], directory: Path, watchdog_input: IO[bytes]) -> None:
        self._popen, self._directory, self._watchdog_input = popen, directory, watchdog_input
        self._process = psutil.Process(popen.pid)
        self._descendants: set[psutil.Process] = set()
        self.exit_code: int | None = None
        """Negative for a signal. None if the command was still running when `wait` last returned."""

    def wait(self, timeout: float, is_done: Callable[[], bool] = bool) -> bool:
        """Wait until the command exits or `is_done` returns True. Return False after `timeout` seconds."""
        deadline, next_snapshot = time.monotonic() + timeout, time.monotonic() + _SNAPSHOT_SECONDS
        while True:
            self.exit_code = self._popen.poll()
            if is_done() or self.exit_code is not None:
                return True
            now = time.monotonic()
            if now > deadline:
                return False
            if now > next_snapshot:
                next_snapshot = now + _SNAPSHOT_SECONDS
                self._record_descendants()
                self._truncate_output()
            time.sleep(_POLL_SECONDS)

    def close_stdin(self) -> None:
        """Close the command's stdin, which makes Pi in RPC mode shut down."""
        if self._popen.stdin:
            self._record_descendants()
            self._popen.stdin.close()

    def read_output(self, stream: str, max_bytes: int = MAX_STDERR_BYTES) -> bytes:
        """Return the last `max_bytes` of `stream`, which is `stdout` or `stderr`."""
        with open(self._directory / stream, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - max_bytes))
            return file.read()

    def terminate(self) -> None:
        """Terminate the command and all processes that it started."""
        terminate_processes(str(self._directory), [self._process, *self._descendants])
        self._popen.communicate()

    def _record_descendants(self) -> None:
        """A descendant with a new environment has no marker, and cannot be found after its parent exits."""
        for process in set(list_descendants(self._process)) - self._descendants:
            self._descendants.add(process)
            with suppress(psutil.Error, OSError):
                self._watchdog_input.write(f"{process.pid} {process.create_time()}\n".encode())

    def _truncate_output(self) -> None:
        for path in (self._directory / "stdout", self._directory / "stderr"):
            if path.stat().st_size > MAX_PROBE_OUTPUT_BYTES:
                os.truncate(path, 0)


class Sandbox:
    """A private temporary `directory`, and one process tree at a time."""

    def __init__(self, directory: Path, watchdog_input: IO[bytes]) -> None:
        self.directory, self._watchdog_input = directory, watchdog_input

    @contextmanager
    def start_process(
        self,
        command: str | Sequence[str | Path],
        environ: Mapping[str, str],
        cwd: Path | None = None,
        *,
        keep_stdin_open: bool = False,
        use_terminal: bool = False,
    ) -> Iterator[SandboxedProcess]:
        """Start `command` (a string is a shell command) with `environ` in `cwd`, and terminate its tree on exit.

        stdin is empty, or an idle pipe with `keep_stdin_open`. With `use_terminal`, all streams are inherited.
        Raises `BundleError` if the program cannot be started.
        """
        with _share_terminal() if use_terminal else nullcontext():
            with open(self.directory / "stdout", "ab") as stdout, open(self.directory / "stderr", "ab") as stderr:
                stdout.truncate(0)
                stderr.truncate(0)
                try:
                    popen = subprocess.Popen(
                        command,
                        shell=isinstance(command, str),
                        cwd=cwd,
                        env={**environ, MARKER_VARIABLE: str(self.directory)},
                        stdin=None if use_terminal else subprocess.PIPE if keep_stdin_open else subprocess.DEVNULL,
                        stdout=sys.stderr if use_terminal else stdout,  # our stdout may be a pipe for the result
                        stderr=None if use_terminal else stderr,
                        start_new_session=not use_terminal,
                    )
                except OSError as error:
                    raise make_file_error("cannot start", Path(error.filename or command[0]), error) from None
            process = SandboxedProcess(popen, self.directory, self._watchdog_input)
            try:
                yield process
            finally:
                process.terminate()


@contextmanager
def open_sandbox() -> Iterator[Sandbox]:
    """Create a `Sandbox`. A watchdog process cleans it up if this process is killed or its cleanup is interrupted.

    Raises `BundleError` if the temporary directory cannot be created.
    """
    directory = Path(tempfile.gettempdir(), DIRECTORY_PREFIX + os.urandom(16).hex())
    watchdog = subprocess.Popen(
        [*get_self_command(), "--sandbox-watchdog", directory],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
    assert watchdog.stdin
    with watchdog, _exit_on_termination_signal():
        try:
            directory.mkdir(mode=0o700)
        except OSError as error:
            raise make_file_error("cannot create", directory, error) from None
        yield Sandbox(directory, watchdog.stdin)
        # After an exception, leaving `with watchdog` closes its stdin and waits while it does the cleanup.
        shutil.rmtree(directory, ignore_errors=True)
        watchdog.kill()


@contextmanager
def _share_terminal() -> Iterator[None]:
    """Let Ctrl-C end only the child, and then restore the terminal, which a crashed TUI leaves in raw mode."""
    previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
    restore_terminal = save_terminal_state(output_fd=2)
    try:
        yield
    finally:
        restore_terminal()
        signal.signal(signal.SIGINT, previous_handler)


@contextmanager
def _exit_on_termination_signal() -> Iterator[None]:
    """Convert SIGINT, SIGTERM and SIGHUP to `SystemExit`, so that the cleanup ends before this process does."""
    numbers = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    handlers = {
        number: signal.signal(number, lambda number, _frame: sys.exit(128 + number))
        for number in numbers
        if threading.current_thread() is threading.main_thread() and signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
