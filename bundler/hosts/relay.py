"""Copy a stream byte for byte. Blocking writes provide back-pressure."""

import os
import select
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from bundler.limits import MIB

_READ_BYTES = MIB  # the largest pipe capacity, so that a read never splits the sentinel
_COPY_SCRIPT = "import sys\nwhile chunk := sys.stdin.buffer.read1(): sys.stdout.buffer.write(chunk); sys.stdout.flush()"
_COPY_COMMAND = [sys.executable, "-I", "-c", _COPY_SCRIPT] if sys.platform == "win32" else ["cat"]

type ChunkObserver = Callable[[bytes], None]


def _read_chunk(source: int) -> bytes:
    while True:
        try:
            return os.read(source, _READ_BYTES)
        except BlockingIOError:  # another holder of the descriptor has set O_NONBLOCK
            select.select([source], [], [])


def _write_all(target: int, data: bytes) -> None:
    remaining = memoryview(data)
    while remaining:
        try:
            remaining = remaining[os.write(target, remaining) :]
        except BlockingIOError:
            select.select([], [target], [])


class InputRelay:
    """Copies our stdin to the child, and passes each chunk to `observe`."""

    def __init__(self, observe: ChunkObserver) -> None:
        self.child_fd, self._target = os.pipe()
        self._observe = observe

    def start(self) -> None:
        """Close our copy of `child_fd`, and start copying in a thread."""
        os.close(self.child_fd)
        threading.Thread(target=self._copy_stream, daemon=True).start()

    def _copy_stream(self) -> None:
        with suppress(OSError):
            while chunk := _read_chunk(0):
                self._observe(chunk)
                _write_all(self._target, chunk)
        os.close(self._target)


class OutputRelay:
    """Copies the child's stdout or stderr to the descriptor `target`, and passes each chunk to `observe`."""

    def __init__(self, target: int, observe: ChunkObserver) -> None:
        self._source, self.child_fd = os.pipe()
        self._target, self._observe = target, observe
        self._sentinel = b""
        self._is_open = True
        self._thread = threading.Thread(target=self._copy_stream, daemon=True)

    def start(self) -> None:
        """Start copying in a thread."""
        self._thread.start()

    def finish(self) -> None:
        """Copy all that the exited child wrote, without waiting for background processes that hold the pipe open."""
        self._sentinel = os.urandom(16)
        with suppress(OSError):
            _write_all(self.child_fd, self._sentinel)
        self._thread.join()
        os.close(self.child_fd)
        if self._is_open:
            with suppress(OSError):
                self._delegate_late_output()
            os.close(self._source)

    def _copy_stream(self) -> None:
        try:
            sentinel = b""
            while not sentinel:
                chunk = _read_chunk(self._source)
                if self._sentinel:
                    before, sentinel, after = chunk.partition(self._sentinel)
                    chunk = before + after
                self._observe(chunk)
                _write_all(self._target, chunk)
        except OSError:  # our reader has closed its end, so the child gets EPIPE as it would without the relay
            self._is_open = False
            os.close(self._source)

    def _delegate_late_output(self) -> None:
        """If a background process still holds the pipe, start a copier that runs until that process closes it."""
        os.set_blocking(self._source, False)
        with suppress(BlockingIOError):
            if not (chunk := os.read(self._source, _READ_BYTES)):
                return
            _write_all(self._target, chunk)
        os.set_blocking(self._source, True)
        subprocess.Popen(_COPY_COMMAND, stdin=self._source, stdout=self._target, stderr=subprocess.DEVNULL)
