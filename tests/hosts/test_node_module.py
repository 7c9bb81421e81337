import json
import math
import os
import re
import shutil
import subprocess
import sys
from typing import get_args

import pytest

from bundler import limits
from bundler.archive.keys import write_key_pair
from bundler.hosts.event_log import MAX_LOG_FILE_BYTES, EventLog
from bundler.hosts.extension import NODE_DIRECTORY
from bundler.model.host import EventName
from bundler.pi.host_log import HostLogRecord
from bundler.pi.recorder_files import get_recorder_log_path
from tests.hosts.crash_helpers import PI_BUNDLE, get_crash_environment, list_bundles, open_single_bundle
from tests.support.canaries import CANARIES, find_leaked_canaries

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")

ATTACH = f"""const crashes = attachCrashHandler({{
  command: {json.dumps(PI_BUNDLE)},
  onBundle: () => console.log("bundled"),
}});"""
ERROR = f"new RangeError('{CANARIES['prompt']} ' + process.env.ACME_API_KEY, {{ cause: new Error('inner') }})"


@pytest.fixture
def run_node(offline_environment):
    def run_script(code):
        script = offline_environment.cwd / "main.mjs"
        module = (NODE_DIRECTORY / "host.mjs").as_uri()
        script.write_text(f'import {{ attachCrashHandler, createEventLog }} from "{module}";\n{code}\n')
        env = get_crash_environment(offline_environment)
        return subprocess.run(["node", script], env=env, capture_output=True, text=True, timeout=60)

    return run_script


@pytest.fixture
def crash_directory(offline_environment):
    return offline_environment.root / "crashes"


@pytest.mark.parametrize(
    ("code", "status"),
    [
        (f"setTimeout(() => {{ throw {ERROR}; }});", 1),
        (f"Promise.reject({ERROR});", 1),
        (f"process.on('uncaughtException', () => process.exit(42)); throw {ERROR};", 42),
        (
            f"process.on('uncaughtException', () => {{}}); "
            f"for (const _ of 'abc') setTimeout(() => {{ throw {ERROR}; }});",
            0,
        ),
        (f"await crashes.report({ERROR});", 0),
    ],
    ids=["throw", "rejection", "own-handler", "survived", "caught"],
)
def test_writes_one_bundle_and_preserves_exit_status(run_node, crash_directory, code, status):
    result = run_node(f"attachCrashHandler(); {ATTACH}\n{code}")
    bundle, _ = open_single_bundle(crash_directory)
    assert (result.returncode, result.stdout) == (status, "bundled\n")
    assert bundle.faults.faults[0].error_class == "RangeError"


@pytest.mark.parametrize("thrown", ["null", "Object.create(null)", "{ get stack() { throw 1; } }"])
def test_bundles_non_error_thrown_values(run_node, crash_directory, thrown):
    assert run_node(f"{ATTACH}\nsetTimeout(() => {{ throw {thrown}; }});").returncode == 1
    assert len(list_bundles(crash_directory)) == 1


@pytest.mark.parametrize(
    "code",
    [
        "process.exit(3);",
        "crashes.detach(); throw new Error();",
        "crashes.spawn('node', ['-e', '']);",
        "crashes.spawn('node', ['-e', 'setTimeout(() => {}, 50000)']).kill('SIGKILL');",
        "process.kill(crashes.spawn('node', ['-e', 'setTimeout(() => {}, 50000)']).pid, 'SIGINT');",
    ],
)
def test_writes_no_bundle_without_crash(run_node, crash_directory, code):
    assert run_node(f"{ATTACH}\n{code}").stdout == ""
    assert list_bundles(crash_directory) == []


@pytest.mark.parametrize(
    "arguments",
    [
        "'node', ['-e', 'process.exit(3)', 8080]",
        "'node', ['-e', 'process.exit(process.env.CODE)'], { env: { ...process.env, CODE: 3, UNSET: undefined } }",
        "'node -e process.exitCode=3', { shell: true }",
        "'node -e process.exitCode=3', null, { shell: true }",
    ],
    ids=["number-argument", "number-variable", "no-arguments", "null-arguments"],
)
def test_spawn_accepts_child_process_signatures(run_node, crash_directory, arguments):
    result = run_node(f"{ATTACH}\ncrashes.spawn({arguments});")
    assert (result.returncode, result.stdout, open_single_bundle(crash_directory)[0].faults.exit_code) == (
        0,
        "bundled\n",
        3,
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_bundles_crash_of_worker_that_survived_signal(run_node, crash_directory):
    run_node(f"{ATTACH}\ncrashes.spawn('node', ['-e', 'process.exit(3)']).kill('SIGCONT');")
    assert open_single_bundle(crash_directory)[0].faults.exit_code == 3


def test_relative_key_is_found_after_change_of_directory(run_node, offline_environment):
    write_key_pair(offline_environment.cwd / "key")
    options = json.dumps({"command": PI_BUNDLE, "key": "key"})
    attach = f"process.chdir(import.meta.dirname); const crashes = attachCrashHandler({options}); process.chdir('..');"
    assert run_node(f"{attach} console.log((await crashes.report(new Error())).warning);").stdout == "null\n"


def test_worker_bundle_inherits_host_options(run_node, crash_directory):
    worker = "import bundler\nbundler.install_crash_handler()\ndef bluebird(): raise ValueError\nbluebird()"
    options = json.dumps({"command": PI_BUNDLE, "hide": ["bluebird"], "app": "desk@1.0"})
    run_node(f"attachCrashHandler({options}).spawn(...{json.dumps([sys.executable, ['-c', worker]])});")
    bundle, _ = open_single_bundle(crash_directory)
    assert (bundle.report.trigger, bundle.report.app.name) == ("python-host", "desk")
    assert "bluebird" not in bundle.to_json()


def test_hidden_words_are_absent_from_worker_environment(run_node, offline_environment):
    temporary_directory = offline_environment.home / "tmp"
    offline_environment.env["TEMP"] = str(temporary_directory)
    (temporary_directory / f"pi-bundle-hide-{2**22 + 4}-stale.json").touch()
    worker = "'node', ['-p', 'JSON.stringify(process.env)'], { stdio: 'inherit' }"
    output = run_node(f"attachCrashHandler({{ hide: ['bluebird'] }}).spawn({worker});").stdout
    hide_file = json.loads(json.loads(output)["PI_BUNDLE_OPTIONS"])["hideFile"]
    assert "bluebird" not in output
    assert os.path.dirname(hide_file) == str(temporary_directory)
    assert list(temporary_directory.iterdir()) == []


def test_tolerates_missing_executable(run_node):
    attach = "const crashes = attachCrashHandler({ command: ['no-such-command'] });"
    result = run_node(f"{attach} console.log(await crashes.report(new Error())); throw new RangeError('mine');")
    assert (result.returncode, result.stdout, "RangeError: mine" in result.stderr) == (1, "undefined\n", True)


def write_log_in_python(file):
    log = EventLog(file)
    for turn in range(5000):
        log.log("ui_state", running=True, generation=turn)
    log.log("approval", call_id="c1", session="s1", value={"a": CANARIES["tool_args"], "b": 1})
    log.log("exec", call_id="c1", value={"b": 1, "a": CANARIES["tool_args"]}, expected="other")


WRITE_IN_NODE = """
const { log } = createEventLog({ file: %s });
for (let turn = 0; turn < 5000; turn++) log("ui_state", { running: true, generation: turn });
log("approval", { callId: "c1", session: "s1", value: { a: "%s", b: 1 } });
log("exec", { callId: "c1", value: { b: 1, a: "%s" }, expected: "other" });
"""


@pytest.mark.parametrize("language", ["node", "python"])
def test_log_is_bounded_private_and_uses_fresh_key(run_node, tmp_path, language):
    file, hashes = tmp_path / "logs" / "events.jsonl", set()
    for _ in range(2):
        if language == "python":
            write_log_in_python(file)
        else:
            run_node(WRITE_IN_NODE % (json.dumps(str(file)), CANARIES["tool_args"], CANARIES["tool_args"]))
        *_, approval, execution = map(HostLogRecord.model_validate_json, file.read_text().splitlines())
        assert approval.hash == execution.hash != execution.expected_hash
        assert (execution.call_id, execution.session, execution.generation) == ("c1", "s1", 4999)
        hashes.add(approval.hash)
    assert len(hashes) == 2
    assert file.stat().st_size < MAX_LOG_FILE_BYTES + 1000
    assert find_leaked_canaries(file.read_text()) == []
    assert sys.platform == "win32" or file.stat().st_mode & 0o777 == 0o600


def test_type_declarations_list_only_schema_events():
    declared = (NODE_DIRECTORY / "host.d.mts").read_text().partition("interface HostEvents {")[2].partition("\n}")[0]
    names = set(re.findall(r"^  (\w+):", declared, re.MULTILINE))
    assert {"approval", "render"} <= names <= set(get_args(EventName))


@pytest.mark.parametrize(
    "name",
    [
        *("MAX_HOST_EVENTS", "MAX_LOG_FILE_BYTES", "MAX_REPORT_SECONDS", "MAX_CAUSES", "MAX_PENDING_OPERATIONS"),
        *("MAX_LOOP_BLOCKS", "MAX_RESOURCE_SAMPLES", "MAX_RECORDED_ERRORS", "MAX_RECORDER_FILES"),
    ],
)
def test_node_limits_match_python_limits(name):
    (product,) = re.findall(
        rf"const {name} = (.*);", "".join(file.read_text() for file in NODE_DIRECTORY.glob("*.mjs"))
    )
    assert math.prod(map(int, product.split("*"))) == getattr(limits, name)


def test_extension_prunes_oldest_logs(run_node, tmp_path):
    logs = tmp_path / "pi-bundle/logs"
    logs.mkdir(parents=True)
    for number in range(200):
        (logs / f"{number}.jsonl").touch()
    module = (NODE_DIRECTORY / "recorder-files.mjs").as_uri()
    result = run_node(f'console.log((await import("{module}")).prepareLogPath({json.dumps(str(tmp_path))}, "../a b"));')
    assert result.stdout.strip() == str(get_recorder_log_path(tmp_path, "../a b")) == str(logs / "___a_b.jsonl")
    assert len(list(logs.iterdir())) == 150
