"""Render the output of `diff`."""

import json
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from bundler.diagnose.engine import compute_fingerprint
from bundler.diagnose.finding import Finding, get_primary_finding
from bundler.report.changes import Change, Comparison
from bundler.report.screen import OutputFormat, TerminalWriter
from bundler.report.view.coverage import NO_CAUSE
from bundler.report.view.fields import capitalize_first, format_label, join_nonempty
from bundler.text import format_list

_CHANGE_MARKERS = {"added": ("+ ", "green"), "removed": ("- ", "red"), "changed": ("~ ", "yellow")}


class ComparedBundle(NamedTuple):
    digest: str
    findings: Sequence[Finding]


def render_comparison(
    comparison: Comparison, good: ComparedBundle, bad: ComparedBundle, output_format: OutputFormat
) -> str:
    """Return `comparison` as text in `output_format`, after the primary findings of `good` and `bad`."""
    writer = TerminalWriter(output_format)
    faults = [("Good", get_primary_finding(good.findings)), ("Bad", get_primary_finding(bad.findings))]
    writer.write_pairs([(name, fault.title if fault else NO_CAUSE) for name, fault in faults], indent=0)
    for area, changes in groupby(comparison.changes, lambda change: change.area):
        writer.write_heading(capitalize_first(format_label(area)))
        for change in changes:
            marker, color = _CHANGE_MARKERS[change.change]
            writer.write_text(_format_change(change), indent=2, prefix=marker, prefix_style=f"bold {color}")
    if not comparison.changes:
        writer.write_blank_line()
        writer.write_text("No difference in the setup.")
    if comparison.not_compared:
        writer.write_blank_line()
        writer.write_text(
            f"Not compared, as a bundle failed to collect them: {format_list(comparison.not_compared)}.", "yellow"
        )
    return str(writer)


def render_comparison_json(comparison: Comparison, good: ComparedBundle, bad: ComparedBundle) -> str:
    """Return `comparison` as JSON, with the digest and fingerprint of `good` and `bad`."""
    document = {
        "good": _summarize_bundle(good),
        "bad": _summarize_bundle(bad),
        "changes": [change._asdict() for change in comparison.changes],
        "not_compared": comparison.not_compared,
    }
    return json.dumps(document, indent=2)


def _summarize_bundle(side: ComparedBundle) -> dict[str, str | None]:
    fault = get_primary_finding(side.findings)
    return {
        "digest": side.digest,
        "fingerprint": compute_fingerprint(side.findings),
        "fault": fault.rule if fault else None,
    }


def _format_change(change: Change) -> str:
    if change.change != "changed":
        return join_nonempty(change.name, change.good or change.bad, separator=": ")
    subject = join_nonempty(change.name, change.field, separator=" ")
    return f"{subject}: {change.good or '(none)'} → {change.bad or '(none)'}"
