"""Describe a received bundle's signature, and every field except its events, stacks and recorded operations."""

from collections.abc import Iterator
from typing import NamedTuple

from bundler.archive.receive import ReceivedBundle
from bundler.model.base import Section
from bundler.model.bundle import Bundle
from bundler.model.config import Provider, Setting
from bundler.model.core import Model
from bundler.model.timeline import ChildSession
from bundler.report.view.events import describe_events, format_references
from bundler.report.view.fields import (
    Fact,
    capitalize_first,
    describe_fields,
    format_label,
    format_setting,
    format_value,
    iter_set_fields,
    join_nonempty,
)
from bundler.text import format_time_of_day

_EXCLUDED_FIELDS = {
    "timeline": ("events", "children"),
    "faults": ("faults",),
    "recorder": ("pending", "stalls", "blocks", "samples"),
}
_LAST_CHILD_EVENT_COUNT = 3
_TITLES = {
    "config": "Configuration",
    "faults": "Process",
    "timeline": "Session",
    "files": "Configuration files",
    "others": "Other installs",
    "recorder.extensions": "Loaded extensions",
    "handles": "Handles that keep the process alive",
    "servers": "MCP servers",
    "providers": "Providers and models",
}
_NAMING_FIELDS = ("name", "key", "id", "file", "package", "problem", "step", "path", "type")


class FactGroup(NamedTuple):
    title: str
    facts: list[Fact]


class SignatureView(NamedTuple):
    headline: str
    explanation: str


def describe_signature(received: ReceivedBundle) -> SignatureView:
    """Return the signature state of `received`, and what that state proves."""
    if received.state == "trusted":
        return SignatureView(f"Trusted: signed by {received.principal}", "Unchanged since an allowed signer signed it.")
    return SignatureView(
        "Intact, signer unknown", "Unchanged since it was signed. Its digest should match the reporter's."
    )


def build_detail_groups(bundle: Bundle, *, all_events: bool = True) -> list[FactGroup]:
    """Return the set fields of `bundle` in titled groups. Without `all_events`, a child session is abridged."""
    groups: dict[str, list[Fact]] = {}
    for name, section in vars(bundle).items():
        if isinstance(section, Section) and name != "report":
            for title, fact in _iter_section_facts(name, section):
                groups.setdefault(title, []).append(fact)
    for number, child in enumerate(bundle.timeline.children, 1):
        groups[f"Child session {number}"] = list(_iter_child_session_facts(child, all_events))
    return [FactGroup(title, facts) for title, facts in groups.items()]


def get_item_name(item: Model) -> tuple[str, str]:
    """Return the name and value of the field that identifies `item`, or two empty strings."""
    fields = vars(item)
    return next(((name, str(fields[name])) for name in _NAMING_FIELDS if fields.get(name)), ("", ""))


def _iter_section_facts(section_name: str, section: Section) -> Iterator[tuple[str, Fact]]:
    for name, value in iter_set_fields(section, *_EXCLUDED_FIELDS.get(section_name, ())):
        if isinstance(value, tuple) and value and isinstance(value[0], Model):
            title = _TITLES.get(f"{section_name}.{name}") or _get_group_title(name)
            yield from ((title, fact) for item in value for fact in _iter_item_facts(item))
        elif (name, value) != ("status", "ok"):
            yield _get_group_title(section_name), Fact(capitalize_first(format_label(name)), format_value(name, value))


def _iter_item_facts(item: Model) -> Iterator[Fact]:
    field, name = get_item_name(item)
    if isinstance(item, Setting):
        yield Fact(name, format_setting(item))
    elif isinstance(item, Provider):
        yield Fact(name, join_nonempty(*describe_fields(item, field, "models")))
        yield from (
            Fact(f"{name}/{model.id}", join_nonempty(*describe_fields(model, "id")) or "not listed in Pi's files")
            for model in item.models
        )
    else:
        yield Fact(name, join_nonempty(*describe_fields(item, field, "depth")) or "present")


def _iter_child_session_facts(child: ChildSession, all_events: bool) -> Iterator[Fact]:
    yield Fact("Session", format_value("session", child.session))
    yield Fact("Totals", format_value("totals", child.totals))
    for event in describe_events(child.events):
        if all_events or event.failed or event.event_index >= len(child.events) - _LAST_CHILD_EVENT_COUNT:
            text = join_nonempty(event.subject, event.details, event.error, format_references(event), separator=" · ")
            yield Fact(join_nonempty(format_time_of_day(event.time), event.kind, separator=" "), text)


def _get_group_title(name: str) -> str:
    return _TITLES.get(name) or capitalize_first(format_label(name))
