"""Time `collect` against Pi, which opens the same session, and on inputs that are slow to redact."""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.environment import BenchmarkEnvironment
from benchmarks.harness import (
    MB,
    format_seconds,
    make_memory_row,
    make_ratio_row,
    measure_overhead,
    time_command,
    time_interleaved,
)
from benchmarks.tables import Row, make_target_row

HEADER = ("Input", "Result", "Target")
DESCRIPTIONS = {
    "a digit": "It stops after 3 tool calls",
    "a name": "It stops for Anika Oyelaran too",
    "a phone number": "It stops. Call 030 23125678",
}


def measure_rows(root: Path) -> Iterator[Row]:
    # Linux counts a parent's memory towards its child's peak, so these run before this process grows.
    memory_bound_rows = [*_measure_long_sessions(root), *_measure_long_errors(root)]
    typical = BenchmarkEnvironment(root / "typical", 2 * MB)
    yield from _measure_typical_session(typical, root)
    yield from memory_bound_rows
    yield from _measure_large_setups(typical, root)
    yield from _measure_descriptions(typical)


def _measure_typical_session(typical: BenchmarkEnvironment, root: Path) -> Iterator[Row]:
    from bundler.archive.receive import read_signed_contents

    (document := root / "bundle.json").write_bytes(read_signed_contents(typical.write_bundle()).document)
    floor_command = [sys.executable, "-P", Path(__file__).with_name("floor.py")]
    sparse = BenchmarkEnvironment(root / "sparse", 2 * MB, seed=2, content_scale=4)
    pi, collect, libraries, packing, sparse_pi, sparse_collect = time_interleaved(
        typical.time_pi_session_open,
        typical.time_collect,
        partial(time_command, floor_command),
        partial(time_command, [*floor_command, typical.session, document]),
        sparse.time_pi_session_open,
        sparse.time_collect,
        rounds=9,
    )
    yield make_ratio_row("2 MB session", collect, pi, "Pi", 0.9)
    yield make_ratio_row("Its library floor", libraries, pi, "Pi")
    yield make_ratio_row("Its packing floor", packing, pi, "Pi")
    yield make_ratio_row("2 MB of larger entries", sparse_collect, sparse_pi, "Pi", 0.9)


def _measure_long_sessions(root: Path) -> Iterator[Row]:
    long = BenchmarkEnvironment(root / "long", 100 * MB)
    collect, pi = time_interleaved(long.time_collect, long.time_pi_session_open, rounds=5)
    yield make_ratio_row("100 MB session", collect, pi, "Pi", 0.4)
    yield make_memory_row("Its memory", collect.peak_mib)
    longest = BenchmarkEnvironment(root / "longest", 1_000 * MB)
    (tenfold,) = time_interleaved(longest.time_collect, rounds=3)
    yield make_ratio_row("1 GB session", tenfold, collect, "100 MB", 10)
    yield make_memory_row("Its memory", tenfold.peak_mib)
    shutil.rmtree(longest.root)


def _measure_long_errors(root: Path) -> Iterator[Row]:
    for source in ("provider", "program"):
        environment = BenchmarkEnvironment(root / source, 1)
        environment.write_long_errors(1_000, is_from_provider=source == "provider")
        ((seconds, peak_mib),) = time_interleaved(environment.time_collect, rounds=3)
        result, is_met = f"{format_seconds(seconds)}, {peak_mib:.0f} MiB", seconds < 2 and peak_mib < 100
        yield make_target_row(f"1,000 long {source} errors", result, "2 s, 100 MiB", is_met=is_met)


def _measure_large_setups(typical: BenchmarkEnvironment, root: Path) -> Iterator[Row]:
    packages = BenchmarkEnvironment(root / "packages", 1).add_packages(10).write_unmatched_error()
    cold, warm = time_interleaved(packages.time_cold_collect, packages.time_collect, rounds=5)
    yield make_ratio_row("Cold cache, an error, ten packages", cold, warm, "warm", 2)
    skills = BenchmarkEnvironment(root / "skills", 2 * MB).add_skills(1_000)
    yield measure_overhead("1,000 skills", skills.time_collect, typical.time_collect, rounds=9, max_seconds=0.1)
    sessions = BenchmarkEnvironment(root / "sessions", 2 * MB).add_old_sessions(10_000)
    many, one = time_interleaved(sessions.time_collect, typical.time_collect, rounds=3)
    yield make_ratio_row("10,000 old sessions", many, one, "none")


def _measure_descriptions(typical: BenchmarkEnvironment) -> Iterator[Row]:
    jobs = (partial(typical.time_collect, "--describe", text) for text in DESCRIPTIONS.values())
    baseline, *timings = time_interleaved(typical.time_collect, *jobs, rounds=3)
    for content, timing in zip(DESCRIPTIONS, timings, strict=True):
        yield make_ratio_row(f"Description with {content}", timing, baseline, "none")
