import pytest

from tests.support.bundles import collect_findings, get_shared_text, prepare_test_bundle
from tests.support.diagnosis import summarize_findings, write_stderr
from tests.support.environment import PiEnvironment, write_file
from tests.support.installs import edit_config, edit_provider

PRIVATE_VALUE = "quince-ledger"


@pytest.fixture
def schema_environment(live_pis, tmp_path):
    """An environment with the latest real Pi, which ships schemas."""
    environment = PiEnvironment(live_pis[-1].executable, tmp_path / "environment")
    yield environment
    environment.close()


def test_names_models_field_that_makes_real_pi_fail(schema_environment):
    edit_provider(schema_environment, models=[{"id": "a", "input": ["text", PRIVATE_VALUE]}])
    schema_environment.run_json_mode()
    prepared = prepare_test_bundle(schema_environment)
    assert summarize_findings(prepared.findings) == [("config.providers-rejected", "error")]
    assert 'providers.mock.models.0.input.1 must be "text" or "image".' in prepared.findings[0].detail
    assert PRIVATE_VALUE not in get_shared_text(prepared)


def test_attributes_real_crash_to_setting(environment):
    edit_config(environment, "settings.json", httpIdleTimeoutMs="5m")
    environment.run_json_mode()
    findings = collect_findings(environment)
    assert summarize_findings(findings) == [("config.invalid-setting", "error")]
    assert "httpIdleTimeoutMs" in findings[0].title


@pytest.mark.parametrize(
    ("file", "content", "expected"),
    [
        ("settings.json", {"retry": {"enabled": "false"}}, "retry.enabled must be a boolean."),
        ("settings.json", {"packages": [{"name": "a"}]}, "packages.0.source is missing, and must be a string."),
        ("settings.json", {"httpIdleTimeoutMs": "5m"}, 'must be a number (at least 0) or "disabled".'),
        ("keybindings.json", {"app.exit": ["ctrl+d", "Cmd-Q"]}, "app.exit.1 must be a string (Key identifier"),
        (
            "mcp.json",
            {"mcpServers": {"docs": {"command": "node", "timeout": "30s"}}},
            "mcpServers.docs.timeout must be a number (greater than 0).",
        ),
        (
            "mcp.json",
            {"mcpServers": {"docs": {"url": "https://a.test", "exposure": "all"}}},
            'exposure must be "codemode" or "deferred"',
        ),
        ("mcp.json", {"servers": {}}, "Write mcpServers instead."),
        ("mcp.json", {"mcpServers": {"docs": {"command": "node", "arg": []}}}, "Write args instead."),
    ],
)
def test_names_field_and_expected_form(schema_environment, file, content, expected):
    write_file(schema_environment.agent / file, content)
    first = collect_findings(schema_environment)[0]
    assert (first.severity, first.confidence) == ("warning", "likely")
    assert expected in f"{first.detail} {first.next_step}"


def test_validates_clean_file_once_per_content(stub_environment, tmp_path, monkeypatch):
    write_file(tmp_path / "pi/schemas/settings.schema.json", {"properties": {"theme": {"type": "string"}}})
    assert summarize_findings(collect_findings(stub_environment)) == []
    with monkeypatch.context() as patch:
        patch.setattr("jsonschema_rs.Draft202012Validator", None)
        assert summarize_findings(collect_findings(stub_environment)) == []
    edit_config(stub_environment, "settings.json", theme=1)
    assert summarize_findings(collect_findings(stub_environment)) == [("config.wrong-type", "warning")]


@pytest.mark.parametrize("schema", ["{", {"$ref": "missing.json"}, {"properties": {"defaultModel": {"pattern": "("}}}])
def test_ignores_unusable_schema(stub_environment, tmp_path, schema):
    write_file(tmp_path / "pi/schemas/settings.schema.json", schema)
    assert summarize_findings(collect_findings(stub_environment)) == []


def test_reports_models_error_that_only_stderr_shows(stub_environment):
    write_stderr(
        stub_environment,
        "Warning: errors loading models.json:\nInvalid models.json schema:\n\nNo API key found for mock.\n",
    )
    assert summarize_findings(collect_findings(stub_environment, exit_code=1)) == [("config.models-error", "error")]


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        (["+codemode"], []),
        (["read", "grep"], []),
        ([], []),
        (["codemode"], ["defaultTools in settings.json disables read and bash"]),
        (["Read", "bash"], ["defaultTools in settings.json names the unknown tool Read"]),
    ],
)
def test_checks_default_tools_selection(stub_environment, tools, expected):
    edit_config(stub_environment, "settings.json", defaultTools=tools)
    assert [f.title for f in collect_findings(stub_environment) if f.rule == "config.default-tools"] == expected


def test_reports_ignored_models_fields_without_rejecting_file(schema_environment):
    model = {"id": "mock-large-1", "context_window": 9000, "notes": "a"}
    edit_provider(schema_environment, supportsDeveloperRole=False, models=[model])
    findings = collect_findings(schema_environment)
    assert summarize_findings(findings) == [("config.unknown-model-field", "warning")]
    assert all(text in findings[0].detail for text in ("Write compat.supportsDeveloperRole.", "Write contextWindow."))
