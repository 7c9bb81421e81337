"""Read the host's event log, and the extension's log of the selected session."""

import os
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from bundler.collectors.context import Context
from bundler.collectors.timeline.builder import redact_optional_id
from bundler.errors import BundleError
from bundler.files import Source, make_file_error
from bundler.limits import MAX_HOST_EVENTS
from bundler.model.base import parse_time, parse_version_string
from bundler.model.host import HostEvent
from bundler.pi.json_values import Record
from bundler.pi.jsonl import REFORMATTED_MESSAGE, is_reformatted, parse_line, read_lines
from bundler.pi.recorder_files import get_recorder_log_path
from redaction import Redacted

if TYPE_CHECKING:
    from bundler.pi.host_log import HostLogRecord

_NOT_A_LOG_MESSAGE = 'no line is a host event such as {"v":1,"event":"reload"}'
# Numbers, booleans and enums that `HostLogRecord` has validated.
_VERBATIM_FIELDS = (
    *("event", "recorder", "generation", "from_generation", "role", "outcome", "via", "reason"),
    *("running", "count", "mode", "embedded", "trusted", "bound"),
)


def collect_host_events(context: Context) -> tuple[list[HostEvent], int]:
    """Return the latest events of both logs, oldest first, and the number of lines that are not events.

    Raises `BundleError` if the `host_events` of `context.request` is not a host-event log.
    """
    source = context.request.host_events
    rows = _read_recorder_log(context)
    if source is not None:
        try:
            host_rows = _read_host_log(source)
        except OSError as error:
            raise make_file_error("--host-events", source, error) from None
        serialized_rows = {str(row) for row in host_rows}  # the user may have named the extension's own log
        rows = [row for row in rows if str(row) not in serialized_rows] + host_rows
    if not rows:
        return [], 0

    from bundler.pi.host_log import parse_record

    events = [_redact_event(record, context) for row in rows if (record := parse_record(row))]
    if all(event.time is not None for event in events):
        events.sort(key=lambda event: event.time or 0)
    return events, len(rows) - len(events)


def _read_recorder_log(context: Context) -> list[Record]:
    if context.session_id is None:
        return []
    log = get_recorder_log_path(context.layout.agent_dir, context.session_id)
    try:
        return _read_latest_records(log)
    except OSError:
        return []


def _read_host_log(source: Source) -> list[Record]:
    rows = _read_latest_records(source)
    versions = {row["v"] for row in rows if "event" in row and type(row.get("v")) in (int, float)}
    name = "--host-events" if isinstance(source, bytes) else f"--host-events {os.fspath(source)}"
    if is_reformatted(source):
        raise BundleError(f"{name}: {REFORMATTED_MESSAGE}")
    if rows and 1 not in versions:
        is_newer = max(versions, default=0) > 1
        raise BundleError(f"{name}: {'its format is newer; upgrade pi-bundle' if is_newer else _NOT_A_LOG_MESSAGE}")
    return rows


def _read_latest_records(source: Source) -> list[Record]:
    """Return the last `MAX_HOST_EVENTS` lines of `source`. An invalid line becomes an empty record."""
    lines = deque((line for line in read_lines(source) if line.problem != "torn"), MAX_HOST_EVENTS)
    # In concatenated logs, each part can start with a byte-order mark.
    return [line.record or parse_line(line.data.removeprefix(BOM_UTF8))[0] or {} for line in lines]


def _redact_event(record: HostLogRecord, context: Context) -> HostEvent:
    scrubber, layout = context.scrubber, context.layout
    roots = {"<agent>": layout.agent_dir, "<cwd>": layout.cwd, "<home>": layout.home}

    def redact_path(raw: str) -> Redacted:
        label, _, relative_path = raw.partition("/")
        return scrubber.redact_path(roots[label] / relative_path if label in roots else raw)

    def redact_extension(raw: str | None) -> Redacted | None:
        return redact_path(raw) if raw and raw.startswith(tuple(roots)) else scrubber.redact_optional_name(raw)

    def get_hash_id(hashed: str | None) -> int | None:
        return None if hashed is None else scrubber.get_equality_id(("host-hash", record.owner, hashed))

    def redact_names(raw: list[str] | None, redact: Callable[[str], Redacted]) -> tuple[Redacted, ...] | None:
        return None if raw is None else tuple(map(redact, raw))

    redact_name = scrubber.redact_tool_name if record.call_id else scrubber.redact_name
    return HostEvent(
        kind="host",
        time=parse_time(record.at),
        owner=0 if record.owner is None else scrubber.get_equality_id(("host-owner", record.owner)),
        session=redact_optional_id(scrubber, record.session),
        from_session=redact_optional_id(scrubber, record.from_session),
        command_id=redact_optional_id(scrubber, record.id),
        call_id=redact_optional_id(scrubber, record.call_id),
        entry_id=redact_optional_id(scrubber, record.entry_id),
        name=redact_name(record.name) if record.name else None,
        extension=redact_extension(record.extension),
        same=get_hash_id(record.hash),
        size=record.length,
        expected_same=get_hash_id(record.expected_hash),
        expected_size=record.expected_length,
        exit_code=record.code,
        pi_version=parse_version_string(record.pi_version),
        node_version=parse_version_string(record.node_version),
        tools=redact_names(record.tools, scrubber.redact_name),
        skills=redact_names(record.skills, scrubber.redact_name),
        extensions=redact_names(record.extensions, redact_path),
        **{field: getattr(record, field) for field in _VERBATIM_FIELDS},
    )
