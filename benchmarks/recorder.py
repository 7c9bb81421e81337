"""Measure what the extension adds to Pi: start-up time, time per turn and memory, and the delay of a crash bundle."""

import json
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.harness import MIB, Timing, format_seconds, make_memory_row, measure_overhead, time_call
from benchmarks.tables import VERSION_HEADER, Row, compare_pi_versions, make_target_row
from bundler.hosts.extension import install_extension
from tests.support.environment import PiEnvironment
from tests.support.live import VERSIONS, LivePi
from tests.support.provider import make_text_step, make_tool_call_step

HEADER = VERSION_HEADER
TIMED_STARTS = 61
TIMED_TURNS = 100
CHUNKS_PER_REPLY = 200
LONG_RUN_TURNS = 10_000
MAX_HEAP_GROWTH_MIB = 2
TURNS_PER_SESSION = 50
# Every streamed chunk passes through a handler, which is the recorder's most frequent path.
HANDLERS = 'for (const name of ["context", "message_update", "tool_call", "turn_end"]) pi.on(name, async () => {});'
STREAMING_PROVIDER = """
const faux = fauxProvider({ provider: "faux", models: [{ id: "m" }], tokenSize: { min: 1, max: 1 } });
pi.registerProvider(faux.provider);
pi.on("input", ({ text }) => void faux.setResponses([fauxAssistantMessage("word".repeat(Number(text)))]));
"""
MEMORY_COMMAND = """
const getUsage = () => (gc(), gc(), JSON.stringify(process.memoryUsage()));
pi.registerCommand("memory", { handler: (_, ctx) => ctx.ui.notify(getUsage()) });
"""
CRASH = 'pi.on("agent_settled", () => void setTimeout(() => { throw new Error(`at=${Date.now()}`); }));'


def measure_rows(root: Path) -> Iterator[Sequence[str]]:
    return compare_pi_versions(_measure_version, root)


def _measure_version(pi: LivePi, root: Path) -> Iterator[Row]:
    with (
        closing(PiEnvironment(pi.executable, root / "baseline")) as baseline,
        closing(PiEnvironment(pi.executable, root / "recorded")) as recorded,
    ):
        install_extension(recorded.agent)
        for environment in (baseline, recorded):
            environment.write_extension("handlers.js", HANDLERS + MEMORY_COMMAND)
            environment.env["NODE_OPTIONS"] = "--expose-gc"
        jobs = (partial(_time_first_response, environment) for environment in (recorded, baseline))
        yield measure_overhead("Pi's start", *jobs, rounds=TIMED_STARTS, max_seconds=0.025)
        yield from _measure_turns_and_memory(baseline, recorded)
        yield _compare_heap_growth(pi, baseline, recorded)
        yield _measure_crash_to_bundle(recorded)


def _time_first_response(environment: PiEnvironment) -> Timing:
    started = time.perf_counter()
    environment.start_pi("rpc")
    environment.send_request("1", "get_state")
    seconds = time.perf_counter() - started
    environment.wait_for_exit()
    return Timing(seconds)


def _start_with_streaming_model(environment: PiEnvironment) -> None:
    """Start Pi with an instant model that replies to the prompt N with N chunks."""
    imports = 'import { fauxAssistantMessage, fauxProvider } from "@earendil-works/pi-ai";'
    environment.write_extension("model.js", STREAMING_PROVIDER, imports)
    environment.start_pi("rpc", "--provider", "faux", "--model", "m")


def _read_memory_usage(environment: PiEnvironment) -> dict[str, int]:
    return json.loads(environment.send_prompt("m", "/memory", until="extension_ui_request")["message"])


def _time_turn(environment: PiEnvironment) -> Timing:
    environment.set_provider_script(make_tool_call_step("read", path="ledger.txt"), make_text_step())
    return time_call(environment.send_prompt, "p", str(CHUNKS_PER_REPLY))


def _measure_turns_and_memory(baseline: PiEnvironment, recorded: PiEnvironment) -> Iterator[Row]:
    """Time a tool call and a reply over HTTP, and then a reply of many chunks. Both models have no latency."""
    for label, start_pi in (
        ("A turn with a tool call", lambda environment: environment.start_pi("rpc")),
        (f"A reply of {CHUNKS_PER_REPLY} chunks", _start_with_streaming_model),
    ):
        for environment in (baseline, recorded):
            start_pi(environment)
        added_bytes = _read_memory_usage(recorded)["rss"] - _read_memory_usage(baseline)["rss"]
        jobs = (partial(_time_turn, environment) for environment in (recorded, baseline))
        yield measure_overhead(label, *jobs, rounds=TIMED_TURNS, max_seconds=0.01)
        for environment in (baseline, recorded):
            environment.wait_for_exit()
    yield make_memory_row("Added memory", added_bytes / MIB, 20)


def _measure_heap_growth(environment: PiEnvironment) -> float:
    """Return the MiB by which the live heap grows in the last nine tenths of a long run."""
    heap_sizes = []
    _start_with_streaming_model(environment)
    for turn in range(1, LONG_RUN_TURNS + 1):
        environment.send_prompt("p", "1")
        if turn % TURNS_PER_SESSION == 0:
            environment.send_request("n", "new_session")
        if turn in (LONG_RUN_TURNS // 10, LONG_RUN_TURNS):
            heap_sizes.append(_read_memory_usage(environment)["heapUsed"] / MIB)
    environment.wait_for_exit()
    return heap_sizes[1] - heap_sizes[0]


def _compare_heap_growth(pi: LivePi, baseline: PiEnvironment, recorded: PiEnvironment) -> Row:
    """Pi itself retains memory for each new session, so its own growth is subtracted."""
    label = f"Heap growth over {LONG_RUN_TURNS:,} turns"
    if pi.version != VERSIONS[-1]:
        return Row(label, "Not measured", "Flat")
    growth = _measure_heap_growth(recorded) - _measure_heap_growth(baseline)
    return make_target_row(label, f"{growth:+.1f} MiB", "Flat", is_met=growth < MAX_HEAP_GROWTH_MIB)


def _measure_crash_to_bundle(environment: PiEnvironment) -> Row:
    environment.write_extension("faulty.ts", CRASH)
    delays = []
    for attempt in range(4):
        directory = environment.root / f"crashes-{attempt}"
        environment.env["PI_BUNDLE_DIR"] = str(directory)
        environment.start_pi("rpc")
        environment.send_commands({"type": "prompt", "message": "go"})
        environment.proc.wait()
        environment.wait_for_exit()
        crash_time = int((environment.root / "stderr.txt").read_text().rpartition("Error: at=")[2][:13]) / 1000
        (bundle,) = directory.glob("*.zip")
        delays.append(bundle.stat().st_mtime - crash_time)
    delay = statistics.median(delays[1:])
    return make_target_row("From a crash to its bundle", format_seconds(delay), "1 s", is_met=delay < 1)
