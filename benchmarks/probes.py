"""Time the commands that start Pi: `doctor`, `bisect` and `replay`."""

import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import PI_BUNDLE, format_seconds, make_ratio_row, time_command, time_interleaved
from benchmarks.tables import VERSION_HEADER, Row, compare_pi_versions, make_target_row
from tests.support.environment import PiEnvironment
from tests.support.live import LivePi
from tests.support.replays import make_long_faulty_session, write_session_bundle
from tests.support.sessions import encode_jsonl

HEADER = VERSION_HEADER
HEALTHY_EXTENSION = 'pi.on("turn_end", () => {});'
# It exits from a timer, so that nothing names it and the whole search is needed.
FAULTY_EXTENSION = 'pi.on("session_start", () => void setTimeout(() => process.exit(7), 50));'
MAX_BISECT_RUNS = {3: None, 24: 9, 240: None}
"""The target for each number of extensions."""
MAX_MINIMIZED_ENTRIES = 6


def measure_rows(root: Path) -> Iterator[Sequence[str]]:
    return compare_pi_versions(_measure_version, root)


def _measure_version(pi: LivePi, root: Path) -> Iterator[Row]:
    with closing(PiEnvironment(pi.executable, root / "pi")) as environment:
        yield _measure_doctor(environment)
        yield from _measure_replay(environment)
        for extension_count, max_runs in MAX_BISECT_RUNS.items():
            yield _measure_bisect(environment, extension_count, max_runs)


def _run_json_command(environment: PiEnvironment, *arguments: object) -> tuple[dict[str, Any], str]:
    """Return the parsed output of the command `arguments`, and its formatted duration."""
    command, started = [PI_BUNDLE, *arguments, "--pi", environment.pi, "--json"], time.perf_counter()
    output = subprocess.check_output(command, env=environment.env, cwd=environment.cwd, stderr=subprocess.DEVNULL)
    return json.loads(output), format_seconds(time.perf_counter() - started)


def _measure_doctor(environment: PiEnvironment) -> Row:
    """The provider of `environment` is on loopback."""
    environment.write_extension("tool-0.ts", HEALTHY_EXTENSION)
    report, _ = _run_json_command(environment, "doctor")
    if {check["state"] for check in report["checks"] if check["label"] != "MCP"} != {"passed"}:
        raise RuntimeError("a check of the healthy Pi did not pass")
    run = partial(time_command, env=environment.env, cwd=environment.cwd)
    startup, doctor = time_interleaved(
        partial(run, [environment.pi, "--mode", "rpc", "--no-session"]),
        partial(run, [PI_BUNDLE, "doctor", "--pi", environment.pi]),
        rounds=7,
    )
    return make_ratio_row("Healthy `doctor`", doctor, startup, "Pi", 2)


def _measure_replay(environment: PiEnvironment) -> Iterator[Row]:
    session = encode_jsonl(*make_long_faulty_session(environment.root).records)
    bundle = write_session_bundle(environment.root, session, environment.pi)
    (complete, run_duration), (minimized, duration) = (
        _run_json_command(environment, "replay", bundle, option) for option in ("--run", "--minimize")
    )
    if {complete["outcome"], minimized["outcome"]} != {"reproduced"}:
        raise RuntimeError(f"the fault did not reproduce: {minimized['reason']}")
    yield Row("`replay --run`, 1,000 entries", run_duration)
    result, is_met = f"{duration}, {minimized['entries']} entries", minimized["entries"] <= MAX_MINIMIZED_ENTRIES
    yield make_target_row("`replay --minimize`", result, f"{MAX_MINIMIZED_ENTRIES} entries", is_met=is_met)


def _measure_bisect(environment: PiEnvironment, extension_count: int, max_runs: int | None) -> Row:
    culprit_name = f"tool-{extension_count * 3 // 4}.ts"
    for name in (f"tool-{index}.ts" for index in range(extension_count)):
        environment.write_extension(name, FAULTY_EXTENSION if name == culprit_name else HEALTHY_EXTENSION)
    report, duration = _run_json_command(environment, "bisect")
    if [culprit["name"] for culprit in report["culprits"]] != [culprit_name]:
        raise RuntimeError(f"bisect did not find the culprit: {report['outcome']}")
    label, result = f"`bisect`, {extension_count} extensions", f"{duration}, {report['run_count']} runs"
    if max_runs is None:
        return Row(label, result)
    return make_target_row(label, result, f"{max_runs} runs", is_met=report["run_count"] <= max_runs)
