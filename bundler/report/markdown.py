"""Render a bundle as Markdown. Untrusted text passes through `escape_markdown_inline` or `format_code_block`.

Every `collect` renders SUMMARY.md, so the views of optional sections are imported only if the bundle has them.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from bundler.diagnose.finding import Finding, get_primary_finding
from bundler.model.bundle import Bundle
from bundler.report.escape import escape_markdown_inline, format_code_block, truncate_text
from bundler.report.view.coverage import NO_CAUSE, describe_coverage
from bundler.report.view.facts import (
    NEVER_COLLECTED,
    format_redaction_counts,
    list_key_facts,
    list_reporter_facts,
    list_reporter_texts,
)
from bundler.report.view.fields import Fact, join_nonempty
from bundler.report.view.findings import RootFinding, format_classification, group_symptoms
from bundler.text import escape_control_characters, format_count, format_list, format_timestamp

if TYPE_CHECKING:
    from bundler.report.view.stacks import StackView

MAX_FINDINGS_SHOWN = 20
MAX_SYMPTOMS_SHOWN = 10
MAX_STACKS_SHOWN = 3
MAX_FRAMES_SHOWN = 12
MAX_LINE_CHARS = 2_500


def render_summary_markdown(bundle: Bundle, findings: Sequence[Finding]) -> str:
    """Return SUMMARY.md for `bundle` and its `findings`."""
    blocks = [
        "# Pi diagnostic bundle",
        *render_finding_blocks(bundle, findings),
        *render_environment_blocks(bundle),
        *render_reporter_blocks(bundle),
        *render_stack_blocks(bundle),
        "## Privacy",
        f"{NEVER_COLLECTED} are never collected. Replaced by aliases: {_escape_line(format_redaction_counts(bundle))}.",
        f"Made by pi-bundle {bundle.tool_version} on {format_timestamp(bundle.created)}. "
        "`pi-bundle show` checks the signature and gives the whole timeline.",
    ]
    return "\n\n".join(blocks) + "\n"


def render_finding_blocks(bundle: Bundle, findings: Sequence[Finding]) -> Iterator[str]:
    """Yield a Markdown block for each root cause in `findings`, then one for the `doctor` checks in `bundle`."""
    yield "## Findings"
    if get_primary_finding(findings) is None:
        yield f"**{NO_CAUSE}.**\n\n{_render_fact_list(describe_coverage(bundle).to_facts())}"
    roots = group_symptoms(findings)
    for root in roots[:MAX_FINDINGS_SHOWN]:
        yield _render_finding(bundle, root)
    if len(roots) > MAX_FINDINGS_SHOWN:
        yield f"`pi-bundle show` lists {format_count(len(roots) - MAX_FINDINGS_SHOWN, 'more finding')}."
    if bundle.probes:
        yield from _render_checklist_blocks(bundle, findings)


def _render_checklist_blocks(bundle: Bundle, findings: Sequence[Finding]) -> Iterator[str]:
    from bundler.report.checklist import CHECKLIST_TITLE, SKIPPED_PREFIX, list_checks

    facts, current_label = [], ""
    for state, label, detail in list_checks(bundle, findings):
        current_label = label or current_label
        facts.append(Fact(f"{current_label} ({state})", detail.removeprefix(SKIPPED_PREFIX)))
    if facts:
        yield f"## {CHECKLIST_TITLE}\n\n{_render_fact_list(facts)}"


def render_environment_blocks(bundle: Bundle) -> list[str]:
    """Return the Markdown blocks that list the key facts of `bundle`."""
    return ["## Environment", _render_fact_list(list_key_facts(bundle))]


def render_reporter_blocks(bundle: Bundle, max_length: int | None = None) -> Iterator[str]:
    """Yield the reporter's texts and answers in `bundle`, each text truncated to `max_length`."""
    for title, text in list_reporter_texts(bundle):
        yield f"## {title}\n\n{format_code_block(truncate_text(text, max_length or len(text)))}"
    if facts := list_reporter_facts(bundle):
        yield f"## About this report\n\n{_render_fact_list(facts)}"


def render_stack_blocks(bundle: Bundle) -> Iterator[str]:
    """Yield a Markdown block for each of the first `MAX_STACKS_SHOWN` stacks in `bundle`."""
    if not bundle.faults.faults:
        return
    from bundler.report.view.stacks import describe_stacks

    for stack in describe_stacks(bundle)[:MAX_STACKS_SHOWN]:
        yield f"## Stack\n\n{_escape_line(stack.details)}\n\n{format_code_block(_format_stack(stack))}"


def _render_fact_list(facts: Iterable[Fact]) -> str:
    return "\n".join(f"- **{fact.label}:** {_escape_line(fact.value)}" for fact in facts if fact.value)


def _escape_line(text: str) -> str:
    return escape_markdown_inline(truncate_text(escape_control_characters(text), MAX_LINE_CHARS))


def _render_finding(bundle: Bundle, root: RootFinding) -> str:
    finding = root.finding
    events = bundle.timeline.events
    evidence = (f"event {index} ({events[index].kind})" for index in finding.events)
    facts = [
        Fact("Next step", finding.next_step),
        *(Fact("Symptom", f"{symptom.title}. {symptom.detail}") for symptom in root.symptoms[:MAX_SYMPTOMS_SHOWN]),
        Fact("Evidence", join_nonempty(format_list(evidence), format_list(finding.files), separator="; ")),
        Fact("In Pi's source", join_nonempty(*finding.pi_source)),
        Fact("Class", format_classification(finding)),
    ]
    heading = f"### {finding.severity.title()}: {_escape_line(finding.title)}"
    return join_nonempty(heading, _escape_line(finding.detail), _render_fact_list(facts), separator="\n\n")


def _format_stack(stack: StackView) -> str:
    lines = [stack.headline]
    lines += [f"  at {frame.function} ({frame.location}) {frame.owner}" for frame in stack.frames[:MAX_FRAMES_SHOWN]]
    if len(stack.frames) > MAX_FRAMES_SHOWN:
        lines.append(f"  and {format_count(len(stack.frames) - MAX_FRAMES_SHOWN, 'more frame')}")
    return "\n".join(map(escape_control_characters, lines))
