"""`doctor` on real Pi."""

import json
import sys

import pytest

from bundler.archive.receive import open_bundle
from tests.probes.helpers import MCP_SERVER, list_problems, run_command, run_json_command
from tests.support.canaries import CANARIES, find_leaked_canaries
from tests.support.cli import run_pi_bundle
from tests.support.environment import write_file
from tests.support.installs import edit_config, posix_only, write_executable
from tests.support.live import latest_pi_only
from tests.support.terminal import run_in_terminal

TOOL = 'pi.registerTool({ name: "web", label: "", description: "", parameters: { type: "object" }, execute() {} });'


def write_async_extension(environment, name, body):
    write_file(environment.agent / "extensions" / name, f"export default async function (pi) {{ {body} }}")


def test_healthy_pi_passes_without_session_or_model_request(environment):
    environment.write_extension("status.ts", TOOL)
    report = run_json_command(environment, "doctor")
    assert list_problems(report) == []
    assert {row["state"] for row in report["checks"] if row["label"] != "MCP"} == {"passed"}
    assert "1 skill loaded (1 enabled on disk)" in json.dumps(report["checks"])
    assert (environment.server.served, list(environment.agent.glob("sessions/*/*"))) == (0, [])
    assert list((environment.home / "tmp").glob("pi-bundle-*")) == []


def test_names_both_extensions_of_tool_conflict(environment):
    for name in ("fetch.ts", "search.ts"):
        environment.write_extension(name, TOOL)
    report = run_json_command(environment, "doctor")
    [finding] = [item for item in list_problems(report) if item["symptom_of"] is None]
    assert finding["rule"] == "extension.load-failed"
    assert all(name in finding["title"] + finding["detail"] for name in ("fetch.ts", "search.ts"))
    assert {"state": "skipped", "label": "Network", "detail": "skipped: Pi did not start"} in report["checks"]


@pytest.mark.parametrize(
    ("body", "rule", "step"),
    [
        ("while (true);", "startup.timed-out", "factory"),
        (
            'pi.on("session_start", () => new Promise(() => setInterval(() => {}, 99)));',
            "startup.timed-out",
            "session_start",
        ),
        ("await new Promise(() => {});", "startup.exited", "factory"),
    ],
    ids=["busy-loop", "pending-handler", "empty-event-loop"],
)
def test_names_extension_that_blocks_startup(environment, body, rule, step):
    for name in ("alpha.ts", "status.ts"):
        environment.write_extension(name, 'pi.on("session_start", () => {});')
    write_async_extension(environment, "indexer.ts", body)
    finding = list_problems(run_json_command(environment, "doctor", "--timeout", 12))[0]
    assert (finding["rule"], "indexer.ts" in finding["title"], step in finding["detail"]) == (rule, True, True)


def test_reports_crash_just_after_startup(environment):
    environment.write_extension("timer.ts", 'pi.on("session_start", () => void setTimeout(() => pi.a.b, 150));')
    finding = list_problems(run_json_command(environment, "doctor", "--no-network"))[0]
    assert (finding["severity"], "timer.ts" in finding["title"]) == ("error", True)


def test_bundle_has_startup_problems_and_no_private_string(environment):
    secret_name, prompt = CANARIES["git_org"], CANARIES["prompt"]
    write_async_extension(environment, "indexer.ts", "await new Promise((resolve) => setTimeout(resolve, 2100));")
    handler = f"""pi.on("session_start", async (event, ctx) => {{
        await ctx.ui.confirm("{prompt}", "{prompt}");
        ctx.ui.notify("Invalid token " + process.env.ACME_API_KEY, "error");
        event.stats.total;
    }});"""
    command = 'pi.registerCommand("review", { handler() {} });'
    environment.write_extension(f"{secret_name}.ts", handler + command + TOOL.replace("web", secret_name))
    environment.write_extension("review.ts", command)
    edit_config(
        environment, "settings.json", shellPath=str(write_executable(environment.root / "sh", "#!/bin/sh\nexit 3"))
    )
    path = environment.root / "bundle.zip"
    rules = {
        item["rule"]
        for item in run_json_command(environment, "collect", "--doctor", "--no-network", "-o", path)["findings"]
    }
    expected = {"slow-extension", "dialog", "error-notice", "command-conflict"}
    assert rules >= {"machine.shell-failed", *(f"startup.{name}" for name in expected)}
    bundle = open_bundle(path).bundle
    assert [fault.kind for fault in bundle.faults.faults] == ["extension-handler"]
    assert (bundle.probes.startup.outcome, bundle.probes.network.skipped) == ("started", "disabled")
    assert find_leaked_canaries(bundle.to_json()) == []


def test_reports_resources_that_pi_does_not_load(environment):
    environment.write_extension("guard.ts", 'pi.on("project_trust", () => ({ trusted: "no" }));')
    environment.write_extension("lint.ts", "", base=environment.cwd / ".pi")
    write_file(environment.agent / "trust.json", {str(environment.cwd): True})
    edit_config(environment, "settings.json", defaultModel="gpt-4o")
    findings = {item["rule"]: item["detail"] for item in run_json_command(environment, "doctor")["findings"]}
    assert findings["startup.not-loaded"] == "Pi started without lint.ts. It did not trust the project."
    assert "instead of mock/gpt-4o" in findings["startup.model-unavailable"]


def test_reports_state_of_each_mcp_server(environment, live_pi):
    scripts = {
        "docs": MCP_SERVER,
        "tracker": f"console.error('{CANARIES['bash_output']}'); require('left-pad')",
        "search": "setInterval(() => {}, 99)",
    }
    servers = {name: {"command": "node", "args": ["-e", script]} for name, script in scripts.items()}
    write_file(environment.agent / "mcp.json", {"mcpServers": servers})
    report = run_json_command(environment, "doctor", "--timeout", 12)
    details = " ".join(row["detail"] for row in report["checks"])
    if live_pi.version == "0.82.0":
        assert "skipped: neither Pi's own MCP support" in details
        assert [finding["rule"] for finding in list_problems(report)] == ["mcp.pi-too-old"]
        return
    for text in ("docs is connected, with 1 tool", "tracker failed", "search did not respond"):
        assert text in details
    [finding] = [finding for finding in list_problems(report) if "tracker" in finding["title"]]
    assert (finding["rule"], "Cannot find module" in finding["detail"]) == ("mcp.check-failed", True)

    del servers["search"]  # `collect` has no --timeout
    write_file(environment.agent / "mcp.json", {"mcpServers": servers})
    path = environment.root / "bundle.zip"
    assert (
        "Cannot find module"
        in run_json_command(environment, "collect", "--doctor", "-o", path)["findings"][0]["detail"]
    )
    assert find_leaked_canaries(open_bundle(path).bundle.to_json()) == []


@posix_only
@latest_pi_only
def test_animates_checklist_on_terminal(environment):
    write_async_extension(environment, "indexer.ts", "await new Promise((resolve) => setTimeout(resolve, 3000));")
    env = {**environment.env, "TERM": "xterm"}
    exit_code, screen = run_in_terminal(["doctor", "--pi", environment.pi], [], env=env, cwd=environment.cwd)
    assert (exit_code, "indexer.ts (factory)" in screen, "delays Pi's startup" in screen) == (0, True, True)


@posix_only
@latest_pi_only
def test_terminal_names_missing_python_module_of_mcp_server(environment):
    arguments = {"docs": ["-c", "import tarvelo"], "search": ["-m", "quillby"]}
    servers = {name: {"command": sys.executable, "args": args} for name, args in arguments.items()}
    write_file(environment.agent / "mcp.json", {"mcpServers": servers})
    _, screen = run_in_terminal(["doctor", "--pi", environment.pi], [], env=environment.env, cwd=environment.cwd)
    assert ("'tarvelo'" in screen, "quillby" in screen) == (True, True)


@latest_pi_only
def test_disables_installed_hook(environment):
    assert run_pi_bundle("hook", "install", env=environment.env, cwd=environment.cwd).returncode == 0
    environment.write_extension("status.ts", "throw new Error('boom');")
    before = set(environment.home.rglob("*.zip"))
    assert "status.ts" in run_command(environment, "doctor").stdout
    assert set(environment.home.rglob("*.zip")) == before


def test_skips_checks_that_need_pi(offline_environment):
    result = run_pi_bundle("doctor", "--no-network", env=offline_environment.env, cwd=offline_environment.cwd)
    assert (result.returncode, "Pi was not found" in result.stderr) == (0, True)
    assert "skipped: no runnable Pi" in result.stdout
    assert "writable" in result.stdout


def test_reports_agent_directory_that_cannot_be_created(offline_environment):
    env = {**offline_environment.env, "PI_CODING_AGENT_DIR": str(offline_environment.agent / "auth.json" / "agent")}
    result = run_pi_bundle("doctor", "--no-network", "--json", env=env, cwd=offline_environment.cwd)
    assert "machine.not-writable" in [finding["rule"] for finding in json.loads(result.stdout)["findings"]]
