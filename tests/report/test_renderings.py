"""Properties of every renderer on every bundle."""

import itertools
import json
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from bundler.config import UserConfig
from bundler.report.changes import compare_bundles
from bundler.report.comparison import ComparedBundle, render_comparison, render_comparison_json
from bundler.report.escape import escape_json
from bundler.report.free_text import list_free_texts
from bundler.report.html.page import render_page
from bundler.report.issue import IssueLink, build_issue_body, build_issue_link, build_issue_markdown, build_issue_title
from bundler.report.markdown import render_summary_markdown
from bundler.report.overview import render_overview, render_selection
from bundler.report.screen import OutputFormat, count_cells
from bundler.report.terminal import WrittenBundle, render_collect_summary
from bundler.report.view.selection import EventFilter
from tests.report.github import render_markdown
from tests.report.samples import (
    DIGEST,
    INJECTION_PAYLOADS,
    INVISIBLE_CHARACTER,
    make_findings_with_text,
    make_full_bundle,
    make_random_bundle,
    make_received,
    make_typical_bundle,
    render_findings,
)
from tests.support.bundles import make_bundle

ALLOWED_TAGS = {"h1", "h2", "h3", "p", "ul", "li", "strong", "code", "pre"}


def render_terminal_outputs(bundle, findings, output_format, name="x"):
    paths = dict.fromkeys(["session_path", "agent_dir", "install_path"], Path(name))
    comparison, side = compare_bundles(make_typical_bundle(), bundle), ComparedBundle(DIGEST, findings)
    return [
        render_findings(bundle, findings, output_format),
        render_collect_summary(
            bundle,
            findings,
            output_format,
            **paths,
            written=WrittenBundle(Path(name), DIGEST, 1, IssueLink(name, name, True)),
        ),
        render_overview(make_received(bundle, name), findings, output_format, all_events=True),
        render_selection(bundle, EventFilter(errors=True), output_format),
        render_comparison(comparison, side, side, output_format),
    ]


def render_markdown_outputs(bundle, findings):
    texts = [
        render_summary_markdown(bundle, findings),
        build_issue_body(bundle, findings, DIGEST),
        build_issue_markdown(bundle, findings, DIGEST),
    ]
    for form in ("bug.yml", ""):
        fields = parse_qs(urlsplit(build_issue_link(bundle, findings, DIGEST, UserConfig(issue_form=form)).url).query)
        texts += [fields[name][0] for name in ("description", "repro", "body") if name in fields]
    return texts


@pytest.fixture(
    scope="module", params=INJECTION_PAYLOADS, ids=["html", "quote", "escapes", "mention", "link", "lines", "unseen"]
)
def injected_bundle(request):
    return request.param, make_full_bundle(lambda: request.param), make_findings_with_text(request.param)


def test_escapes_injected_text_in_terminal(injected_bundle):
    text, bundle, findings = injected_bundle
    comparison, side = compare_bundles(make_typical_bundle(), bundle), ComparedBundle(DIGEST, findings)
    others = [
        build_issue_title(bundle, findings),
        escape_json(bundle.to_json()),
        render_comparison_json(comparison, side, side),
    ]
    for output in [*render_terminal_outputs(bundle, findings, OutputFormat(), text), *others]:
        assert not INVISIBLE_CHARACTER.search(output)
        assert not re.search(r"^\s*# FORGED", output, re.MULTILINE)


def test_escapes_injected_text_in_markdown(injected_bundle):
    _, bundle, findings = injected_bundle
    for markdown in render_markdown_outputs(bundle, findings):
        page = render_markdown(markdown)
        assert page.tags <= ALLOWED_TAGS
        assert "FORGED" not in page.headings
        assert page.find_autolinks() == []
        assert not INVISIBLE_CHARACTER.search(page.text)


@pytest.mark.parametrize("width", [20, 40, 80])
def test_lines_fit_terminal_width(width):
    text = "很长的句子没有空格" * 12 + " e\u0301 " + "x" * 90
    for output in render_terminal_outputs(
        make_full_bundle(lambda: text), make_findings_with_text(text), OutputFormat(width=width)
    ):
        assert [line for line in output.split("\n") if count_cells(line) > width and DIGEST not in line] == []


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "gbk"])
def test_output_is_encodable_in_stream_encoding(encoding):
    text = "余额 🙂 é"
    for output in render_terminal_outputs(
        make_full_bundle(lambda: text), make_findings_with_text(text), OutputFormat(encoding=encoding)
    ):
        assert output.encode(encoding).decode(encoding) == output
        assert "\\u2717" not in output


@pytest.mark.parametrize("seed", [None, *range(40)])
def test_renders_any_valid_bundle(seed):
    bundle = make_bundle() if seed is None else make_random_bundle(seed)
    findings = make_findings_with_text("") if bundle.timeline.events else []
    page = render_page(make_received(bundle), findings)
    assert page.count('class="row') == len(bundle.timeline.events)
    assert not re.search(r' (x|width)="(-|nan|inf)', page)
    assert all(render_terminal_outputs(bundle, findings, OutputFormat(True, 60)))
    assert all(render_markdown_outputs(bundle, findings))
    assert compare_bundles(bundle, bundle).changes == []


def test_renders_and_lists_every_model_string():
    numbers = itertools.count()
    bundle = make_full_bundle(lambda: f"q{next(numbers)}q")
    planted = set(re.findall(r"q\d+q", bundle.to_json()))
    assert {text for _, text in list_free_texts(bundle)} == {*planted, bundle.resources.packages[0].commit}
    for output in (
        render_overview(make_received(bundle), [], OutputFormat(), all_events=True),
        render_page(make_received(bundle), []),
    ):
        missing = planted - set(re.findall(r"q\d+q", output))
        assert [field_path for field_path, text in list_free_texts(bundle) if text in missing] == []


def test_free_texts_are_distinct_and_have_field_paths():
    texts = list_free_texts(make_typical_bundle())
    assert ("report > description", "It stops.\nEvery time.") in texts
    assert [text for _, text in texts].count("bash") == 1
    assert "linux" not in json.dumps(texts)
