"""Render the output of `triage`."""

from collections import defaultdict
from typing import TYPE_CHECKING

from bundler.report.screen import OutputFormat, TerminalWriter
from bundler.text import format_count, format_list

if TYPE_CHECKING:
    from bundler.triage.groups import BundleGroup, TriageResult

MAX_EXAMPLES_SHOWN = 3
_TRAIT_LABELS = {"pi": "Pi", "system": "system", "provider": "provider"}
_SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow"}


def render_triage(triage: TriageResult, output_format: OutputFormat) -> str:
    """Return the groups, undiagnosed bundles and invalid files of `triage` as text in `output_format`."""
    writer = TerminalWriter(output_format)
    totals = [format_count(triage.total, "bundle"), format_count(len(triage.groups), "group")]
    if triage.undiagnosed:
        totals.append(f"{len(triage.undiagnosed):,} undiagnosed")
    if triage.duplicates:
        totals.append(f"{format_count(triage.duplicates, 'copy', 'copies')} not counted")
    if triage.invalid:
        totals.append(f"{len(triage.invalid):,} invalid")
    writer.write_heading(" · ".join(totals))
    width = max((len(f"{len(group.bundles):,}") for group in triage.groups), default=0)
    for group in triage.groups:
        writer.write_blank_line()
        count_style = _SEVERITY_STYLES[group.finding.severity] if group.finding else "bold"
        writer.write_text(group.title, "bold", prefix=f"{len(group.bundles):>{width},}  ", prefix_style=count_style)
        writer.write_pairs(_list_group_facts(group, triage.total - len(group.bundles)), indent=width + 2)
    if triage.undiagnosed:
        writer.write_heading("Undiagnosed (no rule matched; these need not share a cause)")
    for path, description in triage.undiagnosed:
        writer.write_columns([("? ", "yellow")], path, suffix=description and f": {description}")
    if triage.invalid:
        writer.write_heading("Invalid")
    for path, reason in triage.invalid:
        writer.write_text(f"{path}: {reason}", prefix="✗ ", prefix_style="red")
    return str(writer)


def _list_group_facts(group: BundleGroup, other_count: int) -> list[tuple[str, str]]:
    size, finding = len(group.bundles), group.finding
    fault = [group.fingerprint, finding.rule, finding.cause] if finding else [group.fingerprint]
    facts = [("fingerprint", " · ".join(filter(None, fault)))]

    values_by_kind = defaultdict(list)
    for (kind, value), count in group.traits.most_common():
        values_by_kind[kind].append(value if count == size else f"{value} ({count:,})")
    facts += [
        (label, format_list(values_by_kind[kind])) for kind, label in _TRAIT_LABELS.items() if values_by_kind[kind]
    ]
    if group.trusted_count:
        facts.append(("trusted", f"{group.trusted_count:,} of {size:,}"))

    distinctions = [
        f"{kind} {value}: {inside_count:,} of {size:,} here, {outside_count:,} of {other_count:,} elsewhere"
        for kind, value, inside_count, outside_count in group.distinctions
    ]
    examples = group.bundles[: MAX_EXAMPLES_SHOWN + 1]
    if size > len(examples):
        examples[-1] = f"and {size - MAX_EXAMPLES_SHOWN:,} more"
    return facts + _label_first_row("set apart by", distinctions) + _label_first_row("bundles", examples)


def _label_first_row(label: str, values: list[str]) -> list[tuple[str, str]]:
    return [("" if index else label, value) for index, value in enumerate(values)]
