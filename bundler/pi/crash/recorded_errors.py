"""Read the errors and notices that bundler/hosts/node/error-log.mjs recorded."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated

import msgspec

from bundler.files import Source
from bundler.limits import MAX_FAULTS
from bundler.model.faults import FaultKind
from bundler.pi.crash.raw_fault import RawFault
from bundler.pi.crash.stacks import RawError, RawFrame, parse_js_frame, parse_js_header
from bundler.pi.jsonl import read_lines
from bundler.pi.recorder_state import RecordedFrame


class _RecordedError(msgspec.Struct):
    kind: FaultKind
    message: str
    at: int
    count: Annotated[int, msgspec.Meta(ge=1, lt=2**53)] = 1
    extension: str | None = None
    event: str | None = None
    stack: str | None = None
    frames: list[RecordedFrame] = []


def read_recorded_errors(source: Source, *, since: int, loaded_at: int) -> list[RawFault]:
    """Return the distinct errors in `source` from time `since` on, oldest first. An unreadable `source` has none.

    A load error from before `loaded_at` is omitted, because the extensions have been reloaded since.
    """
    latest: dict[object, _RecordedError] = {}
    with suppress(OSError):
        for line in read_lines(source):
            with suppress(msgspec.ValidationError):
                error = msgspec.convert(line.record, _RecordedError)
                if error.at >= since and (error.kind != "extension-load" or error.at >= loaded_at):
                    latest[error.kind, error.extension, error.event, error.message] = error
    # The TUI also shows a failed compaction as a notice.
    compaction_messages = {error.message for error in latest.values() if error.kind == "compaction-failed"}
    errors = sorted(latest.values(), key=lambda error: error.at)
    notices = [error for error in errors if error.kind.endswith("-notice") and error.message not in compaction_messages]
    # Notices must not displace the errors, and a warning is dropped before an error notice.
    retained_notices = sorted(notices, key=lambda notice: notice.kind == "error-notice")[-MAX_FAULTS // 2 :]
    return [_to_raw_fault(error) for error in errors if not error.kind.endswith("-notice") or error in retained_notices]


def to_raw_frames(frames: Iterable[RecordedFrame]) -> list[RawFrame]:
    """Convert the recorder's `frames` to those of a parsed stack."""
    return [RawFrame(frame.function or None, frame.file, frame.line, frame.column) for frame in frames]


def _to_raw_fault(error: _RecordedError) -> RawFault:
    stack = error.stack or ""
    header = parse_js_header(stack.partition("\n")[0])
    # The message can contain lines that look like frames.
    frame_lines = stack.replace(error.message, "", 1).split("\n")
    frames = list(filter(None, map(parse_js_frame, frame_lines))) or to_raw_frames(error.frames)
    return RawFault(
        "recorder",
        error.kind,
        [RawError(header.error_class if header else None, error.message, frames)],
        extension=error.extension,
        event=error.event,
        repeats=error.count - 1,
        time=error.at,
    )
