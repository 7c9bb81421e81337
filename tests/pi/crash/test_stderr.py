import gzip
import json
import subprocess
import textwrap
import traceback

import pytest

from bundler.pi.crash.stderr import parse_stderr, read_stderr
from tests.support.log_formats import LOG_FORMATS

CRASH = """\
starting
/a/poller.ts:3
  queue.flush("Error: swordfish");
        ^

TypeError: Cannot read properties of undefined (reading 'flush')
    at tick (/a/poller.ts:3:66)
    at listOnTimeout (node:internal/timers:685:17) {
  code: 'ERR_QUEUE',
  [cause]: Error: connect ECONNREFUSED 127.0.0.1:9
      at TCPConnectWrap.afterConnect [as oncomplete] (node:net:1637:16) {
    code: 'ECONNREFUSED'
  }
}

Node.js v26.1.0
"""
LOAD_FAILURE = 'Error: Failed to load extension "/a/b.ts": Failed to load extension: no such export\n'
TRACEBACK = 'Traceback (most recent call last):\n  File "host.py", line 1, in main\n    run()\nKeyError: 1\n'


def list_errors(parsed):
    return [(fault.kind, [(error.error_class, error.message) for error in fault.errors]) for fault in parsed.faults]


@pytest.mark.parametrize("text", [CRASH, LOAD_FAILURE, TRACEBACK], ids=["crash", "load-failure", "traceback"])
@pytest.mark.parametrize("name", LOG_FORMATS)
def test_parses_same_fault_from_each_log_format(name, text):
    (expected,) = parse_stderr(text).faults
    assert read_stderr(LOG_FORMATS[name](text)).faults == [expected]


@pytest.mark.parametrize("prefix", ["E0107 19:31:09.216 host.go:12] ", "web:dev: ", "worker 7 stderr> ", "> "])
def test_infers_unknown_prefix_from_stack_frame(prefix):
    prefixed = "".join(prefix + line for line in CRASH.splitlines(keepends=True))
    assert parse_stderr(prefixed).faults == parse_stderr(CRASH).faults


@pytest.mark.parametrize("text", [CRASH, TRACEBACK.replace("in main", "in main\n" + TRACEBACK.split("\n")[1])])
@pytest.mark.parametrize("template", ["    {1}", "{0:6}\t{1}", "{0}:{1}", "pi.log:{0}:{1}"])
def test_parses_indented_or_numbered_lines(template, text):
    lines = (template.format(number, line) for number, line in enumerate(text.splitlines(keepends=True), 7))
    assert parse_stderr("".join(lines)).faults == parse_stderr(text).faults


@pytest.mark.parametrize("indent", ["", "    "])
def test_parses_members_of_exception_group(indent):
    with pytest.raises(ExceptionGroup) as caught:
        raise ExceptionGroup("both", [KeyError(1), OSError("two")])
    text = textwrap.indent("".join(traceback.format_exception(caught.value)), indent)
    (fault,) = parse_stderr(text).faults
    assert [error.error_class for error in fault.errors] == ["ExceptionGroup", "KeyError", "OSError"]


def test_parses_crash_after_a_long_run_of_carriage_returns():
    assert parse_stderr("\r" * 300_000 + CRASH).faults == parse_stderr(CRASH).faults


def test_decodes_code_page_that_first_appears_late_in_the_log():
    message = "'node' 不是内部或外部命令，也不是可运行的程序或批处理文件。"
    parsed = read_stderr(b"debug: polling\n" * 10_000 + message.encode("gbk") + b"\n")
    assert list_errors(parsed) == [("exec-failed", [(None, message)])]


def test_parses_crash_without_indentation():
    stripped = "".join(line.lstrip(" ") for line in CRASH.splitlines(keepends=True))
    assert list_errors(parse_stderr(stripped)) == list_errors(parse_stderr(CRASH))


def test_separates_interleaved_services():
    text = "".join(f"pi-1  | {line}\ndb-1  | checkpoint complete\n" for line in CRASH.splitlines())
    assert parse_stderr(text).faults == parse_stderr(CRASH).faults


def test_parses_stack_inside_structured_log_record():
    record = {"level": 50, "msg": "failed", "err": {"stack": "RangeError: too far\n    at f (/a.js:1:2)"}}
    assert list_errors(parse_stderr(json.dumps(record))) == [("logged", [("RangeError", "too far")])]


@pytest.mark.parametrize("filler", ["debug: polling for changes\n", "Error: poll failed\n"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_finds_crash_before_megabytes_of_output(filler, compress):
    noise = filler * (1_500_000 // len(filler))
    parsed = read_stderr(compress((noise + CRASH + noise * 2).encode()))
    assert [fault for fault in parsed.faults if fault.kind == "uncaught"] == parse_stderr(CRASH).faults


@pytest.mark.live
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('child_process.spawn("absent-command")', [("Error", "spawn absent-command ENOENT")]),
        (
            'Promise.any([Promise.reject(new TypeError("one")), Promise.reject(new Error("two"))])',
            [("AggregateError", "All promises were rejected"), ("TypeError", "one"), ("Error", "two")],
        ),
        (
            '{ using x = { [Symbol.dispose]() { throw new Error("one"); } }; throw new TypeError("two"); }',
            [("SuppressedError", "An error was suppressed during disposal"), ("Error", "one"), ("TypeError", "two")],
        ),
        ('throw { note: "swordfish" }', [(None, "")]),
    ],
    ids=["error-event", "aggregate", "suppressed", "object"],
)
def test_parses_real_node_crash_as_one_fault(script, expected):
    stderr = subprocess.run(["node", "-e", script], capture_output=True).stderr
    if b"SuppressedError" in stderr and b"[suppressed]" not in stderr:  # Node 26.10 prints no inner errors
        expected = expected[:1]
    assert list_errors(read_stderr(stderr)) == [("uncaught", expected)]


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("/opt/pnpm/pi: line 48: exec: node: not found", "exec-failed"),
        ("/usr/bin/env: ‘node’: No such file or directory", "exec-failed"),
        ("zsh: command not found: pi", "exec-failed"),
        ("sh: 1: pi: not found", "exec-failed"),
        ("'node' is not recognized as an internal or external command,", "exec-failed"),
        ("node: /lib/libc.so.6: version `GLIBC_2.28' not found (required by node)", "exec-failed"),
        ("panic(main thread): Segmentation fault at address 0x0", "native-crash"),
        ("# Fatal JavaScript out of memory: Reached heap limit", "heap-exhausted"),
        ("npm error code E404", "logged"),
        ("sh: 1: deploy-api: not found", None),
        ("bash: swordfish: command not found", None),
    ],
)
def test_classifies_single_line_error(line, kind):
    assert [fault.kind for fault in parse_stderr(line).faults] == ([kind] if kind else [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Bus error (core dumped)", -7),
        ("zsh: segmentation fault  pi", -11),
        ("run.sh: line 3:  4242 Killed                  pi -p go", -9),
        ("fish: Job 1, 'pi' terminated by signal SIGILL (Illegal instruction)", -4),
        ("Jan 07 19:31:09 box systemd[1]: pi.service: Main process exited, code=killed, status=9/KILL", -9),
        ("Jan 07 19:31:09 box systemd[1]: pi.service: Main process exited, code=exited, status=0/SUCCESS", None),
        ("pi-1 exited with code 137", 137),
        ("##[error]Process completed with exit code 2.", 2),
        ("ERROR: Job failed: exit code 3", 3),
        ('Script done on 2027-01-07 19:31:09+00:00 [COMMAND_EXIT_CODE="134"]', 134),
        ("Killed\nretrying\nretrying\nretrying\ndone", None),
        ("Aborted", None),
    ],
)
def test_parses_logged_exit_status(text, expected):
    assert parse_stderr(text).exit_code == expected
