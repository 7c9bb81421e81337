import json

import pytest

from bundler.pi.config import schemas
from bundler.pi.layout import Layout
from tests.support.environment import write_file


@pytest.fixture
def find_violations(tmp_path):
    def validate_settings(schema, value):
        write_file(tmp_path / "schemas/settings.schema.json", schema)
        layout = Layout({}, tmp_path, tmp_path, tmp_path, package_dir=tmp_path)
        return schemas.validate_config(tmp_path / "settings.json", json.dumps(value), value, layout)

    return validate_settings


def test_applies_javascript_pattern(find_violations):
    schema = {"properties": {"theme": {"type": "string", "pattern": "^(?<name>dark)$"}}}
    assert find_violations(schema, {"theme": "dark"}) == []
    assert [violation.field for violation in find_violations(schema, {"theme": "light"})] == ["theme"]


def test_numeric_user_key_is_not_reported_as_an_index(find_violations):
    schema = {"additionalProperties": {"items": {"type": "string"}}}
    assert [violation.field for violation in find_violations(schema, {"48213": [1]})] == ["*.0"]


def test_does_not_load_an_external_reference(find_violations, tmp_path):
    write_file(tmp_path / "other.json", {"type": "string"})
    assert find_violations({"$ref": (tmp_path / "other.json").as_uri()}, {"theme": 1}) is None


def test_reports_only_the_first_error_of_a_long_file(find_violations, monkeypatch):
    schema, value = {"additionalProperties": {"items": {"type": "string"}}}, {"skills": [1, 2, 3]}
    assert len(find_violations(schema, value)) == 3
    monkeypatch.setattr(schemas, "MAX_FULLY_VALIDATED_CHARS", 10)
    assert len(find_violations(schema, value)) == 1
