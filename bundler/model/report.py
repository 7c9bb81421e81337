"""The reporter's or the crash handler's description of the problem."""

from typing import Literal

from bundler.model.base import Answer, Count, Name, Prose, Section, Version
from bundler.model.core import Model

Trigger = Literal["manual", "supervisor", "extension", "node-host", "python-host"]
HOST_TRIGGERS = ("node-host", "python-host")
ReplayOutcome = Literal["reproduced", "scripted", "not-reproduced", "not-run"]


class App(Model):
    name: Name
    version: Version | None = None


class Report(Section):
    trigger: Trigger = "manual"
    app: App | None = None
    description: Prose | None = None
    reproduction: Prose | None = None
    fixture_reproduces: Answer = "not-tried"
    """Whether a faux provider or a fixture reproduces the bug, according to the reporter."""
    replay: ReplayOutcome | None = None
    """The outcome of `collect --try-replay`."""
    without_extensions: Answer = "not-tried"
    """Whether it also happens with `pi -ne`."""
    last_good_version: Version | None = None
    earlier_crashes: Count = 0
    """The number of earlier crashes with the same fingerprint in the crash directory."""
