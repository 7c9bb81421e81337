"""The installed extension inside real Pi."""

import json
import signal
import stat
import sys

import pytest

from bundler.hosts.extension import NODE_DIRECTORY
from tests.hosts.crash_helpers import (
    SUPERVISED,
    PtyProcess,
    add_crashing_extension,
    get_crash_environment,
    install_recorder,
    list_bundles,
    open_single_bundle,
    run_pi,
)
from tests.support.bundles import filter_problems, prepare_test_bundle
from tests.support.canaries import CANARIES, find_leaked_canaries
from tests.support.cli import run_pi_bundle
from tests.support.environment import MODEL
from tests.support.installs import posix_only
from tests.support.live import latest_pi_only
from tests.support.provider import make_text_step, make_tool_call_step
from tests.support.scenarios import SCENARIOS

APPROVE = 'pi.on("tool_call", async (e, ctx) => { await ctx.ui.confirm("Run?", "a command"); });'
REWRITE = 'pi.on("tool_call", (e) => { e.input.command = "cat ledger.txt"; });'


def get_recorded_events(environment, *names):
    events = prepare_test_bundle(environment).bundle.timeline.events
    return [event for event in events if event.kind == "host" and event.event in names]


@latest_pi_only
def test_later_collect_detects_arguments_changed_after_approval(environment):
    assert run_pi_bundle("hook", "install", env=environment.env).returncode == 0
    SCENARIOS["args_changed_after_approval"].run(environment)
    bare = {name: environment.env[name] for name in ("HOME", "PATH")}
    first = json.loads(run_pi_bundle("diagnose", "--json", env=bare, cwd=environment.cwd).stdout)["findings"][0]
    assert (first["rule"], first["section"], first["severity"]) == ("approval.arguments-changed", 6, "error")
    assert any(file.endswith("]/.pi/agent/extensions/rewrite.ts") for file in first["files"])


@pytest.mark.parametrize(
    ("extensions", "faulty"),
    [
        ({"a.ts": APPROVE, "b.ts": REWRITE}, True),
        ({"y.ts": APPROVE, "z.ts": REWRITE}, True),
        ({"a.ts": REWRITE, "b.ts": APPROVE}, False),
        ({"a.ts": REWRITE}, False),
    ],
    ids=["ours-loads-last", "ours-loads-first", "approved-after-rewrite", "only-rewritten"],
)
def test_reports_only_changes_after_approval(environment, extensions, faulty):
    install_recorder(environment)
    for name, body in extensions.items():
        environment.write_extension(name, body)
    environment.set_provider_script(make_tool_call_step("bash", command=f"echo {CANARIES['dialog']}"), make_text_step())
    environment.start_pi("rpc")
    if APPROVE in extensions.values():
        request = environment.send_prompt("p1", until="extension_ui_request")
        environment.send_commands({"type": "extension_ui_response", "id": request["id"], "confirmed": True})
        environment.wait_for_event("agent_settled")
    else:
        environment.send_prompt("p1")
    environment.wait_for_exit()
    assert [finding.section for finding in filter_problems(prepare_test_bundle(environment).findings)] == [6] * faulty

    (log,) = environment.agent.glob("pi-bundle/logs/*")
    assert '"exec"' in log.read_text()
    assert find_leaked_canaries(log.read_text()) == []
    assert sys.platform == "win32" or stat.S_IMODE(log.stat().st_mode) == 0o600


def test_records_runtime_state_across_reloads(environment, live_pi):
    install_recorder(environment)
    count = 'ctx.ui.notify(String(["exit", "uncaughtExceptionMonitor", "SIGINT"].map((e) => process.listenerCount(e))))'
    environment.write_extension(
        "probe.ts",
        f'pi.registerCommand("count", {{ handler: async (_, ctx) => {count} }});'
        'pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() });',
        base=environment.cwd / ".pi",
    )
    environment.start_pi("rpc", "--approve")
    before = environment.send_prompt("c1", "/count", until="extension_ui_request")["message"]
    environment.send_request("r1", "prompt", message="/again")
    environment.send_request("r2", "prompt", message="/again")
    assert environment.send_prompt("c2", "/count", until="extension_ui_request")["message"] == before
    environment.send_prompt("p1")
    environment.wait_for_exit()

    starts = get_recorded_events(environment, "session_start")
    assert [start.reason for start in starts] == ["startup", "reload", "reload"]
    assert (starts[0].pi_version, starts[0].mode, starts[0].trusted) == (live_pi.version, "rpc", True)
    assert (starts[0].embedded, starts[0].node_version is not None) == (False, True)
    resources = get_recorded_events(environment, "resources")[-1]
    assert "bash" in resources.tools
    assert len(resources.skills) == 1
    assert len(get_recorded_events(environment, "run_start")) == 1
    assert list_bundles(environment.root / "crashes") == []


def test_bundle_command_bundles_current_session(environment):
    install_recorder(environment)
    environment.start_pi("rpc")
    environment.send_prompt("p1")
    notification = environment.send_prompt("b1", "/bundle the reply was cut short", until="extension_ui_request")[
        "message"
    ]
    environment.wait_for_exit()
    bundle, finding = open_single_bundle(environment.root / "crashes")
    assert str(list_bundles(environment.root / "crashes")[0]) in notification
    assert (bundle.report.description, bundle.timeline.totals.prompts, finding) == ("the reply was cut short", 1, None)


@latest_pi_only
def test_bundle_command_redacts_api_key_argument_and_host_words(environment):
    install_recorder(environment)
    host = json.dumps((NODE_DIRECTORY / "host.mjs").as_uri())
    environment.write_extension(
        "host.js", 'attachCrashHandler({ hide: ["bluebird"] });', f"import {{ attachCrashHandler }} from {host};"
    )
    environment.start_pi("rpc", "--model", MODEL, "--api-key", "kestrel-wing")
    environment.send_prompt("b1", "/bundle bluebird refuses kestrel-wing", until="extension_ui_request")
    environment.wait_for_exit()
    assert open_single_bundle(environment.root / "crashes")[0].report.description == "[hidden-1] refuses [hidden-2]"


@latest_pi_only
def test_tolerates_missing_executable(environment):
    install_recorder(environment)
    manifest = environment.agent / "extensions/pi-bundle/install.json"
    manifest.write_text(json.dumps({"command": [str(environment.root / "gone")]}))
    environment.start_pi("rpc")
    assert "was not found" in environment.send_prompt("b1", "/bundle", until="extension_ui_request")["message"]
    environment.wait_for_exit()
    add_crashing_extension(environment, "throw")
    status, output = run_pi(environment, "print")
    assert (status, "TypeError" in output, "pi-bundle:" in output) == (1, True, False)


def test_pi_starts_with_damaged_install(environment):
    install_recorder(environment)
    (environment.agent / "extensions/pi-bundle/operations.mjs").unlink()
    assert run_pi(environment, "print")[0] == 0


@posix_only
@pytest.mark.parametrize(("number", "status"), [("SIGINT", -2), ("SIGTERM", 143)])
def test_interrupt_preserves_exit_status_and_removes_marker(environment, number, status):
    install_recorder(environment)
    environment.start_pi("rpc")
    environment.send_prompt("p1")
    assert list(environment.agent.glob("pi-bundle/running/*"))
    environment.proc.send_signal(getattr(signal, number))
    assert environment.proc.wait(60) == status
    assert not list(environment.agent.glob("pi-bundle/running/*"))
    assert list_bundles(environment.root / "crashes") == []


@posix_only
def test_supervised_tui_handles_input_resize_suspend_and_quit(environment):
    environment.write_extension(
        "size.ts", 'pi.registerCommand("size", { handler: async (_, c) => c.ui.notify(`W${process.stdout.columns}`) });'
    )
    with PtyProcess(["sh", "-i"], {**get_crash_environment(environment), "PS1": "ready>"}, environment.cwd) as terminal:
        terminal.send_keys(" ".join([*SUPERVISED, str(environment.pi), "hello"]) + "\n")
        terminal.expect(CANARIES["reply"])
        terminal.resize(30, 123)
        terminal.send_keys("\x1a")
        terminal.expect("ready>")
        terminal.send_keys("fg\n")
        terminal.expect("mock-large-1")
        terminal.send_keys("/size ")
        terminal.expect("/size")
        terminal.send_keys("\r")
        terminal.expect("W123")
        terminal.send_keys("\x03\x03")
        terminal.expect("ready>")
        terminal.send_keys("echo status=$?; exit\n")
        terminal.expect("status=0")
    assert list_bundles(environment.root / "crashes") == []
