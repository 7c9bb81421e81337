"""The current user's running Pi processes, and the memory that is available to them.

psutil is slow to import, so on Linux it is loaded only if a Pi process exists.
"""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from bundler.limits import KIB, MAX_PROCESSES
from bundler.pi.install.programs import resolve_real_path
from bundler.pi.jsonfile import read_text
from bundler.pi.layout import Layout

if TYPE_CHECKING:
    import psutil

_STARTUP_SECONDS = 10
_POLL_COUNT, _POLL_SECONDS = 20, 0.025
_BUSY_PERCENT = 80


class CpuLoad(Struct, frozen=True):
    percent: int
    is_busy: bool


class RunningPi(Struct, frozen=True):
    pid: int
    parent_pid: int
    name: str
    started: float
    memory_bytes: int
    program: Path
    in_this_project: bool


def find_pi_processes(layout: Layout) -> list[RunningPi]:
    """Return the running Pi processes: those in `layout.cwd` first, then newest first."""
    titles = (layout.app_name, f"{layout.app_name}-rpc")
    found = filter(None, (_inspect_process(pid, titles, layout) for pid in _iter_candidate_pids(titles)))
    return sorted(found, key=lambda pi: (not pi.in_this_project, -pi.started))[:MAX_PROCESSES]


def measure_cpu_load(pi: RunningPi) -> CpuLoad | None:
    """Observe `pi` for half a second. Returns None at once if it sleeps, belongs elsewhere or has just started."""
    if not pi.in_this_project or time.time() - pi.started < _STARTUP_SECONDS:
        return None
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pi.pid)
        process.cpu_percent()
        for _ in range(_POLL_COUNT):
            if process.status() != psutil.STATUS_RUNNING:
                return None
            time.sleep(_POLL_SECONDS)
        percent = round(process.cpu_percent())
        # Only Linux reports the status of the main thread, which is runnable even when it has to share a core.
        return CpuLoad(percent, is_busy=sys.platform == "linux" or percent >= _BUSY_PERCENT)
    return None


def measure_memory() -> tuple[int, int]:
    """Return the total and the available physical memory, in bytes."""
    if sys.platform == "linux":
        sizes_kib = re.findall(r"Mem(?:Total|Available): +(\d+)", read_text(Path("/proc/meminfo")))
        if len(sizes_kib) == 2:
            return int(sizes_kib[0]) * KIB, int(sizes_kib[1]) * KIB
    import psutil

    memory = psutil.virtual_memory()
    return memory.total, memory.available


def _iter_candidate_pids(titles: tuple[str, ...]) -> Iterator[int]:
    """Yield the pids that can have one of `titles`."""
    if sys.platform != "linux":
        import psutil

        yield from psutil.pids()
        return
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{pid}/comm", "rb", buffering=0) as file:
            if file.read(64).decode(errors="replace").strip() in titles:
                yield int(pid)


def _inspect_process(pid: int, titles: tuple[str, ...], layout: Layout) -> RunningPi | None:
    """Return None if `pid` is not Pi, has exited, or belongs to another user."""
    import psutil

    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if name := _get_process_title(process, titles, layout):
            is_in_project = resolve_real_path(process.cwd()) == resolve_real_path(layout.cwd)
            started, memory = process.create_time(), process.memory_info().rss
            return RunningPi(pid, process.ppid(), name, started, memory, Path(process.exe()), is_in_project)
    return None


def _get_process_title(process: psutil.Process, titles: tuple[str, ...], layout: Layout) -> str | None:
    """Return the Pi title of `process`, or None. macOS exposes the title as argv[0]; on Windows, only the script path
    identifies Pi.
    """
    name = process.name().removesuffix(".exe")
    if name in titles:
        return name
    if name not in ("node", "bun"):
        return None
    arguments = process.cmdline()[:3]
    if arguments and arguments[0].strip() in titles:
        return arguments[0].strip()
    package = layout.package_dir.name if layout.package_dir else "pi-coding-agent"
    return titles[0] if any(f"/{package}/dist/" in argument.replace("\\", "/") for argument in arguments) else None
