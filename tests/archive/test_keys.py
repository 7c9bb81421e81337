import shutil
import subprocess

import pytest

from bundler.archive.keys import format_public_key, load_signing_key, write_key_pair
from bundler.errors import BundleError

pytestmark = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")


def generate_ssh_key(directory, *options, passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-a", "1", "-N", passphrase, "-f", directory / "key", *options], check=True)
    return directory / "key"


def fail_if_called():
    raise AssertionError


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_loads_key_in_any_encoding(tmp_path, encoding, newline):
    path = generate_ssh_key(tmp_path, "-t", "ed25519")
    path.write_text(path.read_text().strip(), encoding, newline=newline)
    assert (
        (tmp_path / "key.pub")
        .read_text()
        .startswith(format_public_key(load_signing_key(path, passphrase=fail_if_called)))
    )


def test_loads_encrypted_key_only_with_its_passphrase(tmp_path):
    path = generate_ssh_key(tmp_path, "-t", "ed25519", passphrase="five plain words")
    assert (
        format_public_key(load_signing_key(path, passphrase=lambda: "five plain words"))
        in (tmp_path / "key.pub").read_text()
    )
    for get_passphrase, expected_message in [
        (None, "it has a passphrase"),
        (lambda: "other", "wrong passphrase"),
        (str, "wrong passphrase"),
    ]:
        with pytest.raises(BundleError, match=expected_message):
            load_signing_key(path, passphrase=get_passphrase)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["-t", "rsa", "-b", "1024"], "its type is RSA,"),
        (["-t", "ecdsa"], "its type is ECDSA,"),
        (["-t", "ecdsa", "-m", "PEM"], "not a private key in OpenSSH's format"),
    ],
)
def test_names_unsupported_key_type(tmp_path, options, expected_message):
    with pytest.raises(BundleError, match=expected_message):
        load_signing_key(generate_ssh_key(tmp_path, *options), passphrase=None)


def test_rejects_public_corrupt_or_missing_key(tmp_path):
    path = generate_ssh_key(tmp_path, "-t", "ed25519")
    lines = path.read_text().splitlines()
    path.write_text("\n".join(lines[:2] + lines[-1:]))
    for name, expected_message in [("key.pub", "this is a public key"), ("key", "corrupt"), ("gone", "no such file")]:
        with pytest.raises(BundleError, match=expected_message):
            load_signing_key(tmp_path / name, passphrase=None)


@pytest.mark.parametrize("passphrase", ["", "五个 plain words"])
def test_ssh_keygen_reads_generated_key(tmp_path, passphrase):
    key = write_key_pair(tmp_path / "key", passphrase)
    result = subprocess.run(["ssh-keygen", "-y", "-P", passphrase, "-f", tmp_path / "key"], capture_output=True)
    assert result.stdout.decode().strip() == format_public_key(key) == (tmp_path / "key.pub").read_text().strip()


def test_writes_key_pair_atomically(tmp_path):
    (tmp_path / "key.pub").write_text("mine")
    with pytest.raises(BundleError, match="exists"):
        write_key_pair(tmp_path / "key")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"key.pub": "mine"}
