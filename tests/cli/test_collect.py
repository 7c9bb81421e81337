import json
import os
import re
import zipfile

import pytest
import zstandard
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.support.canaries import CANARIES, find_leaked_canaries
from tests.support.cli import run_pi_bundle
from tests.support.environment import write_file
from tests.support.recordings import restore_recording
from tests.support.terminal import run_in_terminal

needs_terminal = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")


@pytest.fixture
def auth_failure(tmp_path):
    return restore_recording("1.12.0", "auth_401", tmp_path / "environment")


def run_collect(environment, *arguments):
    return run_pi_bundle("collect", *arguments, env=environment.env, cwd=environment.cwd)


def read_document(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(zstandard.decompress(archive.read("bundle.json.zst")))


def test_finds_pi_and_session_without_options(environment):
    environment.run_json_mode()
    environment.env["PATH"] += os.pathsep + str(environment.pi.parent)
    del environment.env["PI_CODING_AGENT_DIR"]
    done = run_collect(environment)
    [bundle], [session] = environment.cwd.glob("pi-bundle-*.zip"), (environment.agent / "sessions").rglob("*.jsonl")
    printed = "".join(done.stdout.split())
    assert done.returncode == 0
    assert session.name in printed
    assert str(bundle) in printed
    assert find_leaked_canaries(bundle.name) == []
    [verdict] = json.loads(run_pi_bundle("verify", bundle, "--json").stdout)["bundles"]
    assert verdict["state"] == "intact"
    assert verdict["digest"] in printed
    assert read_document(bundle)["install"]["pi"]["version"] in run_pi_bundle("show", bundle).stdout


def test_records_missing_pi_and_invalid_config(offline_environment, tmp_path):
    write_file(offline_environment.agent / "settings.json", '{"defaultModel": ')
    assert run_collect(offline_environment, "-o", tmp_path / "b.zip").returncode == 0
    document = read_document(tmp_path / "b.zip")
    assert "pi" not in document["install"]
    assert "session" not in document["timeline"]
    assert {"name": "settings.json", "problem": "syntax"}.items() <= document["config"]["files"][0].items()


def test_dry_run_prints_document_and_writes_nothing(auth_failure, tmp_path):
    shown = run_collect(auth_failure, "--dry-run").stdout
    dry = json.loads(run_collect(auth_failure, "--dry-run", "--json").stdout)
    assert list(auth_failure.cwd.glob("*.zip")) == []
    run_collect(auth_failure, "-o", tmp_path / "b.zip")
    real = read_document(tmp_path / "b.zip")
    for changing in ("created", "system", "privacy"):
        del dry[changing], real[changing]
    assert dry == real
    assert "==> SUMMARY.md <==" in shown
    assert '"invalid_api_key"' in shown


def test_stores_redacted_description(auth_failure, tmp_path):
    account = ["--describe", f"Fails with {CANARIES['auth_key']} on Zephyr", "--repro", "Ask anything"]
    facts = [
        "--app",
        "@desk/shell@2.1.0",
        "--reveal",
        "@desk/shell",
        "--fixture-reproduces",
        "yes",
        "--last-good",
        "1.10.2",
    ]
    run_collect(auth_failure, "-o", tmp_path / "b.zip", "--hide", "zephyr", *account, *facts)
    report = read_document(tmp_path / "b.zip")["report"]
    assert report["description"] == "Fails with [secret-1] on [hidden-1]"
    assert report["reproduction"] == "Ask anything"
    assert report["app"] == {"name": "@desk/shell", "version": "2.1.0"}
    assert (report["fixture_reproduces"], report["last_good_version"]) == ("yes", "1.10.2")


def test_json_has_path_digest_findings_and_issue(auth_failure):
    result = json.loads(run_collect(auth_failure, "--json").stdout)
    assert run_pi_bundle("verify", result["path"], "--expect", result["digest"]).returncode == 0
    assert result["findings"][0]["cause"] == "auth"
    assert result["digest"] in result["issue"]["body"]
    assert result["digest"] in result["issue"]["url"]
    assert find_leaked_canaries(json.dumps([result["findings"], result["issue"]])) == []


@pytest.mark.parametrize("option", ["--session", "--events", "--commands", "--stderr", "--host-events", "--key"])
@pytest.mark.parametrize("file_name", ["absent.jsonl", "directory", "picture.png"])
def test_reports_invalid_input_file_in_one_line(auth_failure, tmp_path, option, file_name):
    (tmp_path / "directory").mkdir()
    (tmp_path / "picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)) * 4)
    done = run_collect(auth_failure, option, tmp_path / file_name)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert file_name in line
    assert "internal error" not in line
    assert list(auth_failure.cwd.glob("*.zip")) == []


def test_does_not_overwrite_existing_file(auth_failure, tmp_path):
    (tmp_path / "thesis.zip").write_text("years of work")
    done = run_collect(auth_failure, "-o", tmp_path / "thesis.zip")
    assert (done.returncode, (tmp_path / "thesis.zip").read_text()) == (1, "years of work")
    assert "file exists" in done.stderr


def test_rejects_interactive_without_terminal(auth_failure):
    assert run_collect(auth_failure, "--interactive").returncode == 2


def test_diagnose_matches_bundle_and_writes_nothing(auth_failure, tmp_path):
    local_result = run_pi_bundle("diagnose", "--json", env=auth_failure.env, cwd=auth_failure.cwd)
    assert (local_result.returncode, list(auth_failure.cwd.glob("*.zip"))) == (0, [])
    run_collect(auth_failure, "-o", tmp_path / "b.zip")
    assert json.loads(run_pi_bundle("diagnose", tmp_path / "b.zip", "--json").stdout) == json.loads(local_result.stdout)


def test_demo_runs_without_pi(tmp_path):
    result = json.loads(run_pi_bundle("demo", "--json", cwd=tmp_path).stdout)
    assert result["findings"][0]["cause"] == "auth"
    assert run_pi_bundle("verify", result["path"]).returncode == 0


@needs_terminal
def test_interactive_selects_session_and_hides_words(auth_failure, tmp_path):
    [failed] = (auth_failure.agent / "sessions").rglob("*.jsonl")
    header = {"type": "session", "version": 3, "id": "1", "cwd": str(auth_failure.cwd)}
    write_file(failed.with_name("later.jsonl"), json.dumps(header) + "\n")
    os.utime(failed, (1e9, 1e9))
    answers = [("Which one", "2"), ("What went wrong", "It fails"), ("fewest steps", "")]
    answers += [("to hide", "pi-tools"), ("to hide", "")]
    code, screen = run_in_terminal(
        ["collect", "-i", "-o", tmp_path / "b.zip"], answers, env=auth_failure.env, cwd=auth_failure.cwd
    )
    document = read_document(tmp_path / "b.zip")
    assert code == 0
    assert CANARIES["prompt"] in screen
    assert re.findall(r"(\d)\. [\d: -]+\[failed\]", screen) == ["2"]
    assert "Incorrect credential" in screen
    assert document["report"]["description"] == "It fails"
    assert document["diagnosis"]["findings"][0]["cause"] == "auth"
    assert "pi-tools" in screen
    assert "pi-tools" not in json.dumps(document)
    assert find_leaked_canaries(json.dumps(document)) == []


@needs_terminal
def test_prompts_for_missing_description_in_terminal(auth_failure, tmp_path):
    options = {"env": auth_failure.env, "cwd": auth_failure.cwd}
    code, _ = run_in_terminal(["collect", "-o", tmp_path / "a.zip"], [("What went wrong", "It fails")], **options)
    assert (code, read_document(tmp_path / "a.zip")["report"]["description"]) == (0, "It fails")
    code, screen = run_in_terminal(["collect", "--describe", "It fails", "-o", tmp_path / "b.zip"], [], **options)
    assert (code, "What went wrong" in screen) == (0, False)


@needs_terminal
def test_prompts_for_passphrase_only_in_terminal(auth_failure, tmp_path):
    encryption = serialization.BestAvailableEncryption(b"open sesame")
    key = Ed25519PrivateKey.generate()
    (tmp_path / "key").write_bytes(
        key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, encryption)
    )
    public = key.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    (tmp_path / "signers").write_bytes(b"fleet " + public)
    arguments = ["collect", "--key", tmp_path / "key", "-o", tmp_path / "b.zip"]
    assert "passphrase" in run_pi_bundle(*arguments, env=auth_failure.env, cwd=auth_failure.cwd).stderr
    code, screen = run_in_terminal(
        arguments, [("Passphrase", "open sesame"), ("What went wrong", "")], env=auth_failure.env, cwd=auth_failure.cwd
    )
    assert (code, "sesame" in screen) == (0, False)
    assert "trusted" in run_pi_bundle("verify", tmp_path / "b.zip", "--allowed-signers", tmp_path / "signers").stdout


@needs_terminal
@pytest.mark.parametrize(
    ("output", "cause"), [("ledger.txt", "file exists"), ("reports/", "no such file or directory")]
)
def test_rejects_invalid_output_before_prompting(auth_failure, output, cause):
    status, screen = run_in_terminal(["collect", "-i", "-o", output], [], env=auth_failure.env, cwd=auth_failure.cwd)
    assert (status, screen.strip()) == (1, f"pi-bundle: cannot write {output}: {cause}")
