import io
import os
from pathlib import Path

import pytest

from bundler.report.issue import IssueLink
from bundler.report.screen import OutputFormat, count_cells, wrap_text
from bundler.report.terminal import WrittenBundle, render_collect_summary
from tests.report.samples import DIGEST, make_finding, make_typical_bundle, render_findings

FINDINGS = [make_finding(events=(7,)), make_finding(title="The run never settled", symptom_of=0)]


class FakeTtyStream(io.StringIO):
    def isatty(self):
        return True

    def fileno(self):
        return 1


@pytest.mark.parametrize(
    ("stream", "environ", "color", "width"),
    [
        (FakeTtyStream, {"TERM": "xterm"}, True, 47),
        (FakeTtyStream, {"TERM": "xterm", "NO_COLOR": "1"}, False, 47),
        (FakeTtyStream, {"TERM": "xterm", "NO_COLOR": ""}, True, 47),
        (FakeTtyStream, {"TERM": "dumb"}, False, 47),
        (io.StringIO, {"TERM": "xterm"}, False, None),
        (io.StringIO, {"FORCE_COLOR": "1"}, True, None),
    ],
)
def test_detects_output_format_from_stream(monkeypatch, stream, environ, color, width):
    monkeypatch.setattr(os, "get_terminal_size", lambda _: os.terminal_size((47, 20)))
    assert OutputFormat.from_stream(stream(), environ) == OutputFormat(color, width, "utf-8")


def test_wraps_by_cell_width():
    assert [count_cells("余额"), count_cells("e\u0301")] == [4, 1]
    assert list(wrap_text("one two three", 7)) == ["one two", "three"]
    assert list(wrap_text("a 余额不足请充值", 7)) == ["a 余额", "不足请", "充值"]


def test_renders_findings_with_evidence_and_symptoms():
    text = render_findings(make_typical_bundle(), FINDINGS, OutputFormat())
    assert text.startswith("✗ The provider refused the key\n")
    assert text.index("#7") < text.index("Incorrect API key") < text.index("  └ The run never settled")
    assert "\x1b[" not in text
    assert "\x1b[1;31m" in render_findings(make_typical_bundle(), FINDINGS, OutputFormat(color=True))


def test_info_finding_is_not_a_fault():
    assert render_findings(make_typical_bundle(), [make_finding(severity="info")], OutputFormat()).startswith(
        "? No cause found"
    )


def test_summary_does_not_wrap_path_digest_or_url(tmp_path):
    path, url = tmp_path / ("b" * 50 + ".zip"), "https://github.com/a/b/issues/new?" + "x" * 90
    sources = {"session_path": Path("s.jsonl"), "agent_dir": Path("agent"), "install_path": Path("inst")}
    text = render_collect_summary(
        make_typical_bundle(),
        FINDINGS,
        OutputFormat(width=40),
        **sources,
        written=WrittenBundle(path, DIGEST, 4200, IssueLink(url, None, False)),
    )
    assert text.startswith("✗ The provider refused the key")
    for expected in (str(path), DIGEST, url, "4.2 KB", "secret (2)", *map(str, sources.values())):
        assert expected in text


def test_summary_omits_session_directory_name():
    unset_arguments = dict.fromkeys(["agent_dir", "install_path", "written"])
    text = render_collect_summary(
        make_typical_bundle(),
        [],
        OutputFormat(),
        session_path=Path("sessions/--home-al-shop--/s.jsonl"),
        **unset_arguments,
    )
    assert str(Path("sessions/…/s.jsonl")) in text


def test_dry_run_reports_that_nothing_was_written():
    unset_arguments = dict.fromkeys(["session_path", "agent_dir", "install_path", "written"])
    assert render_collect_summary(make_typical_bundle(), [], OutputFormat(), **unset_arguments).endswith(
        "nothing was written."
    )
