"""A timeline event and the values that are known only after all sources are merged."""

from collections.abc import Hashable, Iterator, Sequence

import msgspec

from bundler.model.entries import ToolResult
from bundler.model.faults import ErrorText
from bundler.model.timeline import Event
from bundler.pi.session.tool_errors import ToolError
from bundler.privacy.error_text import RawMessage
from bundler.privacy.scrubber import Scrubber
from redaction import Redacted

_MAX_STORED_TEXT_LENGTH = 10_000


class EventBuilder(msgspec.Struct, eq=False):
    """A validated, redacted `event` that still lacks its run number and its error text."""

    event: Event
    raw_error: RawMessage | None = None
    nested_errors: Sequence[ToolError | None] = ()
    """For a tool result: the raw error of each of its `nested_calls`."""
    key: Hashable = None
    """Equal for the copies of one entry in the session and in Pi's output."""
    run: int | None = None

    def list_raw_errors(self) -> list[RawMessage]:
        """Return the unredacted errors, in the order in which `build_event` consumes their texts."""
        return [error for error in (self.raw_error, *self.nested_errors) if error is not None]

    def build_event(self, error_texts: Iterator[ErrorText]) -> Event:
        """Return the complete event. One item of `error_texts` is consumed for each of `list_raw_errors`."""
        # No one else holds the event yet, and a copy would cost half as much as creating it.
        fields = vars(self.event)
        fields["run"] = self.run
        if self.raw_error is not None:
            fields["error"] = next(error_texts)
        if self.nested_errors and isinstance(self.event, ToolResult):
            calls = zip(self.event.nested_calls, self.nested_errors, strict=True)
            fields["nested_calls"] = tuple(
                call if error is None else call.replace(error=next(error_texts)) for call, error in calls
            )
        return self.event


def get_text_equality_id(scrubber: Scrubber, kind: str, text: str) -> int:
    """Return the number that `scrubber` assigns to every equal `text` of the same `kind`."""
    # The scrubber retains each value, so a long text is replaced by its in-memory hash.
    return scrubber.get_equality_id((kind, text if len(text) <= _MAX_STORED_TEXT_LENGTH else hash(text)))


def match_choice[T](value: object, choices: Sequence[T]) -> T | None:
    """Return `value` if it is one of `choices`. Any other value may be the user's text, and becomes None."""
    return choices[choices.index(value)] if value in choices else None


def redact_optional_id(scrubber: Scrubber, raw: object) -> Redacted | None:
    """Return the id `raw` as `scrubber` redacts it, or None if it is empty or not a string."""
    return scrubber.redact_id(raw) if isinstance(raw, str) and raw else None
