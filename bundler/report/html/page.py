"""Render and write the HTML page."""

import base64
import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bundler.archive.receive import ReceivedBundle
from bundler.diagnose.engine import compute_fingerprint
from bundler.diagnose.finding import Finding, get_primary_finding
from bundler.errors import BundleError
from bundler.files import make_file_error, open_regular, write_new_file
from bundler.model.bundle import Bundle
from bundler.report.checklist import list_checks
from bundler.report.escape import escape_lines
from bundler.report.html.axis import build_axis
from bundler.report.html.branches import build_branch_tree
from bundler.report.html.charts import build_context_chart, build_resource_charts
from bundler.report.html.evidence import EvidenceIndex
from bundler.report.html.labels import position_pause_labels, position_time_labels
from bundler.report.html.rows import build_run_sections
from bundler.report.html.spans import find_spans
from bundler.report.html.waterfall import build_failure_markers, build_lanes
from bundler.report.view import facts
from bundler.report.view.coverage import NO_CAUSE, describe_coverage
from bundler.report.view.details import build_detail_groups, describe_signature
from bundler.report.view.events import describe_events, index_event_ids
from bundler.report.view.findings import format_classification, group_symptoms
from bundler.report.view.recorder import OperationView, describe_operations, format_history_range
from bundler.report.view.stacks import describe_stacks
from bundler.text import escape_control_characters, format_count, format_date, format_time_of_day, format_timestamp

_STYLE_SHEETS = ("theme.css", "page.css", "timeline.css")
# Concatenated into one module, so a class must precede the script that uses it.
_SCRIPTS = ("theme.js", "waterfall.js", "event-list.js", "page.js")
_REPORT_HEADER = b"<!doctype html>\n<!-- pi-bundle report -->"


def render_page(received: ReceivedBundle, findings: Sequence[Finding]) -> str:
    """Return the page for `received` and its `findings`."""
    bundle = received.bundle
    style, script = _read_assets(*_STYLE_SHEETS), _read_assets(*_SCRIPTS)
    operations, stacks = describe_operations(bundle.recorder), describe_stacks(bundle)
    groups, resource_charts = build_detail_groups(bundle), build_resource_charts(bundle.recorder)
    template = _create_environment().get_template("page.html")
    return template.render(
        style=style,
        script=script,
        style_hash=_compute_csp_hash(style),
        script_hash=_compute_csp_hash(script),
        received=received,
        bundle=bundle,
        signature=describe_signature(received),
        primary_finding=get_primary_finding(findings),
        no_cause_title=NO_CAUSE,
        coverage=describe_coverage(bundle),
        fingerprint=compute_fingerprint(findings),
        roots=group_symptoms(findings),
        evidence=EvidenceIndex(operations, stacks, groups, bool(resource_charts)),
        checks=list_checks(bundle, findings),
        groups=groups,
        stacks=stacks,
        operations=operations,
        resource_charts=resource_charts,
        **_build_timeline_variables(bundle, operations),
    )


def _build_timeline_variables(bundle: Bundle, operations: Sequence[OperationView]) -> dict[str, object]:
    events = bundle.timeline.events
    views, spans = describe_events(events), find_spans(events)
    has_open_span = any(span.end_index == len(events) for span in spans)
    axis = build_axis(events, open_ended=has_open_span or any(operation.is_ongoing for operation in operations))
    return {
        "events": views,
        "ids": index_event_ids(views),
        "kind_counts": sorted(Counter(view.kind for view in views).items()),
        "run_sections": build_run_sections(events, spans, axis),
        "axis": axis,
        "lanes": {"Failures": build_failure_markers(events, axis), **build_lanes(events, spans, operations, axis)},
        "time_labels": position_time_labels(events, axis),
        "pause_labels": position_pause_labels(axis),
        "context_chart": build_context_chart(bundle, axis),
        "branches": build_branch_tree(events),
    }


def write_page(path: Path, page: str) -> None:
    """Write `page` to `path`, which must be new or an earlier report.

    Raises `BundleError` if `path` is any other file, or cannot be written.
    """
    try:
        if not os.path.lexists(path):
            write_new_file(path, page.encode())
            return
        with open_regular(path) as existing:
            if path.is_symlink() or existing.read(len(_REPORT_HEADER)) != _REPORT_HEADER:
                raise BundleError(f"--html {path}: the file exists and is not a pi-bundle report; it was not changed")
        temporary_path = path.with_name(f".{os.urandom(8).hex()}.html")
        write_new_file(temporary_path, page.encode())
        try:
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise make_file_error("--html", path, error) from None


@cache
def _create_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_escape_template_value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        facts=facts,
        format_classification=format_classification,
        format_history_range=format_history_range,
        format_date=format_date,
        format_time_of_day=format_time_of_day,
        format_timestamp=format_timestamp,
        format_count=format_count,
        escape_lines=escape_lines,
    )
    environment.filters.update(percent="{:.3f}%".format, grouped="{:,}".format)
    return environment


def _escape_template_value(value: object) -> object:
    """Escape control characters in each `value` that a template prints, which HTML escaping does not do."""
    return escape_control_characters(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _read_assets(*names: str) -> Markup:
    return Markup("".join(files(__package__).joinpath("assets", name).read_text("utf-8") for name in names))


def _compute_csp_hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
