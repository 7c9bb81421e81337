"""The input of every collector."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from bundler.options import CollectOptions
from bundler.pi.config.files import PiConfig
from bundler.pi.config.trust import TrustDecision, resolve_project_trust
from bundler.pi.execution.processes import RunningPi, find_pi_processes
from bundler.pi.json_values import as_text
from bundler.pi.layout import Layout
from bundler.pi.session.find import SessionMatch
from bundler.pi.session.peek import read_header
from bundler.privacy.error_text import ErrorRedactor
from bundler.privacy.scrubber import Scrubber

if TYPE_CHECKING:
    from bundler.pi.recorder_state import ProcessState


class Context(Struct, frozen=True, dict=True):
    """The unredacted facts of one collection, and the objects that redact them."""

    request: CollectOptions
    layout: Layout
    config: PiConfig
    session: SessionMatch | None
    scrubber: Scrubber
    error_reader: ErrorRedactor
    recording: ProcessState | None = None
    child_sessions: Sequence[Path] = ()

    @cached_property
    def trust(self) -> TrustDecision:
        """Pi's trust decision for the project."""
        return resolve_project_trust(self.layout, self.config)

    @property
    def is_trusted(self) -> bool:
        """Whether Pi loads the project's files without a prompt."""
        return bool(self.trust.trusted)

    @cached_property
    def pi_processes(self) -> list[RunningPi]:
        """The user's running Pi processes."""
        return find_pi_processes(self.layout)

    @cached_property
    def session_id(self) -> str | None:
        """The unredacted id of the selected session, which may have no file."""
        if self.session:
            return as_text(read_header(self.session.path).get("id")) or None
        return self.recording.session_id if self.recording else None
