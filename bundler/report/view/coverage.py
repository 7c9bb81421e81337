"""State what a diagnosis covered, so that the absence of a finding is not read as proof of health."""

from collections.abc import Iterator
from typing import NamedTuple

from bundler.diagnose.context import RuleContext
from bundler.diagnose.extensions import has_extensions
from bundler.model.bundle import Bundle
from bundler.model.host import HostEvent
from bundler.model.recorder import Operation
from bundler.report.view.facts import format_incomplete_sections
from bundler.report.view.fields import Fact, join_nonempty
from bundler.text import format_count, format_list

NO_CAUSE = "No cause found in the collected evidence"
_SECTION_LABELS = {
    "config": "configuration",
    "providers": "credentials and models",
    "resources": "installed extensions and skills",
    "mcp": "MCP configuration",
    "faults": "crash logs",
}
_DOCTOR_ADVICE = "Run pi-bundle doctor in the project directory: it starts Pi and tests the provider."
_UPGRADE_ADVICE = "Upgrade pi-bundle, then run pi-bundle hook install."
_RECORDED_STATUSES = ("ok", "partial")
_SOURCE_LABELS = {"events": "Pi's output", "commands": "the host's commands"}


class Coverage(NamedTuple):
    """The field names are the keys of `coverage` in `diagnose --json`."""

    checked: list[str]
    not_seen: list[str]
    next_step: str
    """The one command that adds the most of the missing evidence."""

    def to_facts(self) -> list[Fact]:
        """Return the three parts as labelled lines."""
        return [
            Fact("Checked", join_nonempty(*self.checked) or "nothing"),
            Fact("Not seen", join_nonempty(*self.not_seen, separator="; ")),
            Fact("Next step", self.next_step),
        ]


class _MissingEvidence(NamedTuple):
    description: str
    next_step: str


def describe_coverage(bundle: Bundle) -> Coverage:
    """Return the evidence that `bundle` has, the evidence that it lacks, and how to collect that."""
    missing = list(_iter_missing_evidence(bundle))
    return Coverage(list(_iter_checked_evidence(bundle)), [item.description for item in missing], missing[0].next_step)


def _iter_checked_evidence(bundle: Bundle) -> Iterator[str]:
    timeline = bundle.timeline
    if bundle.install.pi:
        yield "the Pi install"
    yield from (label for name, label in _SECTION_LABELS.items() if getattr(bundle, name).status != "failed")
    if timeline.session:
        yield f"the session ({format_count(timeline.totals.entries if timeline.totals else 0, 'entry', 'entries')})"
    if timeline.children:
        yield format_count(len(timeline.children), "child session")
    yield from (label for source, label in _SOURCE_LABELS.items() if source in timeline.sources)
    if _has_host_app_events(bundle):
        yield "the host's event log"
    if bundle.recorder.status in _RECORDED_STATUSES:
        yield "the recorder's log"
    if _has_started_pi(bundle):
        yield "a start of Pi"
    if _has_tested_network(bundle):
        yield "the connection to the provider"


def _iter_missing_evidence(bundle: Bundle) -> Iterator[_MissingEvidence]:
    """Yield the most useful evidence first. There is always at least one item."""
    timeline = bundle.timeline
    if operation := _get_pending_operation(bundle):
        from bundler.diagnose.operations import describe_operation

        subject = describe_operation(operation)
        advice = "Answer it." if operation.kind == "dialog" else "If it should have finished by now, report that."
        yield _MissingEvidence("the result of the pending operation", f"Pi is waiting for {subject}. {advice}")
    if bundle.install.pi is None:
        yield _MissingEvidence("the Pi install (not found)", "Name it: pi-bundle collect --pi PATH")
    if not timeline.session and not timeline.events:
        next_step = "Name it: pi-bundle collect --session FILE" if _has_started_pi(bundle) else _DOCTOR_ADVICE
        yield _MissingEvidence("a session (none was found for this directory)", next_step)
    if bundle.report.app and not _has_host_app_events(bundle):
        next_step = "Log the host's events, then pass them: pi-bundle collect --host-events FILE"
        yield _MissingEvidence("what the host app did with Pi's events", next_step)
    if bundle.recorder.status not in _RECORDED_STATUSES:
        next_step = "Run pi-bundle hook install, restart Pi, and collect again when the problem occurs."
        yield _MissingEvidence("hangs, slowness and on-screen errors, which Pi does not store", next_step)
    if not _has_started_pi(bundle):
        yield _MissingEvidence("whether Pi starts and reaches its provider", _DOCTOR_ADVICE)
    if unavailable := bundle.recorder.unavailable:
        yield _MissingEvidence(f"what the recorder could not instrument ({format_list(unavailable)})", _UPGRADE_ADVICE)
    if incomplete_sections := format_incomplete_sections(bundle):
        yield _MissingEvidence(f"part of the data ({incomplete_sections})", "Run pi-bundle collect again.")
    yield _MissingEvidence("wrong behaviour that causes no error", _get_last_advice(bundle))


def _get_last_advice(bundle: Bundle) -> str:
    if has_extensions(RuleContext(bundle)) and not (bundle.probes and bundle.probes.bisection):
        return "Run pi-bundle bisect --interactive: it finds the extension that causes a problem."
    return "Report the problem in your own words: pi-bundle collect --describe TEXT"


def _get_pending_operation(bundle: Bundle) -> Operation | None:
    """Return the dialog or tool that a running Pi is waiting for. Neither has a threshold, so no rule is a cause."""
    record = bundle.recorder
    operation = record.pending[-1] if record.process == "running" and record.pending else None
    is_user_visible = operation and operation.kind in ("dialog", "tool") and operation.name != "terminal"
    return operation if is_user_visible else None


def _has_started_pi(bundle: Bundle) -> bool:
    return bool(bundle.probes and bundle.probes.startup)


def _has_tested_network(bundle: Bundle) -> bool:
    return bool(bundle.probes and bundle.probes.network and not bundle.probes.network.skipped)


def _has_host_app_events(bundle: Bundle) -> bool:
    return any(isinstance(event, HostEvent) and not event.recorder for event in bundle.timeline.events)
