"""`bundler.collect` and `bundler.verify`, as a Python host calls them."""

import inspect
import json

import pytest

import bundler
from bundler.cli.collect import collect as collect_command
from bundler.options import UserOptions
from tests.support.canaries import find_leaked_canaries
from tests.support.cli import run_pi_bundle


def test_collect_accepts_log_as_bytes(crashed_environment, tmp_path):
    evidence = crashed_environment.get_request_fields()
    evidence["stderr"] = evidence["stderr"].read_bytes()
    collected = bundler.collect(**evidence, app="desk@2.1.0", output=str(tmp_path))
    assert (collected.path.parent, collected.findings[0].layer) == (tmp_path, "extension")
    result = bundler.verify(collected.path, expect=collected.digest)
    assert result
    assert (result.bundle, result.bundle.report.app.name) == (collected.bundle, "desk")
    assert find_leaked_canaries(result.bundle.to_json()) == []


def test_hide_accepts_single_string(crashed_environment, tmp_path):
    collected = bundler.collect(
        **crashed_environment.get_request_fields(), describe="a bluebird broke", hide="Bluebird", output=tmp_path
    )
    assert collected.bundle.report.description == "a [hidden-1] broke"


def test_collect_signs_with_encrypted_key(crashed_environment, tmp_path):
    key, signers = tmp_path / "key", tmp_path / "signers"
    signers.write_text(run_pi_bundle("keygen", key, "--name", "fleet", "--passphrase", stdin=b"open sesame\n").stdout)
    collected = bundler.collect(
        **crashed_environment.get_request_fields(), key=key, passphrase="open sesame", output=tmp_path
    )
    assert bundler.verify(collected.path, allowed_signers=signers).principal == "fleet"
    assert json.loads(json.dumps(collected.to_dict()))["digest"] == collected.digest


def test_missing_file_raises_and_writes_nothing(tmp_path):
    with pytest.raises(bundler.BundleError, match=r"absent\.jsonl"):
        bundler.collect(cwd=tmp_path, events=tmp_path / "absent.jsonl", output=tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"last_good": "last week"}, "^last_good must be a version number"),
        ({"exit_code": 10**20}, "^exit_code must be an exit status"),
        ({"exit_code": "1"}, "^exit_code must be an exit status"),
        ({"fixture_reproduces": True}, "yes, no, not-tried"),
        ({"stderr": "Error: the merger failed\n"}, r"^stderr must be a file's path .*as bytes.$"),
        ({"output": "absent/"}, "absent/: no such file or directory"),
    ],
)
def test_rejects_invalid_option_value(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(bundler.BundleError, match=cause):
        bundler.collect(**arguments)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("function", [bundler.collect, collect_command], ids=["api", "cli"])
def test_interface_accepts_every_user_option(function):
    assert UserOptions.model_fields.keys() - inspect.signature(function).parameters.keys() == set()


def test_cli_names_invalid_option_by_its_flag(tmp_path):
    result = run_pi_bundle("collect", "--last-good", "last week", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (1, "pi-bundle: --last-good must be a version number such as 1.10.2\n")
