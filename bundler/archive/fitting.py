"""Reduction of a document to the limits that `verify` enforces."""

from bundler.archive.strict_json import exceeds_item_limit
from bundler.limits import MAX_ARCHIVE_BYTES, MAX_DOCUMENT_BYTES, MAX_SUMMARY_BYTES, MIB
from bundler.model.timeline import Timeline, count_omitted_events, merge_into_gap

# A document of this size fits in the archive even if it does not compress.
_MAX_WRITTEN_BYTES = min(MAX_DOCUMENT_BYTES, MAX_ARCHIVE_BYTES - MAX_SUMMARY_BYTES - MIB)


def is_within_limits(document: bytes) -> bool:
    """Return whether a receiver accepts the size of `document` and its number of JSON values."""
    return len(document) <= _MAX_WRITTEN_BYTES and not exceeds_item_limit(document)


def shrink_timeline(timeline: Timeline) -> Timeline | None:
    """Return `timeline` with the older half of its events replaced by a gap, or None if it has none left to omit."""
    events = timeline.events
    if all(event.kind == "gap" for event in events):
        return timeline.replace(children=()) if timeline.children else None
    cut = max(len(events) // 2, next(index for index, event in enumerate(events) if event.kind != "gap") + 1)
    kept = (merge_into_gap(events[:cut]), *events[cut:])
    totals = timeline.totals and timeline.totals.replace(omitted=count_omitted_events(kept))
    return timeline.replace(events=kept, totals=totals)
