"""Run a command transparently, and record the streams that a crash bundle needs.

This module imports nothing heavy, so that the child starts without delay.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, NoReturn

from bundler.hosts.batch_files import get_popen_arguments
from bundler.hosts.protocol import WATCHER_VARIABLE, get_flag_value
from bundler.hosts.recording import StderrTail, StreamRecording
from bundler.hosts.relay import InputRelay, OutputRelay
from bundler.terminal import save_terminal_state

_WINDOWS_CTRL_C = 0xC000013A
_STOP_REQUEST_WINDOW_SECONDS = 10


def _get_signal_numbers(*names: str) -> list[int]:
    return [getattr(signal, name) for name in names if hasattr(signal, name)]


_KEYBOARD_SIGNALS = _get_signal_numbers("SIGINT", "SIGQUIT", "SIGBREAK")
_STOP_SIGNALS = [*_KEYBOARD_SIGNALS, *_get_signal_numbers("SIGTERM", "SIGHUP", "SIGPIPE")]
_FORWARDED_SIGNALS = [*_KEYBOARD_SIGNALS, *_get_signal_numbers("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")]


class SupervisedRun(NamedTuple):
    pid: int
    since: int
    watcher: str
    exit_code: int
    """Negative for a signal."""
    logs: dict[str, bytes]
    """The recorded streams, keyed by field of `CollectOptions`. Empty unless the child crashed."""

    @property
    def crashed(self) -> bool:
        return bool(self.logs)


def supervise_command(command: Sequence[str], environ: Mapping[str, str]) -> SupervisedRun:
    """Run `command` with `environ` until it exits. Raises `OSError` if it cannot be started."""
    mode = get_flag_value(command, "--mode")
    recording, stderr = StreamRecording(), StderrTail()
    outputs = {"stderr": OutputRelay(2, stderr.add_chunk)}
    if mode in ("json", "rpc"):
        outputs["stdout"] = OutputRelay(1, partial(recording.add_chunk, "events"))
    commands = InputRelay(partial(recording.add_chunk, "commands")) if mode == "rpc" else None

    restore_terminal = save_terminal_state(output_fd=1)
    watcher = f"{os.getpid()}:{os.urandom(8).hex()}"
    since = time.time_ns() // 1_000_000
    with _SignalRelay() as signals:
        child = subprocess.Popen(
            **get_popen_arguments(command),
            env={**environ, WATCHER_VARIABLE: watcher},
            stdin=commands.child_fd if commands else None,
            stdout=outputs["stdout"].child_fd if "stdout" in outputs else None,
            stderr=outputs["stderr"].child_fd,
            close_fds=sys.platform == "win32",  # the child inherits the descriptors of our parent
        )
        signals.attach_child(child)
        for relay in filter(None, [commands, *outputs.values()]):
            relay.start()
        exit_code = child.wait()
    for output in outputs.values():
        output.finish()

    logs = {}
    if _is_crash(exit_code, stop_requested=signals.is_stop_requested()):
        restore_terminal()
        logs["stderr"] = stderr.get_content()
        if "stdout" in outputs:
            logs["events"] = recording.get_content("events")
        if commands:
            logs["commands"] = recording.get_content("commands")
    return SupervisedRun(child.pid, since, watcher, exit_code, logs)


def exit_with_status(exit_code: int) -> NoReturn:
    """Exit with `exit_code`, or by the signal that a negative value denotes."""
    if exit_code < 0 and sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would contain the recording
        if -exit_code != signal.SIGKILL:
            signal.signal(-exit_code, signal.SIG_DFL)
        os.kill(os.getpid(), -exit_code)
        exit_code = 128 - exit_code  # process 1 of a container ignores the signal
    if sys.stderr:
        with suppress(OSError):
            sys.stderr.close()  # a failed flush during shutdown would change the status to 120
    sys.exit(exit_code - 2**32 if exit_code >= 2**31 else exit_code)


def _is_crash(exit_code: int, *, stop_requested: bool) -> bool:
    stop_statuses = [status for number in _STOP_SIGNALS for status in (-number, 128 + number)]
    if exit_code in (0, _WINDOWS_CTRL_C, *stop_statuses):
        return False
    # Some programs exit with 1 after an interrupt.
    return exit_code < 0 or not stop_requested


class _SignalRelay:
    """Forwards signals to the child. It shares our process group, so terminal signals reach it directly."""

    def __init__(self) -> None:
        self._received: dict[int, float] = {}
        self._child: subprocess.Popen[bytes] | None = None
        self._keyboard_signals = _KEYBOARD_SIGNALS if sys.platform == "win32" or os.isatty(0) else []
        # An ignored signal (as under nohup) must remain ignored in the child.
        self._handled = [number for number in _FORWARDED_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]

    def __enter__(self) -> _SignalRelay:
        for number in self._handled:
            signal.signal(number, self._forward_signal)
        return self

    def __exit__(self, *_: object) -> None:
        for number in self._handled:
            signal.signal(number, signal.SIG_DFL)

    def attach_child(self, child: subprocess.Popen[bytes]) -> None:
        pending_signals, self._child = list(self._received), child
        for number in pending_signals:
            self._forward_signal(number, None)

    def is_stop_requested(self) -> bool:
        window_start = time.monotonic() - _STOP_REQUEST_WINDOW_SECONDS
        return any(
            number in _STOP_SIGNALS and received_at > window_start for number, received_at in self._received.items()
        )

    def _forward_signal(self, number: int, _frame: object) -> None:
        self._received[number] = time.monotonic()
        if self._child and number not in self._keyboard_signals:
            self._child.send_signal(number)
