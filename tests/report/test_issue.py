from urllib.parse import parse_qs, urlsplit

import pytest

from bundler.config import UserConfig
from bundler.limits import MAX_ISSUE_BODY_CHARS, MAX_ISSUE_URL_BYTES
from bundler.report.issue import (
    DESCRIPTION_PLACEHOLDER,
    build_issue_body,
    build_issue_link,
    build_issue_markdown,
    build_issue_title,
)
from bundler.report.markdown import render_summary_markdown
from redaction import Redactor
from tests.report.github import render_markdown
from tests.report.samples import DIGEST, make_finding, make_findings_with_text, make_full_bundle, make_typical_bundle

PACKAGE_FILE = "[home-1]/.pi/agent/npm/node_modules/pi-lint/index.ts"
PI_TRACKER = "https://github.com/earendil-works/pi/issues/new?"
FINDINGS = [make_finding(events=(7,)), make_finding(title="The run never settled", symptom_of=0)]


def build_url(bundle, findings, **settings):
    return build_issue_link(bundle, findings, DIGEST, UserConfig(**settings)).url


def make_bundle_with_package(bugs_url="https://github.com/acme/pi-lint/issues", **extension_fields):
    package = {"name": "pi-lint", "kind": "npm", "source": "npm:pi-lint", "scope": "user", "bugs_url": bugs_url}
    extension = {"name": "pi-lint", "path": PACKAGE_FILE, "scope": "user", "origin": "package", "package": "pi-lint"}
    return make_typical_bundle(resources={"packages": [package], "extensions": [extension | extension_fields]})


def make_extension_finding(**fields):
    return make_finding(**{"layer": "extension", "files": (PACKAGE_FILE,), **fields})


def parse_query_fields(url):
    return {name: values[0] for name, values in parse_qs(urlsplit(url).query).items()}


def test_summary_starts_with_findings():
    page = render_markdown(render_summary_markdown(make_typical_bundle(), FINDINGS))
    assert page.headings[:3] == ["Pi diagnostic bundle", "Findings", "Environment"]
    for expected in (
        "refused the key",
        "Symptom: The run never settled",
        "event 7",
        "1.12.0, Node 24.1.0",
        "secret (2)",
    ):
        assert expected in page.text


@pytest.mark.parametrize("key", ["password:", "apiKey:", '"apiKey":', "Bearer", "password is", "--token", "密码："])
@pytest.mark.parametrize("value", ["[secret-1]", "'[secret-1]'", '"[secret-1]"', "[word-1] [word-2]", "${KEY}"])
def test_markup_around_redacted_text_is_not_detected_as_secret(key, value):
    """The final scan reads the summary, and a false positive would reject the bundle."""
    redactor = Redactor()
    detail = 'It failed: "' + redactor.text(f"bad {key} {value} here") + '".'
    assert (
        redactor.spans(render_summary_markdown(make_typical_bundle(), [make_finding(detail=detail)]), secrets_only=True)
        == []
    )


def test_body_contains_findings_environment_reproduction_and_digest():
    text = render_markdown(build_issue_body(make_typical_bundle(), FINDINGS, DIGEST)).text
    for expected in ("Log in again.", "acme/swift-2", "It stops.\nEvery time.", "Ask anything", "poller.ts:7", DIGEST):
        assert expected in text


def test_title_uses_main_fault_or_first_description_line():
    assert build_issue_title(make_typical_bundle(), FINDINGS) == "The provider refused the key"
    assert build_issue_title(make_typical_bundle(), [make_finding(severity="info")]) == "It stops."
    assert build_issue_title(make_typical_bundle(report={}), [])


def test_url_prefills_pi_bug_form():
    url = build_url(make_typical_bundle(), FINDINGS)
    fields = parse_query_fields(url)
    assert url.startswith(PI_TRACKER)
    assert set(fields) == {"template", "title", "version", "repro", "description"}
    assert (fields["template"], fields["version"]) == ("bug.yml", "1.12.0")
    assert "Ask anything" in fields["repro"]
    assert "It stops." in fields["description"]


def test_url_uses_configured_repository_and_form():
    url = build_url(make_typical_bundle(), [], issue_repository="acme/host", issue_form="crash.yml")
    assert url.startswith("https://github.com/acme/host/issues/new?template=crash.yml&")
    assert DIGEST in parse_query_fields(build_url(make_typical_bundle(), [], issue_form=""))["body"]


@pytest.mark.parametrize("unit", ["word ", "🙂", "` a ", "\U000e0041", "x\n"])
def test_longest_texts_fit_limits_and_preserve_digest(unit):
    long = (unit * 20_000)[:20_000]
    bundle = make_full_bundle(lambda: long[:300])
    bundle = bundle.replace(report=make_typical_bundle(report={"description": long, "reproduction": long}).report)
    findings = make_findings_with_text(long[:3_000]) * 8
    for body in (build_issue_body(bundle, findings, DIGEST), build_issue_markdown(bundle, findings, DIGEST)):
        assert len(body.encode("utf-16-le")) // 2 <= MAX_ISSUE_BODY_CHARS
        assert "Bundle" in render_markdown(body).headings
        assert DIGEST in body
    url = build_url(bundle, findings)
    assert len(url.encode()) <= MAX_ISSUE_URL_BYTES
    assert DIGEST in parse_query_fields(url)["description"]
    assert len(build_issue_title(bundle, findings)) <= 256


@pytest.mark.parametrize(
    ("bugs_url", "expected_url", "body_parameter"),
    [
        ("https://github.com/acme/pi-lint/issues", "https://github.com/acme/pi-lint/issues/new?", "body"),
        ("https://github.com/acme/pi-lint/issues/new/choose", "https://github.com/acme/pi-lint/issues/new?", "body"),
        ("https://codeberg.org/acme/pi-lint", "https://codeberg.org/acme/pi-lint/issues/new?", "body"),
        ("https://gitlab.com/a/b/c/-/issues", "https://gitlab.com/a/b/c/-/issues/new?", "issue[description]"),
        ("https://gitlab.com/a/b/issues", "https://gitlab.com/a/b/-/issues/new?", "issue[description]"),
    ],
)
def test_link_opens_tracker_of_responsible_package(bugs_url, expected_url, body_parameter):
    link = build_issue_link(make_bundle_with_package(bugs_url), [make_extension_finding()], DIGEST, UserConfig())
    assert link.url.startswith(expected_url)
    assert DIGEST in parse_query_fields(link.url)[body_parameter]
    assert "the package pi-lint" in link.instructions


@pytest.mark.parametrize(
    "bugs_url",
    [
        None,
        "https://tracker.invalid/acme/pi-lint/issues",
        "https://github.com.invalid/acme/pi-lint/issues",
        "https://github.com@tracker.invalid/acme/issues",
        "https://github.com/../settings/issues",
        "https://github.com/acme/issues",
    ],
)
def test_link_ignores_url_that_is_not_a_repository_on_a_known_forge(bugs_url):
    assert build_url(make_bundle_with_package(bugs_url), [make_extension_finding()]).startswith(PI_TRACKER)


@pytest.mark.parametrize(
    "finding_fields",
    [
        {"files": (PACKAGE_FILE, "[home-1]/guard.ts")},
        {"files": ()},
        {"confidence": "undetermined"},
        {"severity": "info"},
        {"layer": "host"},
    ],
    ids=["several-suspects", "no-file", "undetermined", "info", "host-layer"],
)
def test_link_opens_pi_tracker_unless_finding_identifies_package(finding_fields):
    assert build_url(make_bundle_with_package(), [make_extension_finding(**finding_fields)]).startswith(PI_TRACKER)


def test_package_is_not_responsible_for_extension_that_user_disabled():
    bundle = make_bundle_with_package(enabled=False, why_not="disabled")
    assert build_url(bundle, [make_extension_finding()]).startswith(PI_TRACKER)


def test_configured_repository_overrides_package_tracker():
    url = build_url(make_bundle_with_package(), [make_extension_finding()], issue_repository="acme/host")
    assert url.startswith("https://github.com/acme/host/")


def test_issue_without_description_requires_reporter_text():
    bundle = make_typical_bundle(report={})
    link = build_issue_link(bundle, FINDINGS, DIGEST, UserConfig())
    fields = parse_query_fields(link.url)
    assert "title" not in fields
    assert fields["description"].startswith(DESCRIPTION_PLACEHOLDER)
    assert build_issue_body(bundle, FINDINGS, DIGEST).startswith(DESCRIPTION_PLACEHOLDER)
    assert "in your own words" in link.instructions


def test_body_starts_with_description():
    assert render_markdown(build_issue_body(make_typical_bundle(), FINDINGS, DIGEST)).headings[0] == "Description"
