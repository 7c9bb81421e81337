"""Read the state files of the flight recorder, which bundler/hosts/node/flight-recorder.mjs writes."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from bundler.files import read_bytes
from bundler.limits import MAX_CONFIG_BYTES
from bundler.model.base import MAX_TIMESTAMP_MS
from bundler.model.host import Mode
from bundler.model.recorder import (
    MIN_STALL_MS,
    Capability,
    OperationKind,
    OperationOutcome,
    ProcessStatus,
    RequestStage,
)
from bundler.pi.recorder_files import get_recorder_directory

_START_TIME_TOLERANCE_MS = 5_000
_READ_ATTEMPTS = 3

_Number = Annotated[int, msgspec.Meta(ge=0, le=MAX_TIMESTAMP_MS)]


class RecordedFrame(msgspec.Struct):
    function: str | None = None
    file: str | None = None
    line: _Number | None = None
    column: _Number | None = None


class RecordedOperation(msgspec.Struct, rename="camel"):
    kind: OperationKind
    name: str | None = None
    extension: str | None = None
    call_id: str | None = None
    session: str | None = None
    stage: RequestStage | None = None
    started: _Number = 0
    duration_ms: _Number = 0
    idle_ms: _Number = 0
    output_idle_ms: _Number = 0
    outcome: OperationOutcome = "pending"


class RecordedBlock(msgspec.Struct, rename="camel"):
    started: _Number
    duration_ms: _Number
    is_ongoing: bool
    during_startup: bool = False
    cpu_percent: _Number | None = None
    operation: RecordedOperation | None = None
    frames: list[RecordedFrame] = []


class RecordedHandle(msgspec.Struct):
    type: str
    count: _Number = 1
    callback: RecordedFrame | None = None


class RecordedExtension(msgspec.Struct, rename="camel"):
    path: str
    replaced_tools: list[str] = []
    providers: list[str] = []
    replaced_providers: list[str] = []
    handler_count: _Number = 0
    handler_ms: _Number = 0
    slowest_event: str | None = None
    slowest_ms: _Number = 0
    tool_ms: _Number = 0


class RecordedSample(msgspec.Struct, rename="camel"):
    time: _Number
    memory_bytes: _Number
    heap_bytes: _Number
    cpu_percent: _Number
    loop_delay_ms: _Number


class RecordedConnectionFailure(msgspec.Struct, rename="camel"):
    code: str
    first_time: _Number
    last_time: _Number


class ProcessState(msgspec.Struct, rename="camel"):
    """The unredacted state of one Pi process. Most fields correspond to those of `FlightRecord`."""

    v: Literal[1]
    host: str
    pid: Annotated[int, msgspec.Meta(gt=0, lt=2**31)]
    since: _Number
    updated: _Number
    cwd: str
    session: str | None = None
    """The current session's file, which may not exist yet. None with `--no-session`."""
    session_id: str | None = None
    session_ids: list[str] = []
    exit_code: Annotated[int, msgspec.Meta(ge=-(2**32), le=2**32)] | None = None
    mode: Mode | None = None
    embedded: bool = False
    run_count: _Number = 0
    loaded_at: _Number = 0
    """When the extensions were last reloaded."""
    pending: list[RecordedOperation] = []
    stalls: list[RecordedOperation] = []
    blocks: list[RecordedBlock] = []
    handles: list[RecordedHandle] = []
    extensions: list[RecordedExtension] = []
    samples: list[RecordedSample] = []
    connection_failure: RecordedConnectionFailure | None = None
    heap_limit_bytes: _Number | None = None
    columns: _Number | None = None
    rows: _Number | None = None
    is_utf8_locale: bool | None = None
    unavailable: list[Capability] = []

    @property
    def is_blocked(self) -> bool:
        return any(block.is_ongoing for block in self.blocks)

    @property
    def is_stalled(self) -> bool:
        """Whether the event loop is blocked, or a handler, a request or the start-up is making no progress."""
        waits = (operation for operation in self.pending if operation.kind in ("handler", "request", "startup"))
        return self.is_blocked or any(operation.idle_ms >= MIN_STALL_MS for operation in waits)

    def get_status(self) -> ProcessStatus:
        """Return whether the process that wrote this state is still running."""
        import socket

        import psutil

        if self.exit_code is not None:
            return "exited"
        if self.host != socket.gethostname():
            return "unknown"
        try:
            process = psutil.Process(self.pid)
            is_reused_pid = process.create_time() * 1000 > self.updated + _START_TIME_TOLERANCE_MS
            status = process.status()
        except psutil.NoSuchProcess:
            return "killed"
        except psutil.Error:
            return "unknown"
        if is_reused_pid or status == psutil.STATUS_ZOMBIE:
            return "killed"
        return "suspended" if status == psutil.STATUS_STOPPED else "running"


def read_process_states(agent_dir: Path) -> list[ProcessState]:
    """Return the valid states under `agent_dir`, most recently started first."""
    paths = set((get_recorder_directory(agent_dir) / "processes").glob("*.json"))
    states = []
    for path in paths:
        if path.name.endswith(".blocks.json") or not (state := _read_json(path, ProcessState)):
            continue
        if (blocks_path := path.with_suffix(".blocks.json")) in paths:
            state.blocks = _read_json(blocks_path, list[RecordedBlock]) or []
        for block in state.blocks:
            # If the process exits just after a block, only the main thread's last write shows that it ended.
            block.is_ongoing &= state.updated <= block.started + block.duration_ms
        states.append(state)
    return sorted(states, key=lambda state: state.since, reverse=True)


def _read_json[T](path: Path, expected_type: type[T]) -> T | None:
    # The recorder overwrites the file in place, so a read can overlap a write.
    for _ in range(_READ_ATTEMPTS):
        with suppress(OSError, ValueError, RecursionError):
            return msgspec.json.decode(read_bytes(path, MAX_CONFIG_BYTES), type=expected_type)
    return None
