"""Measure the supervisor, the service and `freeze`, and the commands that have no input."""

import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched, pairwise
from pathlib import Path

import psutil

from benchmarks.environment import BenchmarkEnvironment
from benchmarks.harness import (
    MIB,
    PI_BUNDLE,
    Timing,
    format_seconds,
    make_growth_row,
    measure_overhead,
    time_call,
    time_command,
    time_interleaved,
)
from benchmarks.service import ServiceProcess
from benchmarks.tables import Row, make_target_row
from redaction.limits import MAX_ALIASES

HEADER = ("Measure", "Result", "Target")
SUPERVISOR = [PI_BUNDLE, "run", "--"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
ECHO = "import os\nwhile chunk := os.read(0, 65536): os.write(1, chunk)"
EVENT_EMITTER = """
import os
for _ in range({event_count} // 1000):
    os.write(1, b'{{"type":"turn_start"}}\\n' * 1000)
os.write(1, b"done\\n")
os.read(0, 1)
"""
SECRET_COUNTS = (MAX_ALIASES, MAX_ALIASES * 3 // 2)
"""The alias table stops growing at the first."""


def measure_rows(root: Path) -> Iterator[Row]:
    environment = BenchmarkEnvironment(root, 1)
    yield from _measure_supervisor(environment)
    yield from _measure_service(environment)
    for arguments in (["hook", "install"], ["hook", "status"], ["keygen", "key"], ["demo"]):
        (timing,) = time_interleaved(partial(_time_in_new_directory, environment, arguments), rounds=3)
        yield Row(f"`{' '.join(arguments)}`", format_seconds(timing.seconds))
    seconds = time_command([PI_BUNDLE, "freeze", root / "frozen"]).seconds
    size = sum(path.lstat().st_size for path in (root / "frozen").rglob("*"))
    yield Row("`freeze`", f"{format_seconds(seconds)}, {size / MIB:.0f} MiB on disk")


def _time_in_new_directory(environment: BenchmarkEnvironment, arguments: list[str]) -> Timing:
    return time_command([PI_BUNDLE, *arguments], environment.env, environment.create_directory())


def _measure_supervisor(environment: BenchmarkEnvironment) -> Iterator[Row]:
    jobs = (partial(time_command, [*prefix, "true"], environment.env) for prefix in (SUPERVISOR, []))
    yield measure_overhead("`run`: start and exit", *jobs, rounds=21, max_seconds=0.1)
    start_process = partial(subprocess.Popen, env=environment.env, **PIPES)
    echo = [sys.executable, "-c", ECHO, "--mode", "rpc"]
    with start_process([*SUPERVISOR, *echo]) as supervised, start_process(echo) as direct:
        jobs = (partial(time_call, _send_rpc_line, process) for process in (supervised, direct))
        yield measure_overhead("`run`: RPC round trip", *jobs, rounds=3_000, max_seconds=0.001)
    sizes = []
    for event_count in (10_000, 1_000_000):
        emitter = [sys.executable, "-c", EVENT_EMITTER.format(event_count=event_count), "--mode", "rpc"]
        with start_process([*SUPERVISOR, *emitter]) as process:
            next(line for line in process.stdout if line == b"done\n")
            sizes.append(_read_resident_mib(process))
    yield make_growth_row("`run`: memory at 10,000 and 1,000,000 events", *sizes)


def _send_rpc_line(process: subprocess.Popen[bytes]) -> None:
    process.stdin.write(b'{"id":"1","type":"get_state"}\n')
    process.stdin.flush()
    process.stdout.readline()


def _measure_service(environment: BenchmarkEnvironment) -> Iterator[Row]:
    with ServiceProcess(environment.env, environment.cwd) as service:
        seconds = statistics.median(time_call(_redact_secrets, service, [index]).seconds for index in range(2_000))
        yield make_target_row("`serve`: one line", format_seconds(seconds), "1 ms", is_met=seconds < 0.001)
        sizes = []
        for start, end in pairwise((0, *SECRET_COUNTS)):
            for indexes in batched(range(start, end), 1_000, strict=False):
                _redact_secrets(service, indexes)
            sizes.append(_read_resident_mib(service))
    yield make_growth_row(f"`serve`: memory at {SECRET_COUNTS[0]:,} and {SECRET_COUNTS[1]:,} secrets", *sizes)


def _redact_secrets(service: ServiceProcess, indexes: Sequence[int]) -> None:
    lines = (f"request {n} failed with 401 for password=Zq{n:07}x!vK in extensions/guard.ts:12\n" for n in indexes)
    if sum(service.send_request("redact", text="".join(lines))["counts"].values()) < len(indexes):
        raise RuntimeError("the service did not redact every secret")


def _read_resident_mib(process: subprocess.Popen[bytes]) -> float:
    return psutil.Process(process.pid).memory_info().rss / MIB
