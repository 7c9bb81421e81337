"""Write a crash bundle to the crash directory, for the supervisor, the extension and the hosts."""

import os
from pathlib import Path

import psutil

from bundler.config import get_crash_directory
from bundler.diagnose.engine import compute_fingerprint
from bundler.diagnose.finding import get_primary_finding
from bundler.errors import BundleError
from bundler.files import Source, make_file_error
from bundler.hosts.crash_index import CrashIndex, get_time_ms, lock_crash_index
from bundler.hosts.crash_report import CrashReport, merge_inherited_options, prepare_crash_bundle
from bundler.hosts.protocol import CrashBundle
from bundler.model.ids import is_machine_id
from bundler.pipeline import PreparedBundle, amend_report, write_bundle
from bundler.report.free_text import list_free_texts
from bundler.report.view.coverage import NO_CAUSE, describe_coverage
from bundler.text import escape_control_characters

DUPLICATE_CRASH_WINDOW_MS = 10_000
"""An exit within this time of a crash report from the process or a descendant is the same crash."""


def bundle_crash(report: CrashReport, **logs: Source | None) -> CrashBundle:
    """Write a bundle for `report`, or return the existing one if the crash is a duplicate or rate-limited.

    `logs` are the log fields of `CollectOptions`. Raises `BundleError`.
    """
    report = merge_inherited_options(report, os.environ)
    detected_at = get_time_ms()
    ancestors = [] if report.unseen else _list_ancestor_pids()
    directory = get_crash_directory()
    try:
        directory.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise make_file_error("cannot create", directory, error) from None
    prepared = prepare_crash_bundle(report, **logs)
    if report.trigger == "manual":  # a requested bundle is not indexed, so it is never deleted
        bundle = _write_crash_bundle(prepared, directory, report, earlier_crash_count=0)
        return bundle._replace(summary=_format_for_screen(_summarize_diagnosis(prepared), prepared, report))

    finding = get_primary_finding(prepared.findings)
    summary = _format_for_screen([finding.title], prepared, report) if finding and report.is_terminal else None
    crash_fingerprint = compute_fingerprint(prepared.findings)
    with lock_crash_index(directory) as crash_index:
        if existing_bundle := _find_duplicate_report(crash_index, report, detected_at):
            return existing_bundle
        earlier_crash_count = crash_index.count_crashes(crash_fingerprint)
        reusable = crash_index.find_bundle_if_rate_limited(crash_fingerprint)
        if reusable and _is_redacted_under_current_options(reusable, prepared):
            bundle = reusable
        else:
            bundle = _write_crash_bundle(prepared, directory, report, earlier_crash_count)
        crash_index.record_crash(report.pid, ancestors, bundle, prepared.context.layout.cwd)
        return bundle._replace(crashes=earlier_crash_count + 1, summary=summary)


def _summarize_diagnosis(prepared: PreparedBundle) -> list[str]:
    """Return the primary finding and its next step, or else what could not be seen."""
    if finding := get_primary_finding(prepared.findings):
        return [finding.title, finding.detail, f"Next step: {finding.next_step}"]
    return [NO_CAUSE, *(f"{label}: {text}" for label, text, *_ in describe_coverage(prepared.bundle).to_facts())]


def _format_for_screen(lines: list[str], prepared: PreparedBundle, report: CrashReport) -> str:
    if report.is_terminal:
        lines = list(map(prepared.context.scrubber.restore_names, lines))
    return "\n".join(map(escape_control_characters, lines))


def _list_ancestor_pids() -> list[int]:
    """Return the pids of this process and its ancestors, which include the crashed process or its parent."""
    try:
        return [os.getpid(), *(parent.pid for parent in psutil.Process().parents())]
    except psutil.Error:
        return []


def _find_duplicate_report(crash_index: CrashIndex, report: CrashReport, detected_at: int) -> CrashBundle | None:
    """Return the bundle that a handler inside the process wrote, if `report` comes from outside it."""
    if report.unseen:
        return crash_index.find_bundle_by_pid(
            [report.pid, report.parent_pid or report.pid], report.since, include_descendants=False
        )
    was_killed = (report.exit_code or 0) < 0  # no handler inside the process observes a signal
    if report.watcher and not was_killed:
        return crash_index.find_bundle_by_pid(
            [report.pid], max(report.since, detected_at - DUPLICATE_CRASH_WINDOW_MS), include_descendants=True
        )
    return None


def _is_redacted_under_current_options(earlier_bundle: CrashBundle, prepared: PreparedBundle) -> bool:
    """Return whether `earlier_bundle` is free of all that is now redacted, such as a newly hidden word."""
    from bundler.archive.receive import open_bundle

    try:
        texts = list_free_texts(open_bundle(earlier_bundle.path).bundle)
    except BundleError:
        return False
    return not any(prepared.context.scrubber.redactor.spans(text) for _, text in texts if not is_machine_id(text))


def _write_crash_bundle(
    prepared: PreparedBundle, directory: Path, report: CrashReport, earlier_crash_count: int
) -> CrashBundle:
    key, warning = None, None
    if report.key:
        from bundler.archive.keys import load_signing_key

        try:
            key = load_signing_key(report.key)
        except BundleError as error:  # a crash cannot be repeated, so an untrusted signature is better than no bundle
            warning = escape_control_characters(f"signed with a one-time key: {error}")
    if earlier_crash_count:
        prepared = amend_report(prepared, earlier_crashes=earlier_crash_count)
    written = write_bundle(prepared, directory, key)
    finding = get_primary_finding(written.findings)
    return CrashBundle(
        path=written.path,
        digest=written.digest,
        fingerprint=compute_fingerprint(written.findings),
        title=finding.title if finding else None,
        crashes=earlier_crash_count + 1,
        fresh=True,
        warning=warning,
    )
