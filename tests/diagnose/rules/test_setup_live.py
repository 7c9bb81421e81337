"""Installation and configuration rules, on real Pi."""

import os
import time

import pytest

from bundler.diagnose.engine import compute_fingerprint
from tests.support.bundles import filter_problems, prepare_test_bundle
from tests.support.canaries import find_leaked_canaries
from tests.support.environment import write_file
from tests.support.installs import (
    create_symlink,
    edit_config,
    edit_provider,
    join_search_path,
    posix_only,
    prepend_text,
)
from tests.support.live import OLD_NODE
from tests.support.provider import make_error_step, make_text_step, make_tool_call_step

FAULTS = {}
fingerprints = {}


def register_fault(rule):
    def register_arrangement(arrange):
        FAULTS[arrange.__name__] = (arrange, rule)

    return register_arrangement


@register_fault("config.providers-rejected")
def corrupt_models_json(environment):
    prepend_text(environment.agent / "models.json", "/* mine */")


@register_fault("config.providers-rejected")
def add_comment_to_auth_json(environment):
    edit_provider(environment, apiKey=None)
    prepend_text(environment.agent / "auth.json", "// mine\n")


@register_fault("config.settings-rejected")
def add_comment_to_settings_json(environment):
    prepend_text(environment.agent / "settings.json", "// mine\n")


@register_fault("config.trust-rejected")
def truncate_trust_json(environment):
    write_file(environment.agent / "trust.json", '{"/a": tr')
    write_file(environment.cwd / ".pi/settings.json", {})


@register_fault("config.locked")
def lock_settings_json(environment):
    (environment.agent / "settings.json.lock").mkdir()


@register_fault("auth.unset-variable")
def reference_unset_key_variable(environment):
    edit_config(environment, "auth.json", mock=None)
    edit_provider(environment, apiKey="$MOCK_API_KEY")


@register_fault("auth.bare-variable")
def omit_key_variable_prefix(environment):
    edit_config(environment, "auth.json", "mock", key="ACME_API_KEY")
    environment.set_provider_script(make_error_step(401, "invalid_api_key", "Incorrect API key provided: {KEY}"))


@register_fault("auth.expired")
def expire_login(environment):
    edit_config(
        environment,
        "auth.json",
        mock={"type": "oauth", "access": "stale-access", "refresh": "stale-refresh", "expires": 1},
    )


@register_fault("provider.incomplete")
def remove_provider_api(environment):
    edit_provider(environment, api=None)


@register_fault("provider.no-models")
def remove_provider_models(environment):
    edit_provider(environment, models=[])


@register_fault("model.default-missing")
def mistype_default_model(environment):
    edit_config(environment, "settings.json", defaultModel="mock-larg")


@register_fault("tool.no-shell")
def set_missing_shell_path(environment):
    edit_config(environment, "settings.json", shellPath=str(environment.root / "no-bash"))
    environment.set_provider_script(make_tool_call_step("bash", command="ls"), make_text_step())


def list_root_causes(prepared):
    return [finding.rule for finding in filter_problems(prepared.findings) if finding.symptom_of is None]


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_only_root_cause(environment, name):
    arrange, rule = FAULTS[name]
    arrange(environment)
    environment.run_json_mode()
    prepared = prepare_test_bundle(environment)
    assert list_root_causes(prepared) == [rule]
    assert find_leaked_canaries(prepared.bundle.to_json() + prepared.summary) == []
    expected_fingerprint = compute_fingerprint(prepared.findings)
    assert fingerprints.setdefault(name, expected_fingerprint) == expected_fingerprint, (
        "one fault has one fingerprint on every Pi"
    )
    assert list(fingerprints.values()).count(expected_fingerprint) == 1


def test_unusual_valid_config_is_healthy(environment):
    environment.env["MOCK_API_KEY"] = "made-up-key-1"
    edit_config(environment, "auth.json", mock=None)
    edit_config(environment, "auth.json", "acme-sso", expires=1)
    edit_provider(environment, apiKey="$MOCK_API_KEY")
    edit_config(
        environment, "models.json", "providers", spare={"baseUrl": "http://127.0.0.1:9", "apiKey": "$SPARE_API_KEY"}
    )
    edit_config(environment, "settings.json", myExtension={"on": True})
    prepend_text(environment.agent / "models.json", "// mine\n")
    environment.start_pi("rpc")
    environment.send_request("m1", "get_available_models")
    environment.send_request("m2", "set_model", provider="mock", modelId="mock-large-1")
    environment.send_prompt("p1")
    environment.wait_for_exit()
    assert filter_problems(prepare_test_bundle(environment).findings) == []


def test_reports_byte_order_mark_only_if_pi_rejects_it(environment):
    prepend_text(environment.agent / "models.json", "\ufeff")
    environment.run_json_mode()
    assert list_root_causes(prepare_test_bundle(environment)) == (
        ["config.providers-rejected"] if environment.proc.returncode else []
    )


def test_ignores_unset_variable_of_unused_provider(environment):
    edit_config(environment, "auth.json", "mock", key="$MOCK_API_KEY")
    environment.run_json_mode("--model", "anthropic/claude-haiku-4-5")
    assert list_root_causes(prepare_test_bundle(environment)) == ["model.no-key"]


def test_held_lock_explains_missing_key(environment, live_pi):
    """Pi 1.x waits for the lock, and then reads the key."""
    waits, lock = not live_pi.version.startswith("0."), environment.agent / "auth.json.lock"
    edit_provider(environment, apiKey=None)
    lock.mkdir()
    if waits:
        os.utime(lock, (time.time() - 25,) * 2)  # stale at 30 seconds
    environment.run_json_mode()
    assert (environment.proc.returncode, list_root_causes(prepare_test_bundle(environment))) == (
        (0, []) if waits else (1, ["auth.locked"])
    )


def test_reports_dynamic_provider_without_models(environment):
    environment.write_extension(
        "dynamic.ts",
        'pi.registerProvider("dyn", { baseUrl: "http://127.0.0.1:9", apiKey: "none", api: "openai-completions", '
        'refreshModels: async () => { throw new Error("offline"); } });',
    )
    environment.start_pi("rpc")
    environment.send_request("m1", "get_available_models")
    environment.send_request("m2", "set_model", provider="dyn", modelId="big-1")
    environment.wait_for_exit()
    assert list_root_causes(prepare_test_bundle(environment)) == ["provider.model-unavailable"]


@pytest.mark.parametrize(
    ("file", "rule"), [("pi-proxy.ts", "provider.model-unavailable"), ("todo.ts", "model.unknown")]
)
def test_model_flag_error_is_attributed_only_to_matching_extension(environment, file, rule):
    environment.write_extension(file, "")
    environment.run_json_mode("--model", "proxy/big-1")
    assert list_root_causes(prepare_test_bundle(environment)) == [rule]


def test_detects_empty_default_provider_from_model_list(environment):
    environment.write_extension(
        "dyn.ts", 'pi.registerProvider("dyn", { apiKey: "k", api: "openai-completions", models: [] });'
    )
    write_file(environment.agent / "settings.json", {"defaultProvider": "dyn", "defaultModel": "m1"})
    environment.start_pi("rpc")
    environment.send_request("m1", "get_available_models")
    environment.wait_for_exit()
    assert list_root_causes(prepare_test_bundle(environment)) == ["provider.no-models"]


def test_unused_empty_default_provider_is_info(environment):
    environment.write_extension(
        "dyn.ts", 'pi.registerProvider("dyn", { apiKey: "k", api: "openai-completions", models: [] });'
    )
    edit_config(environment, "settings.json", defaultProvider="dyn", defaultModel="m1")
    environment.run_json_mode()
    assert [(finding.rule, finding.severity) for finding in prepare_test_bundle(environment).findings] == [
        ("provider.no-models", "info")
    ]


def test_unknown_provider_without_extension_is_unknown_model(environment):
    environment.start_pi("rpc")
    environment.send_request("m1", "set_model", provider="dyn", modelId="m1")
    environment.wait_for_exit()
    assert list_root_causes(prepare_test_bundle(environment)) == ["model.unknown"]


def test_mistyped_model_is_not_reported_as_empty_provider(environment):
    environment.start_pi("rpc")
    environment.send_request("m1", "set_model", provider="mock", modelId="big-1")
    environment.send_request("m2", "set_model", provider="anthropic", modelId="big-1")
    environment.wait_for_exit()
    assert 11 not in [finding.section for finding in prepare_test_bundle(environment).findings]


@posix_only
@pytest.mark.skipif(not OLD_NODE, reason="set PI_BUNDLE_TEST_OLD_NODE to a Node older than 22")
def test_node_too_old_explains_the_crash(environment):
    usual_path = environment.env["PATH"]
    environment.env["PATH"] = join_search_path(
        create_symlink(environment.root / "old/node", OLD_NODE).parent, os.defpath
    )
    before_running = prepare_test_bundle(environment)
    environment.run_json_mode()
    assert environment.proc.returncode == 1
    with_a_newer_node = prepare_test_bundle(environment, environ={**environment.env, "PATH": usual_path})
    for prepared in (before_running, prepare_test_bundle(environment), with_a_newer_node):
        assert list_root_causes(prepared) == ["install.node-too-old"]
        assert "Node too old" in prepared.findings[0].title
        assert (prepared.findings[0].section, prepared.findings[0].severity) == (None, "error")


@posix_only
def test_reports_missing_node(environment):
    environment.env["PATH"] = str(environment.root)
    environment.run_json_mode()
    assert list_root_causes(prepare_test_bundle(environment)) == ["install.no-node"]
