import hashlib
import io
import shutil
import subprocess
import zipfile

import pytest
import zstandard
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bundler.archive.keys import format_public_key
from bundler.archive.pack import pack_bundle
from bundler.archive.receive import verify
from bundler.model.manifest import Manifest
from tests.support.archives import build_zip, read_zip_members, write_members
from tests.support.archives import pack_bundle as packed

needs_ssh_keygen = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")


def test_writes_format_1():
    data, digest = pack_bundle(b"{}", "# 摘要\n", None)
    members = read_zip_members(data)
    assert list(members) == ["SUMMARY.md", "manifest.json", "manifest.json.sig", "bundle.json.zst"]
    assert members["SUMMARY.md"].decode() == "# 摘要\n"
    assert zstandard.decompress(members["bundle.json.zst"]) == b"{}"
    assert digest == hashlib.sha256(members["manifest.json"]).hexdigest()
    for name, size, sha256 in (
        vars(m).values() for m in Manifest.model_validate_json(members["manifest.json"]).members
    ):
        assert (size, sha256) == (len(members[name]), hashlib.sha256(members[name]).hexdigest())


def test_zip_metadata_is_constant():
    archive = zipfile.ZipFile(io.BytesIO(packed().data))
    assert archive.comment == b""
    facts = {(e.date_time, e.extra, e.comment, e.create_system, e.compress_type) for e in archive.infolist()}
    assert facts == {((1980, 1, 1, 0, 0, 0), b"", b"", 3, zipfile.ZIP_STORED)}


def test_generates_new_default_key_per_bundle():
    assert verify(packed().data).signer != verify(packed().data).signer


@needs_ssh_keygen
def test_ssh_keygen_accepts_signature(tmp_path):
    key = Ed25519PrivateKey.generate()
    data = packed(key).data
    members = read_zip_members(data)
    write_members({**members, "signers": f"fleet {format_public_key(key)}\n".encode()}, tmp_path)
    command = ["ssh-keygen", "-Y", "verify", "-f", "signers", "-I", "fleet", "-n", "pi-bundle"]

    def verify_with_ssh_keygen(message):
        return subprocess.run([*command, "-s", "manifest.json.sig"], input=message, cwd=tmp_path, capture_output=True)

    good = verify_with_ssh_keygen(members["manifest.json"])
    assert good.returncode == 0
    assert verify(data).signer in good.stdout.decode()
    assert verify_with_ssh_keygen(members["manifest.json"] + b" ").returncode != 0


@needs_ssh_keygen
@pytest.mark.parametrize(
    ("key_type", "options", "reason"),
    [
        ("ed25519", ["-n", "pi-bundle"], None),
        ("ed25519", ["-n", "git"], "another purpose"),
        ("ecdsa", ["-n", "pi-bundle"], "not made with an Ed25519 key"),
    ],
)
def test_verifies_ssh_keygen_signature(tmp_path, key_type, options, reason):
    members = read_zip_members(packed().data)
    subprocess.run(["ssh-keygen", "-q", "-t", key_type, "-N", "", "-f", tmp_path / "key"], check=True)
    sign = ["ssh-keygen", "-Y", "sign", "-f", tmp_path / "key", *options]
    members["manifest.json.sig"] = subprocess.run(sign, input=members["manifest.json"], capture_output=True).stdout
    result = verify(build_zip(members))
    assert reason in result.reason if reason else result.ok
