"""Build the title, body and prefilled URL of an issue."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from bundler.config import UserConfig
from bundler.diagnose.engine import compute_fingerprint
from bundler.diagnose.finding import Finding, get_primary_finding
from bundler.errors import BundleError
from bundler.limits import MAX_ISSUE_BODY_CHARS, MAX_ISSUE_URL_BYTES
from bundler.model.bundle import Bundle
from bundler.report.escape import escape_lines, escape_markdown_inline, format_code_block, truncate_text
from bundler.report.issue_tracker import IssueTracker, select_issue_tracker
from bundler.report.markdown import (
    render_environment_blocks,
    render_finding_blocks,
    render_reporter_blocks,
    render_stack_blocks,
)
from bundler.report.view.coverage import NO_CAUSE
from bundler.report.view.facts import format_pi_install, format_system
from bundler.report.view.fields import join_nonempty
from bundler.text import escape_control_characters

MAX_TITLE_CHARS = 120
MAX_PROSE_CHARS = 10_000
DESCRIPTION_PLACEHOLDER = "**Replace this line with what went wrong, in your own words.**"
_TRUNCATION_NOTICE = "Some parts were too long for an issue. `pi-bundle show` has them all."


class IssueLink(NamedTuple):
    """The field names are keys of `issue` in `collect --json`."""

    url: str
    tracker_reason: str | None
    """Why `url` opens a package's tracker."""
    needs_description: bool

    @property
    def instructions(self) -> str:
        """The sentences that precede `url` in a terminal."""
        action = "Add a title and describe the problem in your own words." if self.needs_description else ""
        return join_nonempty(self.tracker_reason, action, "This link prefills the issue:", separator=" ")


def build_issue_link(bundle: Bundle, findings: Sequence[Finding], digest: str, config: UserConfig) -> IssueLink:
    """Return `build_issue_url` for `bundle` and `digest`, at the tracker that `config` and `findings` select."""
    tracker = select_issue_tracker(bundle, findings, config.issue_repository, config.issue_form)
    return IssueLink(build_issue_url(bundle, findings, digest, tracker), tracker.reason, not bundle.report.description)


def build_issue_title(bundle: Bundle, findings: Sequence[Finding]) -> str:
    """Return the title of the primary finding in `findings`, or else the first line of `bundle`'s description."""
    fault = get_primary_finding(findings)
    title = (
        escape_control_characters(fault.title) if fault else escape_lines((bundle.report.description or "").strip())[0]
    )
    return truncate_text(title or "Problem report with a diagnostic bundle", MAX_TITLE_CHARS)


def build_issue_body(bundle: Bundle, findings: Sequence[Finding], digest: str) -> str:
    """Return the Markdown body for `bundle`: the reporter's text, then `findings`, then `digest`."""
    return _assemble_body([], bundle, findings, digest)


def build_issue_markdown(bundle: Bundle, findings: Sequence[Finding], digest: str) -> str:
    """Return `build_issue_body` of `bundle`, `findings` and `digest` under a title heading, within the same length
    limit.
    """
    return _assemble_body(
        [f"# {escape_markdown_inline(build_issue_title(bundle, findings))}"], bundle, findings, digest
    )


def _assemble_body(heading: list[str], bundle: Bundle, findings: Sequence[Finding], digest: str) -> str:
    blocks = [
        *heading,
        *([] if bundle.report.description else [DESCRIPTION_PLACEHOLDER]),
        *render_reporter_blocks(bundle, MAX_PROSE_CHARS),
        *render_finding_blocks(bundle, findings),
        *render_environment_blocks(bundle),
        *render_stack_blocks(bundle),
    ]
    footer = ["## Bundle", _format_digest_line(digest), f"Fingerprint: `{compute_fingerprint(findings)}`"]
    # Drop whole blocks, longest first: truncating one could leave a fence or a code span open.
    while _measure_body_length([*blocks, *footer]) > MAX_ISSUE_BODY_CHARS:
        blocks.remove(max(blocks, key=len))
        if _TRUNCATION_NOTICE not in footer:
            footer.insert(1, _TRUNCATION_NOTICE)
    return "\n\n".join([*blocks, *footer]) + "\n"


def _measure_body_length(blocks: list[str]) -> int:
    """Return the length of `blocks` as a browser submits them: in UTF-16 code units, with CRLF."""
    return len(("\n\n".join(blocks) + "\n").replace("\n", "\r\n").encode("utf-16-le")) // 2


def build_issue_url(bundle: Bundle, findings: Sequence[Finding], digest: str, tracker: IssueTracker) -> str:
    """Return a URL that prefills a short issue in `tracker` with the primary finding in `findings` and `digest`.

    If `bundle` has no description, the title is left empty, so that the forge rejects an issue to which the reporter
    added nothing. Raises `BundleError` if `tracker` alone exceeds `MAX_ISSUE_URL_BYTES`.
    """
    max_length = MAX_ISSUE_URL_BYTES
    while max_length:
        parameters = _build_query_parameters(bundle, findings, digest, tracker, max_length)
        query = urlencode({name: value for name, value in parameters.items() if value}, safe="/")
        if len(url := f"{tracker.new_issue_url}?{query}") <= MAX_ISSUE_URL_BYTES:
            return url
        max_length = max_length * 3 // 4
    raise BundleError(f"issue_repository and issue_form must fit in a URL of {MAX_ISSUE_URL_BYTES:,} bytes")


def _build_query_parameters(
    bundle: Bundle, findings: Sequence[Finding], digest: str, tracker: IssueTracker, max_length: int
) -> dict[str, str]:
    """Each text is truncated to `max_length` before it is escaped."""
    report, pi, finding = bundle.report, bundle.install.pi, get_primary_finding(findings)
    diagnosis = f"{finding.title} ({finding.rule})" if finding else NO_CAUSE
    model = join_nonempty(*bundle.get_active_model(), separator="/")
    environment = join_nonempty(f"Pi {format_pi_install(bundle)}", format_system(bundle), model)
    description = report.description and format_code_block(truncate_text(report.description, max_length))
    paragraphs = [
        description or DESCRIPTION_PLACEHOLDER,
        f"Diagnosis: {escape_markdown_inline(truncate_text(diagnosis, max_length))}",
        escape_markdown_inline(truncate_text(environment, max_length)),
        _format_digest_line(digest),
    ]
    steps = format_code_block(truncate_text(report.reproduction, max_length)) if report.reproduction else ""
    title = build_issue_title(bundle, findings) if description else ""
    if not tracker.form:
        body = join_nonempty(*paragraphs, steps and f"To reproduce:\n{steps}", separator="\n\n")
        return {tracker.title_parameter: title, tracker.body_parameter: body}
    return {
        "template": tracker.form,
        "title": title,
        "version": pi.version if pi and pi.version else "",
        "repro": steps,
        "description": "\n\n".join(paragraphs),
    }


def _format_digest_line(digest: str) -> str:
    return f"Bundle digest: `{digest}`"
