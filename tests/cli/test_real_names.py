"""The reporter's terminal shows real names. A pipe, JSON and the issue link show aliases."""

import pytest

from tests.leaks.machine import Machine
from tests.support.cli import run_pi_bundle
from tests.support.installs import posix_only
from tests.support.terminal import run_in_terminal

SKILL_PATH = ".pi/agent/skills/tarvelo-deploy/SKILL.md"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path).write_files({SKILL_PATH: "# No front matter", ".pi/agent/extensions/guard.ts": ""})


@posix_only
@pytest.mark.parametrize("arguments", [["diagnose"], ["collect", "--describe", "It is ignored"]])
def test_terminal_shows_real_names(machine, arguments):
    status, output = run_in_terminal(arguments, [], env=machine.environ, cwd=machine.cwd)
    findings, _, link = output.partition("https://")
    assert status == 0
    assert "tarvelo-deploy" in findings
    assert "tarvelo" not in link


@pytest.mark.parametrize("arguments", [["diagnose"], ["diagnose", "--json"], ["collect"], ["collect", "--json"]])
def test_pipe_shows_aliases(machine, arguments):
    output = run_pi_bundle(*arguments, env=machine.environ, cwd=machine.cwd).stdout
    assert "[name-1]" in output
    assert "tarvelo" not in output


@posix_only
def test_collect_prints_shared_names_and_description_before_link(machine):
    arguments = ["collect", "--describe", "tarvelo-deploy is ignored"]
    _, output = run_in_terminal(arguments, [], env=machine.environ, cwd=machine.cwd)
    review, link = output.split("Your description, as shared")[1].split("https://")
    assert "[name-1] is ignored" in review
    assert "guard.ts" in review.split("Private names that are shared")[1]
    assert "tarvelo" not in review + link
