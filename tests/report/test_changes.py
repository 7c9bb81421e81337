from bundler.report.changes import Change, compare_bundles
from tests.report.samples import make_typical_bundle


def make_extension(name, path="[home-1]/x", **fields):
    return {"name": name, "path": path, "scope": "user", "origin": "discovered", **fields}


def make_bundle_with_extensions(*extensions, **sections):
    return make_typical_bundle(resources={"extensions": list(extensions)}, **sections)


def test_reports_version_setting_and_model_changes():
    bad = make_typical_bundle(
        install={"pi": {"version": "1.13.0"}, "runtime": {"name": "node", "version": "24.1.0"}},
        config={"settings": [{"key": "retry.maxRetries", "value": 0}, {"key": "theme"}]},
        providers={"providers": [{"name": "acme", "models": [{"id": "swift-2", "context_window": 8_000}]}]},
    )
    assert compare_bundles(make_typical_bundle(), bad).changes == [
        Change("versions", "Pi", "changed", "version", "1.12.0", "1.13.0"),
        Change("settings", "retry.maxRetries", "changed", None, "3", "0"),
        Change("settings", "theme", "added", None, None, "(value withheld)"),
        Change("models", "acme/swift-2", "changed", "context window", "100,000", "8,000"),
    ]


def test_reports_added_removed_and_changed_extensions():
    good = make_bundle_with_extensions(make_extension("a.ts"), make_extension("b.ts"))
    bad = make_bundle_with_extensions(make_extension("c.ts"), make_extension("b.ts", enabled=False))
    changes = [(change.name, change.change, change.field) for change in compare_bundles(good, bad).changes]
    assert changes == [("a.ts", "removed", None), ("b.ts", "changed", "enabled"), ("c.ts", "added", None)]


def test_ignores_alias_numbers_order_and_volatile_fields():
    good = make_bundle_with_extensions(
        make_extension("[name-1]", "[home-1]/a"),
        make_extension("[name-2]", "[dir-1]/b"),
        system={"memory_free_bytes": 1},
    )
    bad = make_bundle_with_extensions(
        make_extension("[name-1]", "[dir-7]/b"),
        make_extension("[name-5]", "[home-2]/a"),
        system={"memory_free_bytes": 2},
    )
    assert compare_bundles(good, bad).changes == []


def test_reports_duplicate_name_as_added():
    one, two = (
        make_bundle_with_extensions(make_extension("index.ts")),
        make_bundle_with_extensions(make_extension("index.ts"), make_extension("index.ts")),
    )
    assert [change.change for change in compare_bundles(one, two).changes] == ["added"]


def test_skips_section_that_failed_to_collect():
    comparison = compare_bundles(make_typical_bundle(), make_typical_bundle(resources={"status": "failed"}))
    assert comparison.changes == []
    assert "extensions" in comparison.not_compared


def test_summary_omits_nested_model_with_no_set_field():
    added = make_bundle_with_extensions(make_extension("a.ts", source={}))
    [change] = compare_bundles(make_bundle_with_extensions(), added).changes
    assert change.bad == "[home-1]/x, scope user, origin discovered"
