import pytest

from bundler.errors import BundleError
from bundler.model.report import App, Report
from bundler.privacy.final_scan import drop_leaking_fields, drop_leaking_lines
from redaction import Known, Redactor
from tests.support.bundles import make_bundle
from tests.support.canaries import CANARIES

SECRET = CANARIES["auth_key"]


def make_redactor(*values, kind="secret"):
    return Redactor([Known(kind, value) for value in values])


def make_unvalidated_report(**fields):
    report = Report()
    vars(report).update(fields)
    return report


def make_unredacted_bundle(text):
    """Return a bundle whose description is `text`, passed through a redactor with no known values."""
    empty_redactor = Redactor()
    return make_bundle().replace(
        report=Report(description=empty_redactor.text(text), app=App(name=empty_redactor.text("desk")))
    )


@pytest.mark.parametrize(("kind", "value"), [("secret", SECRET[:14]), ("user", CANARIES["user"])])
def test_drops_and_counts_leaking_field(kind, value):
    scanned = drop_leaking_fields(make_unredacted_bundle(f"see {value} here"), make_redactor(value, kind=kind))
    assert scanned.report.description == "[dropped-1]"
    assert scanned.report.app.name == "desk"
    assert scanned.privacy.dropped_by_gate == 1


def test_drops_id_containing_known_value():
    assert (
        drop_leaking_fields(
            make_unredacted_bundle("call_0a1b2c3d4e5f"), make_redactor("0a1b2c3d4e5f")
        ).report.description
        == "[dropped-1]"
    )


def test_drops_secret_in_unvalidated_string():
    bundle = make_bundle().replace(report=make_unvalidated_report(description=SECRET))
    assert SECRET not in drop_leaking_fields(bundle, make_redactor(SECRET)).to_json()


def test_raises_on_leak_in_required_field():
    bundle = make_bundle().replace(report=make_unvalidated_report(trigger=SECRET))
    with pytest.raises(BundleError, match="nothing was written") as raised:
        drop_leaking_fields(bundle, make_redactor(SECRET))
    assert SECRET not in str(raised.value)


def test_drops_rendered_line_containing_secret():
    assert drop_leaking_lines(f"# Summary\nsee {SECRET}\nend", make_redactor(SECRET)) == (
        "# Summary\n[dropped-1]\nend",
        1,
    )


def test_preserves_enum_value_equal_to_password():
    bundle = make_bundle().replace(report=Report(trigger="supervisor"))
    assert drop_leaking_fields(bundle, make_redactor("supervisor")).report.trigger == "supervisor"


@pytest.mark.parametrize(("word", "field"), [("3f2a9c1", "commit"), ("1.4.2", "version")])
def test_drops_hidden_commit_or_version(word, field):
    facts = {"commit": "3f2a9c1" + "07be" * 8 + "d", "version": "1.4.2"}
    package = {"name": "tools", "kind": "git", "source": "git", "scope": "user", **facts}
    scanned = drop_leaking_fields(make_bundle(resources={"packages": [package]}), Redactor(hide=[word, "0.1.0"]))
    assert {name: getattr(scanned.resources.packages[0], name) for name in facts} == {**facts, field: None}
