"""Redaction of error messages: a program's wording is preserved, and the user's values become aliases."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from bundler.files import Source
from bundler.model.faults import ErrorText
from bundler.pi.layout import Layout
from bundler.pi.session.tool_errors import ToolError
from bundler.privacy.scrubber import Scrubber

type MessageKind = Literal["thrown", "notice", "private-notice", "runtime"]


class ExtensionMessage(Struct, frozen=True):
    """A message that private code may have written."""

    text: str
    kind: MessageKind
    """`thrown` and `private-notice` are attributed to private code, and a `notice` may be from any program. In these,
    all text outside a literal is user content. In a `runtime` error, it may be the wording of Node, Python or a host.
    """


type RawMessage = str | ToolError | ExtensionMessage


class ErrorRedactor:
    """Converts raw error messages to `ErrorText`. `logs` contain the user's content, which an error may echo."""

    def __init__(self, scrubber: Scrubber, layout: Layout, logs: list[Source]) -> None:
        self._scrubber, self._layout, self._logs = scrubber, layout, logs
        self._results: dict[RawMessage, ErrorText] = {}
        self._code_paths: list[str] = []

    def add_code_paths(self, paths: Iterable[str]) -> None:
        """Register `paths`, the files and directories of extensions and stack frames, as sources of templates."""
        self._code_paths += paths

    def redact_messages(self, errors: Sequence[tuple[RawMessage, int | None]]) -> list[ErrorText]:
        """Redact `errors`, pairs of a message and its time in epoch milliseconds. Searches the logs at most once."""
        first_seen: dict[RawMessage, float] = {}
        for raw, time in errors:
            if raw not in self._results:
                first_seen[raw] = min(math.inf if time is None else time, first_seen.get(raw, math.inf))
        if first_seen:
            from bundler.privacy.error_text.batch import redact_errors  # a run with no error loads no vocabulary

            self._results |= redact_errors(first_seen, self._scrubber, self._layout, self._logs, self._code_paths)
        return [self._results[raw] for raw, _ in errors]
