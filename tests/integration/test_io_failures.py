"""A kill, a full disk, a closed pipe or an internal error leaves no partial bundle, raw text or traceback."""

import errno
import os
import subprocess
import sys
from contextlib import suppress

import pytest

from bundler.errors import BundleError
from bundler.pipeline import write_bundle
from redaction.scanner import Scanner
from tests.support.bundles import get_shared_text, prepare_test_bundle
from tests.support.canaries import CANARIES, find_leaked_canaries
from tests.support.cli import ROOT

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full, O_TMPFILE and sh")
GUARDED_SCRIPT = """
import sys
from bundler.cli.streams import guard_streams
from bundler.errors import BundleError
try:
    with guard_streams():
        {}
except BundleError as error:
    sys.exit(str(error))
"""


@pytest.fixture
def output_directory(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def run_python(code, *, redirection="", stdout=subprocess.PIPE, cwd=None, **variables):
    env = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "", **variables}
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", sys.executable, "-c", code]
    return subprocess.run(command, env=env, cwd=cwd, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=60)


@linux_only
def test_kill_between_write_and_link_leaves_no_file(output_directory):
    code = "import os, pathlib, bundler.files\nos.link = lambda *_, **__: os.kill(os.getpid(), 9)\n"
    done = run_python(code + "bundler.files.write_new_file(pathlib.Path('b.zip'), b'data')", cwd=output_directory)
    assert (done.returncode, os.listdir(output_directory)) == (-9, [])


@linux_only
def test_partial_write_leaves_no_file(crashed_environment, output_directory):
    import resource

    prepared, limits = prepare_test_bundle(crashed_environment), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(BundleError, match=os.strerror(errno.EFBIG).lower()):
            write_bundle(prepared, output_directory)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(output_directory) == []


@linux_only
@pytest.mark.parametrize("statement", ["print('a')", "print('a'); sys.exit(0)"])
def test_closed_pipe_exits_without_message(statement):
    reading, writing = os.pipe()
    os.close(reading)
    done = run_python(GUARDED_SCRIPT.format(statement), stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, "")


@linux_only
@pytest.mark.parametrize(
    ("statement", "redirection", "expected"),
    [
        ("print('a')", ">/dev/full", (1, "", "cannot write the output: no space left on device\n")),
        ("sys.stdout.write(sys.stdin.read())", "<&- >&-", (0, "", "")),
        ("print('中', chr(0xDCE9))", "", (0, "\\u4e2d \\udce9\n", "")),
        ("raise KeyboardInterrupt", "", (130, "", "")),
    ],
)
def test_unusable_streams_and_interrupt_print_no_traceback(statement, redirection, expected):
    done = run_python(GUARDED_SCRIPT.format(statement), redirection=redirection, PYTHONIOENCODING="cp1252")
    assert (done.returncode, done.stdout, done.stderr) == expected


@pytest.mark.fails_soft
def test_detector_exception_fails_section_without_leak(crashed_environment, monkeypatch):
    find = Scanner.scan_text
    countdown = 0

    def find_or_raise(scanner, data, **options):
        nonlocal countdown
        countdown -= 1
        if countdown == 0:
            raise RuntimeError(CANARIES["auth_key"])
        return find(scanner, data, **options)

    monkeypatch.setattr(Scanner, "scan_text", find_or_raise)
    prepare_test_bundle(crashed_environment)
    failed_sections = 0
    for failing_call in range(1, -countdown, 3):
        countdown = failing_call
        with suppress(RuntimeError):  # no bundle is prepared, so nothing is written
            shared = get_shared_text(prepare_test_bundle(crashed_environment))
            assert not find_leaked_canaries(shared)
            failed_sections += '"failure": "RuntimeError"' in shared
    assert failed_sections
