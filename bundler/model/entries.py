"""The entries of a session as kinds, ids and sizes, without content."""

from typing import Annotated, Literal

from pydantic import Field

from bundler.model.base import Count, Integer, Name, Time
from bundler.model.core import Model
from bundler.model.faults import ErrorText


class BaseEvent(Model):
    time: Time | None = None
    run: Count | None = None
    """Derived, as Pi has no run id: a run starts at each prompt that arrives while the agent is idle."""


class Entry(BaseEvent):
    """A session entry, or a message seen only in Pi's output, which has no `id` or `line`."""

    id: Name | None = None
    parent: Name | None = None
    parent_omitted: bool = False
    """The real parent was omitted, and `parent` is the nearest retained ancestor."""
    line: Count | None = None
    abandoned: bool = False
    """Not on the branch that leads to the last entry."""


ModelMarkup = Literal["tool-call", "thinking"]


class Content(Model):
    type: Literal["text", "thinking", "image", "other"]
    size: Count = 0
    """Characters of text, or bytes of an image."""
    signed: bool = False
    width: Count | None = None
    height: Count | None = None
    markup: ModelMarkup | None = None
    """In a reply: the model's raw syntax, which its server should have parsed."""


class ToolCall(Model):
    type: Literal["tool-call"]
    id: Name
    tool: Name
    size: Count = 0
    same: Count | None = None
    """Shared by calls with equal arguments, within this bundle only."""
    arguments_are_object: bool = True
    reads_skill: Name | None = None
    """The skill whose SKILL.md this call reads."""
    partial_read: bool = False
    """The call has an offset or a limit. `truncated` of its result shows whether the file continues."""


Block = Annotated[Content | ToolCall, Field(discriminator="type")]


class Usage(Model):
    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0

    @property
    def prompt_tokens(self) -> int:
        """The input tokens, including those read from and written to the cache."""
        return self.input + self.cache_read + self.cache_write


class UserMessage(Entry):
    kind: Literal["user"]
    blocks: tuple[Content, ...] = ()
    same: Count | None = None
    """Shared by prompts with equal text, within this bundle only."""
    skill: Name | None = None
    """The skill that the prompt asks for with `/skill:name`."""
    skill_expanded: bool = False


StopReason = Literal["stop", "length", "toolUse", "error", "aborted", "pending", "deferred", "other"]


class AssistantMessage(Entry):
    kind: Literal["assistant"]
    blocks: tuple[Block, ...] = ()
    provider: Name | None = None
    model: Name | None = None
    api: Name | None = None
    stop: StopReason = "other"
    raw_stop: Name | None = None
    usage: Usage | None = None
    error: ErrorText | None = None
    response_id: Name | None = None
    started: Time | None = None
    """When the request began; `time` is when it ended."""


ToolFailure = Literal["not-found", "invalid-arguments", "blocked", "exit-code", "aborted", "timeout", "failed"]
ToolFailureReason = Literal[
    "text-not-found",
    "text-not-unique",
    "text-empty",
    "edits-overlap",
    "no-change",
    "invalid-input",
    "path-not-found",
    "not-a-directory",
    "is-a-directory",
    "permission-denied",
    "offset-past-end",
    "cwd-missing",
    "shell-missing",
    "program-missing",
    "invalid-pattern",
    "killed",
    "system-error",
    "indirect-only",
    "arguments-truncated",
    "script-error",
]


class NestedCall(Model):
    """A failed or unfinished call that one tool made to another, such as an MCP call in a `codemode` script."""

    tool: Name
    is_unfinished: bool = False
    failure: ToolFailure | None = None
    reason: ToolFailureReason | None = None
    exit_code: Integer | None = None
    error: ErrorText | None = None


class ToolResult(Entry):
    kind: Literal["tool-result"]
    call_id: Name
    tool: Name
    blocks: tuple[Content, ...] = ()
    failure: ToolFailure | None = None
    """None for a success. `blocked`: a handler stopped the call, so it never ran. `failed`: any other error."""
    inferred: bool = False
    """`blocked` is inferred from the error's form: before 1.1.0, Pi does not record whether a tool ran."""
    exit_code: Integer | None = None
    duration_ms: Count | None = None
    truncated: bool = False
    reason: ToolFailureReason | None = None
    """Set when the error is one of Pi's own, or a missing program."""
    error: ErrorText | None = None
    """The first line of the error message. Never the output of a shell command."""
    nested_call_count: Count = 0
    nested_calls: tuple[NestedCall, ...] = ()


class SystemMessage(Entry):
    kind: Literal["system"]
    size: Count = 0
    tools_added: tuple[Name, ...] = ()
    tools_removed: tuple[Name, ...] = ()
    skills: tuple[Name, ...] | None = None


class Compaction(Entry):
    kind: Literal["compaction"]
    first_kept: Name | None = None
    tokens_before: Count | None = None
    size: Count = 0
    from_extension: bool = False
    has_system_message: bool = False


class ModelChange(Entry):
    kind: Literal["model-change"]
    provider: Name | None = None
    model: Name | None = None


OtherEntryKind = Literal[
    "user-shell",
    "custom-message",
    "branch-summary",
    "context-edit",
    "thinking-level",
    "custom",
    "label",
    "session-info",
    "usage",
    "unknown",
]
ThinkingLevel = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]


class OtherEntry(Entry):
    kind: OtherEntryKind
    size: Count = 0
    target: Name | None = None
    """The entry that an edit, label or branch summary refers to."""
    removes_target: bool = False
    drops_calls: bool = False
    """An edit whose new content holds no tool call."""
    excluded: bool = False
    """A shell command that the user excluded from the model's context."""
    level: ThinkingLevel | None = None
    exit_code: Integer | None = None
