import pytest

from tests.support.bundles import collect_findings
from tests.support.diagnosis import diagnose_log, install_package, start_session, summarize_findings, write_stderr
from tests.support.environment import write_file
from tests.support.installs import edit_config, edit_provider


def diagnose_failure(environment, error):
    log = start_session(environment)
    log.add_failed_reply(error)
    return diagnose_log(environment, log)


def test_suggests_api_for_mistyped_name(stub_environment):
    edit_provider(stub_environment, api="openai-completion")
    findings = diagnose_failure(stub_environment, "No API provider registered for api: openai-completion")
    assert summarize_findings(findings) == [("provider.unknown-api", "error")]
    assert findings[0].next_step.startswith("Set api to openai-completions")


def test_accepts_unknown_api_if_extension_registers_provider(stub_environment):
    edit_provider(stub_environment, api="custom-stream")
    install_package(stub_environment, "pi-proxy", 'export default (pi) => pi.registerProvider("mock", {});')
    assert summarize_findings(collect_findings(stub_environment)) == []


@pytest.mark.parametrize(
    ("api", "path", "error", "expected"),
    [
        ("openai-completions", "", "404 page not found", "provider.bad-url"),
        ("openai-completions", "/v1/chat/completions", "404 status code (no body)", "provider.bad-url"),
        ("anthropic-messages", "/v1", "404 Not Found", "provider.bad-url"),
        ("openai-completions", "/v1", "404 page not found", "model.failed"),
        ("openai-completions", "", "404 The model does not exist", "model.failed"),
        ("openai-completions", "/v1", "400 Unexpected message role.", "provider.compat-required"),
        ("openai-completions", "/v1", "400 Unrecognized request argument supplied: store", "provider.compat-required"),
        ("openai-completions", "/v1", "400 Unsupported parameter: 'temperature'", "model.failed"),
    ],
)
def test_traces_failed_request_to_provider_definition(stub_environment, api, path, error, expected):
    edit_provider(stub_environment, api=api, baseUrl=f"http://localhost:8080{path}")
    assert summarize_findings(diagnose_failure(stub_environment, error)) == [(expected, "error")]


def test_names_variable_that_hides_default_credentials(stub_environment):
    directory = stub_environment.home / "profile"
    directory.mkdir()
    stub_environment.env["PI_CODING_AGENT_DIR"] = str(directory)
    assert "PI_CODING_AGENT_DIR is set" in collect_findings(stub_environment)[0].detail


def test_attributes_type_error_to_reply_without_usage(stub_environment):
    log = start_session(stub_environment)
    del log.add_reply()["message"]["usage"]
    write_stderr(stub_environment, "TypeError: Cannot read properties of undefined (reading 'input')\n")
    assert diagnose_log(stub_environment, log, exit_code=1)[0].rule == "session.missing-usage"


def test_reports_renamed_azure_provider(stub_environment, tmp_path):
    write_file(tmp_path / "pi/node_modules/@earendil-works/pi-ai/dist/providers/data/azure.json", {})
    edit_config(stub_environment, "settings.json", defaultProvider="azure-openai-responses")
    findings = collect_findings(stub_environment)
    assert summarize_findings(findings) == [("provider.renamed", "warning")]
    assert findings[0].next_step.startswith("Rename it to azure")


@pytest.mark.parametrize(("default", "expected"), [("mock", ["provider.no-chat-model"]), ("anthropic", [])])
def test_image_only_provider_is_problem_only_as_default(stub_environment, default, expected):
    edit_provider(stub_environment, models=[{"id": "flux", "type": "image", "api": "pi-image"}])
    edit_config(stub_environment, "settings.json", defaultProvider=default, defaultModel=None)
    findings = collect_findings(stub_environment)
    assert [finding.rule for finding in findings if finding.rule.startswith("provider")] == expected


def test_reports_catalog_that_offline_mode_cannot_fetch(stub_environment):
    edit_config(stub_environment, "settings.json", defaultProvider="llama.cpp")
    write_stderr(stub_environment, "No models available. Use /login to log into a provider.\n")
    first = collect_findings(stub_environment, exit_code=1)[0]
    assert (first.title, "PI_OFFLINE is set" in first.detail) == ("The model catalog of llama.cpp is empty", True)


def test_reports_no_credential_unless_session_has_replies(stub_environment):
    write_file(stub_environment.agent / "auth.json", {})
    edit_provider(stub_environment, apiKey=None)
    assert collect_findings(stub_environment)[0].title == "No provider has a credential"
    assert summarize_findings(diagnose_log(stub_environment, start_session(stub_environment).add_turns())) == []


@pytest.mark.parametrize(
    ("inputs", "expected"), [(["text"], [("model.images-dropped", "warning")]), (["text", "image"], [])]
)
def test_reports_image_for_text_only_model(stub_environment, inputs, expected):
    edit_provider(stub_environment, models=[{"id": "mock-large-1", "input": inputs}])
    edit_config(stub_environment, "settings.json", defaultModel="mock-large-1")
    log = start_session(stub_environment)
    log.add_message("user", content=[{"type": "image", "data": "AAAA", "mimeType": "image/png"}])
    log.add_reply()
    assert summarize_findings(diagnose_log(stub_environment, log)) == expected


@pytest.mark.parametrize(
    ("settings", "window", "expected"),
    [
        ({}, 16_384, ["model.window-too-small"]),
        ({"compaction": {"reserveTokens": 2000}}, 16_384, []),
        ({"defaultThinkingLevel": "high"}, 128_000, ["model.reasoning-off"]),
    ],
)
def test_compares_default_model_with_settings(stub_environment, settings, window, expected):
    edit_provider(stub_environment, models=[{"id": "small", "contextWindow": window}])
    edit_config(stub_environment, "settings.json", defaultModel="small", **settings)
    assert [f.rule for f in collect_findings(stub_environment) if f.rule.startswith("model.")] == expected


@pytest.mark.parametrize("entry", ["value", {"type": "apiKey", "key": "value"}, {"type": "api_key", "apiKey": "value"}])
def test_reports_malformed_auth_entry(stub_environment, entry):
    write_file(stub_environment.agent / "auth.json", {"anthropic": entry})
    assert summarize_findings(collect_findings(stub_environment)) == [("auth.malformed", "warning")]


def test_misplaced_models_file_explains_unknown_provider(stub_environment):
    (stub_environment.agent / "models.json").rename(stub_environment.home / ".pi/models.json")
    write_stderr(
        stub_environment, 'Error: Unknown provider "mock". Use --list-models to see available providers/models.\n'
    )
    findings = collect_findings(stub_environment, exit_code=1)
    assert summarize_findings(findings) == [("config.misplaced-file", "error")]
    assert findings[0].title.endswith("/.pi/models.json")


def test_reports_empty_catalog_of_only_provider_without_any_log(stub_environment):
    write_file(stub_environment.agent / "auth.json", {"llama.cpp": {"type": "api_key", "key": "none"}})
    write_file(stub_environment.agent / "settings.json", {})
    (stub_environment.agent / "models.json").unlink()
    assert summarize_findings(collect_findings(stub_environment)) == [("provider.no-chat-model", "warning")]


def test_attributes_request_error_to_extension_that_it_names(stub_environment):
    directory = install_package(stub_environment, "pi-proxy")
    first = diagnose_failure(
        stub_environment, f"Cannot find module 'undici'\nRequire stack:\n- {directory}/src/stream.ts"
    )[0]
    assert (first.layer, first.title) == ("extension", "The model request failed in the extension pi-proxy 2.1.0")


@pytest.mark.parametrize(("has_reply", "expected"), [(False, [("model.no-reply", "warning")]), (True, [])])
def test_reports_final_prompt_without_reply(stub_environment, has_reply, expected):
    log = start_session(stub_environment)
    if has_reply:
        log.add_reply()
    assert summarize_findings(diagnose_log(stub_environment, log, exit_code=0)) == expected


@pytest.mark.parametrize(
    ("error", "expected"),
    [("terminated", "likely"), ("401 Unauthorized", "certain"), ("Rate limit reached", "certain")],
)
def test_single_word_does_not_make_cause_certain(stub_environment, error, expected):
    assert diagnose_failure(stub_environment, error)[0].confidence == expected
