"""Find and terminate the processes that a `Sandbox` started, including detached and orphaned ones."""

import time
from collections.abc import Iterable
from contextlib import suppress

import psutil

MARKER_VARIABLE = "PI_BUNDLE_PROBE"
"""Set to the sandbox's directory for every process in it. The installed extension is inactive if it is set."""
_TERMINATE_SECONDS, _KILL_SECONDS, _POLL_SECONDS = 1, 10, 0.005


def terminate_processes(marker: str, known: Iterable[psutil.Process]) -> None:
    """Terminate the processes that have `marker` or are in `known`, and their descendants, and wait until they exit.

    SIGTERM comes first, so that Pi removes its lock files.
    """
    processes = _find_processes(marker, known)
    for send_signal, timeout in ((psutil.Process.terminate, _TERMINATE_SECONDS), (psutil.Process.kill, _KILL_SECONDS)):
        if not processes:
            return
        for process in processes:
            with suppress(psutil.Error):
                send_signal(process)
        deadline = time.monotonic() + timeout
        while any(map(_is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        processes = _find_processes(marker, processes)  # a shutdown handler can start more


def list_descendants(process: psutil.Process) -> list[psutil.Process]:
    """Return the descendants of `process`, or none if it has exited."""
    try:
        return process.children(recursive=True)
    except psutil.Error:
        return []


def _find_processes(marker: str, known: Iterable[psutil.Process]) -> set[psutil.Process]:
    roots = set(filter(_is_alive, known))
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(MARKER_VARIABLE) == marker:
                roots.add(process)
    return roots.union(*map(list_descendants, roots))


def _is_alive(process: psutil.Process) -> bool:
    """An orphan remains a zombie where init does not reap it, as in many containers."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
