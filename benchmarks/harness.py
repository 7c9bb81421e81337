"""Time processes and calls."""

import math
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.tables import Row, make_target_row

PI_BUNDLE = shutil.which("pi-bundle", path=Path(sys.executable).parent) or "pi-bundle"
KB, MB, MIB = 1_000, 1_000_000, 2**20
_MEDIAN_INTERVAL_FACTOR = 1.57  # times IQR / sqrt(n), it gives the 95% confidence interval of a median


class Timing(NamedTuple):
    seconds: float
    peak_mib: float = 0
    """The peak resident memory of the largest process."""


type Job = Callable[[], Timing]


def time_command(
    command: Sequence[object], env: Mapping[str, str] | None = None, cwd: Path | None = None, expected_status: int = 0
) -> Timing:
    """Time `command` with `env` in `cwd`, with no input or output.

    Raises `CalledProcessError` unless it exits with `expected_status`, as a command that fails would appear fast.
    """
    arguments, devnull = [*map(str, command)], subprocess.DEVNULL
    started = time.perf_counter()
    process = subprocess.Popen(arguments, env=env, cwd=cwd, stdin=devnull, stdout=devnull, stderr=devnull)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != expected_status:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return Timing(seconds, usage.ru_maxrss / (MIB if sys.platform == "darwin" else 2**10))


def time_call(function: Callable[..., object], *arguments: object, **keywords: object) -> Timing:
    """Time `function` with `arguments` and `keywords` in this process."""
    started = time.perf_counter()
    function(*arguments, **keywords)
    return Timing(time.perf_counter() - started)


def time_interleaved(*jobs: Job, rounds: int) -> list[Timing]:
    """Return the median time and the peak memory of each of `jobs` over `rounds` rounds."""
    return [
        Timing(statistics.median(run.seconds for run in runs), max(run.peak_mib for run in runs))
        for runs in zip(*_run_rounds(jobs, rounds), strict=True)
    ]


def measure_overhead(label: str, job: Job, baseline: Job, *, rounds: int, max_seconds: float) -> Row:
    """Return the row `label` with the median time that `job` takes beyond `baseline`, and its confidence interval."""
    differences = [first.seconds - second.seconds for first, second in _run_rounds([job, baseline], rounds)]
    lower_quartile, median, upper_quartile = statistics.quantiles(differences)
    margin = _MEDIAN_INTERVAL_FACTOR * (upper_quartile - lower_quartile) / math.sqrt(rounds)
    decimals = max(0, 2 - math.floor(math.log10(max_seconds * 1000)))
    result = f"{median * 1000:+.{decimals}f}±{margin * 1000:.{decimals}f} ms"
    return make_target_row(label, result, format_seconds(max_seconds), is_met=median <= max_seconds)


def make_ratio_row(label: str, timing: Timing, baseline: Timing, baseline_name: str, target: float = math.inf) -> Row:
    """Return the row `label` with `timing` and its ratio to `baseline`. The ratio should not exceed `target`."""
    ratio = timing.seconds / baseline.seconds
    result = f"{format_seconds(timing.seconds)}, {ratio:.{2 if ratio < 10 else 1}f}× {baseline_name}"
    return make_target_row(label, result, f"{target}×" if target < math.inf else "", is_met=ratio <= target)


def make_memory_row(label: str, mebibytes: float, max_mebibytes: int = 100) -> Row:
    """Return the row `label` for `mebibytes` of memory, which should not exceed `max_mebibytes`."""
    return make_target_row(label, f"{mebibytes:.0f} MiB", f"{max_mebibytes} MiB", is_met=mebibytes <= max_mebibytes)


def make_growth_row(label: str, early_mib: float, late_mib: float) -> Row:
    """Return the row `label` for a memory use that should grow by at most a quarter, from `early_mib` to `late_mib`."""
    return make_target_row(
        label, f"{early_mib:.0f} and {late_mib:.0f} MiB", "Flat", is_met=late_mib <= 1.25 * early_mib
    )


def format_seconds(seconds: float) -> str:
    """Return `seconds` in seconds or milliseconds, with three significant digits."""
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def _run_rounds(jobs: Sequence[Job], rounds: int) -> list[list[Timing]]:
    """The jobs alternate, so that a change in machine load affects them equally. A warm-up round is discarded."""
    return [[job() for job in jobs] for _ in range(rounds + 1)][1:]
