import json

import pytest
from jsonschema_rs import Draft202012Validator

from bundler.diagnose.engine import load_rules
from scripts.generate import ROOT, generate_files
from scripts.rule_reference import SECTIONS
from tests.support.bundles import prepare_test_bundle
from tests.support.recordings import restore_recording


def test_schemas_and_references_match_the_code():
    stale = [path.name for path, text in generate_files().items() if path.read_text("utf-8") != text]
    assert stale == [], "run python -m scripts.generate"


@pytest.mark.parametrize("scenario", ["healthy", "ext_timer_crash", "ui_unanswered"])
def test_published_schema_accepts_document_and_rejects_extra_field(scenario, tmp_path):
    validator = Draft202012Validator(json.loads((ROOT / "schemas" / "bundle.schema.json").read_text()))
    document = json.loads(
        prepare_test_bundle(restore_recording("1.12.0", scenario, tmp_path / "environment")).bundle.to_json()
    )
    validator.validate(document)
    document["timeline"]["events"][0]["text"] = "a prompt"
    assert not validator.is_valid(document)


def test_every_section_has_a_rule_and_every_rule_is_described():
    assert {rule.section for rule in load_rules()} == {None, *SECTIONS}
    assert [rule.id for rule in load_rules() if not rule.check.__doc__] == []


def test_rules_explain_only_rules_that_exist():
    named = {name.partition(":")[0] for rule in load_rules() for name in rule.explains}
    assert named - {rule.id for rule in load_rules()} == set()
