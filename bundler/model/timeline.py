"""One timeline from the session file, Pi's output, the host's commands and the host's own events."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field

from bundler.model.base import Count, Name, Section, Time
from bundler.model.core import Model
from bundler.model.entries import (
    AssistantMessage,
    BaseEvent,
    Compaction,
    ModelChange,
    OtherEntry,
    SystemMessage,
    ToolResult,
    Usage,
    UserMessage,
)
from bundler.model.host import HostEvent
from bundler.model.stream import BadLine, Command, Dialog, ExtensionError, Lifecycle, Response, ToolExecution


class Gap(BaseEvent):
    """A placeholder for the omitted events of a long timeline."""

    kind: Literal["gap"]
    omitted: Count
    source: Literal["session", "streams"] = "session"


Event = Annotated[
    UserMessage
    | AssistantMessage
    | ToolResult
    | SystemMessage
    | Compaction
    | ModelChange
    | OtherEntry
    | Lifecycle
    | ToolExecution
    | Command
    | Response
    | Dialog
    | ExtensionError
    | BadLine
    | HostEvent
    | Gap,
    Field(discriminator="kind"),
]
SessionSelection = Literal["named", "running", "from-events", "latest", "child"]
DamageProblem = Literal[
    "no-header",
    "torn-line",
    "bad-line",
    "duplicate-id",
    "missing-id",
    "missing-message",
    "missing-parent",
    "cycle",
    "arguments-not-object",
    "byte-order-mark",
    "utf-16",
]


class Damage(Model):
    """A defect of the session file. The whole file is checked, including omitted entries."""

    problem: DamageProblem
    line: Count | None = None
    entry: Name | None = None
    on_branch: bool = False
    """The entry is on the branch that Pi would resume."""
    repeats: Count = 0
    """How many earlier faults of this kind are not listed."""


class Session(Model):
    id: Name | None = None
    version: Count | None = None
    chosen: SessionSelection
    started: Time | None = None
    size: Count = 0
    forked: bool = False
    damage: tuple[Damage, ...] = ()


class Totals(Model):
    """Counts over the whole session, including omitted entries."""

    entries: Count = 0
    prompts: Count = 0
    replies: Count = 0
    failed_replies: Count = 0
    tool_results: Count = 0
    failed_tools: Count = 0
    compactions: Count = 0
    unknown: Count = 0
    """Entries of a type or role that Pi does not define."""
    unknown_output: Count = 0
    unknown_commands: Count = 0
    unknown_host_events: Count = 0
    omitted: Count = 0
    usage: Usage | None = None


TimelineSource = Literal["session", "events", "commands", "host-events"]


class ChildSession(Model):
    """A session that the selected one started, such as a subagent's."""

    session: Session
    totals: Totals
    events: tuple[Event, ...] = ()
    """Its last entries."""


class FailedSession(Model):
    """A session that ended in an error and is not in the bundle."""

    id: Name
    started: Time | None = None


class Timeline(Section):
    sources: tuple[TimelineSource, ...] = ()
    session: Session | None = None
    totals: Totals | None = None
    events: tuple[Event, ...] = ()
    """Oldest first. A finding refers to an event by its index here."""
    json_mode: bool = False
    """Pi's output has the session header that only JSON mode prints."""
    children: tuple[ChildSession, ...] = ()
    """Oldest first."""
    other_failed_session: FailedSession | None = None


def count_omitted_events(events: Iterable[Event]) -> int:
    """Return the number of events that the gaps among `events` stand for."""
    return sum(event.omitted for event in events if event.kind == "gap")


def merge_into_gap(events: Iterable[Event]) -> Gap:
    """Return one gap that stands for all of `events`, which may include gaps."""
    return Gap(kind="gap", omitted=sum(event.omitted if event.kind == "gap" else 1 for event in events))
