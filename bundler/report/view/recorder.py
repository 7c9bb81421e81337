"""Describe the flight recorder's operations and resource history."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from bundler.diagnose.operations import describe_operation
from bundler.model.recorder import FlightRecord, LoopBlock, Operation
from bundler.report.view.fields import describe_fields, join_nonempty
from bundler.report.view.stacks import FrameView, build_frame_view
from bundler.text import format_byte_size, format_duration, format_timestamp


class OperationView(NamedTuple):
    """A pending or stalled operation, or a period in which the event loop was blocked."""

    state: Literal["pending", "stalled", "blocked"]
    subject: str
    details: str
    started: int
    duration_ms: int
    is_ongoing: bool
    call_id: str | None
    frames: list[FrameView]

    @property
    def summary(self) -> str:
        """The subject and the duration, such as `the bash tool, for 5 min`."""
        return f"{self.subject}, for {format_duration(self.duration_ms)}"


class ResourceSeries(NamedTuple):
    label: str
    values: list[int]
    """One value for each of `FlightRecord.samples`."""
    summary: str
    full_scale: int
    """The value at the top of a chart. It has a minimum, so that an idle process does not look saturated."""


def describe_operations(record: FlightRecord) -> list[OperationView]:
    """Return the operations and loop blocks of `record`: the ended ones, then the ongoing ones, each oldest first."""
    views = [
        *(_build_operation_view(operation, "stalled") for operation in record.stalls),
        *(_build_operation_view(operation, "pending") for operation in record.pending),
        *map(_build_block_view, record.blocks),
    ]
    return sorted(views, key=lambda view: (view.is_ongoing, view.started))


def list_resource_series(record: FlightRecord) -> list[ResourceSeries]:
    """Return the history of memory, heap, CPU and event-loop delay in `record`, or nothing if it has no samples."""
    samples = record.samples
    if not samples:
        return []
    return [
        _build_series("Memory", [sample.memory_bytes for sample in samples], format_byte_size),
        _build_series("Heap", [sample.heap_bytes for sample in samples], format_byte_size),
        _build_series("CPU", [sample.cpu_percent for sample in samples], "{}%".format, 100),
        _build_series("Loop delay", [sample.loop_delay_ms for sample in samples], format_duration, 1_000),
    ]


def get_history_range(record: FlightRecord) -> tuple[int, int]:
    """Return the first and last timestamps that the samples of `record` cover. `record` must have a sample."""
    timestamps = [sample.time for sample in record.samples]
    return min(record.started or timestamps[0], *timestamps), max(timestamps)


def format_history_range(record: FlightRecord) -> str:
    """Return `get_history_range` of `record` as text."""
    start, end = get_history_range(record)
    return f"{format_duration(end - start)} up to {format_timestamp(end)}"


def _build_series(
    label: str, values: list[int], format_unit: Callable[[int], str], min_full_scale: int = 1
) -> ResourceSeries:
    first, peak, last = map(format_unit, (values[0], max(values), values[-1]))
    return ResourceSeries(label, values, f"first {first}, peak {peak}, last {last}", max(*values, min_full_scale))


def _build_operation_view(operation: Operation, state: Literal["pending", "stalled"]) -> OperationView:
    fields = describe_fields(operation, "kind", "name", "extension", "call_id", "started", "duration_ms")
    return OperationView(
        state=state,
        subject=describe_operation(operation),
        details=join_nonempty(_describe_owner(operation), *fields),
        started=operation.started,
        duration_ms=operation.duration_ms,
        is_ongoing=state == "pending",
        call_id=operation.call_id,
        frames=[],
    )


def _build_block_view(block: LoopBlock) -> OperationView:
    operation = block.operation
    fields = describe_fields(block, "started", "duration_ms", "operation", "frames")
    return OperationView(
        state="blocked",
        subject="a blocked event loop",
        details=join_nonempty(
            operation and f"during {describe_operation(operation)}", operation and _describe_owner(operation), *fields
        ),
        started=block.started,
        duration_ms=block.duration_ms,
        is_ongoing=block.is_ongoing,
        call_id=operation.call_id if operation else None,
        frames=[build_frame_view(frame) for frame in block.frames],
    )


def _describe_owner(operation: Operation) -> str:
    """`describe_operation` gives only the file name."""
    return f"in {operation.extension}" if operation.extension else ""
