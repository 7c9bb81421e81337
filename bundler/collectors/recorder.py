"""The recorder section: what the extension observed inside the selected Pi process."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from bundler.collectors.context import Context
from bundler.limits import MAX_FRAMES
from bundler.model.faults import Frame
from bundler.model.recorder import (
    ActiveHandle,
    ConnectionFailure,
    FlightRecord,
    LoadedExtension,
    LoopBlock,
    Operation,
    ResourceSample,
)
from bundler.privacy.scrubber import Scrubber
from redaction import Redacted

if TYPE_CHECKING:
    from bundler.pi.recorder_state import (
        RecordedBlock,
        RecordedConnectionFailure,
        RecordedExtension,
        RecordedFrame,
        RecordedHandle,
        RecordedOperation,
    )


def collect_recorder(context: Context) -> FlightRecord:
    """Return the redacted form of `context.recording`, or an empty section if there is none."""
    state, scrubber = context.recording, context.scrubber
    if state is None:
        return FlightRecord()
    session_id = context.session_id
    # A host's process has the operations of several sessions, as has a process that has switched sessions.
    is_shared = state.embedded or state.session_id != session_id

    def redact_operations(operations: Sequence[RecordedOperation]) -> tuple[Operation, ...]:
        relevant = (item for item in operations if not is_shared or item.session in (None, session_id))
        return tuple(_redact_operation(operation, scrubber) for operation in relevant)

    blocks = tuple(_redact_block(block, context) for block in state.blocks)
    # A blocked thread cannot update its list, and only the watchdog knows the current operation.
    blocked_operations = tuple(block.operation for block in blocks if block.is_ongoing and block.operation)
    return FlightRecord(
        status="partial" if state.unavailable else "ok",
        process=state.get_status(),
        pid=state.pid,
        exit_code=state.exit_code,
        started=state.since,
        updated=state.updated,
        mode=state.mode,
        embedded=state.embedded,
        run_count=state.run_count,
        pending=blocked_operations if state.is_blocked else redact_operations(state.pending),
        stalls=redact_operations(state.stalls),
        blocks=blocks,
        handles=tuple(_redact_handle(handle, context) for handle in state.handles),
        extensions=tuple(_redact_extension(extension, scrubber) for extension in state.extensions),
        samples=tuple(ResourceSample(**msgspec.structs.asdict(sample)) for sample in state.samples),
        connection_failure=_redact_connection_failure(state.connection_failure, scrubber),
        heap_limit_bytes=state.heap_limit_bytes,
        columns=state.columns,
        rows=state.rows,
        is_utf8_locale=state.is_utf8_locale,
        unavailable=tuple(state.unavailable),
    )


def _redact_extension_path(path: str, scrubber: Scrubber) -> Redacted:
    # Pi gives a built-in or inline extension a name, such as `builtin:mcp`, in place of a path.
    return scrubber.redact_name(path) if path.startswith(("builtin:", "<")) else scrubber.redact_path(path)


def _redact_operation(operation: RecordedOperation, scrubber: Scrubber) -> Operation:
    redact_name = scrubber.redact_tool_name if operation.kind == "tool" else scrubber.redact_name
    return Operation(
        kind=operation.kind,
        name=redact_name(operation.name) if operation.name else None,
        extension=_redact_extension_path(operation.extension, scrubber) if operation.extension else None,
        call_id=scrubber.redact_id(operation.call_id) if operation.call_id else None,
        stage=operation.stage,
        started=operation.started,
        duration_ms=operation.duration_ms,
        idle_ms=operation.idle_ms,
        output_idle_ms=operation.output_idle_ms,
        outcome=operation.outcome,
    )


def _redact_frames(frames: Sequence[RecordedFrame], context: Context) -> tuple[Frame, ...]:
    from bundler.collectors.fault_sources import redact_frames  # most recordings have no stack
    from bundler.pi.crash.recorded_errors import to_raw_frames

    return redact_frames(to_raw_frames(frames[:MAX_FRAMES]), context)


def _redact_block(block: RecordedBlock, context: Context) -> LoopBlock:
    operation = block.operation and msgspec.structs.replace(
        block.operation, started=block.started, duration_ms=block.duration_ms
    )
    return LoopBlock(
        started=block.started,
        duration_ms=block.duration_ms,
        is_ongoing=block.is_ongoing,
        cpu_percent=block.cpu_percent,
        operation=_redact_operation(operation, context.scrubber) if operation else None,
        frames=_redact_frames(block.frames, context),
        during_startup=block.during_startup,
    )


def _redact_connection_failure(
    failure: RecordedConnectionFailure | None, scrubber: Scrubber
) -> ConnectionFailure | None:
    if failure is None:
        return None
    code = scrubber.redact_public_name(failure.code)  # a constant of Node, OpenSSL or undici
    return ConnectionFailure(code=code, first_time=failure.first_time, last_time=failure.last_time)


def _redact_handle(handle: RecordedHandle, context: Context) -> ActiveHandle:
    frames = _redact_frames([handle.callback], context) if handle.callback else ()
    return ActiveHandle(
        type=context.scrubber.redact_name(handle.type), count=handle.count, callback=frames[0] if frames else None
    )


def _redact_extension(extension: RecordedExtension, scrubber: Scrubber) -> LoadedExtension:
    return LoadedExtension(
        path=_redact_extension_path(extension.path, scrubber),
        replaced_tools=tuple(map(scrubber.redact_name, extension.replaced_tools)),
        providers=tuple(map(scrubber.redact_name, extension.providers)),
        replaced_providers=tuple(map(scrubber.redact_name, extension.replaced_providers)),
        handler_count=extension.handler_count,
        handler_ms=extension.handler_ms,
        slowest_event=scrubber.redact_optional_name(extension.slowest_event),
        slowest_ms=extension.slowest_ms,
        tool_ms=extension.tool_ms,
    )
