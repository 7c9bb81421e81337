"""Build the fixture's session file, with the recorded structure and damage."""

import codecs
import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from bundler.diagnose.branch import IndexedEntry
from bundler.model.entries import Entry
from bundler.model.timeline import Damage, Timeline
from bundler.replay.filler import Filler
from bundler.replay.records import RecordBuilder, format_iso_timestamp

TORN_LINE = '{"type":"message","message":{"content":"torn'
_BAD_LINE = '{"type":"message","damaged\n'
# Pi derives file names from `id` and runs in `cwd`, so neither is taken from the bundle.
_HEADER = {"type": "session", "version": 3, "id": "00000000-0000-7000-8000-000000000000", "cwd": "."}


class FixtureSession(NamedTuple):
    """The content of `session.jsonl`."""

    data: bytes
    resume_bytes: int
    """The length of the prefix that Pi opens. The remaining entries are replayed."""


def list_stored_entries(timeline: Timeline) -> list[IndexedEntry]:
    """Return the session entries of `timeline` with their indexes, or else the messages in Pi's output."""
    entries: list[IndexedEntry] = [
        (index, event) for index, event in enumerate(timeline.events) if isinstance(event, Entry)
    ]
    if timeline.session:
        entries = [(index, entry) for index, entry in entries if entry.id or entry.line]
    return entries


def build_session_file(timeline: Timeline, filler: Filler, played_from: int | None) -> FixtureSession:
    """Build the session of `timeline` with content from `filler`.

    `played_from` is the timeline index of the first replayed event.
    """
    damage = timeline.session.damage if timeline.session else ()
    problems = {item.problem for item in damage}
    indexed_entries = list_stored_entries(timeline)
    entries = [entry for _, entry in indexed_entries]
    lines = _build_entry_lines(entries, damage, filler, chained=timeline.session is None)

    line_numbers = [entry.line or 0 for entry in entries]
    lines.append(TORN_LINE if "torn-line" in problems else "")
    bad_line_counts = Counter(
        bisect_left(line_numbers, item.line or 0) for item in damage if item.problem == "bad-line"
    )
    lines = [_BAD_LINE * bad_line_counts[position] + line for position, line in enumerate(lines)]

    started = timeline.session.started if timeline.session else None
    header = "" if "no-header" in problems else _format_line({**_HEADER, "timestamp": format_iso_timestamp(started)})
    resumed_count = len(lines) if played_from is None else sum(index < played_from for index, _ in indexed_entries)
    resumed_prefix = _encode_session(header + "".join(lines[:resumed_count]), problems)
    return FixtureSession(_encode_session(header + "".join(lines), problems), len(resumed_prefix))


def _build_entry_lines(
    entries: Sequence[Entry], damage: Sequence[Damage], filler: Filler, *, chained: bool
) -> list[str]:
    records = RecordBuilder(entries, filler)
    empty_line_numbers = {item.line for item in damage if item.problem == "missing-message"}
    lines, previous = [], None
    for number, entry in enumerate(entries, 1):
        own_id, parent = (entry.id or f"{number:08x}", previous) if chained else (entry.id, entry.parent)
        record = {"type": "message"} if entry.line in empty_line_numbers else records.build_record(entry)
        links = {"id": own_id, "parentId": parent} if own_id else {"parentId": parent}
        envelope = {"type": record["type"], **links, "timestamp": format_iso_timestamp(entry.time)}
        lines.append(_format_line(envelope | record))
        previous = own_id
    return lines


def _format_line(record: object) -> str:
    return json.dumps(record, separators=(",", ":")) + "\n"


def _encode_session(text: str, problems: Collection[str]) -> bytes:
    if "utf-16" in problems:
        return text.encode("utf-16")
    return (codecs.BOM_UTF8 if "byte-order-mark" in problems else b"") + text.encode()
