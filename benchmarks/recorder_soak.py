"""`python -m benchmarks.recorder_soak [MINUTES]` runs Pi with five public packages, with and without the extension.

It fails if the recorder raises a false alarm, or if the two processes emit different events. It needs the npm registry.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path

from bundler.hosts.extension import install_extension
from tests.support.bundles import filter_problems, prepare_test_bundle
from tests.support.environment import PiEnvironment, write_file
from tests.support.live import get_live_pis
from tests.support.provider import make_text_step, make_tool_call_step

PACKAGES = ("pi-subagents", "pi-mcp-adapter", "pi-web-access", "pi-mermaid", "pi-prompt-template-model")
STARTUP_TIMEOUT_SECONDS = 600
SECONDS_PER_TURN = 5
TURNS_PER_SESSION = 100
TURNS_PER_DIAGNOSIS = 12
TOOL_CALLS = (
    make_tool_call_step("read", path="ledger.txt"),
    make_tool_call_step("bash", command="sleep 1"),
    make_tool_call_step("mcp"),
    make_tool_call_step("subagent", action="list"),
)


def install_packages(directory: Path, *environments: PiEnvironment) -> None:
    options = ["--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund", "--prefer-offline", "--silent"]
    subprocess.run(["npm", "install", *options, "--prefix", directory, *PACKAGES], check=True)
    for environment in environments:
        path = environment.agent / "settings.json"
        packages = [str(directory / "node_modules" / name) for name in PACKAGES]
        write_file(path, {**json.loads(path.read_text()), "packages": packages})
        (environment.agent / "mcp.json").unlink()


def run_turn(environment: PiEnvironment, turn: int) -> None:
    if turn % TURNS_PER_SESSION == TURNS_PER_SESSION - 1:
        environment.send_request(f"n{turn}", "new_session")
    environment.set_provider_script(TOOL_CALLS[turn % len(TOOL_CALLS)], make_text_step())
    environment.send_prompt(f"p{turn}", f"Task {turn}")


def list_events(environment: PiEnvironment) -> list[tuple[object, ...]]:
    """Return the outline of Pi's output, without the records whose number depends on timing."""
    records = map(json.loads, (environment.root / "events.jsonl").read_bytes().splitlines())
    ignored = ("tool_execution_update", "extension_ui_request")
    return [
        (item["type"], item.get("toolName"), item.get("isError")) for item in records if item["type"] not in ignored
    ]


def main(minutes: float) -> None:
    pi = get_live_pis()[-1]
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(PiEnvironment(pi.executable, Path(scratch, "a"))) as baseline,
        closing(PiEnvironment(pi.executable, Path(scratch, "b"))) as recorded,
    ):
        install_packages(Path(scratch, "packages"), baseline, recorded)
        install_extension(recorded.agent)
        for environment in (baseline, recorded):
            environment.env["TMPDIR"] = scratch  # both share the cache of compiled extensions
            environment.start_pi("rpc")
            environment.send_commands({"type": "get_state"})
            environment.events.get(timeout=STARTUP_TIMEOUT_SECONDS)
        problems, started = Counter[str](), time.monotonic()
        for turn in count():
            for environment in (baseline, recorded):
                run_turn(environment, turn)
            if turn % TURNS_PER_DIAGNOSIS == 0:
                prepared = prepare_test_bundle(recorded, events=None, commands=None, stderr=None)
                problems.update(f"{finding.rule}: {finding.title}" for finding in filter_problems(prepared.findings))
                print(
                    f"turn {turn}: recorder {prepared.bundle.recorder.status}, problems {dict(problems)}",
                    flush=True,
                )
            if time.monotonic() - started > minutes * 60:
                break
            time.sleep(max(started + (turn + 1) * SECONDS_PER_TURN - time.monotonic(), 0))
        for environment in (baseline, recorded):
            environment.wait_for_exit()
        events = list_events(recorded)
        is_identical = events == list_events(baseline)
    print(
        f"Pi {pi.version}: {turn + 1} turns, {len(events)} events, identical: {is_identical}, "
        f"problems: {dict(problems)}"
    )
    sys.exit(bool(problems) or not is_identical)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 60)
