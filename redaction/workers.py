"""Parallel scanning of large inputs in forked processes. The parent assigns the aliases, in input order."""

import gc
import marshal
import mmap
import os
import signal
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import cycle
from typing import BinaryIO

from redaction.limits import MAX_SEGMENT_BYTES, MAX_TOKEN_BYTES
from redaction.scanner import Scanner, ScanResult
from redaction.segments import PAUSE, Segment

_SLOT_BYTES = MAX_TOKEN_BYTES + 4 * MAX_SEGMENT_BYTES
_SLOTS = 2  # one segment in progress and one queued, so that a worker is never idle
_LARGE_SEGMENT_BYTES = MAX_SEGMENT_BYTES // 4  # a segment of this size means that input is outpacing the scan
FORK_THRESHOLD_BYTES = 2 * MAX_SEGMENT_BYTES  # scanning this much takes longer than starting the workers


def scan_in_parallel(
    scanner: Scanner, segments: Iterator[Segment], worker_count: int
) -> Iterator[tuple[Segment, ScanResult]]:
    """Yield each of `segments` with its result from `scanner`, forking `worker_count` workers for large input.

    Raises `RuntimeError` if a worker fails.
    """
    scanned_bytes = 0
    for segment in segments:  # the workers inherit the patterns that these scans compile
        yield segment, scanner.scan_text(segment.scan_text)
        if len(segment.text) >= _LARGE_SEGMENT_BYTES:
            scanned_bytes += len(segment.text)
        if scanned_bytes >= FORK_THRESHOLD_BYTES and _can_start_workers():
            yield from _scan_in_workers(scanner, segments, worker_count)


def _can_start_workers() -> bool:
    """A daemonic process, such as a worker of `multiprocessing.Pool`, is not allowed to have children."""
    from multiprocessing import current_process

    return hasattr(os, "fork") and not current_process().daemon


def _scan_in_workers(
    scanner: Scanner, segments: Iterator[Segment], worker_count: int
) -> Iterator[tuple[Segment, ScanResult]]:
    with ExitStack() as stack:
        workers = [_Worker(scanner, stack) for _ in range(worker_count)]
        pending: deque[tuple[Segment, _Worker]] = deque()
        for segment, worker in zip(segments, cycle(workers)):
            finished = [_pop_result(pending)] if len(pending) == worker_count * _SLOTS else []
            worker.send_text(segment.scan_text)
            pending.append((segment, worker))
            yield from finished
            while pending and segment is PAUSE:
                yield _pop_result(pending)
        while pending:
            yield _pop_result(pending)


def _pop_result(pending: deque[tuple[Segment, _Worker]]) -> tuple[Segment, ScanResult]:
    segment, worker = pending.popleft()
    return segment, worker.receive_result()


class _Worker:
    """A forked scanner. It receives text through shared memory, which is several times faster than a pipe.

    A process pool would pickle the text, and its workers would outlive a parent that is killed.
    """

    def __init__(self, scanner: Scanner, stack: ExitStack) -> None:
        from multiprocessing import get_context

        self._memory = stack.enter_context(mmap.mmap(-1, _SLOT_BYTES * _SLOTS))
        self._offsets = cycle(range(0, _SLOT_BYTES * _SLOTS, _SLOT_BYTES))
        (jobs, self._jobs), (self._results, results) = _open_pipe(), _open_pipe()
        enlarge_pipe(results.fileno())
        self._process = get_context("fork").Process(target=self._run_jobs, args=(scanner, jobs, results), daemon=True)
        with jobs, results:
            self._process.start()
        stack.callback(self._stop_process)

    def send_text(self, text: memoryview) -> None:
        offset = next(self._offsets)
        self._memory[offset : offset + len(text)] = text
        _write_message(self._jobs, (offset, offset + len(text)))

    def receive_result(self) -> ScanResult:
        try:
            result: ScanResult = marshal.loads(_read_message(self._results))
        except EOFError:
            raise RuntimeError("a redaction worker failed") from None
        return result

    def _run_jobs(self, scanner: Scanner, jobs: BinaryIO, results: BinaryIO) -> None:
        """Answer `jobs` until the parent's end of that pipe closes, which also happens if the parent is killed."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles it
        self._jobs.close()
        self._results.close()
        gc.freeze()  # a collection would copy the pages shared with the parent
        gc.disable()  # a collection during a scan would traverse every hit
        with suppress(Exception), results:  # the parent reports the missing result; a traceback could quote the input
            while job := _read_message(jobs):
                start, end = marshal.loads(job)
                _write_message(results, scanner.scan_text(memoryview(self._memory)[start:end]))
                gc.collect()

    def _stop_process(self) -> None:
        self._process.kill()
        self._process.join()
        self._results.close()
        with suppress(BrokenPipeError):
            self._jobs.close()


def enlarge_pipe(pipe: int) -> None:
    """Increase the buffer size of the file descriptor `pipe` where the system allows it."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, MAX_SEGMENT_BYTES)


def _open_pipe() -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    return open(reading, "rb"), open(writing, "wb")


def _write_message(pipe: BinaryIO, value: tuple[int, int] | ScanResult) -> None:
    message = marshal.dumps(value)
    try:
        pipe.write(len(message).to_bytes(8) + message)
        pipe.flush()
    except BrokenPipeError:  # the CLI would treat this as a closed stdout
        raise RuntimeError("a redaction worker failed") from None


def _read_message(pipe: BinaryIO) -> bytes:
    return pipe.read(int.from_bytes(pipe.read(8)))
