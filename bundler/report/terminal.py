"""Render the summary that `collect` prints."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bundler.diagnose.finding import Finding
from bundler.model.bundle import Bundle
from bundler.report.findings import write_brief_findings
from bundler.report.issue import IssueLink
from bundler.report.screen import OutputFormat, TerminalWriter
from bundler.report.view.facts import (
    NEVER_COLLECTED,
    format_incomplete_sections,
    format_pi_install,
    format_redaction_counts,
    format_session_totals,
)
from bundler.report.view.fields import Fact, join_nonempty
from bundler.text import format_byte_size, format_count


class WrittenBundle(NamedTuple):
    path: Path
    digest: str
    size: int
    issue_link: IssueLink


def render_collect_summary(
    bundle: Bundle,
    findings: Sequence[Finding],
    output_format: OutputFormat,
    *,
    session_path: Path | None,
    agent_dir: Path | None,
    install_path: Path | None,
    written: WrittenBundle | None,
    private_names: Sequence[str] = (),
) -> str:
    """Return the summary that `collect` prints for `bundle` and `findings`, in `output_format`, without a final
    newline.

    `session_path`, `agent_dir` and `install_path` are the paths that were read. `written` is None for a dry run.
    `private_names` are the private names that `bundle` preserves.
    """
    writer = TerminalWriter(output_format)
    write_brief_findings(writer, bundle, findings)
    if bundle.probes:
        from bundler.report.checklist import write_checks_section

        write_checks_section(writer, bundle, findings)
    writer.write_heading("Read from")
    writer.write_pairs(
        [
            ("Pi", join_nonempty(format_pi_install(bundle), install_path and _abbreviate_home(install_path))),
            ("Agent directory", _abbreviate_home(agent_dir) if agent_dir else "not found"),
            ("Session", _format_session_path(session_path) if session_path else "none found"),
        ]
    )
    writer.write_heading("In the bundle" if written else "The bundle would hold")
    writer.write_pairs(fact for fact in _list_contents(bundle) if fact.value)
    _write_shared_text(writer, bundle, private_names)
    writer.write_blank_line()
    if written is None:
        writer.write_text("Dry run: nothing was written.", "bold")
        return str(writer)
    path, digest, size, issue_link = written
    writer.write_text(
        f"Bundle written ({format_byte_size(size)}). Nothing was sent.", "bold", prefix="✓ ", prefix_style="green"
    )
    writer.write_unwrapped(str(path), "cyan", indent=2)
    writer.write_unwrapped(digest, indent=2, prefix="digest ")
    writer.write_heading("Next")
    writer.write_text("Read what you will share: pi-bundle show FILE", indent=2, prefix="1. ")
    writer.write_text(f"Attach the file to an issue. {issue_link.instructions}", indent=2, prefix="2. ")
    writer.write_unwrapped(issue_link.url, "dim")
    return str(writer)


def _write_shared_text(writer: TerminalWriter, bundle: Bundle, private_names: Sequence[str]) -> None:
    """Write the user's own words as the bundle stores them, for review before the issue link."""
    for title, text in (("description", bundle.report.description), ("reproduction", bundle.report.reproduction)):
        if text:
            writer.write_heading(f"Your {title}, as shared")
            writer.write_quote(text)
    if private_names:
        writer.write_heading("Private names that are shared")
        writer.write_text(", ".join(private_names), indent=2)
    if private_names or bundle.report.description or bundle.report.reproduction:
        writer.write_blank_line()
        writer.write_text("--hide TEXT redacts more. --reveal NAME preserves a redacted name.", "dim", indent=2)
    if writer.output_format.restore_names:
        writer.write_text("This terminal shows real names. The bundle and the link contain aliases.", "dim", indent=2)


def _list_contents(bundle: Bundle) -> list[Fact]:
    resources = bundle.resources
    counts = {
        "setting": bundle.config.settings,
        "provider": bundle.providers.providers,
        "extension": resources.extensions,
        "skill": resources.skills,
        "package": resources.packages,
        "MCP server": bundle.mcp.servers,
        "stack": bundle.faults.faults,
    }
    report = bundle.report
    return [
        Fact(
            "Facts",
            join_nonempty(
                "versions, system", *(format_count(len(items), noun) for noun, items in counts.items() if items)
            ),
        ),
        Fact("Timeline", format_session_totals(bundle)),
        Fact("Your text", join_nonempty(report.description and "description", report.reproduction and "reproduction")),
        Fact("Incomplete", format_incomplete_sections(bundle)),
        Fact("Redacted", format_redaction_counts(bundle)),
        Fact("Not collected", NEVER_COLLECTED.lower()),
    ]


def _format_session_path(path: Path) -> str:
    """Elide the directory of `path`: its name encodes the user and the project path, and users paste this summary."""
    return _abbreviate_home(path.parents[1] / "…" / path.name if path.parent.name.startswith("--") else path)


def _abbreviate_home(path: Path | str) -> str:
    home = os.path.expanduser("~")  # unlike `Path.home`, it does not raise for a user with no home
    return str("~" / Path(path).relative_to(home)) if Path(path).is_relative_to(home) else str(path)
