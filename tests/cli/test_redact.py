import gzip
import os
import subprocess

import pytest

from tests.redaction.synthetic import ValueGenerator
from tests.support.cli import COMMAND, ROOT, run_pi_bundle

TOKEN = ValueGenerator(1).make_token()


def test_filters_standard_input_and_counts():
    result = run_pi_bundle("redact", "--hide", "bluebird", stdin=f"Bluebird sent {TOKEN}\r\nend".encode())
    assert (result.returncode, result.stdout) == (0, "[hidden-1] sent [secret-1]\r\nend")
    assert result.stderr.strip() == "Redacted 2: 1 hidden, 1 secret."


def test_redacts_secret_from_environment(monkeypatch):
    monkeypatch.setenv("GATEWAY_API_KEY", secret := ValueGenerator(2).make_hex())
    assert run_pi_bundle("redact", stdin=f"at {secret}".encode()).stdout == "at [secret-1]"


@pytest.mark.parametrize(("text", "code"), [(TOKEN, 1), ("all is well", 0)], ids=["finding", "clean"])
def test_check_option_sets_exit_code(text, code):
    result = run_pi_bundle("redact", "--check", stdin=text.encode())
    assert (result.returncode, result.stdout) == (code, "")


def test_redacts_large_file(tmp_path):
    line = "nothing to see here " * 50
    (tmp_path / "big.log").write_bytes(f"{line}{TOKEN}\n".encode() * 9000)
    is_expected = run_pi_bundle("redact", tmp_path / "big.log").stdout == f"{line}[secret-1]\n" * 9000
    assert is_expected


def test_reports_missing_file(tmp_path):
    result = run_pi_bundle("redact", tmp_path / "gone.log")
    assert result.returncode == 1
    assert result.stderr.strip().endswith("gone.log: no such file or directory")


def test_refuses_to_append_to_its_own_input(tmp_path):
    (log := tmp_path / "a.log").write_text("text\n")
    with log.open("ab") as output:
        result = subprocess.run([*COMMAND, "redact", log], stdout=output, stderr=subprocess.PIPE, cwd=ROOT)
    assert b"same file" in result.stderr
    assert log.read_text() == "text\n"


def test_streams_lines_without_importing_bundle_model():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*COMMAND, "redact"], cwd=ROOT, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}, **pipes
    ) as process:
        process.stdin.write(f"{TOKEN}\n".encode())
        process.stdin.flush()
        assert process.stdout.readline() == b"[secret-1]\n"
        imports = process.communicate()[1]
    assert b"redaction.scanner" in imports
    assert b"bundler.model" not in imports
    assert b"pydantic" not in imports


def test_redacts_compressed_file_throughout(tmp_path):
    (path := tmp_path / "app.log.gz").write_bytes(gzip.compress(b"by okessler\n" + b"-\n" * 50_000 + b"/home/okessler"))
    assert run_pi_bundle("redact", path).stdout == "by [user-1]\n" + "-\n" * 50_000 + "/home/[user-1]"


def test_fails_after_readable_part_of_truncated_gzip():
    result = run_pi_bundle("redact", stdin=gzip.compress(f"sent {TOKEN}\n".encode())[:-4])
    assert (result.returncode, result.stdout) == (1, "sent [secret-1]\n")
    assert "truncated or corrupt" in result.stderr


def test_rejects_archive():
    result = run_pi_bundle("redact", "--check", stdin=b"PK\x03\x04" + TOKEN.encode())
    assert (result.returncode, result.stdout) == (1, "")
    assert "it is a zip archive" in result.stderr


def test_reports_undecodable_bytes_and_unknown_encoding():
    result = run_pi_bundle("redact", stdin="é ✓ ".encode() + b"\xff end\n")
    assert result.stdout == "é ✓ [undecodable-1] end\n"
    assert "--encoding" in result.stderr
    assert run_pi_bundle("redact", "--encoding", "base64", stdin=b"").returncode == 2
