"""Slowness, and high memory or CPU use, in a Pi process."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.error_format import describe_frame, shorten_path, strip_alias_numbers
from bundler.diagnose.operations import (
    describe_block_activity,
    find_block_location,
    get_block_culprit,
    is_loading_block,
    is_reportable_block,
)
from bundler.diagnose.pi_sources import EXTENSION_RUNNER
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.recorder import MIN_STALL_MS, FlightRecord
from bundler.text import format_byte_size, format_count, format_duration

_HIGH_MEMORY_BYTES = 1_000_000_000
_HIGH_HEAP_FRACTION = 0.85
_HIGH_CPU_PERCENT = 80
_MIN_HIGH_CPU_MS = 20_000
_SLOW_HANDLER_MS_PER_RUN = 3_000
_INSTALL_RECORDER = "`pi-bundle hook install` records the history, and the code that blocks Pi."


@rule("performance.blocked", section=3, layer="worker", stage=Stage.SETUP, explains=["performance.slow-handler"])
def check_performance_blocked(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi's event loop was blocked for seconds, and then ran again."""
    blocks = [block for block in context.bundle.recorder.blocks if not block.is_ongoing and is_reportable_block(block)]
    if not blocks:
        return
    block = max(blocks, key=lambda block: (not is_loading_block(block), block.duration_ms))
    culprit = get_block_culprit(block)
    frame = find_block_location(block)
    yield RuleMatch(
        f"{shorten_path(culprit)} froze Pi temporarily" if culprit else "Pi froze temporarily",
        f"The event loop was blocked for {format_duration(block.duration_ms)}"
        f"{f', in {describe_frame(frame)}' if frame else ''}.{describe_block_activity(block)}"
        + (f" That was the longest of {len(blocks)} blocks." if len(blocks) > 1 else ""),
        "Make that code asynchronous, or disable the extension." if culprit else "Try pi -ne, and a new session.",
        # On a busy machine, loading extensions alone can take this long.
        severity="info" if is_loading_block(block) else "warning",
        files=[culprit] if culprit else [],
        signature=[strip_alias_numbers(shorten_path(culprit or ""))],
        layer="extension" if culprit else None,
    )


@rule("performance.slow-handler", section=3, layer="extension", stage=Stage.SETUP, pi_source=[EXTENSION_RUNNER])
def check_performance_slow_handler(context: RuleContext) -> Iterator[RuleMatch]:
    """An extension's handlers delayed each run by 3 seconds on average, or one call took 10 seconds."""
    record = context.bundle.recorder
    for extension in record.extensions:
        is_always_slow = extension.handler_ms >= _SLOW_HANDLER_MS_PER_RUN * max(record.run_count, 1)
        if is_always_slow or extension.slowest_ms >= MIN_STALL_MS:
            name = shorten_path(extension.path)
            yield RuleMatch(
                f"The handlers of {name} are slow",
                f"Pi waited {format_duration(extension.handler_ms)} for them over "
                f"{format_count(record.run_count, 'run')}, not counting dialogs and model requests. The slowest call, "
                f"on {extension.slowest_event}, took {format_duration(extension.slowest_ms)}.",
                "Move the slow work out of the handler, or disable the extension. Compare with pi -ne.",
                severity="warning" if is_always_slow else "info",
                files=[extension.path],
                signature=[strip_alias_numbers(name), extension.slowest_event or ""],
            )


@rule("performance.high-memory", section=None, layer="worker", stage=Stage.SETUP)
def check_performance_high_memory(context: RuleContext) -> Iterator[RuleMatch]:
    """A Pi process of this project uses 1 GB of memory, or 85% of its heap limit."""
    record = context.bundle.recorder
    sizes = [process.memory_bytes or 0 for process in context.bundle.system.pi_processes if process.in_this_project]
    last = record.samples[-1] if record.samples else None
    # In a host's process, most of the memory may be the host's.
    memory_bytes = max([*sizes, last.memory_bytes if last and not record.embedded else 0])
    heap_limit = record.heap_limit_bytes
    is_heap_full = bool(last and heap_limit and last.heap_bytes >= _HIGH_HEAP_FRACTION * heap_limit)
    if memory_bytes < _HIGH_MEMORY_BYTES and not is_heap_full:
        return
    facts = [f"Its resident size is {format_byte_size(memory_bytes)}."] if memory_bytes else []
    if last and (is_heap_full or last.memory_bytes >= _HIGH_MEMORY_BYTES):
        first = record.samples[0]
        limit = f", of at most {format_byte_size(heap_limit)}" if heap_limit else ""
        facts.append(f"The JavaScript heap holds {format_byte_size(last.heap_bytes)}{limit}.")
        if last.memory_bytes > first.memory_bytes:
            facts.append(
                f"It grew from {format_byte_size(first.memory_bytes)} in {format_duration(last.time - first.time)}."
            )
    if session := context.bundle.timeline.session:
        facts.append(f"The session file has {format_byte_size(session.size)}.")
    yield RuleMatch(
        "Pi uses a lot of memory",
        " ".join(facts),
        "Restart Pi, with a new session if this one is large. If the memory grows again, compare with pi -ne."
        + ("" if record.samples else f" {_INSTALL_RECORDER}"),
        severity="warning",
    )


@rule("performance.high-cpu", section=None, layer="worker", stage=Stage.SETUP)
def check_performance_high_cpu(context: RuleContext) -> Iterator[RuleMatch]:
    """A Pi process of this project was using a whole core at collection, or did so for its last 20 seconds."""
    record = context.bundle.recorder
    busy_ms = 0 if record.embedded else _measure_busy_period(record)
    # The recorder's history is better evidence than one short measurement.
    is_recorded = record.process == "running" and not any(block.is_ongoing for block in record.blocks)
    processes = context.bundle.system.pi_processes
    busy = [
        process
        for process in processes
        if process.is_busy and process.in_this_project and not (is_recorded and process.pid == record.pid)
    ]
    if busy_ms >= _MIN_HIGH_CPU_MS:
        detail = f"It used over {_HIGH_CPU_PERCENT}% of a core for the last {format_duration(busy_ms)} of the record."
    elif busy:
        detail = f"Process {busy[0].pid} never slept while it was measured, and got {busy[0].cpu_percent}% of a core."
    else:
        return
    yield RuleMatch(
        "Pi uses a whole CPU core",
        detail,
        "If Pi is idle or unresponsive, compare with pi -ne and with a new session."
        + ("" if record.samples else f" {_INSTALL_RECORDER}"),
        severity="warning",
        confidence="likely" if busy_ms >= _MIN_HIGH_CPU_MS else "undetermined",
    )


def _measure_busy_period(record: FlightRecord) -> int:
    """Return the duration of the consecutive samples with high CPU use at the end of `record`."""
    samples = record.samples[:-1]  # the last one may cover only a moment
    idle_times = [sample.time for sample in samples if sample.cpu_percent < _HIGH_CPU_PERCENT]
    return samples[-1].time - max(idle_times, default=samples[0].time) if samples else 0
