"""The records that Pi and its host exchanged in JSON or RPC mode, without content."""

from typing import Literal

from bundler.model.base import Count, Name
from bundler.model.entries import BaseEvent
from bundler.model.faults import ErrorText

PROMPT_COMMANDS = ("prompt", "steer", "follow_up")
SESSION_SWITCH_COMMANDS = ("new_session", "switch_session", "fork", "clone")

LifecycleKind = Literal[
    "agent-start",
    "agent-end",
    "agent-settled",
    "turn-start",
    "turn-end",
    "retry-start",
    "retry-end",
    "compaction-start",
    "compaction-end",
    "queue-update",
]
CompactionReason = Literal["manual", "threshold", "overflow"]


class Lifecycle(BaseEvent):
    kind: LifecycleKind
    will_retry: bool = False
    aborted: bool = False
    success: bool | None = None
    attempt: Count | None = None
    max_attempts: Count | None = None
    delay_ms: Count | None = None
    queued: Count | None = None
    reason: CompactionReason | None = None
    error: ErrorText | None = None


class ToolExecution(BaseEvent):
    """Pi emits `tool-start` before its handlers decide, so the tool may never have run."""

    kind: Literal["tool-start", "tool-end"]
    call_id: Name
    tool: Name
    produced_output: bool = False
    """On `tool-start`: an update followed, which proves that the tool ran."""


StreamingBehavior = Literal["steer", "followUp"]


class Command(BaseEvent):
    kind: Literal["command"]
    id: Name | None = None
    command: Name
    line: Count | None = None
    same: Count | None = None
    """For a prompt: the number that it shares with equal prompts and user messages."""
    answered: bool | None = None
    """None when Pi's output was not given."""
    unterminated: bool = False
    """The command has no response and no final LF. Pi reads such a line only when its input closes."""
    size: Count = 0
    slash: bool = False
    """The prompt starts with `/`, as a command of an extension does."""
    streaming_behavior: StreamingBehavior | None = None
    provider: Name | None = None
    model: Name | None = None
    """What `set_model` asks for."""


Disposition = Literal["started", "queued", "handled"]


class Response(BaseEvent):
    kind: Literal["response"]
    id: Name | None = None
    command: Name
    success: bool
    error: ErrorText | None = None
    disposition: Disposition | None = None
    items: Count | None = None
    """The number of messages, entries, models or commands in the response."""
    answers_line: Count | None = None
    """The `line` of the `Command`, or for a `parse` failure of the `BadLine`, that this answers."""
    cancelled: bool = False
    session: Name | None = None
    provider: Name | None = None
    model: Name | None = None
    context_window: Count | None = None
    max_tokens: Count | None = None
    streaming: bool = False
    compacting: bool = False
    skills: tuple[Name, ...] | None = None
    """From `get_commands`: the skills that loaded."""
    from_project: bool = False
    """From `get_commands`: one of them is the project's, so Pi trusted the project."""
    providers: tuple[Name, ...] | None = None
    """From `get_available_models`: the providers that have a model."""


DialogMethod = Literal["select", "confirm", "input", "editor"]
DialogOutcome = Literal["confirmed", "refused", "cancelled", "value"]


class Dialog(BaseEvent):
    kind: Literal["dialog-request", "dialog-response"]
    id: Name
    method: DialogMethod | None = None
    timeout_ms: Count | None = None
    outcome: DialogOutcome | None = None
    answered: bool | None = None
    """On a request. None when the host's commands were not given."""


class ExtensionError(BaseEvent):
    kind: Literal["extension-error"]
    extension: Name | None = None
    event: Name | None = None
    error: ErrorText


LineProblem = Literal[
    "not-json",
    "not-an-object",
    "several-records",
    "part-of-a-record",
    "torn",
    "too-long",
    "blank",
    "byte-order-mark",
]


class BadLine(BaseEvent):
    kind: Literal["bad-line"]
    stream: Literal["events", "commands"]
    problem: LineProblem
    """`blank` and `byte-order-mark` count only with a `parse` failure from Pi, as saving a log can add them."""
    line: Count
    size: Count = 0
    is_null: bool = False
    """The line is JSON's `null`, which crashes Pi."""
    answered: bool | None = None
    """For a command's line: whether Pi's output has the failure that answers it."""
