import pytest

from tests.support.bundles import collect_findings, get_shared_text, prepare_test_bundle
from tests.support.diagnosis import add_call, diagnose_log, install_package, start_session, summarize_findings
from tests.support.environment import write_file
from tests.support.installs import edit_config
from tests.support.sessions import encode_jsonl

SERVERS = {"mcpServers": {"docs": {"url": "https://example.test/mcp"}}}
SEARCH = "mcp__docs__search"


@pytest.fixture
def mcp_environment(stub_environment):
    write_file(stub_environment.agent / "mcp.json", SERVERS)
    return stub_environment


@pytest.mark.parametrize(
    ("tool", "error", "fields", "title"),
    [
        (SEARCH, "MCP error -32000: Connection closed", {}, "The MCP server docs failed to connect or exited"),
        (
            SEARCH,
            'MCP server "docs" requires sign-in. Run /mcp to sign in.',
            {},
            "The MCP server docs requires sign-in",
        ),
        (
            "mcp",
            None,
            {"details": {"error": "connect_failed", "server": "docs"}},
            "The MCP server docs failed to connect or exited",
        ),
        (SEARCH, "Invalid query", {}, f"The tool {SEARCH} failed"),
        (
            SEARCH,
            f"Tool {SEARCH} is not available as a direct tool call",
            {"ran": False},
            f"The model called {SEARCH} directly instead of through codemode",
        ),
    ],
)
def test_names_cause_of_failed_mcp_call(mcp_environment, tool, error, fields, title):
    log = start_session(mcp_environment)
    add_call(log, tool, error, **fields)
    assert diagnose_log(mcp_environment, log)[0].title == title


def test_disabled_built_in_client_explains_missing_tool(mcp_environment):
    edit_config(mcp_environment, "settings.json", extensions=["-builtin:mcp"])
    log = start_session(mcp_environment)
    add_call(log, SEARCH, f"Tool {SEARCH} not found", ran=False)
    assert summarize_findings(diagnose_log(mcp_environment, log)) == [("mcp.disabled", "error")]


@pytest.mark.parametrize(
    ("version", "servers", "problems"),
    [
        ("2.1.0", ["files", "docs"], []),
        ("3.0.0", ["files"], [("mcp.disabled", "warning")]),
        ("7.0.1", ["files", "docs"], []),
    ],
)
def test_lists_servers_of_files_that_adapter_version_reads(mcp_environment, version, servers, problems):
    install_package(mcp_environment, "pi-mcp-adapter", version=version)
    edit_config(mcp_environment, "settings.json", extensions=["-builtin:mcp"])
    legacy = {"url": "https://example.test/sse", "type": "sse"}
    write_file(mcp_environment.home / ".config/mcp/mcp.json", {"mcpServers": {"files": legacy}})
    prepared = prepare_test_bundle(mcp_environment)
    assert {server.name for server in prepared.bundle.mcp.servers if server.enabled} == set(servers)
    assert summarize_findings(prepared.findings) == problems


def test_omits_servers_of_file_that_nothing_reads(stub_environment):
    write_file(stub_environment.cwd / ".mcp.json", {"mcpServers": {"postgres": {"command": "a"}}})
    prepared = prepare_test_bundle(stub_environment)
    assert [(f.rule, f.severity) for f in prepared.findings if f.rule.startswith("mcp")] == [("mcp.disabled", "info")]
    assert "postgres" not in get_shared_text(prepared)


def test_reports_names_that_share_a_namespace(stub_environment):
    entry = SERVERS["mcpServers"]["docs"]
    write_file(stub_environment.agent / "mcp.json", {"mcpServers": {"web-search": entry, "web_search": entry}})
    assert collect_findings(stub_environment)[0].title.startswith(
        "The MCP server web_search cannot start: its name differs"
    )


def test_names_server_whose_tool_a_script_cannot_find(mcp_environment):
    log = start_session(mcp_environment)
    add_call(log, "codemode", f"Script failed\nScript error:\nTypeError: tools.{SEARCH} does not exist.")
    first = diagnose_log(mcp_environment, log)[0]
    assert (first.title, first.confidence) == ("The MCP server docs may not have started", "likely")


def test_reads_connection_failure_from_rpc_notice(mcp_environment):
    message = "MCP servers need attention:\n  docs: failed: MCP connection closed\nRun /mcp to fix."
    notice = {
        "type": "extension_ui_request",
        "id": "1",
        "method": "notify",
        "message": message,
        "notifyType": "warning",
    }
    (mcp_environment.root / "events.jsonl").write_bytes(encode_jsonl(notice))
    assert collect_findings(mcp_environment)[0].title == "The MCP server docs failed to connect or exited"
