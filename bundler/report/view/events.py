"""Describe timeline events as text."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

from bundler.model.entries import AssistantMessage, Content, Entry, ToolCall
from bundler.model.timeline import Event
from bundler.report.view.fields import describe_fields, format_error, format_label, iter_set_fields, join_nonempty
from bundler.report.view.ids import IdIndex
from bundler.text import format_byte_size, format_count, format_duration

# The fields that identify an event's subject. They are rendered first, with no label.
_SUBJECT_FIELDS = ("event", "command", "name", "tool", "method", "extension", "level", "problem")
_ID_FIELDS = ("id", "parent", "session", "from_session", "target", "first_kept")
_SEPARATELY_RENDERED_FIELDS = (
    "kind",
    "time",
    "run",
    "line",
    "error",
    "blocks",
    "usage",
    "started",
    "provider",
    "model",
)
_NORMAL_STOP_REASONS = ("stop", "toolUse")
_FAILED_KINDS = ("extension-error", "bad-line")


class IdReference(NamedTuple):
    """An id that an event has or refers to."""

    role: str
    value: str


class EventView(NamedTuple):
    event_index: int
    """The index in the timeline, by which findings refer to the event."""
    time: int | None
    run: int | None
    kind: str
    subject: str
    details: str
    error: str
    line: int | None
    """The line number in the source file."""
    references: list[IdReference]
    failed: bool

    @property
    def summary(self) -> str:
        """The subject and the details on one line."""
        return join_nonempty(self.subject, self.details, separator=": ")


def describe_events(events: Iterable[Event], start_index: int = 0) -> list[EventView]:
    """Describe `events` from `start_index`, omitting an unchanged model and a parent that is the previous entry."""
    views, last_entry, last_model = [], "", ""
    for index, event in enumerate(events):
        if index >= start_index:
            view = describe_event(index, event, known_model=last_model)
            views.append(view._replace(references=[item for item in view.references if item != ("parent", last_entry)]))
        if isinstance(event, Entry) and event.id is not None:
            last_entry = event.id
        if isinstance(event, AssistantMessage):
            last_model = _format_model(event)
    return views


def index_event_ids(events: Iterable[EventView]) -> IdIndex:
    """Return an index of the ids that `events` have or refer to."""
    return IdIndex(reference.value for event in events for reference in event.references)


def describe_event(index: int, event: Event, known_model: str = "") -> EventView:
    """Describe `event`, which is at `index`. A successful reply's model is omitted if it equals `known_model`."""
    fields = vars(event)
    model = _format_model(event)
    skipped = [*_SEPARATELY_RENDERED_FIELDS, *_SUBJECT_FIELDS, *filter(_is_id_field, fields), "parent_omitted"]
    if fields.get("stop") in _NORMAL_STOP_REASONS:
        skipped += ["stop", "raw_stop", "api"]  # relevant only for a failed reply
        model = "" if model == known_model else model
    details = join_nonempty(*_describe_content(event), *describe_fields(event, *skipped))
    return EventView(
        event_index=index,
        time=event.time,
        run=event.run,
        kind=event.kind,
        subject=join_nonempty(
            *(fields.get(name) for name in _SUBJECT_FIELDS), model, _format_tool_calls(event), separator=" "
        ),
        details=f"{format_count(event.omitted, 'event')} omitted" if event.kind == "gap" else details,
        error=format_error(fields["error"]) if fields.get("error") else "",
        line=fields.get("line"),
        references=list(_iter_references(event)),
        failed=has_failed(event),
    )


def format_references(event: EventView) -> str:
    """Return the ids of `event` with their roles, and its line number."""
    return join_nonempty(*(f"{role} {value}" for role, value in event.references), event.line and f"line {event.line}")


def has_failed(event: Event) -> bool:
    """Return whether `event` records a failure."""
    fields = vars(event)
    if fields.get("stop") == "aborted":  # cancelled by the user, although Pi stores an error message
        return False
    return bool(
        event.kind in _FAILED_KINDS
        or fields.get("error")
        or fields.get("failure")
        or fields.get("nested_calls")
        or fields.get("stop") == "error"
        or fields.get("success") is False
        or fields.get("answered") is False
    )


def list_event_kinds() -> list[str]:
    """Return the `kind` values of all event models, sorted."""
    classes = get_args(get_args(Event)[0])
    return sorted(kind for model in classes for kind in get_args(model.model_fields["kind"].annotation))


def get_reply_duration(reply: AssistantMessage) -> int | None:
    """Return the milliseconds from the request to the end of `reply`, or None if unknown."""
    if reply.started is None or reply.time is None or reply.time <= reply.started:
        return None
    return reply.time - reply.started


def _format_model(event: Event) -> str:
    return join_nonempty(getattr(event, "provider", None), getattr(event, "model", None), separator="/")


def _format_tool_calls(event: Event) -> str:
    calls = Counter(
        _append_details(block.tool, describe_fields(block, "type", "id", "tool", "size", "same"))
        for block in getattr(event, "blocks", ())
        if isinstance(block, ToolCall)
    )
    tools = join_nonempty(*(tool if count == 1 else f"{tool} x{count}" for tool, count in calls.items()))
    return f"calls {tools}" if calls else ""


def _describe_content(event: Event) -> Iterator[str]:
    for block in getattr(event, "blocks", ()):
        if isinstance(block, Content):
            size = format_byte_size(block.size) if block.type == "image" else format_count(block.size, "char")
            yield _append_details(
                size if block.type == "text" else f"{block.type} {size}", describe_fields(block, "type", "size")
            )
    usage = getattr(event, "usage", None)
    if usage and (usage.prompt_tokens or usage.output):
        yield f"{usage.prompt_tokens:,} tokens in, {usage.output:,} out"
    if isinstance(event, AssistantMessage) and (elapsed_ms := get_reply_duration(event)):
        yield f"took {format_duration(elapsed_ms)}"


def _append_details(text: str, details: list[str]) -> str:
    return f"{text} ({join_nonempty(*details)})" if details else text


def _is_id_field(field: str) -> bool:
    return field in _ID_FIELDS or field.endswith("_id")


def _iter_references(event: Event) -> Iterator[IdReference]:
    for name, value in iter_set_fields(event):
        if _is_id_field(name) and isinstance(value, str):
            yield IdReference(format_label(name).removesuffix(" id"), value)
        elif name == "blocks":
            yield from (IdReference("call", block.id) for block in value if isinstance(block, ToolCall))
        elif name == "error" and value.request_id:
            yield IdReference("request", value.request_id)
