"""`bisect` on real Pi."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

from bundler.archive.receive import open_bundle
from tests.probes.helpers import run_command, run_json_command
from tests.support.canaries import CANARIES, find_leaked_canaries
from tests.support.cli import run_pi_bundle
from tests.support.environment import write_file
from tests.support.installs import edit_config, posix_only
from tests.support.live import latest_pi_only
from tests.support.provider import make_error_step
from tests.support.sessions import SessionLog
from tests.support.terminal import run_in_terminal

EXIT_ON_PROMPT = 'pi.on("agent_start", () => process.exit(7));'
EXIT_UNLESS_RESUMED = """pi.on("session_start", (_, ctx) => {
  if (!ctx.sessionManager.getEntries().some((entry) => entry.message?.role === "assistant")) process.exit(7);
});"""


def write_extensions(environment, **bodies):
    for name, body in {"alpha": "", "status": "", **bodies}.items():
        environment.write_extension(f"{name}.ts", body)


def list_culprits(result):
    return [Path(culprit["path"]).name for culprit in result["culprits"]]


def read_agent_files(environment):
    """Pi itself creates models-store.json at startup."""
    paths = (path for path in environment.agent.rglob("*") if path.is_file() and path.name != "models-store.json")
    return {path: path.read_bytes() for path in paths}


@posix_only
def test_printed_command_reproduces_and_printed_setting_fixes(environment):
    write_extensions(environment, **{CANARIES["git_org"]: "throw new Error('boom');"})
    before = read_agent_files(environment)
    result = run_json_command(environment, "bisect", "-o", environment.root / "bundle.zip")
    assert (list_culprits(result), result["run_count"]) == ([f"{CANARIES['git_org']}.ts"], 4)
    assert read_agent_files(environment) == before
    options = {"env": environment.env, "cwd": environment.cwd, "capture_output": True, "text": True, "input": ""}
    assert "boom" in subprocess.run(shlex.split(result["command"]), **options).stderr

    bundle = open_bundle(result["bundle"]["path"]).bundle
    assert (bundle.report.without_extensions, find_leaked_canaries(bundle.to_json())) == ("no", [])
    assert {finding.rule for finding in bundle.diagnosis.findings} >= {"bisect.culprit", "extension.load-failed"}

    edit_config(environment, "settings.json", extensions=[result["culprits"][0]["disable"].split('"')[1]])
    fixed = run_command(environment, "bisect")
    assert (fixed.returncode, "The fault did not occur" in fixed.stdout) == (1, True)


@latest_pi_only
def test_finds_pair_and_leaves_session_unchanged(environment):
    write_extensions(environment, cache="globalThis.shared = true;", lint=f"if (globalThis.shared) {EXIT_ON_PROMPT}")
    (environment.agent / "saved").mkdir()
    session = SessionLog(environment.cwd).add_turns().write_file(environment.agent / "saved" / "session.jsonl")
    before = read_agent_files(environment)
    result = run_command(environment, "bisect", "--", "--session", session, "-p", "go")
    assert "Culprits, only together: cache.ts and lint.ts" in result.stdout
    assert result.stderr.index("calls the model") < result.stderr.index("Run 1")
    assert read_agent_files(environment) == before


@latest_pi_only
def test_leaves_session_directory_unchanged(environment):
    log = SessionLog(environment.cwd).add_turns()
    session = log.write_file(environment.agent / "saved" / "session.jsonl")
    arguments = ["--session-dir", session.parent, "--session-id", log.records[0]["id"], "-p", "go"]
    environment.write_extension("count.ts", EXIT_UNLESS_RESUMED)
    before = read_agent_files(environment)
    assert run_json_command(environment, "bisect", "--", *arguments)["outcome"] == "no-fault"
    assert read_agent_files(environment) == before


def test_keeps_extensions_that_supply_provider_and_flag(environment):
    config = json.loads((environment.agent / "models.json").read_text())["providers"]["mock"]
    cost = dict.fromkeys(["input", "output", "cacheRead", "cacheWrite"], 0)
    config["models"] = [
        {"id": "m", "name": "m", "input": ["text"], "cost": cost, "contextWindow": 9999, "maxTokens": 99}
    ]
    provider, flag = (
        f'pi.registerProvider("gateway", {json.dumps(config)});',
        'pi.registerFlag("plan", { type: "boolean" });',
    )
    write_extensions(environment, provider=provider, plan=flag)
    write_file(environment.root / "extra.ts", f"export default function (pi) {{ {EXIT_ON_PROMPT} }}")
    arguments = ["--plan", "--model", "gateway/m", "-e", environment.root / "extra.ts", "-p", "go"]
    result = run_json_command(environment, "bisect", "--", *arguments)
    assert (list_culprits(result), [item["name"] for item in result["kept"]]) == (
        ["extra.ts"],
        ["plan.ts", "provider.ts"],
    )


def test_reports_provider_error_in_json_mode_as_not_caused_by_extensions(environment):
    write_extensions(environment)
    environment.set_provider_script(make_error_step(400, "invalid_request_error", "Unsupported parameter"))
    result = run_json_command(environment, "bisect", "--", "--mode", "json", "go")
    assert (result["outcome"], result["culprits"], result["without_extensions"]) == ("not-extensions", [], "yes")


@posix_only
@pytest.mark.parametrize("by_path", [False, True])
def test_selects_extensions_of_pi_that_test_command_starts(environment, by_path):
    write_extensions(environment, lint='console.error("garbled");')
    command = f"! {environment.pi if by_path else 'pi'} --mode rpc 2>&1 | grep -q garbled"
    assert list_culprits(run_json_command(environment, "bisect", "--test", command)) == ["lint.ts"]


@posix_only
def test_finds_package_that_has_only_skills(environment):
    command = """! echo '{"type":"get_commands"}' | pi --mode rpc | grep -q skill:release"""
    result = run_json_command(environment, "bisect", "--test", command)
    assert ([culprit["name"] for culprit in result["culprits"]], result["without_extensions"]) == (["pi-tools"], "yes")


@posix_only
@pytest.mark.parametrize(("command", "message"), [("exit 1", "without starting Pi"), ("exit 200", "aborts the search")])
@latest_pi_only
def test_rejects_test_command_that_cannot_judge_pi(environment, command, message):
    result = run_command(environment, "bisect", "--test", command)
    assert (result.returncode, result.stdout, message in result.stderr) == (1, "", True)


@posix_only
def test_interactive_opens_tui_and_asks(environment, live_pi):
    quit_pi = (
        'pi.on("session_start", (event, ctx) => { if (ctx.mode === "tui") setTimeout(() => ctx.shutdown(), 300); });'
    )
    write_extensions(environment, quit=quit_pi)
    built_ins = [] if live_pi.version == "0.82.0" else ["llama.cpp", "codemode", "tool-search", "mcp"]
    keep = [f"--keep={name}" for name in ("quit.ts", *(f"builtin:{name}" for name in built_ins))]
    answers = [("Did the fault occur?", answer) for answer in "ynny"]  # all, none, alpha.ts, status.ts
    arguments = ["bisect", "-i", "--pi", environment.pi, *keep]
    exit_code, screen = run_in_terminal(
        arguments, answers, env={**environment.env, "TERM": "xterm"}, cwd=environment.cwd
    )
    assert (exit_code, "Culprit: status.ts" in screen) == (0, True)


@pytest.mark.parametrize("arguments", [["--interactive"], ["--test", "true", "--", "-p", "go"], ["--test", ""]])
def test_rejects_invalid_options(arguments):
    assert run_pi_bundle("bisect", *arguments).returncode == 2
