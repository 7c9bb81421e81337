"""The document inside a bundle."""

from typing import Annotated, Literal

from pydantic import Field

from bundler.model.base import Count, Time, Version, constrain_pattern
from bundler.model.config import Config, Mcp, Providers
from bundler.model.core import Model
from bundler.model.entries import AssistantMessage
from bundler.model.faults import Faults
from bundler.model.machine import Install, System
from bundler.model.probes import Probes
from bundler.model.recorder import FlightRecord
from bundler.model.report import Report
from bundler.model.resources import Project, Resources
from bundler.model.timeline import Timeline
from bundler.model.verdict import Diagnosis


class Removed(Model):
    kind: Annotated[str, constrain_pattern("[a-z][a-z0-9-]{0,63}")]
    count: Count


class Privacy(Model):
    removed: tuple[Removed, ...] = ()
    dropped_by_gate: Count = 0


class Bundle(Model):
    format: Literal[1]
    tool_version: Version
    created: Time
    report: Report
    install: Install
    system: System
    project: Project
    config: Config
    providers: Providers
    resources: Resources
    mcp: Mcp
    faults: Faults
    timeline: Timeline
    recorder: FlightRecord = Field(default_factory=FlightRecord)
    probes: Probes | None = None
    """Present if `doctor` or `bisect` ran."""
    diagnosis: Diagnosis | None = None
    privacy: Privacy | None = None

    def get_active_model(self) -> tuple[str | None, str | None]:
        """Return the provider and model of the last reply on the current branch, or else the defaults."""
        for event in reversed(self.timeline.events):
            if isinstance(event, AssistantMessage) and event.model and not event.abandoned:
                return event.provider, event.model
        return self.providers.default_provider, self.providers.default_model
