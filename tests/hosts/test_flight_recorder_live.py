"""The flight recorder inside real Pi. tests/diagnose/rules/test_hangs.py covers the thresholds of the rules."""

import json
import random
import signal
import stat
import sys
import threading
import time

import psutil
import pytest

from bundler.pi.recorder_state import read_process_states
from tests.hosts.crash_helpers import PtyProcess, install_recorder, open_single_bundle, run_pi, wait_until
from tests.support.bundles import filter_problems, get_shared_text, prepare_test_bundle
from tests.support.canaries import CANARIES, PROMPT, find_leaked_canaries
from tests.support.live import latest_pi_only
from tests.support.provider import MockProviderHandler, make_error_step, make_text_step, make_tool_call_step

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal and POSIX signals")

KILL_COUNT = 3
PENDING_AWAIT = "await new Promise(() => {});"
THROWING_HANDLER = 'pi.on("turn_end", (event) => event.stats.total);'


@pytest.fixture(autouse=True)
def recorder(environment):
    install_recorder(environment)


def collect_without_logs(environment):
    """Collect as a user does in a second terminal, and check the result for leaks."""
    prepared = prepare_test_bundle(environment, events=None, commands=None, stderr=None, exit_code=None)
    assert find_leaked_canaries(get_shared_text(prepared)) == []
    return prepared


def wait_for_state(environment, predicate):
    wait_until(lambda: any(map(predicate, read_process_states(environment.agent))))


def wait_for_operation(environment, kind, idle_ms=0):
    wait_for_state(
        environment, lambda state: any(item.kind == kind and item.idle_ms >= idle_ms for item in state.pending[-1:])
    )


def start_prompt(environment, *arguments):
    environment.start_pi("rpc", *arguments)
    environment.send_commands({"type": "prompt", "message": PROMPT})


def list_problem_rules(prepared):
    return [finding.rule for finding in filter_problems(prepared.findings)]


def test_names_stuck_handler_while_running_and_after_kill(environment):
    environment.write_extension("status.ts", 'pi.on("context", () => {});')
    environment.write_extension("filter.ts", f'pi.on("context", async () => {{ {PENDING_AWAIT} }});')
    start_prompt(environment)
    wait_for_operation(environment, "handler", idle_ms=10_000)
    running = collect_without_logs(environment)
    environment.proc.kill()
    environment.proc.wait()
    killed = collect_without_logs(environment)
    assert [prepared.bundle.recorder.process for prepared in (running, killed)] == ["running", "killed"]
    assert running.findings[0].title == killed.findings[0].title == "Pi was stuck in the context handler of filter.ts"


def test_records_each_stage_of_stalled_request(environment):
    proceed = threading.Semaphore(0)

    class StallingHandler(MockProviderHandler):
        def do_POST(self):  # noqa: N802
            self.rfile.read(int(self.headers["Content-Length"]))
            proceed.acquire(timeout=60)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            proceed.acquire(timeout=60)
            self.wfile.write(b'data: {"choices":[{"delta":{"content":"a"}}]}\n\n')
            proceed.acquire(timeout=60)

    environment.server.RequestHandlerClass = StallingHandler
    start_prompt(environment)
    for stage in ("sent", "headers", "streaming"):
        wait_for_state(environment, lambda state, stage=stage: stage in [item.stage for item in state.pending])
        request = collect_without_logs(environment).bundle.recorder.pending[-1]
        assert (request.kind, request.name, request.stage) == ("request", "mock", stage)
        proceed.release()


@latest_pi_only
def test_samples_stack_of_blocked_event_loop(environment):
    body = 'function buildIndex() { for (;;); }\npi.on("turn_end", async () => { await null; buildIndex(); });'
    environment.write_extension("index-files.ts", body)
    start_prompt(environment)
    wait_for_state(
        environment, lambda state: any(block.duration_ms >= 5_000 and block.frames for block in state.blocks)
    )
    finding = collect_without_logs(environment).findings[0]
    assert (finding.rule, finding.layer) == ("hang.event-loop", "extension")
    assert "buildIndex (index-files.ts:" in finding.detail


@latest_pi_only
def test_running_tool_and_suspension_are_not_faults(environment):
    environment.set_provider_script(make_tool_call_step("bash", command="sleep 50"), make_text_step())
    start_prompt(environment)
    wait_for_operation(environment, "tool")
    environment.proc.send_signal(signal.SIGSTOP)
    time.sleep(4)
    assert collect_without_logs(environment).bundle.recorder.process == "suspended"
    resumed_at = time.time() * 1000
    environment.proc.send_signal(signal.SIGCONT)
    wait_for_state(environment, lambda state: state.updated > resumed_at + 1_000)
    prepared = collect_without_logs(environment)
    record, tool = prepared.bundle.recorder, prepared.bundle.recorder.pending[-1]
    assert (list_problem_rules(prepared), prepared.findings[0].title) == ([], "Pi is waiting for the bash tool")
    assert tool.duration_ms < record.updated - tool.started - 2_000
    assert [block for block in record.blocks if not block.during_startup] == []
    environment.send_request("a1", "abort")


def test_handler_that_awaits_dialog_is_not_idle(environment):
    environment.write_extension("ask.ts", 'pi.on("context", async (_, ctx) => { await ctx.ui.confirm("Run?", ""); });')
    start_prompt(environment)
    wait_for_operation(environment, "dialog", idle_ms=1_000)
    *_, handler, dialog = collect_without_logs(environment).bundle.recorder.pending
    assert (handler.kind, handler.idle_ms, dialog.name, dialog.extension) == (
        "handler",
        0,
        "confirm",
        handler.extension,
    )


def test_records_handler_error_and_notice_in_tui(environment):
    environment.write_extension("footer.ts", THROWING_HANDLER)
    notice = f"`Cannot load config for {CANARIES['prompt']} with ${{process.env.ACME_API_KEY}}`"
    environment.write_extension("notify.ts", f'pi.on("agent_end", (_, ctx) => ctx.ui.notify({notice}, "error"));')
    with PtyProcess([environment.pi, PROMPT], environment.env, environment.cwd) as terminal:
        terminal.expect("Cannot load config")
        prepared = collect_without_logs(environment)
    error, notice = prepared.bundle.faults.faults
    assert list_problem_rules(prepared) == ["extension.handler-failed", "notice.error"]
    assert (error.event, error.error_class, error.frames[0].package) == ("turn_end", "TypeError", "footer.ts")
    assert notice.error.message.startswith("Cannot load config")
    assert not any("/pi-bundle/" in (frame.file or "") for frame in (*error.frames, *notice.frames))
    assert (prepared.bundle.recorder.columns, prepared.bundle.recorder.is_utf8_locale) == (200, False)
    (error_log,) = environment.agent.glob("pi-bundle/logs/*.errors.jsonl")
    assert stat.S_IMODE(error_log.stat().st_mode) == 0o600


def test_no_session_keeps_error_text_in_memory_for_bundle_command(environment):
    environment.write_extension("footer.ts", THROWING_HANDLER)
    environment.start_pi("rpc", "--no-session")
    environment.send_prompt("p1")
    message = environment.send_prompt("b1", "/bundle", until="extension_ui_request")["message"]
    environment.wait_for_exit()
    _, finding = open_single_bundle(environment.root / "crashes")
    assert finding.rule == "extension.handler-failed"
    assert finding.title in message
    assert finding.next_step in message
    files = [path for path in (environment.agent / "pi-bundle").rglob("*") if path.is_file()]
    assert not any("Cannot read" in path.read_text() for path in files)


def test_records_failed_compaction_and_counts_errors_once(environment):
    environment.write_extension("footer.ts", THROWING_HANDLER)
    environment.set_provider_script(make_text_step(), make_text_step(), make_error_step(400, "invalid", "Bad request"))
    environment.start_pi("rpc")
    environment.send_prompt("p1")
    environment.send_prompt("p2")
    environment.send_request("c1", "compact")
    environment.wait_for_exit()
    assert [fault.kind for fault in collect_without_logs(environment).bundle.faults.faults] == [
        "extension-handler",
        "compaction-failed",
    ]
    (finding,) = (item for item in prepare_test_bundle(environment).findings if item.rule == "extension.handler-failed")
    assert "2 times" in finding.detail


def test_names_timer_that_keeps_print_run_alive(environment):
    environment.write_extension("poll.ts", "setInterval(function checkStatus() {}, 600_000);")
    environment.start_pi("json", PROMPT)
    environment.proc.stdin.close()
    wait_for_state(environment, lambda state: state.handles and state.pending[-1].idle_ms >= 5_000)
    finding = collect_without_logs(environment).findings[0]
    assert finding.rule == "hang.exit"
    assert "a Timeout for checkStatus (poll.ts:" in finding.detail


def test_lists_loaded_extensions_and_what_they_replace(environment, live_pi):
    tool = '{ name: "edit", label: "", description: "", parameters: { type: "object", properties: {} }, execute() {} }'
    environment.write_extension("edit.ts", f'pi.registerTool({tool}); pi.on("turn_end", () => {{}});')
    environment.write_extension("proxy.ts", 'pi.registerProvider("anthropic", { baseUrl: "http://127.0.0.1:9" });')
    assert run_pi(environment, "print")[0] == 0
    record = collect_without_logs(environment).bundle.recorder
    extensions = {extension.path.rpartition("/")[2]: extension for extension in record.extensions}
    assert (record.status, record.process, record.run_count) == ("ok", "exited", 1)
    assert (extensions["edit.ts"].replaced_tools, extensions["edit.ts"].handler_count) == (("edit",), 1)
    assert extensions["proxy.ts"].replaced_providers == ("anthropic",)
    assert ("builtin:mcp" in extensions) == (live_pi.version != "0.82.0")
    assert record.samples[-1].memory_bytes > record.samples[-1].heap_bytes > 0


def test_handler_can_still_unsubscribe(environment, live_pi):
    body = 'let count = 0; const off = pi.on("turn_end", (_, ctx) => { off?.(); ctx.ui.notify(`call ${++count}`); });'
    environment.write_extension("once.ts", body)
    environment.start_pi("rpc")
    environment.send_prompt("p1")
    environment.send_prompt("p2")
    environment.wait_for_exit()
    records = map(json.loads, (environment.root / "events.jsonl").read_text().splitlines())
    calls = [record["message"] for record in records if record.get("method") == "notify"]
    assert calls == (["call 1", "call 2"] if live_pi.version == "0.82.0" else ["call 1"])


@latest_pi_only
def test_stuck_handler_is_reported_after_user_quits(environment):
    environment.write_extension("filter.ts", f'pi.on("before_agent_start", async () => {{ {PENDING_AWAIT} }});')
    with PtyProcess([environment.pi, PROMPT], environment.env, environment.cwd) as terminal:
        wait_until(
            lambda: terminal.read_output() or any(state.is_stalled for state in read_process_states(environment.agent))
        )
        terminal.send_keys("\x03\x03")
        assert terminal.wait() == 0
    prepared = collect_without_logs(environment)
    assert (prepared.bundle.recorder.process, list_problem_rules(prepared)) == ("exited", ["hang.handler"])


@latest_pi_only
def test_kill_at_random_moment_leaves_no_partial_file_or_process(environment):
    environment.write_extension("footer.ts", THROWING_HANDLER)
    environment.set_provider_script(make_tool_call_step("read", path="ledger.txt"))  # an endless run
    generator, directory = random.Random(1), environment.agent / "pi-bundle"
    for _ in range(KILL_COUNT):
        start_prompt(environment)
        environment.wait_for_event("turn_end")
        time.sleep(generator.uniform(0, 1.2))
        children = psutil.Process(environment.proc.pid).children(recursive=True)
        environment.proc.kill()
        environment.proc.wait()
        # The only child is the reporter of the previous kill, which is detached and exits by itself.
        assert psutil.wait_procs(children, timeout=60)[1] == []
    assert len(read_process_states(environment.agent)) == KILL_COUNT
    for path in (path for path in directory.rglob("*") if path.is_file()):
        assert path.suffix in (".json", ".jsonl")
        assert all(map(json.loads, path.read_text().splitlines()))
