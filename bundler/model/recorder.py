"""What the extension's flight recorder observed inside one Pi process. It holds no content."""

from typing import Literal

from bundler.model.base import Count, Integer, Name, Section, Time
from bundler.model.core import Model
from bundler.model.faults import Frame
from bundler.model.host import Mode

MIN_STALL_MS = 10_000
"""The time without progress after which a handler or a request counts as stalled."""

OperationKind = Literal[
    "handler", "command", "tool", "dialog", "request", "compaction", "retry", "run", "startup", "exit"
]
RequestStage = Literal["preparing", "connecting", "sending", "sent", "headers", "streaming"]
OperationOutcome = Literal["pending", "completed", "aborted", "failed"]
ProcessStatus = Literal["running", "suspended", "exited", "killed", "unknown"]
Capability = Literal["handlers", "sessions", "requests", "errors", "notices", "providers", "watchdog"]


class Operation(Model):
    """Something that Pi waits for. Durations exclude the time that the process was suspended or blocked."""

    kind: OperationKind
    """`run`: the agent loop. `startup`: loading extensions. `exit`: Pi has shut down and is still alive."""
    name: Name | None = None
    """The event, command, tool, dialog method or provider, or the reason for a compaction."""
    extension: Name | None = None
    """The path of the extension that owns it, or `builtin:<name>`."""
    call_id: Name | None = None
    stage: RequestStage | None = None
    """For a request. `preparing`: no HTTP request is open, as with credentials, a WebSocket or a retry delay."""
    started: Time
    duration_ms: Count = 0
    idle_ms: Count = 0
    """The time since its last progress: a new stage, a chunk, a tool's update, or a nested operation."""
    output_idle_ms: Count = 0
    """For a request: the time since the model's last output. Unlike `idle_ms`, a keep-alive does not reset it."""
    outcome: OperationOutcome = "pending"


class LoopBlock(Model):
    """A period in which the event loop did not run."""

    started: Time
    duration_ms: Count
    is_ongoing: bool = False
    """The loop was still blocked at collection, or when the process ended."""
    cpu_percent: Count | None = None
    """Near 0 for a synchronous system call, such as `execSync`."""
    operation: Operation | None = None
    """The latest operation that was pending."""
    frames: tuple[Frame, ...] = ()
    """Innermost first. Empty while the thread is in native code."""
    during_startup: bool = False


class ActiveHandle(Model):
    """Resources that keep the process alive after Pi has shut down."""

    type: Name
    """Node's name for the resource, such as `Timeout`."""
    count: Count = 1
    callback: Frame | None = None


class LoadedExtension(Model):
    path: Name
    """A path, or `builtin:<name>`."""
    replaced_tools: tuple[Name, ...] = ()
    """Pi's own tools that it replaces."""
    providers: tuple[Name, ...] = ()
    replaced_providers: tuple[Name, ...] = ()
    """Those of `providers` that were already defined."""
    handler_count: Count = 0
    """The number of completed calls of its event handlers."""
    handler_ms: Count = 0
    """The time in those calls, without dialogs and model requests."""
    slowest_event: Name | None = None
    slowest_ms: Count = 0
    tool_ms: Count = 0


class ResourceSample(Model):
    """The interval that ends at `time`. Intervals are merged as the process ages."""

    time: Time
    memory_bytes: Count
    """The resident set size."""
    heap_bytes: Count
    cpu_percent: Count
    """Of one core."""
    loop_delay_ms: Count
    """The longest event-loop delay."""


class ConnectionFailure(Model):
    """The latest error code with which an HTTP request to the model failed, and the period in which it recurred."""

    code: Name
    first_time: Time
    last_time: Time


class FlightRecord(Section):
    """`status` is `empty` if the recorder did not run, and `partial` if it lacked a capability."""

    process: ProcessStatus = "unknown"
    """At collection. `killed`: it ended with no `exit` event. `unknown`: it ran on another host."""
    pid: Count | None = None
    exit_code: Integer | None = None
    started: Time | None = None
    updated: Time | None = None
    mode: Mode | None = None
    embedded: bool = False
    run_count: Count = 0
    pending: tuple[Operation, ...] = ()
    """What Pi was waiting for at `updated`, oldest first."""
    stalls: tuple[Operation, ...] = ()
    """The latest handlers that ended, and other operations that were interrupted, after `MIN_STALL_MS` of idle time."""
    blocks: tuple[LoopBlock, ...] = ()
    handles: tuple[ActiveHandle, ...] = ()
    extensions: tuple[LoadedExtension, ...] = ()
    """In load order."""
    samples: tuple[ResourceSample, ...] = ()
    connection_failure: ConnectionFailure | None = None
    heap_limit_bytes: Count | None = None
    columns: Count | None = None
    rows: Count | None = None
    is_utf8_locale: bool | None = None
    unavailable: tuple[Capability, ...] = ()
    """What could not be instrumented in this version of Pi or its runtime."""
