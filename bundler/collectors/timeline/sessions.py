"""The session part of the timeline: the selected session, its child sessions, and another session that failed."""

import time
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bundler.collectors.context import Context
from bundler.collectors.timeline.builder import EventBuilder, redact_optional_id
from bundler.collectors.timeline.entries import EntryReader
from bundler.limits import MAX_CRASH_AGE_MS
from bundler.model.base import parse_count, parse_time
from bundler.model.entries import Usage
from bundler.model.timeline import Damage, FailedSession, Gap, Session, SessionSelection, Totals
from bundler.pi.jsonl import JsonlReader
from bundler.pi.protocol import parse_iso_timestamp
from bundler.pi.session.file import SessionReader
from bundler.pi.session.find import iter_recent_sessions
from bundler.pi.session.peek import has_session_failed, read_header

_RECENT_SESSION_COUNT = 10


class SessionContent(NamedTuple):
    session: Session
    totals: Totals
    builders: list[EventBuilder]


def read_session(
    context: Context,
    path: Path,
    chosen: SessionSelection,
    executed_call_ids: Collection[str] = (),
    tail_count: int | None = None,
) -> SessionContent:
    """Read the session `path`, or only about its last `tail_count` entries. The totals cover the whole file.

    `context` redacts the entries, and `chosen` records how the session was selected. `executed_call_ids` are the
    redacted ids of the tool calls that other logs prove to have run. Raises `OSError`.
    """
    scrubber, header = context.scrubber, read_header(path)
    reader, builders = EntryReader(scrubber, executed_call_ids), []
    with JsonlReader(path) as log:
        file = SessionReader(log, header)
        for entry in file.iter_entries(tail_count):
            if entry.omitted_before:
                builders.append(EventBuilder(Gap(kind="gap", omitted=entry.omitted_before)))
            builders.append(reader.read_entry(entry))
        damage = tuple(
            Damage(**{**raw._asdict(), "entry": redact_optional_id(scrubber, raw.entry)}) for raw in file.iter_damage()
        )
    session = Session(
        id=redact_optional_id(scrubber, header.get("id")),
        version=parse_count(file.version),
        chosen=chosen,
        started=parse_time(parse_iso_timestamp(header.get("timestamp"))),
        size=log.end,
        forked=bool(header.get("parentSession") or header.get("branchedFrom")),
        damage=damage,
    )
    usage = Usage(**{kind: parse_count(count) or 0 for kind, count in file.get_token_totals().items()})
    return SessionContent(session, Totals(**file.count_totals(), usage=usage), builders)


def find_other_failed_session(context: Context) -> FailedSession | None:
    """Return the latest other failed session in the directory of `context`, unless the user selected a session."""
    selected = context.session
    if (
        not selected
        or selected.chosen not in ("latest", "running")
        or context.request.trigger not in ("manual", "extension")
    ):
        return None
    since = time.time_ns() // 1_000_000 - MAX_CRASH_AGE_MS
    for path in islice(iter_recent_sessions(context.layout, context.config, since), _RECENT_SESSION_COUNT):
        if path != selected.path and path not in context.child_sessions and has_session_failed(path):
            header = read_header(path)
            if session_id := redact_optional_id(context.scrubber, header.get("id")):
                return FailedSession(id=session_id, started=parse_time(parse_iso_timestamp(header.get("timestamp"))))
    return None
