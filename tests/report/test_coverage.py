import pytest

from bundler.report.html.page import render_page
from bundler.report.markdown import render_summary_markdown
from bundler.report.overview import render_overview
from bundler.report.screen import OutputFormat
from bundler.report.view.coverage import describe_coverage
from tests.report.samples import make_finding, make_received, make_typical_bundle, render_findings

PROBES = {
    "status": "ok",
    "startup": {"outcome": "started", "duration_ms": 900},
    "mcp": {},
    "network": {"skipped": "disabled"},
    "machine": {"shell_works": True},
}


@pytest.mark.parametrize(
    ("sections", "missing_evidence", "command"),
    [
        ({}, "hangs, slowness", "pi-bundle hook install"),
        ({"install": {}}, "the Pi install", "--pi PATH"),
        ({"timeline": {}}, "a session", "pi-bundle doctor"),
        ({"report": {"app": {"name": "desk"}}}, "the host app", "--host-events FILE"),
        ({"recorder": {"status": "ok"}}, "reaches its provider", "pi-bundle doctor"),
        ({"recorder": {"status": "ok"}, "probes": PROBES}, "causes no error", "pi-bundle bisect"),
        ({"recorder": {"status": "ok"}, "probes": PROBES, "resources": {}}, "causes no error", "--describe"),
    ],
    ids=["no-recorder", "no-install", "no-session", "host-app", "recorder", "doctor", "doctor-without-extensions"],
)
def test_next_step_collects_first_missing_evidence(sections, missing_evidence, command):
    coverage = describe_coverage(make_typical_bundle(**sections))
    assert missing_evidence in coverage.not_seen[0]
    assert command in coverage.next_step
    assert coverage.next_step.count("pi-bundle") == 1


def test_failed_section_is_not_listed_as_checked():
    coverage = describe_coverage(make_typical_bundle(config={"status": "failed"}))
    assert "configuration" in describe_coverage(make_typical_bundle()).checked
    assert "configuration" not in coverage.checked
    assert "part of the data (config failed)" in coverage.not_seen


@pytest.mark.parametrize(("severity", "is_shown"), [("info", True), ("warning", False)])
def test_every_format_states_coverage_unless_cause_is_found(severity, is_shown):
    bundle, findings = make_typical_bundle(), [make_finding(severity=severity)]
    outputs = [
        render_findings(bundle, findings, OutputFormat()),
        render_summary_markdown(bundle, findings),
        render_page(make_received(bundle), findings),
    ]
    for expected in ("No cause found", "Checked", "Not seen", "pi-bundle hook install"):
        assert [expected in output for output in outputs] == [is_shown] * 3


def test_every_format_lists_doctor_checks_and_skipped_check_is_not_covered():
    bundle = make_typical_bundle(probes=PROBES)
    assert "a start of Pi" in describe_coverage(bundle).checked
    assert "the connection to the provider" not in describe_coverage(bundle).checked
    for output in (
        render_overview(make_received(bundle), [], OutputFormat()),
        render_summary_markdown(bundle, []),
        render_page(make_received(bundle), []),
    ):
        assert "--no-network" in output.partition("Doctor checks")[2]


@pytest.mark.parametrize(
    ("process", "kind", "name", "expected"),
    [
        ("running", "dialog", "confirm", "an answer to the confirm dialog"),
        ("running", "tool", "bash", "the bash tool"),
        ("killed", "tool", "bash", "pi-bundle doctor"),
    ],
)
def test_next_step_names_operation_that_running_pi_waits_for(process, kind, name, expected):
    operation = {"kind": kind, "name": name, "started": 1, "duration_ms": 20_000, "idle_ms": 20_000}
    bundle = make_typical_bundle(recorder={"status": "ok", "process": process, "pending": [operation]})
    assert expected in describe_coverage(bundle).next_step


def test_markdown_labels_each_doctor_check_once():
    extensions = [{"path": "a.ts", "loaded": False}, {"path": "b.ts", "loaded": True}]
    bundle = make_typical_bundle(probes=PROBES | {"startup": PROBES["startup"] | {"extensions": extensions}})
    lines = render_summary_markdown(bundle, []).replace("`", "").splitlines()
    assert "- **Extensions (passed):** b.ts: 0 ms" in lines
    assert "- **Network (skipped):** --no-network was given" in lines
