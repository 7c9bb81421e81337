import stat
import sys

from bundler.archive.keys import load_signing_key
from bundler.archive.receive import verify
from tests.support.archives import pack_bundle
from tests.support.cli import run_pi_bundle


def test_prints_allowed_signers_line(tmp_path):
    process = run_pi_bundle("keygen", "--name", "fleet@example.com", cwd=tmp_path)
    (signers := tmp_path / "signers").write_text(process.stdout)
    key = load_signing_key(tmp_path / "pi-bundle-key", passphrase=None)
    result = verify(pack_bundle(key).data, allowed_signers=signers)
    assert result.principal == "fleet@example.com"
    assert result.signer in process.stderr
    assert sys.platform == "win32" or stat.S_IMODE((tmp_path / "pi-bundle-key").stat().st_mode) == 0o600


def test_does_not_overwrite_existing_file(tmp_path):
    (key := tmp_path / "key").write_text("mine")
    process = run_pi_bundle("keygen", "-o", key)
    assert (process.returncode, process.stdout, key.read_text(), list(tmp_path.iterdir())) == (1, "", "mine", [key])


def test_reads_passphrase_from_stdin(tmp_path):
    assert run_pi_bundle("keygen", tmp_path / "key", "--passphrase").returncode == 1
    run_pi_bundle("keygen", tmp_path / "key", "--passphrase", stdin=b"five plain words\r\n")
    answers = ["five plain words"]
    load_signing_key(tmp_path / "key", passphrase=answers.pop)
    assert not answers


def test_rejects_name_that_injects_options(tmp_path):
    assert run_pi_bundle("keygen", "--name", "me cert-authority", cwd=tmp_path).returncode == 2
