"""Events that only a host or the recorder extension can observe. docs/host-events.md defines each one."""

from typing import Literal

from bundler.model.base import Count, Integer, Name, Version
from bundler.model.entries import BaseEvent

EventName = Literal[
    "append",
    "approval",
    "bind_extensions",
    "command",
    "deliver",
    "dispose",
    "exec",
    "handler_registered",
    "handler_removed",
    "models_refreshed",
    "process_exit",
    "reconcile",
    "reload",
    "render",
    "resources",
    "run_settled",
    "run_start",
    "session_created",
    "session_shutdown",
    "session_start",
    "session_switch",
    "snapshot_barrier",
    "timeout",
    "tool_blocked",
    "ui_state",
    "unclean_exit",
    "view_cleared",
    "worker_exit",
    "worker_hang",
    "worker_start",
]
Role = Literal["user", "assistant", "toolResult", "custom"]
Outcome = Literal["pending", "approved", "refused", "cancelled", "failed"]
Via = Literal["runtime", "session", "confirm", "select", "custom"]
Reason = Literal["startup", "reload", "new", "resume", "fork", "quit"]
Mode = Literal["tui", "print", "json", "rpc"]


class HostEvent(BaseEvent):
    kind: Literal["host"]
    event: EventName
    owner: Count = 0
    """Shared by the events of one process or window."""
    recorder: bool = False
    """Logged by the pi-bundle extension, not by a host."""
    session: Name | None = None
    generation: Count | None = None
    from_session: Name | None = None
    from_generation: Count | None = None
    command_id: Name | None = None
    call_id: Name | None = None
    entry_id: Name | None = None
    name: Name | None = None
    """The tool, command type, event or provider concerned."""
    extension: Name | None = None
    same: Count | None = None
    """Shared by equal values that one owner logged, within this bundle only."""
    size: Count | None = None
    expected_same: Count | None = None
    """For `render`, Pi's final text; for `exec`, the arguments that the model asked for."""
    expected_size: Count | None = None
    role: Role | None = None
    outcome: Outcome | None = None
    via: Via | None = None
    reason: Reason | None = None
    running: bool | None = None
    count: Count | None = None
    exit_code: Integer | None = None
    """Negative for a signal."""
    pi_version: Version | None = None
    node_version: Version | None = None
    mode: Mode | None = None
    embedded: bool | None = None
    """Pi ran through its SDK, inside another program."""
    trusted: bool | None = None
    """Pi's effective trust decision, including flags and choices for one session."""
    bound: bool | None = None
    """On `run_start`: whether the extensions had been sent `session_start`."""
    tools: tuple[Name, ...] | None = None
    skills: tuple[Name, ...] | None = None
    extensions: tuple[Name, ...] | None = None
    """The extensions that handle `tool_call`, in Pi's order."""
