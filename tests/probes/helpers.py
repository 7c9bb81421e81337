"""Helpers for the tests of `doctor` and `bisect`."""

import json

import psutil

from tests.support.cli import run_pi_bundle

MCP_SERVER = """
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const results = {
    initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: "docs", version: "1" } },
    "tools/list": { tools: [{ name: "search", description: "Search", inputSchema: { type: "object" } }] },
  };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] ?? {} }));
});
"""


def run_command(environment, command, *arguments):
    """Run `command` on the Pi of `environment`, whose provider is on loopback."""
    return run_pi_bundle(command, "--pi", environment.pi, *arguments, env=environment.env, cwd=environment.cwd)


def run_json_command(environment, command, *arguments):
    result = run_command(environment, command, "--json", *arguments)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def list_problems(report):
    return [finding for finding in report["findings"] if finding["severity"] != "info"]


def list_processes_with(name, value):
    """Return the live processes whose environment variable `name` is `value`."""
    return [
        process for process in psutil.process_iter(["environ"]) if (process.info["environ"] or {}).get(name) == value
    ]
