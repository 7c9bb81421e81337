from bundler.report.markdown import render_summary_markdown
from bundler.report.overview import render_overview
from bundler.report.screen import OutputFormat
from tests.report.github import render_markdown
from tests.report.samples import make_flight_record, make_received, make_typical_bundle

BUNDLE = make_typical_bundle(recorder=make_flight_record())


def test_timeline_ends_with_pending_operation():
    last_line = render_overview(make_received(BUNDLE), [], OutputFormat()).splitlines()[-1]
    for expected in ("15:00:07 pending", "context", "filter.ts", "for 5 min"):
        assert expected in last_line


def test_overview_shows_resource_history():
    text = render_overview(make_received(BUNDLE), [], OutputFormat())
    assert "Resources (5 h up to 2026-12-01 15:00:00 UTC)" in text
    assert "▂▃▅▆█ first 180 MB, peak 900 MB, last 900 MB" in text


def test_summary_names_pending_operation_and_process_state():
    text = render_markdown(render_summary_markdown(BUNDLE, [])).text
    assert "Process: running, 900 MB of memory" in text
    assert "filter.ts, for 5 min" in text.partition("Waiting for:")[2]
