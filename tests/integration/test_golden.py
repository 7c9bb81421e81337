"""Bundles as a release wrote them. Every later release opens them whole, so these files never change."""

import json
import zipfile
from pathlib import Path

import pytest
import zstandard

import bundler
from bundler.model.bundle import Bundle
from bundler.model.core import Model
from tests.support.cli import run_pi_bundle

GOLDEN = Path(__file__).parents[1] / "golden"
CRASH = GOLDEN / "format-1-crash.zip"  # from real Pi, signed with a persistent key
EVERY_FIELD = GOLDEN / "format-1-every-field.zip"  # synthetic, with each field and each kind of event
EVERY_FIELD_0_2 = GOLDEN / "format-1-every-field-0.2.0.zip"  # the same, with the fields that 0.2.0 added
SUPPLEMENT_0_2 = GOLDEN / "format-1-supplement-0.2.0.zip"  # synthetic, with the two fields that the others lack
DIGESTS = {
    CRASH: "e2f58a2fdf082971eda4628161c189eeff2e30953fa387d2529fc3eac7bdde9b",
    EVERY_FIELD: "b36450069a0746259b58fb37d88c8998892e592279e8063f16a6df476a5187ba",
    EVERY_FIELD_0_2: "b71cb70a38e50955cb318295c7f9dc74153166ab9714abcd1083c36d48013abe",
    SUPPLEMENT_0_2: "e3395d5ebe08cdc379e1a8d34bd6eca6ce83ccf3d5c07d13b840127deb06e2a3",
}


@pytest.mark.parametrize("path", DIGESTS, ids=lambda path: path.stem)
def test_golden_bundle_verifies_with_every_field(path):
    result = bundler.verify(path, expect=DIGESTS[path])
    assert (result.state, result.reason) == ("intact", None)
    with zipfile.ZipFile(path) as archive:
        stored = json.loads(zstandard.decompress(archive.read("bundle.json.zst")))
    assert json.loads(result.bundle.to_json()) == stored


def iter_stored_fields(value):
    if isinstance(value, Model):
        yield from ((type(value).__name__, name) for name in value.model_fields_set)
        value = tuple(vars(value).values())
    for item in value if isinstance(value, tuple) else ():
        yield from iter_stored_fields(item)


def test_golden_bundles_store_every_field_of_the_schema():
    schema = Bundle.model_json_schema()
    definitions = {"Bundle": schema, **schema["$defs"]}
    fields = {(model, name) for model, definition in definitions.items() for name in definition["properties"]}
    stored = {field for path in DIGESTS for field in iter_stored_fields(bundler.verify(path).bundle)}
    assert fields - stored == set()


def test_golden_signer_is_trusted():
    result = bundler.verify(CRASH, allowed_signers=GOLDEN / "allowed_signers")
    assert (result.state, result.principal) == ("trusted", "fleet")


def test_every_command_reads_golden_bundles(tmp_path):
    assert "poller.ts" in run_pi_bundle("show", CRASH).stdout
    assert json.loads(run_pi_bundle("diagnose", CRASH, "--json").stdout)["findings"][0]["layer"] == "extension"
    triage = json.loads(run_pi_bundle("triage", CRASH, EVERY_FIELD, "--json").stdout)
    assert (triage["total"], triage["invalid"]) == (2, [])
    for arguments in (
        ["show", EVERY_FIELD, "--markdown"],
        ["show", EVERY_FIELD, "--html", tmp_path / "page.html"],
        ["show", EVERY_FIELD_0_2, "--html", tmp_path / "newer.html"],
        ["diff", CRASH, EVERY_FIELD],
        ["diff", EVERY_FIELD, EVERY_FIELD_0_2],
        ["replay", CRASH, "-o", tmp_path / "fixture"],
    ):
        done = run_pi_bundle(*arguments)
        assert done.returncode == 0, done.stderr
