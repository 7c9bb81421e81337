import json
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest

from bundler.errors import BundleError
from tests.support.bundles import prepare_test_bundle
from tests.support.canaries import CANARIES, find_leaked_canaries

NODE_CRASH = """\
{file}:3
  const password = "swordfish-{secret}"; pi.queue.flush();
                                                  ^

TypeError: Cannot read properties of undefined (reading 'flush')
    at send ({agent}/extensions/poller/node_modules/got/dist/core.js:9:1)
    at async Timeout.tick [as _onTimeout] ({file}:3:66)
    at emit (file:///usr/lib/node_modules/@earendil-works/pi-coding-agent/dist/core/runner.js:40:2)
    at listOnTimeout (node:internal/timers:685:17) {{
  note: 'swordfish',
  [cause]: Error: connect ECONNREFUSED 127.0.0.1:9
      at TCPConnectWrap.afterConnect [as oncomplete] (node:net:1637:16) {{
    code: 'ECONNREFUSED'
  }}
}}

Node.js v24.1.0
"""
BUN_CRASH = """\
2 | const password = "swordfish";
3 | throw new Error("queue is closed");
          ^
error: queue is closed
      at tick (C:\\Users\\orla\\.pi\\agent\\npm\\node_modules\\@tools\\poller\\index.ts:3:7)
      at run (B:\\~BUN\\root\\pi.exe:90:1)

Bun v1.3.4 (Windows x64)
"""
PYTHON_HOST = """\
def inner():
    password = "swordfish"; raise KeyError("missing")
def outer():
    try:
        inner()
    except KeyError as error:
        raise RuntimeError("worker failed\\nsecond line") from error
def group():
    try:
        outer()
    except RuntimeError as error:
        caught = error
    raise ExceptionGroup("tasks failed", [caught, ValueError("bad value")])
import sys
globals()[sys.argv[1]]()
"""


def format_node_crash(environment):
    file = environment.agent / "extensions" / "poller" / "index.ts"
    return NODE_CRASH.format(file=file, agent=environment.agent, secret=CANARIES["ext_source"])


def collect_checked_faults(environment, stderr=None, **fields):
    prepared = prepare_test_bundle(environment, stderr=stderr.encode() if isinstance(stderr, str) else stderr, **fields)
    output_text = prepared.bundle.to_json() + prepared.summary
    assert find_leaked_canaries(output_text) == []
    assert "swordfish" not in output_text
    assert prepared.bundle.faults.status != "failed"
    return prepared.bundle.faults


def format_timestamp(seconds_ago=0):
    return datetime.fromtimestamp(time.time() - seconds_ago, UTC).isoformat()


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: "".join(f"\x1b[31m{line}\x1b[39m\n" for line in text.splitlines()).encode(),
        lambda text: "".join(f"2026-12-01T10:00:00.123Z {line}\n" for line in text.splitlines()).encode(),
        lambda text: ("noise swordfish\n" * 70_000 + text).encode("utf-16"),
        lambda text: bytes(4096) + text.encode(),
    ],
)
def test_parses_node_crash_frames_and_drops_source_line(offline_environment, saved):
    (fault,) = collect_checked_faults(offline_environment, saved(format_node_crash(offline_environment))).faults
    assert (fault.kind, fault.error_class, fault.runtime_version) == ("uncaught", "TypeError", "24.1.0")
    owners = [(frame.owner, frame.package) for frame in fault.frames]
    assert owners == [("package", "got"), ("extension", "poller"), ("pi", None), ("runtime", None)]
    assert (fault.frames[1].function, fault.frames[1].line, fault.frames[1].column) == ("Timeout.tick", 3, 66)
    assert [cause.error.errno for cause in fault.causes] == ["ECONNREFUSED"]


def test_parses_bun_crash_on_windows(offline_environment):
    (fault,) = collect_checked_faults(offline_environment, BUN_CRASH).faults
    assert (fault.kind, fault.error.message) == ("uncaught", "queue is closed")
    assert [(frame.owner, frame.package) for frame in fault.frames] == [
        ("extension", "@[owner-2]/poller"),
        ("pi", None),
    ]
    assert "orla" not in fault.frames[0].file


@pytest.mark.parametrize(
    ("printed", "message", "frames"),
    [
        ("error: Cannot find package 'pad'\n", "Cannot find package 'pad'", 0),
        ("1 | f()\n    ^\nEPIPE: broken pipe\n errno: -32,\n\n      at f (/a.ts:1:1)\n", "EPIPE: broken pipe", 1),
        ("error: bad\n request: {\n  to: [Array ...],\n},\n   ok: true,\n\n      at /a.ts:2:17\n", "bad", 1),
        ('ShellError: Failed\n stderr: "no",\n\n      at BunShell (195:35)\n      at /a.ts:1:11\n', "Failed", 2),
    ],
)
def test_parses_bun_error_formats(offline_environment, printed, message, frames):
    (fault,) = collect_checked_faults(offline_environment, f"{printed}\nBun v1.4.5 (Linux x64)\n").faults
    assert (fault.kind, fault.error.message, len(fault.frames)) == ("uncaught", message, frames)


@pytest.mark.parametrize(
    ("entry", "classes"),
    [
        ("inner", ["KeyError"]),
        ("outer", ["RuntimeError", "KeyError"]),
        ("group", ["ExceptionGroup", "KeyError", "RuntimeError", "ValueError"]),
    ],
)
def test_parses_real_python_traceback(offline_environment, tmp_path, entry, classes):
    (tmp_path / "host.py").write_text(PYTHON_HOST)
    stderr = subprocess.run([sys.executable, tmp_path / "host.py", entry], capture_output=True).stderr
    (fault,) = collect_checked_faults(offline_environment, stderr, exit_code=1).faults
    assert (fault.kind, fault.language, fault.frames[0].function) == ("uncaught", "python", entry)
    assert [thrown.error_class for thrown in (fault, *fault.causes)] == classes


def test_strips_powershell_program_prefix(offline_environment):
    stderr = "node.exe : Error: Unknown option: --fast\r\nAt line:1 char:1\r\n+ pi --fast swordfish 2> err.txt\r\n"
    assert [fault.kind for fault in collect_checked_faults(offline_environment, stderr.encode("utf-16")).faults] == [
        "start-failed"
    ]


def test_counts_non_error_lines(offline_environment):
    faults = collect_checked_faults(
        offline_environment, "[sync] sent the release plan\n  at noon we ship swordfish\nerror budget is fine\n"
    )
    assert (faults.faults, faults.other_stderr_lines) == ((), 3)


@pytest.mark.parametrize(("exit_code", "kind"), [(1, "uncaught"), (None, "uncaught"), (0, "logged"), (-9, "logged")])
def test_classifies_bare_stack_by_exit_code(offline_environment, exit_code, kind):
    stack = "Error: queue is closed\n    at tick (/srv/app/main.js:3:7)\n"
    (fault,) = collect_checked_faults(offline_environment, stack * 3, exit_code=exit_code).faults
    assert (fault.kind, fault.repeats) == (kind, 2)


def test_redacts_frames_of_unrelated_child_process(offline_environment):
    script = (
        f'Traceback (most recent call last):\n  File "{offline_environment.cwd}/swordfish.py", line 2, in swordfish\n'
    )
    child_fault, crash = collect_checked_faults(
        offline_environment, f"{script}KeyError: 1\n{format_node_crash(offline_environment)}", exit_code=1
    ).faults
    assert [(frame.file, frame.line) for frame in child_fault.frames] == [("[path-1]", 2)]
    assert crash.frames[1].function == "Timeout.tick"


def test_preserves_host_frames_in_stack_with_pi_frame(offline_environment):
    pi = "/usr/lib/node_modules/@earendil-works/pi-coding-agent/dist/index.js"
    stderr = f"Error: busy\n    at prompt ({pi}:1:1)\n    at send ({offline_environment.cwd}/desk.js:3:7)\n"
    frame = collect_checked_faults(offline_environment, stderr, exit_code=0).faults[0].frames[1]
    assert (frame.function, frame.file) == ("send", "[project-1]/desk.js")


def test_keeps_crash_when_warnings_exceed_limit(offline_environment):
    faults = collect_checked_faults(
        offline_environment,
        format_node_crash(offline_environment) + "".join(f"Warning: retry {n}\n" for n in range(50)),
    )
    assert (faults.faults[0].kind, faults.omitted) == ("uncaught", 31)


def test_rejects_binary_stderr_file(offline_environment, tmp_path):
    (tmp_path / "core").write_bytes(bytes(range(256)) * 40)
    with pytest.raises(BundleError, match="binary data"):
        prepare_test_bundle(offline_environment, stderr=tmp_path / "core")


def test_filters_crash_records_by_directory_and_time(offline_environment):
    def make_record(message, cwd=offline_environment.cwd, age=0):
        return {
            "timestamp": format_timestamp(age),
            "message": message,
            "cwd": str(cwd),
            "stack": None,
            "version": "1.12.0",
        }

    records = [
        make_record("old", age=200_000),
        make_record("other", cwd="/srv/other"),
        7,
        {"timestamp": []},
        make_record("new", age=60),
    ]
    (offline_environment.agent / "crashes.json").write_text(json.dumps(records))
    assert [
        (fault.error.message, fault.pi_version) for fault in collect_checked_faults(offline_environment).faults
    ] == [("new", "1.12.0")]
    assert collect_checked_faults(offline_environment, since=int(time.time() * 1000)).faults == ()


def test_merges_same_crash_from_two_sources(offline_environment):
    text = format_node_crash(offline_environment)
    stack = text[text.index("TypeError") : text.index(" {\n")]
    record = {
        "timestamp": format_timestamp(),
        "message": "x",
        "stack": stack,
        "cwd": str(offline_environment.cwd),
        "version": "1.12.0",
    }
    (offline_environment.agent / "crashes.json").write_text(json.dumps([record]))
    (fault,) = collect_checked_faults(offline_environment, text).faults
    assert (fault.pi_version, fault.runtime_version, fault.repeats, len(fault.causes)) == ("1.12.0", "24.1.0", 0, 1)


@pytest.mark.parametrize(("age", "expected"), [(5, [(131, 80)]), (9_000, [])])
def test_reads_only_header_of_tui_log(offline_environment, age, expected):
    log = f"Crash at {format_timestamp(age)}\nTerminal width: 80\nLine 4 visible width: 131\n\n[0] (w=9) swordfish\n"
    (offline_environment.agent / "pi-tui-crash.log").write_text(log)
    assert [
        (fault.line_width, fault.terminal_width) for fault in collect_checked_faults(offline_environment).faults
    ] == expected


def test_reads_heap_and_omits_environment_of_node_report(offline_environment):
    event = "Allocation failed - JavaScript heap out of memory"
    report = {
        "header": {"reportVersion": 5, "trigger": "OOMError", "event": event, "commandLine": ["pi", "swordfish"]},
        "javascriptHeap": {"memoryLimit": 2**31},
        "environmentVariables": {"NOTE": "swordfish"},
    }
    stderr = f"FATAL ERROR: Reached heap limit {event}\n"
    (fault,) = collect_checked_faults(offline_environment, stderr, node_report=json.dumps(report).encode()).faults
    assert (fault.kind, fault.heap_limit_bytes) == ("heap-exhausted", 2**31)


def test_ignores_python_source_line(offline_environment):
    stderr = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    + swordfish\nKeyError: 1\n'
    assert [fault.error_class for fault in collect_checked_faults(offline_environment, stderr).faults] == ["KeyError"]


def test_aliases_module_of_private_scope(offline_environment):
    (offline_environment.home / ".npmrc").write_text("@swordfish:registry=https://npm.example.test/\n")
    (fault,) = collect_checked_faults(offline_environment, "Error: Cannot find module '@swordfish/pad'\n").faults
    assert fault.error.message.endswith("/pad'")


@pytest.mark.parametrize(
    ("stderr", "classes"),
    [
        ('Stack (most recent call last):\n  File "a.py", line 1, in f\n    g()\nSwordfish: paid\n', [None]),
        ('  File "a.py", line 1, in f\nswordfish\nTypeError: x\n    at f (/a.js:1:1)\n', [None, "TypeError"]),
        ('Traceback (most recent call last):\n  File "a.py", line 1, in f\nswordfish: up\nKeyError: 1\n', ["KeyError"]),
        ('Traceback (most recent call last):\n  File "a.py", line 1, in f\nsocket.timeout: timed out\n', ["timeout"]),
        ('  File "a.py", line 1\n    x y\n      ^\nSyntaxError: invalid syntax\n', ["SyntaxError"]),
        ("Error: could not send\nat swordfish (10:30)\n", ["Error"]),
    ],
)
def test_ignores_log_line_adjacent_to_stack(offline_environment, stderr, classes):
    assert [fault.error_class for fault in collect_checked_faults(offline_environment, stderr).faults] == classes
