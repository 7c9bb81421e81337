import shutil
import subprocess

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bundler.archive.keys import format_public_key
from bundler.archive.receive import verify
from bundler.errors import BundleError
from tests.support.archives import pack_bundle, read_zip_members, write_members

KEY = Ed25519PrivateKey.generate()
PUBLIC, OTHER = format_public_key(KEY), format_public_key(Ed25519PrivateKey.generate())
BUNDLE = pack_bundle(KEY).data
LINES = [
    ("fleet {key}", None),
    ("fleet\t{key} it's a comment", None),
    ('"fleet" {key}', None),
    ("# a comment\n\nsomeone {other}\n  fleet {key}", None),
    ('fleet namespaces="git,pi-bundle" {key}', None),
    ('fleet NameSpaces="pi-*",valid-after="20200101",valid-before="29991231235959Z" {key}', None),
    ('fleet valid-before="20200101" {key}\nfleet {key}', None),
    ("fleet {other}", "not among the allowed signers"),
    ("#fleet {key}", "not among the allowed signers"),
    ("", "not among the allowed signers"),
    ('fleet namespaces="git" {key}', "not for the namespace"),
    ('fleet namespaces="*,!pi-bundle" {key}', "not for the namespace"),
    ('fleet namespaces="[p]i-bundle" {key}', "not for the namespace"),
    ('fleet namespaces="" {key}', "not for the namespace"),
    ('fleet valid-before="202001011200Z" {key}', "expired"),
    ('fleet valid-after="29990101" {key}', "not valid yet"),
    ("fleet cert-authority {key}", "certificate authority"),
]


def write_signers(directory, text, encoding="utf-8"):
    (path := directory / "signers").write_bytes(text.format(key=PUBLIC, other=OTHER).encode(encoding))
    return path


@pytest.mark.parametrize(("text", "rejection_reason"), LINES)
def test_trusts_only_allowed_signers(tmp_path, text, rejection_reason):
    result = verify(BUNDLE, allowed_signers=write_signers(tmp_path, text))
    if rejection_reason:
        assert (result.state, result.ok, result.principal) == ("intact", False, None)
        assert rejection_reason in result.reason
    else:
        assert (result.state, result.ok, result.principal) == ("trusted", True, "fleet")


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
@pytest.mark.parametrize(("text", "rejection_reason"), LINES)
def test_trust_matches_ssh_keygen(tmp_path, text, rejection_reason):
    members = read_zip_members(BUNDLE)
    write_signers(write_members(members, tmp_path), text + "\n")
    command = ["ssh-keygen", "-Y", "verify", "-f", "signers", "-I", "fleet", "-n", "pi-bundle"]
    result = subprocess.run([*command, "-s", "manifest.json.sig"], input=members["manifest.json"], cwd=tmp_path)
    assert (result.returncode == 0) == (rejection_reason is None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_reads_signers_file_saved_on_windows(tmp_path, encoding):
    path = write_signers(tmp_path, "# 团队\r\n\r\n团队 {key}\r\n", encoding)
    assert verify(BUNDLE, allowed_signers=str(path)).principal == "团队"


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("{key} me@laptop", "line 1: a public key with no name"),
        ("\nfleet zebra {key}", "line 2: unknown option"),
        ('fleet valid-before="2020-01-01" {key}', "YYYYMMDD"),
        ('fleet namespaces="git {key}', "line 1"),
        ('fleet namespaces="git",namespaces="pi-bundle" {key}', "twice"),
        ("fleet ssh-ed25519 zebra", "expected `NAME"),
        pytest.param("fleet " + PUBLIC[:-8], "expected `NAME", id="truncated key"),
        ("zebra", "expected `NAME"),
        ("-----BEGIN OPENSSH PRIVATE " + "KEY-----\nzebra", "this is a private key"),
    ],
)
def test_rejects_malformed_line(tmp_path, text, expected_message):
    with pytest.raises(BundleError, match=expected_message) as caught:
        verify(BUNDLE, allowed_signers=write_signers(tmp_path, text))
    assert "zebra" not in str(caught.value).replace(str(tmp_path), "")
