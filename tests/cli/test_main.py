"""Behaviour common to all commands: help, completion and the standard streams."""

import os
import subprocess
import sys

import pytest

from bundler.cli.main import COMMANDS
from tests.support.cli import COMMAND, ROOT, run_pi_bundle

NAMES = [name for names in COMMANDS.values() for name in names]
BUNDLE = ROOT / "tests" / "golden" / "format-1-crash.zip"


@pytest.mark.parametrize("columns", ["40", "60", "80"])
def test_help_does_not_truncate_names_in_narrow_terminal(columns):
    env = {**os.environ, "COLUMNS": columns, "NO_COLOR": "1"}
    commands, options = run_pi_bundle("--help", env=env).stdout, run_pi_bundle("collect", "--help", env=env).stdout
    assert [name for name in NAMES if f" {name} " not in commands] == []
    assert [name for name in ("--interactive", "--fixture-reproduces") if name not in options] == []
    assert not {"\x1b", "…"} & set(commands + options)


def test_short_flag_prints_help():
    assert "--describe" in run_pi_bundle("collect", "-h").stdout


@pytest.mark.parametrize(("typed", "offered"), [("tri", "triage"), ("collect --dry", "--dry-run")])
def test_completes_commands_and_options(typed, offered):
    request = {"_PI_BUNDLE_COMPLETE": "complete_bash", "COMP_WORDS": f"pi-bundle {typed}"}
    done = run_pi_bundle(env={**os.environ, **request, "COMP_CWORD": str(len(typed.split()))})
    assert done.stdout.split() == [offered]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_reports_stdout_write_error_in_one_line():
    env = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": ""}
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*COMMAND, "verify", BUNDLE], env=env, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "pi-bundle: cannot write the output: no space left on device\n")
