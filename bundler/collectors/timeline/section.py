"""The timeline section: the session, Pi's output, the host's commands and the host events, as one sequence."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from bundler.collectors.context import Context
from bundler.collectors.timeline.blocked import mark_blocked_calls
from bundler.collectors.timeline.builder import EventBuilder
from bundler.collectors.timeline.entries import EntryReader
from bundler.collectors.timeline.host_events import collect_host_events
from bundler.collectors.timeline.order import merge_by_time, merge_streams
from bundler.collectors.timeline.runs import assign_run_numbers
from bundler.collectors.timeline.sessions import SessionContent, find_other_failed_session, read_session
from bundler.collectors.timeline.stream import StreamReader
from bundler.limits import MAX_CHILD_ENTRIES, MAX_EVENTS
from bundler.model.host import HostEvent
from bundler.model.timeline import (
    ChildSession,
    Event,
    Session,
    Timeline,
    TimelineSource,
    Totals,
    count_omitted_events,
    merge_into_gap,
)
from bundler.pi.stream.exchange import interleave_streams, pair_commands, trim_exchange
from bundler.pi.stream.outline import StreamIndex, StreamLine


def collect_timeline(context: Context) -> Timeline:
    """Merge the logs that `context` selects. Raises `BundleError` if a given log is of the wrong type."""
    host_events, unknown_host_event_count = collect_host_events(context)
    with _open_streams(context) as streams:
        session, totals, builders = _read_conversation(context, streams, host_events)
    is_present: dict[TimelineSource, bool] = {
        "session": session is not None,
        "events": "events" in streams,
        "commands": "commands" in streams,
        "host-events": context.request.host_events is not None or bool(host_events),
    }
    if not (sources := tuple(name for name in is_present if is_present[name])):
        return Timeline()

    if host_events:
        builders = merge_by_time(builders, [EventBuilder(event) for event in host_events])
    assign_run_numbers(builders)
    mark_blocked_calls(builders)
    children = list(_iter_children(context))
    groups = [_apply_event_limit(builders), *(child.builders for child in children)]
    events, *child_events = _build_events(context, groups)
    return Timeline(
        status="ok",
        sources=sources,
        session=session,
        totals=totals.replace(
            omitted=count_omitted_events(events),
            unknown_host_events=unknown_host_event_count,
            unknown_output=streams["events"].unknown_count if "events" in streams else 0,
            unknown_commands=streams["commands"].unknown_count if "commands" in streams else 0,
        ),
        events=events,
        json_mode="events" in streams and streams["events"].has_session_header,
        children=tuple(
            ChildSession(session=child.session, totals=child.totals, events=tail)
            for child, tail in zip(children, child_events, strict=True)
        ),
        other_failed_session=find_other_failed_session(context),
    )


@contextmanager
def _open_streams(context: Context) -> Iterator[dict[str, StreamIndex]]:
    with ExitStack() as stack:
        streams = {}
        for name, source in (("events", context.request.events), ("commands", context.request.commands)):
            if source is not None:
                streams[name] = stream = StreamIndex(name, source)
                stack.enter_context(stream.log)
                stream.read_lines()
        yield streams


def _read_conversation(
    context: Context, streams: Mapping[str, StreamIndex], host_events: Sequence[HostEvent]
) -> tuple[Session | None, Totals, list[EventBuilder]]:
    """Read the session and `streams` as one sequence. `host_events` show which tool calls ran."""
    scrubber, lines = context.scrubber, _merge_exchange(streams)
    retained_lines = trim_exchange(lines)
    executed_call_ids = {event.call_id for event in host_events if event.event == "exec" and event.call_id} | {
        scrubber.redact_id(line.id)
        for line in retained_lines
        if isinstance(line, StreamLine) and line.produced_output and line.id
    }
    session, totals, builders = None, _count_output_totals(lines), list[EventBuilder]()
    if selected := context.session:
        session, totals, builders = read_session(context, selected.path, selected.chosen, executed_call_ids)
    if retained_lines:
        reader = StreamReader(scrubber, streams, EntryReader(scrubber, executed_call_ids))
        builders = merge_streams(builders, list(reader.read_lines(retained_lines)))
    return session, totals, builders


def _apply_event_limit(builders: list[EventBuilder]) -> list[EventBuilder]:
    """Replace the oldest events past `MAX_EVENTS` by a gap. Only several full sources together exceed it."""
    if len(builders) <= MAX_EVENTS:
        return builders
    gap = merge_into_gap(builder.event for builder in builders[: 1 - MAX_EVENTS])
    return [EventBuilder(gap), *builders[1 - MAX_EVENTS :]]


def _merge_exchange(streams: Mapping[str, StreamIndex]) -> list[StreamLine]:
    output: list[StreamLine] = []
    if "events" in streams:
        # With commands, output without records shows that Pi ran in another mode.
        if streams["events"].has_records or "commands" not in streams:
            streams["events"].validate_log_type()
        output = streams["events"].items
    if "commands" not in streams:
        return output
    commands = streams["commands"]
    if not any(line.name == "parse" for line in output):  # a parse failure shows that Pi did receive such input
        commands.validate_log_type()
    starts_with_bom = commands.log.encoding_marker is not None
    return interleave_streams(output, pair_commands(output, commands.items, starts_with_bom=starts_with_bom))


def _iter_children(context: Context) -> Iterator[SessionContent]:
    for path in context.child_sessions:
        with suppress(OSError):  # a subagent's files can be deleted when its run ends
            yield read_session(context, path, "child", tail_count=MAX_CHILD_ENTRIES)


def _count_output_totals(lines: Sequence[StreamLine]) -> Totals:
    """Count the messages in Pi's output, for a timeline that has no session."""
    messages = [line for line in lines if line.type == "message_end" and line.stream == "events"]
    roles, failed = Counter(line.name for line in messages), Counter(line.name for line in messages if line.failed)
    return Totals(
        entries=len(messages),
        prompts=roles["user"],
        replies=roles["assistant"],
        tool_results=roles["toolResult"],
        failed_replies=failed["assistant"],
        failed_tools=failed["toolResult"],
    )


def _get_echo_cutoff(event: Event) -> int | None:
    """An error cannot echo later content, except in the two handlers that see a prompt before Pi stores it."""
    return None if event.kind == "extension-error" and event.event in ("input", "before_agent_start") else event.time


def _build_events(context: Context, groups: Sequence[Sequence[EventBuilder]]) -> list[tuple[Event, ...]]:
    """Errors are redacted last, because their text may preserve the names that the bundle already contains."""
    builders = (builder for group in groups for builder in group)
    errors = [(raw, _get_echo_cutoff(builder.event)) for builder in builders for raw in builder.list_raw_errors()]
    error_texts = iter(context.error_reader.redact_messages(errors))
    return [tuple([builder.build_event(error_texts) for builder in group]) for group in groups]
