import json
import subprocess

import pytest

from bundler.pi.config.files import read_config
from bundler.pi.layout import locate_pi
from bundler.pi.mcp.client import resolve_mcp_setup
from bundler.pi.mcp.servers import list_mcp_servers
from tests.support.environment import write_file

URL = "https://example.test/mcp"
USER = {
    "plain": {"command": "a", "args": ["b"], "env": {"C": "d"}},
    "remote": {"url": URL, "type": "streamable-http"},
    "both": {"url": URL, "command": "a"},
    "legacy": {"url": URL, "type": "sse"},
    "mismatch": {"url": URL, "type": "stdio"},
    "other-type": {"command": "a", "type": "local"},
    "bad name": {"command": "a"},
    "nothing": {},
    "text": "a",
    "args-text": {"command": "a", "args": "b"},
    "env-number": {"command": "a", "env": {"PORT": 1}},
    "enabled-text": {"command": "a", "enabled": "no"},
    "no-scheme": {"url": "example.test/mcp"},
    "bad-timeout": {"command": "a", "timeout": 0},
    "bad-exposure": {"command": "a", "exposure": "all"},
    "unknown-field": {"command": "a", "alwaysAllow": []},
    "off": {"command": "a", "enabled": False},
    "turned-off": {"command": "a"},
    "turned-on": {"command": "a", "enabled": False},
    "replaced": {"command": "a"},
    "turned_on": {"command": "a"},
}
PROJECT = {"turned-off": {"enabled": False}, "turned-on": {"enabled": True}, "replaced": {"url": URL}, "lone": {}}


@pytest.mark.parametrize("trusted", [True, False])
def test_enabled_servers_match_real_pi(live_pi, tmp_path, trusted):
    layout = locate_pi({"HOME": str(tmp_path / "home")}, cwd=tmp_path, pi=live_pi.executable)
    write_file(layout.agent_dir / "mcp.json", {"mcpServers": USER})
    write_file(tmp_path / ".pi/mcp.json", {"mcpServers": PROJECT})
    setup = resolve_mcp_setup(layout, read_config(layout), trusted=trusted)
    actual_servers = [server for server in list_mcp_servers(layout, setup, trusted=trusted) if not server.why_not]
    options = {"agentDir": str(layout.agent_dir), "cwd": str(tmp_path), "projectTrusted": trusted}
    assert sorted([server.name, server.scope == "project"] for server in actual_servers) == list_servers_loaded_by_pi(
        live_pi, options
    )


def list_servers_loaded_by_pi(pi, options):
    """Return `[name, is_project_scope]` for each server that `pi` enables. A Pi without MCP support enables none."""
    dist = pi.package_dir / "dist"
    if not any(b"mcp.json" in file.read_bytes() for file in dist.rglob("*.js")):
        return []
    script = f"""
        const {{ loadMcpConfig }} = await import("{(dist / "extensions/mcp/config.js").as_uri()}");
        const {{ servers }} = loadMcpConfig({json.dumps(options)});
        const enabled = servers.filter((server) => server.config.enabled !== false);
        console.log(JSON.stringify(enabled.map((server) => [server.name, server.scope === "project"])));"""
    done = subprocess.run(["node", "--input-type=module", "-e", script], capture_output=True, check=True)
    return sorted(json.loads(done.stdout))
