"""Assign run numbers. A run lasts from a prompt to an idle agent until the agent settles."""

from collections.abc import Sequence

from bundler.collectors.timeline.builder import EventBuilder
from bundler.model.stream import Response
from bundler.model.timeline import Event

_MESSAGE_KINDS = ("user", "assistant", "tool-result")
_MAX_PROMPT_DISTANCE = 20


def assign_run_numbers(builders: Sequence[EventBuilder]) -> None:
    """Set `run` on each of `builders` that belongs to a run, counting from 1."""
    tracker = _RunTracker()
    for index, builder in enumerate(builders):
        if tracker.detect_run_start(builder.event):
            tracker.run_count += 1
            for earlier in _find_prompt_events(builders[max(index - _MAX_PROMPT_DISTANCE, 0) : index]):
                earlier.run = tracker.run_count
        if tracker.track_event(builder.event):
            builder.run = tracker.run_count


class _RunTracker:
    """Follows Pi's lifecycle events, or infers the run boundaries from the messages if there are none."""

    def __init__(self) -> None:
        self.run_count = 0
        self._is_active = False
        self._has_start_event = False
        self._is_between_attempts = False
        self._open_call_count = 0
        self._expects_reply = False

    def detect_run_start(self, event: Event) -> bool:
        if event.kind == "agent-start":
            is_start = not self._is_between_attempts
            self._has_start_event, self._is_between_attempts = True, False
        elif event.kind in _MESSAGE_KINDS and not self._has_start_event:
            # A prompt that follows a complete set of tool results steers the current run.
            is_new_prompt = event.kind == "user" and (self._open_call_count > 0 or not self._expects_reply)
            is_start = not self._is_active or is_new_prompt
        else:
            return False
        self._is_active = True
        return is_start

    def track_event(self, event: Event) -> bool:
        """Update the state with `event`, and return whether it belongs to the current run."""
        was_active = self._is_active
        if event.kind == "assistant":
            self._expects_reply = event.stop == "toolUse"
            self._open_call_count = sum(block.type == "tool-call" for block in event.blocks) * self._expects_reply
        elif event.kind == "tool-result":
            self._open_call_count -= 1
            self._expects_reply = event.failure != "aborted"
        elif event.kind == "user":
            self._open_call_count, self._expects_reply = 0, False
        elif event.kind == "agent-end":
            self._is_between_attempts = True
        elif event.kind == "response" and _is_accepted_prompt(event):
            self._is_between_attempts = False  # the preceding output may be that of a Pi that crashed in a run
        elif event.kind == "agent-settled" or (event.kind == "gap" and event.source != "streams"):
            self._is_active = self._has_start_event = self._is_between_attempts = False
        is_run_event = self._has_start_event or self._expects_reply or event.kind in (*_MESSAGE_KINDS, "agent-settled")
        return was_active and event.kind != "gap" and is_run_event


def _is_accepted_prompt(response: Response) -> bool:
    return response.command == "prompt" and response.success and response.disposition in (None, "started")


def _find_prompt_events(preceding: Sequence[EventBuilder]) -> list[EventBuilder]:
    """Return the prompt command that starts the run after `preceding`, and its response."""
    for builder in reversed(preceding):
        event = builder.event
        if event.kind in (*_MESSAGE_KINDS, "agent-end", "agent-settled"):
            break
        if event.kind == "response" and _is_accepted_prompt(event):
            line = event.answers_line
            return [
                builder,
                *(other for other in preceding if other.event.kind == "command" and other.event.line == line),
            ]
    return []
