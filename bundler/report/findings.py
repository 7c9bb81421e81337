"""Write findings to a terminal."""

from collections.abc import Sequence

from bundler.diagnose.finding import Finding, get_primary_finding
from bundler.model.bundle import Bundle
from bundler.report.screen import TerminalWriter
from bundler.report.view.coverage import NO_CAUSE, describe_coverage
from bundler.report.view.fields import Fact, join_nonempty
from bundler.report.view.findings import RootFinding, format_classification, group_symptoms
from bundler.text import format_count, format_list

MAX_EVIDENCE_SHOWN = 3
MAX_SUMMARY_FINDINGS = 4
_SEVERITY_MARKERS = {"error": ("✗", "red"), "warning": ("▲", "yellow"), "info": ("i", "blue")}


def write_findings(writer: TerminalWriter, bundle: Bundle, findings: Sequence[Finding]) -> None:
    """Write `findings` to `writer`, with their symptoms and their evidence in `bundle`."""
    _write_coverage(writer, bundle, findings)
    for root in group_symptoms(findings):
        writer.write_blank_line()
        _write_title(writer, root.finding)
        writer.write_text(f"{root.finding.severity} · {format_classification(root.finding)}", "dim", indent=2)
        _write_advice(writer, root.finding, 2)
        _write_evidence(writer, bundle, root.finding, 2)
        for symptom in root.symptoms:
            writer.write_blank_line()
            writer.write_text(symptom.title, "bold", indent=2, prefix="└ ", prefix_style="dim")
            _write_advice(writer, symptom, 4)
            _write_evidence(writer, bundle, symptom, 4)


def write_brief_findings(writer: TerminalWriter, bundle: Bundle, findings: Sequence[Finding]) -> None:
    """Write the primary finding of `bundle` to `writer` in full, and only the titles of the other `findings`."""
    _write_coverage(writer, bundle, findings)
    roots = group_symptoms(findings)
    for root in roots[:MAX_SUMMARY_FINDINGS]:
        _write_title(writer, root.finding)
        if root.finding is get_primary_finding(findings):
            _write_primary_finding(writer, root)
    if len(roots) > MAX_SUMMARY_FINDINGS:
        writer.write_text(f"and {format_count(len(roots) - MAX_SUMMARY_FINDINGS, 'more finding')}", "dim", indent=2)


def _write_primary_finding(writer: TerminalWriter, root: RootFinding) -> None:
    _write_advice(writer, root.finding, 2)
    for symptom in root.symptoms[:MAX_SUMMARY_FINDINGS]:
        writer.write_text(symptom.title, indent=2, prefix="└ ", prefix_style="dim")
    writer.write_blank_line()


def _write_coverage(writer: TerminalWriter, bundle: Bundle, findings: Sequence[Finding]) -> None:
    if get_primary_finding(findings) is None:
        writer.write_blank_line()
        writer.write_text(NO_CAUSE, "bold", prefix="? ", prefix_style="bold yellow")
        writer.write_pairs(describe_coverage(bundle).to_facts())
        writer.write_blank_line()


def _write_title(writer: TerminalWriter, finding: Finding) -> None:
    marker, color = _SEVERITY_MARKERS[finding.severity]
    writer.write_text(
        finding.title, "" if finding.severity == "info" else "bold", prefix=f"{marker} ", prefix_style=f"bold {color}"
    )


def _write_advice(writer: TerminalWriter, finding: Finding, indent: int) -> None:
    if finding.detail:
        writer.write_text(finding.detail, indent=indent)
    if finding.next_step:
        writer.write_text(finding.next_step, indent=indent, prefix="→ ", prefix_style="bold cyan")


def _write_evidence(writer: TerminalWriter, bundle: Bundle, finding: Finding, indent: int) -> None:
    from bundler.report.view.events import describe_event  # `collect` shows no evidence

    facts = []
    if earlier := finding.events[:-MAX_EVIDENCE_SHOWN]:
        facts.append(Fact("events", format_list(f"#{index}" for index in earlier)))
    for index in finding.events[-MAX_EVIDENCE_SHOWN:]:
        event = describe_event(index, bundle.timeline.events[index])
        facts.append(Fact(f"#{index}", join_nonempty(event.kind, event.summary, event.error, separator=" · ")))
    facts += [Fact("file", file) for file in finding.files]
    if finding.symptom_of is None and finding.pi_source:
        facts.append(Fact("in Pi", join_nonempty(*finding.pi_source)))
    for name, value in facts:
        writer.write_text(value, "dim", indent=indent, prefix=f"{name:<6} ", prefix_style="dim")
