"""Time `redact` against the kingfisher CLI and on dense input, and the start-up of the library."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import (
    MB,
    PI_BUNDLE,
    Timing,
    format_seconds,
    make_memory_row,
    make_ratio_row,
    measure_overhead,
    time_command,
    time_interleaved,
)
from benchmarks.logs import LAST_KEY, generate_agent_lines, generate_server_lines, write_log
from benchmarks.tables import Row, make_target_row

HEADER = ("Input", "Result", "Target")
# The least speed relative to kingfisher, by size in megabytes.
LOGS = (
    ("agent text", generate_agent_lines, {1: 3.5, 5: 3, 100: 1.2}),
    ("server logs", generate_server_lines, {1: 3.5, 5: 3, 100: 1}),
)
# Input that makes the detectors do the most work per byte, as found by fuzzing.
DENSE_UNITS = ("token:", "curl -u ", "password a1! ", 'pass 99"aaa1aaa', "dot ")
MAX_DENSE_RATIO = 20
KINGFISHER_FINDINGS_STATUS = 200


def measure_rows(root: Path) -> Iterator[Row]:
    kingfisher = shutil.which("kingfisher", path=Path(sys.executable).parent) or shutil.which("kingfisher")
    if kingfisher is None:
        raise RuntimeError("this benchmark needs kingfisher: pip install kingfisher-bin")
    timings = {}
    for name, generate_lines, targets in LOGS:
        for megabytes, target in targets.items():
            log = write_log(root / "input.log", generate_lines, megabytes * MB)
            command = [PI_BUNDLE, "redact", log]
            peer_command = [kingfisher, "scan", log, "--no-validate", "--no-update-check", "--jobs", "2"]
            _check_complete_scans(command, peer_command)
            time_peer = partial(time_command, peer_command, expected_status=KINGFISHER_FINDINGS_STATUS)
            timing, peer = time_interleaved(partial(time_command, command), time_peer, rounds=3)
            timings[name, megabytes], speed = timing, peer.seconds / timing.seconds
            result = f"{format_seconds(timing.seconds)}, {speed:.2f}× as fast"
            yield make_target_row(f"{megabytes} MB of {name}", result, f"{target}×", is_met=speed >= target)
    yield make_memory_row("Memory, at most", max(timing.peak_mib for timing in timings.values()))
    yield from _measure_dense_input(root, timings["agent text", 1], timings["agent text", 100])
    first_call, bare_python = (
        partial(time_command, [sys.executable, "-c", code])
        for code in ("import redaction; redaction.Redactor().text('ready')", "pass")
    )
    yield measure_overhead("Library import and first call", first_call, bare_python, rounds=9, max_seconds=0.06)


def _measure_dense_input(root: Path, one_megabyte: Timing, hundred_megabytes: Timing) -> Iterator[Row]:
    """Compare dense input with `one_megabyte` and `hundred_megabytes` of agent text."""
    timings = []
    for unit in DENSE_UNITS:
        (path := root / "dense.log").write_text(unit * (MB // len(unit)))
        timings.append(time_command([PI_BUNDLE, "redact", path]))
    yield make_ratio_row("1 MB of dense secrets", max(timings), one_megabyte, "agent text", MAX_DENSE_RATIO)
    ordinary_scan = Timing((hundred_megabytes.seconds - one_megabyte.seconds) / 99)
    dense_scan = Timing(max(timings).seconds - one_megabyte.seconds + ordinary_scan.seconds)
    yield make_ratio_row("The same, less start-up", dense_scan, ordinary_scan, "agent text", MAX_DENSE_RATIO)


def _check_complete_scans(command: list[object], peer_command: list[object]) -> None:
    """Check that each command finds the key on the last line, since one that stops early would appear fast."""
    with tempfile.TemporaryFile() as output:  # not a pipe: a child's peak memory includes this process's
        subprocess.run([*map(str, command)], stdout=output, stderr=subprocess.DEVNULL, check=True)
        output.seek(-100, os.SEEK_END)
        if b"SLACK_TOKEN=[secret-" not in output.read():
            raise RuntimeError("redact missed the key on the last line")
    if LAST_KEY.encode() not in subprocess.run([*map(str, peer_command)], capture_output=True).stdout:
        raise RuntimeError("kingfisher missed the key on the last line")
