import os
import re
import zipfile
from urllib.parse import parse_qsl

import pytest
import zstandard
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.report.samples import (
    INJECTION_PAYLOADS,
    INVISIBLE_CHARACTER,
    make_full_bundle,
    make_session_events,
    make_typical_bundle,
    write_signed_bundle,
)
from tests.support.cli import run_pi_bundle


@pytest.fixture
def bundle(tmp_path):
    return write_signed_bundle(
        tmp_path / "bundle.zip", make_typical_bundle(make_session_events(10), report={"description": "卡住了"})
    )


def parse_event_numbers(result):
    return [int(number) for number in re.findall(r"^ +#(\d+) \d\d:", result.stdout, re.MULTILINE)]


def test_prints_findings_facts_stacks_and_timeline_in_order(bundle):
    result = run_pi_bundle("show", bundle)
    order = ["Intact, signer unknown", "卡住了", "Key facts", "guard.ts", "at flush", "Timeline (25 of 40"]
    assert result.stdout.startswith(run_pi_bundle("diagnose", bundle).stdout.strip())
    offsets = [result.stdout.index(text) for text in order]
    assert offsets == sorted(offsets)
    assert parse_event_numbers(result) == list(range(15, 40))
    assert parse_event_numbers(run_pi_bundle("show", bundle, "--all")) == list(range(40))


@pytest.mark.parametrize(
    ("arguments", "numbers"),
    [(["--errors"], [39]), (["--id", "call_1"], [1, 2]), (["--kind", "user,tool-result", "--id", "run-2"], [4, 6])],
)
def test_filters_events(bundle, arguments, numbers):
    assert parse_event_numbers(run_pi_bundle("show", bundle, *arguments)) == numbers


@pytest.mark.parametrize("arguments", [["--kind", "tol"], ["--json", "--markdown"], ["--json", "--errors"]])
def test_rejects_invalid_arguments(bundle, arguments):
    result = run_pi_bundle("show", bundle, *arguments)
    assert (result.returncode, result.stdout) == (2, "")


def test_json_matches_stored_document_in_any_locale(bundle):
    stored = zstandard.decompress(zipfile.ZipFile(bundle).read("bundle.json.zst")).decode()
    assert (
        run_pi_bundle("show", bundle, "--json", env={**os.environ, "PYTHONIOENCODING": "ascii"}).stdout == stored + "\n"
    )


def test_html_overwrites_only_generated_page(bundle, tmp_path):
    page, notes = tmp_path / "report.html", tmp_path / "notes.html"
    notes.write_text("<!doctype html>\nmine")
    assert run_pi_bundle("show", bundle, "--html", page).returncode == 0
    page.write_bytes(page.read_bytes() + b"stale")
    assert run_pi_bundle("show", bundle, "--html", page).returncode == 0
    assert page.read_text("utf-8").endswith("</html>")
    for other in (notes, bundle):
        before = other.read_bytes()
        result = run_pi_bundle("show", bundle, "--html", other)
        assert (result.returncode, other.read_bytes()) == (1, before)
        assert "not a pi-bundle report" in result.stderr
    assert sorted(os.listdir(tmp_path)) == ["bundle.zip", "notes.html", "report.html"]


def test_trusts_allowed_signer(tmp_path):
    key = Ed25519PrivateKey.generate()
    public = key.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    (tmp_path / "signers").write_bytes(b"fleet " + public + b"\n")
    result = run_pi_bundle(
        "show",
        write_signed_bundle(tmp_path / "b.zip", make_typical_bundle(), key),
        "--allowed-signers",
        tmp_path / "signers",
    )
    assert "Trusted: signed by fleet" in result.stdout


def test_prints_nothing_from_corrupt_bundle(bundle, tmp_path):
    bundle.write_bytes(bundle.read_bytes().replace(b"# Summary", b"# Sommary"))
    result = run_pi_bundle("show", bundle, "--html", tmp_path / "page.html")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert not (tmp_path / "page.html").exists()


@pytest.mark.parametrize("arguments", [["--all"], ["--json"], ["--markdown"]])
def test_escapes_control_characters(tmp_path, arguments):
    path = write_signed_bundle(
        tmp_path / "b.zip", make_full_bundle(lambda: INJECTION_PAYLOADS[2] + INJECTION_PAYLOADS[6])
    )
    result = run_pi_bundle("show", path, *arguments)
    assert result.returncode == 0
    assert "u202e" in result.stdout
    assert not INVISIBLE_CHARACTER.search(result.stdout.replace("\r\n", "\n"))


def test_markdown_links_to_repository_without_form(bundle, tmp_path):
    (tmp_path / "config.toml").write_text('issue_repository = "team/app"\nissue_form = ""')
    result = run_pi_bundle(
        "show", bundle, "--markdown", env={**os.environ, "PI_BUNDLE_CONFIG": str(tmp_path / "config.toml")}
    )
    address, _, query = result.stderr.split()[-1].partition("?")
    fields = dict(parse_qsl(query))
    assert (address, list(fields)) == ("https://github.com/team/app/issues/new", ["title", "body"])
    assert fields["body"].splitlines()[-1] in result.stdout
