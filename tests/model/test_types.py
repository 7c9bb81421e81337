"""Privacy rule 2: no field of the model accepts a string that did not pass through the redactor."""

import pickle
import re
from types import NoneType
from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin, get_type_hints

import pytest
from pydantic import TypeAdapter, ValidationError

from bundler.model.base import FromRedactor, Name, constrain_pattern, parse_count, parse_version_string
from bundler.model.bundle import Bundle
from bundler.model.core import Model
from bundler.model.report import App
from redaction import Redactor

# A pattern is narrow if it rejects all of these.
PRIVATE_TEXTS = ["two words", "Zq4" + "mV8tLw2RbN6xKd0HsPy5", "/home/a/b", "a@b.example", "密码"]


def _is_narrow(metadata):
    patterns = [item.pattern for item in getattr(metadata, "metadata", ()) if hasattr(item, "pattern")]
    return any(not any(re.search(pattern, text) for text in PRIVATE_TEXTS) for pattern in patterns)


def find_unconstrained_fields(hint, field_path):
    if isinstance(hint, TypeAliasType):
        return find_unconstrained_fields(hint.__value__, field_path)
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        is_constrained = isinstance(arguments[1], FromRedactor) or _is_narrow(arguments[1])
        return [] if is_constrained else find_unconstrained_fields(arguments[0], field_path)
    if origin in (Union, tuple):
        members = [argument for argument in arguments if argument is not ...]
        return [field for member in members for field in find_unconstrained_fields(member, field_path)]
    if origin is None and isinstance(hint, type) and issubclass(hint, Model):
        hints = get_type_hints(hint, include_extras=True)
        return [
            field
            for name in hint.model_fields
            for field in find_unconstrained_fields(hints[name], f"{field_path}.{name}")
        ]
    return [] if origin is Literal or hint in (int, float, bool, NoneType) else [field_path]


def test_no_bundle_field_accepts_bare_string():
    assert find_unconstrained_fields(Bundle, "bundle") == []


def test_type_walk_finds_each_unconstrained_field():
    class Unconstrained(Model):
        valid_field: Name
        bare: str | None
        anything: Any
        mapping: dict[str, int]
        nested: tuple[str, ...]
        loose: Annotated[str, constrain_pattern(".*")]

    assert find_unconstrained_fields(Unconstrained, "") == [".bare", ".anything", ".mapping", ".nested", ".loose"]


def test_rejects_plain_string_without_quoting_it():
    with pytest.raises(ValidationError) as raised:
        App(name="quince-merger")
    assert "quince" not in str(raised.value)
    app = App(name=Redactor().text("desk"))
    with pytest.raises(ValidationError):
        app.replace(name="quince-merger")


@pytest.mark.parametrize(
    ("raw", "expected"),
    [("1.12.0", "1.12.0"), ("v22.19.0", "22.19.0"), ("2.0.0-beta.3", "2.0.0-beta.3"), ("1.2.3-marta.wip", "1.2.3")],
)
def test_parse_version_string_drops_build_label(raw, expected):
    assert parse_version_string(raw) == expected


@pytest.mark.parametrize("raw", [True, -1, 1.5, "3", 2**60, float("nan"), None])
def test_parse_count_returns_none_for_invalid_value(raw):
    assert parse_count(raw) is None


def test_model_is_frozen_hashable_and_picklable():
    app = App(name=Redactor().text("desk"), version="1.2")
    with pytest.raises(ValidationError, match="frozen"):
        app.version = "2"
    assert app != app.replace(version="2")
    assert {app, pickle.loads(pickle.dumps(app))} == {app}
    assert TypeAdapter(list[App]).validate_json(f"[{app.to_json()}]") == [app]
