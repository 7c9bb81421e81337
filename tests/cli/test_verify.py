import json

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bundler.archive.keys import format_public_key
from tests.support.archives import make_fake_token, pack_bundle
from tests.support.cli import run_pi_bundle


def test_json_lists_each_file_and_exits_1_on_failure(tmp_path):
    good = pack_bundle()
    (tmp_path / "good.zip").write_bytes(good.data)
    result = run_pi_bundle("verify", "gone.zip", "good.zip", "--json", cwd=tmp_path)
    output = json.loads(result.stdout)
    assert (result.returncode, output["ok"]) == (1, False)
    assert output["bundles"][1].pop("signer").startswith("SHA256:")
    same = {"principal": None, "secrets": []}
    missing_result = {"path": "gone.zip", "ok": False, "state": "invalid", "reason": "no such file or directory"}
    assert output["bundles"] == [
        {**missing_result, "digest": None, "signer": None, **same},
        {"path": "good.zip", "ok": True, "state": "intact", "reason": None, "digest": good.digest, **same},
    ]


def test_fails_for_unlisted_signer(tmp_path):
    key = Ed25519PrivateKey.generate()
    (tmp_path / "signers").write_text(f"fleet {format_public_key(key)}\n")
    for signer, code, expected_state in [(key, 0, "trusted"), (None, 1, "intact")]:
        (tmp_path / "a.zip").write_bytes(pack_bundle(signer).data)
        result = run_pi_bundle("verify", "a.zip", "--allowed-signers", "signers", cwd=tmp_path)
        assert (result.returncode, result.stdout.split()[1]) == (code, expected_state)


def test_exit_code_reflects_expected_digest(tmp_path):
    data, digest = pack_bundle()
    (tmp_path / "a.zip").write_bytes(data)
    codes = [
        run_pi_bundle("verify", tmp_path / "a.zip", "--expect", e).returncode for e in (digest, "0" * 64, digest[:8])
    ]
    assert codes == [0, 1, 2]


def test_prints_secret_field_but_not_secret(tmp_path):
    (tmp_path / "a.zip").write_bytes(pack_bundle(report={"description": make_fake_token()}).data)
    result = run_pi_bundle("verify", tmp_path / "a.zip")
    assert result.returncode == 1
    assert "report.description" in result.stdout
    assert make_fake_token() not in result.stdout + result.stderr


def test_escapes_file_name():
    assert "a\\x1b[2J\\u202e.zip" in run_pi_bundle("verify", "a\x1b[2J\u202e.zip").stdout
