"""`RuleContext`: the input of every rule."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any

from bundler.diagnose.branch import IndexedEntry, get_active_branch, list_entries
from bundler.model.bundle import Bundle
from bundler.model.config import ConfigFile, ModelEntry, Provider
from bundler.model.entries import (
    AssistantMessage,
    BaseEvent,
    StopReason,
    ToolCall,
    ToolFailure,
    ToolResult,
    UserMessage,
)
from bundler.model.stream import SESSION_SWITCH_COMMANDS

if TYPE_CHECKING:
    from bundler.model.host import HostEvent
    from bundler.model.stream import BadLine, Command, Dialog, ExtensionError, Lifecycle, Response, ToolExecution

READ_ONLY_TOOLS = frozenset(["read", "grep", "find", "ls"])
BUILT_IN_TOOLS = READ_ONLY_TOOLS | {"bash", "powershell", "edit", "write"}
PI_TOOLS = BUILT_IN_TOOLS | {"codemode", "tool_search"}
INTERRUPT_EXIT_CODES = (-2, 130)  # SIGINT, as a parent and as a shell report it
COMPLETE_STOP_REASONS = ("stop", "toolUse", "length")
_DEFAULT_RESERVE_TOKENS = 16_384


class RuleContext:
    """A bundle with cached queries over its timeline. Queries return `(index, event)` pairs in timeline order."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.events = bundle.timeline.events
        self.query_results: dict[object, Any] = {}
        # Keyed by class name, so that a bundle with only a session does not load the classes of the other sources.
        self._by_class: dict[str, list[tuple[int, Any]]] = defaultdict(list)
        for index, event in enumerate(self.events):
            self._by_class[type(event).__name__].append((index, event))
        self.bad_lines: list[tuple[int, BadLine]] = self._by_class["BadLine"]
        self.commands: list[tuple[int, Command]] = self._by_class["Command"]
        self.dialogs: list[tuple[int, Dialog]] = self._by_class["Dialog"]
        self.extension_errors: list[tuple[int, ExtensionError]] = self._by_class["ExtensionError"]
        self.host_events: list[tuple[int, HostEvent]] = self._by_class["HostEvent"]
        self.lifecycle_steps: list[tuple[int, Lifecycle]] = self._by_class["Lifecycle"]
        self.responses: list[tuple[int, Response]] = self._by_class["Response"]
        self.tool_executions: list[tuple[int, ToolExecution]] = self._by_class["ToolExecution"]

    def get_events[E: BaseEvent](self, event_type: type[E]) -> list[tuple[int, E]]:
        """Return the events whose class is exactly `event_type`."""
        return self._by_class[event_type.__name__]

    def get_host_events(self, *names: str) -> list[tuple[int, HostEvent]]:
        """Return the host events whose `event` is in `names`."""
        return [(index, event) for index, event in self.host_events if event.event in names]

    def has_source(self, source: str) -> bool:
        """Return whether `source` contributed to the timeline."""
        return source in self.bundle.timeline.sources

    def get_setting(self, key: str) -> bool | float | str | None:
        """Return the effective value of the setting `key`. A trusted project's value overrides the user's."""
        scopes = ("project", "user") if self.bundle.project.trusted else ("user",)
        values = {setting.scope: setting.value for setting in self.bundle.config.settings if setting.key == key}
        return next((values[scope] for scope in scopes if scope in values), None)

    def get_provider(self, name: str | None) -> Provider | None:
        """Return the configuration of the provider `name`."""
        return next((provider for provider in self.bundle.providers.providers if provider.name == name), None)

    def get_model(self, provider_name: str | None, model_id: str | None) -> ModelEntry | None:
        """Return the configuration of the model `model_id` of the provider `provider_name`."""
        provider = self.get_provider(provider_name)
        return next((model for model in provider.models if model.id == model_id), None) if provider else None

    @property
    def compaction_reserve(self) -> int | None:
        """The number of tokens that automatic compaction reserves, or None if it is off."""
        if self.get_setting("compaction.enabled") is False:
            return None
        reserve = self.get_setting("compaction.reserveTokens")
        return reserve if isinstance(reserve, int) else _DEFAULT_RESERVE_TOKENS

    @cached_property
    def entries(self) -> list[IndexedEntry]:
        return list_entries(self.events)

    @cached_property
    def branch(self) -> list[IndexedEntry]:
        """The entries from the root to the last entry."""
        return get_active_branch(self.entries)

    @cached_property
    def replies(self) -> list[tuple[int, AssistantMessage]]:
        """Assistant messages on the active branch."""
        return [(index, reply) for index, reply in self.get_events(AssistantMessage) if not reply.abandoned]

    @cached_property
    def calls(self) -> list[tuple[int, ToolCall]]:
        """Tool calls that Pi dispatched, which excludes those of failed and aborted replies."""
        return [
            (index, block)
            for index, reply in self.replies
            if reply.stop not in ("error", "aborted")
            for block in reply.blocks
            if block.type == "tool-call"
        ]

    @cached_property
    def side_effect_calls(self) -> list[tuple[int, ToolCall]]:
        return [(index, call) for index, call in self.calls if call.tool not in READ_ONLY_TOOLS]

    @cached_property
    def results(self) -> list[tuple[int, ToolResult]]:
        """Tool results on the active branch."""
        return [(index, result) for index, result in self.get_events(ToolResult) if not result.abandoned]

    @cached_property
    def failed_results(self) -> list[tuple[int, ToolResult]]:
        return [(index, result) for index, result in self.results if result.failure]

    def get_failed_results(self, failure: ToolFailure) -> list[tuple[int, ToolResult]]:
        """Return the tool results on the active branch that have `failure`."""
        return [(index, result) for index, result in self.failed_results if result.failure == failure]

    @cached_property
    def failed_replies(self) -> list[tuple[int, AssistantMessage]]:
        """Assistant messages on the active branch that ended in an error."""
        return [(index, reply) for index, reply in self.replies if reply.stop == "error"]

    @property
    def last_stop_reason(self) -> StopReason | None:
        return self.replies[-1][1].stop if self.replies else None

    @property
    def last_completed_index(self) -> int:
        """Index of the last of `completed_results`, or -1."""
        return self.completed_results[-1][0] if self.completed_results else -1

    @cached_property
    def completed_results(self) -> list[tuple[int, ToolResult]]:
        """Results of tools that ran to completion, including shell commands with a non-zero exit code."""
        return [(index, result) for index, result in self.results if result.failure in (None, "exit-code")]

    @cached_property
    def progress_steps(self) -> list[tuple[int, Lifecycle]]:
        """Lifecycle events that indicate progress, which excludes `queue-update`."""
        return [(index, step) for index, step in self.lifecycle_steps if step.kind != "queue-update"]

    @cached_property
    def has_crashed(self) -> bool:
        """Whether the process ended for a reason other than a normal exit or SIGINT."""
        faults = self.bundle.faults
        if faults.exit_code is not None:
            return faults.exit_code not in (0, *INTERRUPT_EXIT_CODES)
        fatal = any(fault.kind in ("uncaught", "heap-exhausted") for fault in faults.faults)
        return fatal or bool(self.get_host_events("unclean_exit"))

    @property
    def has_exited(self) -> bool:
        return self.bundle.faults.exit_code is not None or self.has_crashed

    @cached_property
    def is_run_open(self) -> bool:
        """Whether the event stream ends during a run or compaction. Older versions end a run with `agent_end` only."""
        steps = [step for _, step in self.progress_steps]
        boundaries = [step.kind for step in steps if step.kind in ("agent-start", "turn-start", "agent-settled")]
        compacting = bool(steps) and steps[-1].kind == "compaction-start"
        if not compacting and (not boundaries or boundaries[-1] == "agent-settled"):
            return False
        last = self.lifecycle_steps[-1][0]
        switches = (
            response
            for index, response in self.responses
            if index > last and response.command in SESSION_SWITCH_COMMANDS
        )
        if any(response.success and not response.cancelled for response in switches):
            return False  # 0.82.0 discards the old session's run without an event
        return steps[-1].kind != "agent-end" or steps[-1].will_retry

    @property
    def is_json_mode(self) -> bool:
        """Whether the bundle has an event stream with no RPC commands or responses."""
        return self.has_source("events") and not self.has_source("commands") and not self.responses

    @cached_property
    def open_dialogs(self) -> list[tuple[int, Dialog]]:
        """Dialog requests with no response and no later progress."""
        tool_ends = (index for index, step in self.tool_executions if step.kind == "tool-end")
        steps = (index for index, _ in self.progress_steps)
        last_progress_index = max((*tool_ends, *steps), default=-1)
        last_prompt = max(
            (index for index, response in self.responses if response.command == "prompt"),
            default=-1,
        )
        requests = (
            (index, dialog)
            for index, dialog in self.dialogs
            if dialog.kind == "dialog-request" and not dialog.answered and index > last_progress_index
        )
        # A timeout, or a response in a log that was not collected, lets the dialog's command end.
        return [
            (index, dialog)
            for index, dialog in requests
            if index > last_prompt or (self.has_source("commands") and not dialog.timeout_ms)
        ]

    @cached_property
    def shutdown_index(self) -> int:
        """Index after which an abort is caused by shutdown, not by the user. Pi aborts the open turn when it exits."""
        if not (self.has_exited and self.is_run_open):
            return len(self.events)
        turn = max((index for index, step in self.lifecycle_steps if step.kind == "turn-start"), default=-1)
        abort_requested = any(index > turn and command.command == "abort" for index, command in self.commands)
        return len(self.events) if abort_requested else turn

    @property
    def is_interrupted(self) -> bool:
        return self.bundle.faults.exit_code in INTERRUPT_EXIT_CODES

    @cached_property
    def argument_ids(self) -> dict[str, int | None]:
        """Maps each call id to the equality id of its arguments."""
        return {call.id: call.same for _, call in self.calls}

    @property
    def applied_files(self) -> list[ConfigFile]:
        """Configuration files, excluding those of an untrusted project, which Pi does not read."""
        is_trusted = self.bundle.project.trusted is not False
        return [file for file in self.bundle.config.files if file.scope == "user" or is_trusted]

    def is_in_last_turn(self, index: int) -> bool:
        """Return whether no prompt that received a complete reply follows the event at `index`."""
        return index >= self._last_answered_prompt_index

    @cached_property
    def _last_answered_prompt_index(self) -> int:
        prompts = (index for index, prompt in reversed(self.get_events(UserMessage)) if not prompt.abandoned)
        return next(filter(self.has_reply_after, prompts), -1)

    def has_reply_after(self, index: int) -> bool:
        """Return whether a complete assistant reply follows the event at `index`."""
        return index < self._last_reply_index

    @cached_property
    def _last_reply_index(self) -> int:
        complete_indexes = (index for index, reply in reversed(self.replies) if reply.stop in COMPLETE_STOP_REASONS)
        return next(complete_indexes, -1)


def cache_per_context[T](query: Callable[[RuleContext], T]) -> Callable[[RuleContext], T]:
    """Decorate a `query` that several rules share, so that it runs once for each context."""

    @wraps(query)
    def get_result(context: RuleContext) -> T:
        if query not in context.query_results:
            context.query_results[query] = query(context)
        result: T = context.query_results[query]
        return result

    return get_result
