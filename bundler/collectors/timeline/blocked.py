"""Infer from the surrounding events that a handler blocked a tool call, where its result does not show that."""

from collections.abc import Sequence

from bundler.collectors.timeline.builder import EventBuilder


def mark_blocked_calls(builders: Sequence[EventBuilder]) -> None:
    """Mark each failed tool result in `builders` as blocked if the recorder or a refused dialog shows that it was."""
    events = [builder.event for builder in builders]
    recorded_call_ids = {event.call_id for event in events if event.kind == "host" and event.event == "tool_blocked"}
    refused_call_ids, pending_call_id = set(), None
    for builder, event in zip(builders, events, strict=True):
        if event.kind == "tool-start":
            pending_call_id = None if event.produced_output else event.call_id
        elif event.kind == "tool-end":
            pending_call_id = None
        elif event.kind == "dialog-response" and event.outcome in ("refused", "cancelled"):
            refused_call_ids.add(pending_call_id)
        elif event.kind == "tool-result" and event.failure in ("failed", "blocked"):
            if event.call_id in recorded_call_ids:
                builder.event = event.replace(failure="blocked", inferred=False)
            elif event.call_id in refused_call_ids and event.failure == "failed" and event.duration_ms is None:
                builder.event = event.replace(failure="blocked", inferred=True)
