import os

import pytest

from bundler.archive.receive import open_bundle, verify
from bundler.errors import BundleError
from tests.support.archives import (
    build_signed_zip,
    encode_document,
    make_fake_token,
    pack_bundle,
    read_zip_members,
    write_members,
)
from tests.support.installs import posix_only

VALID_BUNDLE = pack_bundle()
MEMBERS = read_zip_members(VALID_BUNDLE.data)


def test_accepts_path_string_and_bytes(tmp_path):
    (path := tmp_path / "a.zip").write_bytes(VALID_BUNDLE.data)
    assert verify(path) == verify(str(path)) == verify(VALID_BUNDLE.data)
    assert (verify(path).state, open_bundle(path).digest) == ("intact", VALID_BUNDLE.digest)


def test_failed_verification_is_falsy():
    assert verify(VALID_BUNDLE.data)
    assert not verify(b"")


def test_open_bundle_error_names_file_and_cause(tmp_path):
    with pytest.raises(BundleError, match=r"gone\.zip: (no such file|.*not f(ou|i)nd)"):
        open_bundle(tmp_path / "gone.zip")


def test_reports_path_with_nul_as_invalid():
    assert verify("a\0b").state == "invalid"


@pytest.mark.parametrize(
    "expect", [VALID_BUNDLE.digest, VALID_BUNDLE.digest[:32], f" SHA256:{VALID_BUNDLE.digest.upper()}\n"]
)
def test_normalizes_expected_digest(expect):
    assert verify(VALID_BUNDLE.data, expect=expect).ok


def test_rejects_resigned_bundle_with_other_digest():
    result = verify(pack_bundle(report={"description": "Other words."}).data, expect=VALID_BUNDLE.digest)
    assert (result.state, result.bundle) == ("invalid", None)
    assert "not the expected one" in result.reason


@pytest.mark.parametrize("expect", ["", VALID_BUNDLE.digest[:8], VALID_BUNDLE.digest + "0", "z" * 64])
def test_rejects_malformed_expected_digest(expect):
    with pytest.raises(BundleError, match="32 to 64"):
        verify(VALID_BUNDLE.data, expect=expect)


def test_secret_fails_verify_but_not_open_bundle():
    description = f"It printed {make_fake_token()}"
    data = build_signed_zip(encode_document(report={"description": description}), summary=make_fake_token().encode())
    result = verify(data)
    assert (result.state, result.bundle, result.secrets) == ("invalid", None, ("SUMMARY.md", "report.description"))
    assert make_fake_token() not in repr(result)
    assert open_bundle(data).bundle.report.description == description


def test_rejects_bundle_with_too_many_secret_candidates(monkeypatch):
    data = pack_bundle(report={"description": "the token: a " * 20}).data
    assert verify(data)
    monkeypatch.setattr("bundler.archive.rescan.MAX_RESCAN_CANDIDATES", 10)
    assert verify(data).reason == "it has more than the limit of 10 possible secrets to check"


def test_finds_json_escaped_secret():
    escaped = "".join(f"\\u{ord(char):04x}" for char in make_fake_token()).encode()
    text = encode_document(timeline={"events": [{"kind": "user", "id": "HERE"}]}).replace(b"HERE", escaped)
    assert verify(build_signed_zip(text)).secrets == ("timeline.events.0.id",)


@pytest.mark.parametrize("directory", ["", "bundle/"])
def test_unpacked_bundle_keeps_digest(tmp_path, directory):
    metadata_files = {".DS_Store": b"x", f"{directory}desktop.ini": b"x", f"{directory}._SUMMARY.md": b"x"}
    result = verify(
        write_members({**metadata_files, **{directory + name: data for name, data in MEMBERS.items()}}, tmp_path)
    )
    assert (result.state, result.digest) == ("intact", VALID_BUNDLE.digest)


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ({"SUMMARY.md": b"other"}, "SUMMARY.md was changed"),
        ({"notes/a.txt": b""}, "does not cover"),
        ({"SUMMARY.md": bytes(2_000_000)}, "larger than the limit"),
        ({str(number): b"" for number in range(100)}, "more than 100 files"),
    ],
)
def test_rejects_modified_directory(tmp_path, change, expected_message):
    assert expected_message in verify(write_members({**MEMBERS, **change}, tmp_path)).reason


@posix_only
def test_does_not_follow_symlink_or_fifo(tmp_path):
    directory = write_members(MEMBERS, tmp_path / "bundle")
    summary = directory / "SUMMARY.md"
    summary.symlink_to(summary.rename(tmp_path / "elsewhere"))
    assert verify(directory).reason == "SUMMARY.md is not a regular file"
    summary.unlink()
    os.mkfifo(summary)
    assert verify(directory).reason == "SUMMARY.md is not a regular file"
    assert verify(summary).reason == "not a regular file"
    (outer := tmp_path / "outer").mkdir()
    (outer / "link").symlink_to(write_members(MEMBERS, tmp_path / "whole"))
    assert "has no manifest.json" in verify(outer).reason
