"""The install, system, config, providers and MCP sections."""

import copy
import itertools
import json

import pytest

from bundler.pi.config.catalog import ModelCatalog
from bundler.pi.config.credentials import KEY_VARIABLES
from bundler.pi.layout import locate_pi
from tests.support.bundles import prepare_test_bundle
from tests.support.canaries import CANARIES, find_leaked_canaries
from tests.support.environment import MODEL, write_file
from tests.support.installs import (
    PACKAGE,
    edit_config,
    edit_provider,
    install_fake_node,
    install_npm_global,
    join_search_path,
    posix_only,
    write_pi_package,
)
from tests.support.sessions import SessionLog

PRIVATE = CANARIES["prompt"]
SECTIONS = ("install", "system", "config", "providers", "mcp")


def collect_providers_by_name(environment):
    return {provider.name: provider for provider in prepare_test_bundle(environment).bundle.providers.providers}


def test_describes_real_pi_and_running_process(environment, live_pi):
    environment.start_pi("rpc")
    environment.send_request("s1", "get_state")
    bundle = prepare_test_bundle(environment).bundle
    pi, runtime = bundle.install.pi, bundle.install.runtime
    assert (pi.package, pi.version, pi.method, pi.minimum_node) == (PACKAGE, live_pi.version, "npm", "22.19.0")
    assert (runtime.name, runtime.found_by) == ("node", "process")
    assert [process.pid for process in bundle.system.pi_processes if process.in_this_project] == [environment.proc.pid]
    assert find_leaked_canaries(bundle.to_json()) == []


def test_reads_built_in_model_from_pi_catalog(environment):
    edit_config(environment, "settings.json", defaultProvider="anthropic", defaultModel="claude-haiku-4-5")
    environment.env["ANTHROPIC_API_KEY"] = CANARIES["env_key"]
    anthropic = collect_providers_by_name(environment)["anthropic"]
    assert (anthropic.built_in, anthropic.endpoint, anthropic.api) == (True, "official", "anthropic-messages")
    assert (anthropic.auth.source, anthropic.auth.variable) == ("environment", "ANTHROPIC_API_KEY")
    assert [(model.source, model.context_window) for model in anthropic.models] == [("catalog", 200_000)]


def test_preserves_every_compat_flag_of_pi_catalog(environment):
    catalog = ModelCatalog(locate_pi(environment.env, pi=environment.get_request_fields()["pi"]))
    models_by_flag = {
        flag: (provider, model_id)
        for provider in KEY_VARIABLES
        for model_id, model in catalog.get_models(provider).items()
        for flag in model.fields.get("compat", ())
    }
    log = SessionLog(environment.cwd)
    for provider, model_id in models_by_flag.values():
        log.add_reply()["message"].update(provider=provider, model=model_id)
    providers = prepare_test_bundle(environment, session=log.write_file(environment.home / "s.jsonl")).bundle.providers
    flags = {flag.key for provider in providers.providers for model in provider.models for flag in model.compat}
    assert len(models_by_flag) > 10
    assert flags == set(models_by_flag)


@posix_only
@pytest.mark.parametrize(
    ("directory", "method"),
    [
        ("opt/homebrew/lib/node_modules", "npm"),
        ("opt/homebrew/Cellar/pi/1.12.0/libexec/lib/node_modules", "homebrew"),
        ("Library/pnpm/global/5/.pnpm/pi/node_modules", "pnpm"),
        ("AppData/Local/Yarn/Data/global/node_modules", "yarn"),
        ("AppData/Local/Volta/tools/image/packages/node_modules", "volta"),
        (".bun/install/global/node_modules", "bun"),
        ("nix/store/abc-pi/lib/node_modules", "nix"),
        (".pi/agent/install/releases/1.12.0/node_modules", "installer"),
    ],
)
def test_detects_install_method(offline_environment, directory, method):
    assert (
        prepare_test_bundle(
            offline_environment, pi=write_pi_package(offline_environment.home / directory / PACKAGE)
        ).bundle.install.pi.method
        == method
    )


@posix_only
def test_other_installs_are_distinct_by_real_path(offline_environment, tmp_path):
    first = install_npm_global(tmp_path / "a", "1.2.0")
    (tmp_path / "again").symlink_to(first)
    offline_environment.env["PATH"] = join_search_path(
        first, tmp_path / "again", install_npm_global(tmp_path / "b"), install_fake_node(tmp_path, "24.0.0")
    )
    install = prepare_test_bundle(offline_environment).bundle.install
    assert [install.pi.version, *(other.version for other in install.others)] == ["1.2.0", "1.12.0"]


def test_names_only_recognized_terminals_and_shells(offline_environment):
    offline_environment.env.update(
        TERM_PROGRAM="iTerm.app", TERM_PROGRAM_VERSION="3.5.1", TERM="tmux-256color", TMUX="/t,1,0"
    )
    offline_environment.env.update(SHELL="C:\\Program Files\\PowerShell\\7\\pwsh.exe")
    system = prepare_test_bundle(offline_environment).bundle.system
    terminal = system.terminal
    assert (terminal.program, terminal.version, terminal.multiplexer, system.shell) == (
        "iTerm.app",
        "3.5.1",
        "tmux",
        "pwsh",
    )
    offline_environment.env.update(TERM_PROGRAM=PRIVATE, TERM=f"xterm-{PRIVATE}", SHELL=f"/bin/{PRIVATE}")
    assert find_leaked_canaries(prepare_test_bundle(offline_environment).bundle.to_json()) == []


def test_stores_only_allowlisted_setting_values(offline_environment):
    private = {"theme": PRIVATE, "transport": PRIVATE, "modelThinkingLevels": {PRIVATE: "low"}, "pin": 271828}
    private |= {"myExtension": {PRIVATE: True}, f"/srv/{PRIVATE}": True, "editorPaddingX": PRIVATE}
    edit_config(offline_environment, "settings.json", steeringMode="all", **private)
    edit_provider(
        offline_environment, compat={"supportsStore": False, "thinkingFormat": "zai", "routing": {"only": PRIVATE}}
    )
    bundle = prepare_test_bundle(offline_environment).bundle
    values = {setting.key: setting.value for setting in bundle.config.settings if setting.value is not None}
    assert values == {
        "retry.maxRetries": 2,
        "retry.baseDelayMs": 5,
        "compaction.keepRecentTokens": 1,
        "steeringMode": "all",
    }
    flags = {flag.key: flag.value for flag in bundle.providers.providers[0].compat}
    assert flags == {"supportsStore": False, "thinkingFormat": "zai", "routing": None}
    assert find_leaked_canaries(bundle.to_json()) == []


def test_describes_provider_without_credential_values(offline_environment):
    providers = collect_providers_by_name(offline_environment)
    mock, login = providers["mock"], providers["[name-1]"].auth
    assert (mock.api, mock.endpoint, mock.models[0].id) == ("openai-completions", "local", MODEL)
    assert (mock.auth.source, mock.auth.form, mock.auth.overrides) == ("auth.json", "literal", ("models.json",))
    assert (login.type, login.expired) == ("oauth", False)


@pytest.mark.parametrize("key", [f"x9${PRIVATE}", f"${PRIVATE}", f"{PRIVATE.upper()}_KEY"])
def test_redacts_key_resembling_variable_reference(offline_environment, key):
    edit_config(offline_environment, "auth.json", "mock", key=key)
    assert find_leaked_canaries(prepare_test_bundle(offline_environment).bundle.to_json()) == []


def test_describes_mcp_server_provenance(offline_environment):
    token = CANARIES["mcp_arg"]
    user = {
        "files": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-files@1.2.3", f"/srv/{PRIVATE}"]},
        "invalid": {"command": "npx", "args": ["--tenant", PRIVATE, "server"]},
        "line": {"command": f"serve --in a/{PRIVATE}"},
        "docs": {"url": f"https://{PRIVATE}.test/{token}", "headers": {"A": "Bearer ${DOCS_TOKEN}"}},
        "off": {"command": "a"},
    }
    write_file(offline_environment.agent / "mcp.json", {"mcpServers": user})
    write_file(
        offline_environment.cwd / ".pi/mcp.json",
        {"mcpServers": {"off": {"enabled": False}, "invalid": {"command": "b"}}},
    )
    edit_config(offline_environment, "settings.json", defaultProjectTrust="always")
    bundle = prepare_test_bundle(offline_environment).bundle
    files, invalid, line, docs, off, project = bundle.mcp.servers
    assert (files.command, files.package, files.version) == ("npx", "@modelcontextprotocol/server-files", "1.2.3")
    assert (docs.transport, docs.endpoint, docs.unset_variables) == ("http", "remote", ("DOCS_TOKEN",))
    assert (invalid.why_not, off.why_not, line.problem, project.enabled) == (
        "overridden",
        "disabled",
        "command-line",
        True,
    )
    assert find_leaked_canaries(bundle.to_json()) == []


def iter_json_paths(value, path=()):
    yield path
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield from iter_json_paths(value[key], (*path, key))


@pytest.mark.parametrize("file", ["settings.json", "auth.json", "models.json", "mcp.json"])
def test_invalid_config_value_fails_no_section(offline_environment, file):
    original = {"": json.loads((offline_environment.agent / file).read_text())}
    invalid_values = itertools.cycle([None, [[1]], {"a": {}}, -1e300, 10**400])
    for *parents, last in list(iter_json_paths(original))[1:]:
        for invalid in (next(invalid_values), "\0\ud800://["):
            data = target = copy.deepcopy(original)
            for key in parents:
                target = target[key]
            target[last] = invalid
            (offline_environment.agent / file).write_text(json.dumps(data[""]))
            bundle = prepare_test_bundle(offline_environment).bundle
            assert [name for name in SECTIONS if getattr(bundle, name).status == "failed"] == [], (
                parents,
                last,
                invalid,
            )
