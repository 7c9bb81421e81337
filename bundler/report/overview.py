"""Render the output of `show`: findings, facts, stacks and timeline."""

from collections.abc import Sequence
from itertools import batched
from math import ceil

from bundler.archive.receive import ReceivedBundle
from bundler.diagnose.engine import compute_fingerprint
from bundler.diagnose.finding import Finding
from bundler.model.bundle import Bundle
from bundler.model.recorder import FlightRecord
from bundler.report.checklist import write_checks_section
from bundler.report.findings import write_findings
from bundler.report.screen import SPARKLINE_LEVELS, OutputFormat, TerminalWriter
from bundler.report.view.details import build_detail_groups, describe_signature
from bundler.report.view.events import EventView, describe_events, format_references
from bundler.report.view.facts import format_redaction_counts, list_key_facts, list_reporter_facts, list_reporter_texts
from bundler.report.view.fields import join_nonempty
from bundler.report.view.recorder import ResourceSeries, describe_operations, format_history_range, list_resource_series
from bundler.report.view.selection import EventFilter
from bundler.report.view.stacks import FrameView, describe_stacks
from bundler.text import format_count, format_time_of_day, format_timestamp

DEFAULT_EVENT_COUNT = 25
_MIN_TEXT_COLUMNS = 42  # with fewer columns after the prefix, an event's text is written on its own line
_MAX_SPARKLINE_CHARS = 30
_KIND_STYLES = {"user": "bold", "assistant": "blue", "tool-result": "green", "compaction": "yellow"}


def render_overview(
    received: ReceivedBundle, findings: Sequence[Finding], output_format: OutputFormat, *, all_events: bool = False
) -> str:
    """Return `received` and its `findings` as text in `output_format`. Without `all_events`, only the last events are
    listed.
    """
    bundle, writer = received.bundle, TerminalWriter(output_format)
    write_findings(writer, bundle, findings)
    write_checks_section(writer, bundle, findings)
    _write_bundle_facts(writer, received, findings)
    for title, text in list_reporter_texts(bundle):
        writer.write_heading(title)
        writer.write_quote(text)
    writer.write_heading("Key facts")
    writer.write_pairs([*list_key_facts(bundle), *list_reporter_facts(bundle)])
    for group in build_detail_groups(bundle, all_events=all_events):
        writer.write_heading(group.title)
        writer.write_pairs(group.facts)
    _write_stacks(writer, bundle)
    _write_resource_history(writer, bundle.recorder)
    events = bundle.timeline.events
    shown = describe_events(events, start_index=0 if all_events else len(events) - DEFAULT_EVENT_COUNT)
    _write_timeline(writer, shown, len(events))
    _write_operations(writer, bundle.recorder)
    if len(shown) < len(events):
        writer.write_blank_line()
        writer.write_text("--all shows every event; --errors, --kind and --id choose some.", "dim", indent=2)
    return str(writer)


def render_selection(bundle: Bundle, selection: EventFilter, output_format: OutputFormat) -> str:
    """Return the events of `bundle` that match `selection`, as text in `output_format`."""
    writer, events = TerminalWriter(output_format), describe_events(bundle.timeline.events)
    _write_timeline(writer, selection.select_events(events), len(events))
    return str(writer)


def _write_bundle_facts(writer: TerminalWriter, received: ReceivedBundle, findings: Sequence[Finding]) -> None:
    bundle, signature = received.bundle, describe_signature(received)
    writer.write_heading("Bundle")
    writer.write_pairs(
        [
            ("Signature", f"{signature.headline}. {signature.explanation}"),
            ("Made", f"{format_timestamp(bundle.created)} by pi-bundle {bundle.tool_version}"),
            ("Redacted", format_redaction_counts(bundle)),
            ("Fingerprint", compute_fingerprint(findings)),
        ]
    )
    writer.write_unwrapped(received.digest, indent=2, prefix="Digest       ")


def _write_stacks(writer: TerminalWriter, bundle: Bundle) -> None:
    for stack in describe_stacks(bundle):
        writer.write_heading("Stack")
        writer.write_text(stack.headline, "red", indent=2)
        writer.write_text(stack.details, "dim", indent=2)
        _write_frames(writer, stack.frames, indent=2)


def _write_frames(writer: TerminalWriter, frames: Sequence[FrameView], indent: int) -> None:
    for frame in frames:
        text = join_nonempty(frame.function, frame.location, f"({frame.owner})", separator=" ")
        writer.write_text(text, "" if frame.is_third_party else "dim", indent=indent, prefix="at ", prefix_style="dim")


def _write_operations(writer: TerminalWriter, record: FlightRecord) -> None:
    for operation in describe_operations(record):
        details = join_nonempty(operation.details, operation.call_id and f"call {operation.call_id}")
        state_style = "bold red" if operation.is_ongoing else "yellow"
        prefixes = [(f"  {format_time_of_day(operation.started)} ", "dim"), (f"{operation.state}  ", state_style)]
        if writer.has_width(_MIN_TEXT_COLUMNS):
            writer.write_columns(prefixes, operation.summary, suffix=details and f" · {details}")
        else:
            writer.write_columns(prefixes, "")
            writer.write_columns([("    ", "")], operation.summary, suffix=details and f" · {details}")
        _write_frames(writer, operation.frames, indent=4)


def _write_resource_history(writer: TerminalWriter, record: FlightRecord) -> None:
    if record.samples:
        writer.write_heading(f"Resources ({format_history_range(record)})")
        all_series = list_resource_series(record)
        writer.write_pairs((item.label, f"{_format_sparkline(item)} {item.summary}") for item in all_series)


def _format_sparkline(series: ResourceSeries) -> str:
    """Each character is the maximum of its samples, so that a short peak remains visible."""
    maxima = [
        max(batch) for batch in batched(series.values, ceil(len(series.values) / _MAX_SPARKLINE_CHARS), strict=False)
    ]
    return "".join(SPARKLINE_LEVELS[value * (len(SPARKLINE_LEVELS) - 1) // series.full_scale] for value in maxima)


def _write_timeline(writer: TerminalWriter, events: Sequence[EventView], total_count: int) -> None:
    count = format_count(total_count, "event")
    writer.write_heading(f"Timeline ({count if len(events) == total_count else f'{len(events):,} of {count}'}, UTC)")
    if not events:
        writer.write_text("No event matches." if total_count else "The bundle has no events.", "dim", indent=2)
        return
    number_width = len(str(events[-1].event_index)) + 1
    kind_width = max(len(event.kind) for event in events)
    run = None
    for event in events:
        if event.run not in (None, run):
            run = event.run
            writer.write_text(
                join_nonempty(f"run-{run}", event.time and format_timestamp(event.time), separator=" · "),
                "cyan",
                indent=2,
            )
        prefix = f"  {f'#{event.event_index}':>{number_width}} {format_time_of_day(event.time):8} "
        _write_event(writer, event, prefix, kind_width)


def _write_event(writer: TerminalWriter, event: EventView, prefix: str, kind_width: int) -> None:
    kind_style = "bold red" if event.failed else _KIND_STYLES.get(event.kind, "")
    text = join_nonempty(event.summary, event.error, separator=" · ")
    ids = format_references(event)
    suffix = f" · {ids}" if text and ids else ids
    if writer.has_width(len(prefix) + kind_width + _MIN_TEXT_COLUMNS):
        writer.write_columns([(prefix, "dim"), (f"{event.kind:{kind_width}}  ", kind_style)], text, suffix=suffix)
        return
    writer.write_columns(
        [(f"  #{event.event_index} ", "dim")], event.kind, kind_style, suffix=f" {format_time_of_day(event.time)}"
    )
    if text or suffix:
        writer.write_columns([("    ", "")], text, suffix=suffix)
