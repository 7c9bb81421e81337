import json

import pytest

from tests.report.samples import make_typical_bundle, write_signed_bundle
from tests.support.cli import run_pi_bundle


@pytest.fixture
def pair(tmp_path):
    changed = make_typical_bundle(config={"settings": [{"key": "retry.maxRetries", "value": 0}]})
    return write_signed_bundle(tmp_path / "good.zip", make_typical_bundle()), write_signed_bundle(
        tmp_path / "bad.zip", changed
    )


def test_prints_changes_as_text_and_json(pair):
    result = run_pi_bundle("diff", *pair)
    assert result.returncode == 0
    assert "~ retry.maxRetries: 3 → 0" in result.stdout
    [change] = json.loads(run_pi_bundle("diff", *pair, "--json").stdout)["changes"]
    assert (change["area"], change["good"], change["bad"]) == ("settings", "3", "0")


def test_reports_identical_bundles(pair):
    assert "No difference" in run_pi_bundle("diff", pair[0], pair[0]).stdout


def test_names_invalid_file(pair):
    pair[1].write_text("notes")
    result = run_pi_bundle("diff", *pair)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "bad.zip" in result.stderr
