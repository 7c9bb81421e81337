"""Installation and configuration rules, without running Pi."""

import sys

import pytest

from bundler.diagnose.engine import diagnose_bundle
from tests.support.bundles import filter_problems, make_bundle, prepare_test_bundle
from tests.support.environment import write_file
from tests.support.installs import edit_config, install_fake_node, install_npm_global, join_search_path, posix_only


def list_severities(findings, rule):
    return [finding.severity for finding in findings if finding.rule == rule]


def diagnose_environment(environment, rule):
    return list_severities(prepare_test_bundle(environment).findings, rule)


def diagnose_events(rule, *events, **sections):
    return list_severities(diagnose_bundle(make_bundle(timeline={"events": events}, **sections)), rule)


def make_tool_result(tool, size=5, **fields):
    return {"kind": "tool-result", "call_id": "1", "tool": tool, "blocks": [{"type": "text", "size": size}], **fields}


def test_missing_pi_is_info(offline_environment):
    offline_environment.env["PATH"] = ""
    findings = prepare_test_bundle(offline_environment).findings
    assert (list_severities(findings, "install.not-found"), filter_problems(findings)) == (["info"], [])


@posix_only
@pytest.mark.parametrize(("version", "expected"), [("20.19.0", ["error"]), ("22.9.0", ["warning"]), ("22.19.0", [])])
def test_compares_node_version_with_pi_minimum(offline_environment, tmp_path, version, expected):
    offline_environment.env["PATH"] = join_search_path(
        install_npm_global(tmp_path / "npm"), install_fake_node(tmp_path / "node", version)
    )
    assert diagnose_environment(offline_environment, "install.node-too-old") == expected


def test_old_node_is_info_if_pi_ran():
    install = {"pi": {"minimum_node": "22.19.0"}, "runtime": {"name": "node", "version": "20.1.0"}}
    assert diagnose_events("install.node-too-old", {"kind": "agent-start"}, install=install) == ["info"]


@pytest.mark.parametrize(("owner", "expected"), [("pi", ["error"]), ("host", [])])
def test_uses_crash_runtime_version_only_for_pi_frames(owner, expected):
    install = {"pi": {"minimum_node": "22.19.0"}, "runtime": {"name": "node", "version": "24.1.0"}}
    crash = {"source": "stderr", "kind": "uncaught", "runtime_version": "20.1.0", "frames": [{"owner": owner}]}
    assert diagnose_events("install.node-too-old", install=install, faults={"faults": [crash]}) == expected


@posix_only
def test_reports_old_install_shadowing_new_install(offline_environment, tmp_path):
    old, new = (
        install_npm_global(tmp_path / "a", "0.70.0", "@mariozechner/pi-coding-agent"),
        install_npm_global(tmp_path / "b"),
    )
    offline_environment.env["PATH"] = join_search_path(old, new)
    assert (
        diagnose_environment(offline_environment, "install.several"),
        diagnose_environment(offline_environment, "install.old-scope"),
    ) == (
        ["warning"],
        ["info"],
    )
    offline_environment.env["PATH"] = join_search_path(new, old)
    assert (
        diagnose_environment(offline_environment, "install.several"),
        diagnose_environment(offline_environment, "install.old-scope"),
    ) == (["info"], [])


@pytest.mark.parametrize(
    ("settings", "rule", "expected"),
    [
        ({"default_thinking_level": "low"}, "config.unknown-setting", ["warning"]),
        ({"retry": {"maxRetrys": 1, "maxRetries": None}}, "config.unknown-setting", ["info"]),
        ({"compaction": {"enable": False}}, "config.unknown-setting", ["warning"]),
        ({"retry.enabled": False}, "config.unknown-setting", ["warning"]),
        ({"subagents": {}, "powerline": True, "mcpServers": {}}, "config.unknown-setting", ["info"]),
        ({"hideThinkingBlock": True}, "config.unknown-setting", []),
        ({"retry": {"enabled": "false"}}, "config.wrong-type", ["warning"]),
        ({"compaction": False}, "config.wrong-type", ["warning"]),
        ({"transport": "a-newer-kind", "httpIdleTimeoutMs": "disabled"}, "config.wrong-type", []),
    ],
)
def test_reports_unknown_and_mistyped_settings(offline_environment, settings, rule, expected):
    edit_config(offline_environment, "settings.json", **settings)
    assert diagnose_environment(offline_environment, rule) == expected


def test_only_unremovable_lock_is_warning(offline_environment):
    (offline_environment.agent / "auth.json.lock").mkdir()
    assert diagnose_environment(offline_environment, "config.locked") == ["info"]
    write_file(offline_environment.agent / "auth.json.lock/.DS_Store", "")
    assert diagnose_environment(offline_environment, "config.locked") == ["warning"]


@pytest.mark.parametrize(
    ("server", "rules"),
    [
        ({"command": sys.executable}, []),
        ({"url": "https://example.test/mcp", "type": "streamable-http"}, []),
        ({"command": "no-such-server", "enabled": False}, []),
        ({"command": "no-such-server"}, ["mcp.command-missing"]),
        ({"command": "npx -y server"}, ["mcp.invalid-server"]),
        ({"url": "https://example.test/sse", "type": "sse"}, ["mcp.invalid-server"]),
        ({"command": sys.executable, "env": {"PORT": 80}}, ["mcp.invalid-server"]),
        ({"command": sys.executable, "env": {"A": "${CRM_TOKEN}"}}, ["mcp.unset-variable"]),
        ({"args": []}, ["mcp.invalid-server"]),
    ],
)
def test_reports_invalid_mcp_servers(offline_environment, server, rules):
    write_file(offline_environment.agent / "mcp.json", {"mcpServers": {"crm": server}})
    assert [
        finding.rule for finding in prepare_test_bundle(offline_environment).findings if finding.rule.startswith("mcp.")
    ] == rules


@posix_only
def test_mcp_json_finding_depends_on_pi_version(offline_environment, tmp_path):
    write_file(offline_environment.agent / "mcp.json", '{"mcpServers": {"crm": {"command": "crm"},}}')
    for version, rule in (("1.12.0", "mcp.config-rejected"), ("0.82.0", "mcp.pi-too-old")):
        offline_environment.env["PATH"] = str(install_npm_global(tmp_path / version, version))
        assert [
            finding.rule
            for finding in prepare_test_bundle(offline_environment).findings
            if finding.rule.startswith("mcp.")
        ] == [rule]


def test_reports_uninitialized_mcp_extension():
    refusal = make_tool_result("mcp", len("MCP not initialized"))
    assert diagnose_events("mcp.not-initialized", refusal) == ["error"]
    assert diagnose_events("mcp.not-initialized", refusal, make_tool_result("mcp", 400)) == []
    assert diagnose_events("mcp.not-initialized", {**refusal, "tool": "bash"}) == []


def test_wsl_launcher_is_error_only_if_every_command_fails():
    failed, system = make_tool_result("bash", failure="exit-code"), {"tool_shell": "wsl-stub"}
    assert diagnose_events("tool.no-shell", failed, failed, system=system) == ["error"]
    assert diagnose_events("tool.no-shell", make_tool_result("bash"), failed, system=system) == ["info"]


@pytest.mark.parametrize(("failed_at", "expected"), [(3000, ["error"]), (1000, [])])
def test_ignores_login_that_expired_after_failure(failed_at, expected):
    reply = {"kind": "assistant", "provider": "p", "stop": "error", "time": failed_at}
    reply["error"] = {"message": "no", "status": 401}
    providers = {"providers": [{"name": "p", "auth": {"type": "oauth", "expired": True, "expires": 2000}}]}
    assert diagnose_events("auth.expired", reply, providers=providers) == expected


def test_ignores_empty_model_list_followed_by_nonempty_list():
    empty = {"kind": "response", "command": "get_available_models", "success": True, "items": 0}
    assert diagnose_events("provider.none-available", empty) == ["error"]
    assert diagnose_events("provider.none-available", empty, {**empty, "items": 3}) == []
