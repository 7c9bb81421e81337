"""Time `triage` against one `collect`, and measure its memory."""

import json
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.environment import BenchmarkEnvironment
from benchmarks.harness import (
    KB,
    MB,
    PI_BUNDLE,
    Timing,
    make_growth_row,
    make_ratio_row,
    time_command,
    time_interleaved,
)
from benchmarks.tables import Row
from bundler.archive.pack import pack_bundle
from bundler.archive.receive import read_signed_contents

HEADER = ("Bundles", "Result", "Target")
BUNDLE_COUNT = 1_000
MAX_COLLECT_RATIO = 25


def measure_rows(root: Path) -> Iterator[Row]:
    # Linux counts a parent's memory towards its child's peak, so small bundles are measured first.
    small = BenchmarkEnvironment(root / "small", 10 * KB)
    usual, tenfold = (_time_complete_triage(small, count) for count in (BUNDLE_COUNT, 10 * BUNDLE_COUNT))
    yield make_ratio_row("10,000 of 10 KB sessions", tenfold, usual, "1,000", 10)
    yield make_growth_row("Memory for 1,000 and 10,000", usual.peak_mib, tenfold.peak_mib)
    for megabytes in (1, 2):
        environment = BenchmarkEnvironment(root / str(megabytes), megabytes * MB)
        time_ten = partial(environment.time_pi_bundle, "triage", _write_bundles(environment, 10))
        collect, ten = time_interleaved(environment.time_collect, time_ten, rounds=5)
        timing = environment.time_pi_bundle("triage", _write_bundles(environment, BUNDLE_COUNT))
        yield make_ratio_row(f"1,000 of {megabytes} MB sessions", timing, collect, "`collect`", MAX_COLLECT_RATIO)
    yield make_ratio_row("10 of 2 MB sessions", ten, collect, "`collect`")


def _time_complete_triage(environment: BenchmarkEnvironment, bundle_count: int) -> Timing:
    command = [PI_BUNDLE, "triage", _write_bundles(environment, bundle_count), "--json"]
    if json.loads(subprocess.check_output(command))["total"] != bundle_count:
        raise RuntimeError(f"triage did not count all {bundle_count} bundles")
    return time_command(command)


def _write_bundles(environment: BenchmarkEnvironment, bundle_count: int) -> Path:
    """Return a directory of `bundle_count` bundles of `environment`, each with its own digest and key."""
    signed, directory = read_signed_contents(environment.write_bundle()), environment.create_directory()
    for index in range(bundle_count):
        (directory / f"{index}.zip").write_bytes(pack_bundle(signed.document, f"{signed.summary}{index}\n").data)
    return directory
