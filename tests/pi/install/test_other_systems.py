"""Installation and process detection on macOS and Windows, with mocked platform APIs."""

import sys
from types import SimpleNamespace

import psutil
import pytest

from bundler.pi.execution.processes import find_pi_processes
from bundler.pi.layout import Layout, locate_pi
from tests.support.installs import PACKAGE, write_executable, write_pi_package


def test_windows_uses_userprofile_and_case_insensitive_variables(tmp_path, monkeypatch):
    write_pi_package(tmp_path / "npm/node_modules" / PACKAGE)
    write_executable(tmp_path / "npm/pi.cmd", f'"%~dp0\\node_modules/{PACKAGE}/dist/cli.js" %*')
    environ = {
        "HOME": "/ignored",
        "UserProfile": str(tmp_path / "me"),
        "Path": str(tmp_path / "npm"),
        "PathExt": ".CMD",
    }
    monkeypatch.setattr(sys, "platform", "win32")
    layout = locate_pi(environ, cwd=tmp_path)
    assert (layout.agent_dir, layout.version) == (tmp_path / "me/.pi/agent", (1, 12, 0))


@pytest.mark.parametrize(
    ("platform", "name", "arguments", "titles"),
    [
        ("darwin", "node", ["pi", "", ""], ["pi"]),
        ("darwin", "node", ["pi-rpc"], ["pi-rpc"]),
        ("darwin", "node", ["node", "server.js", "pi"], []),
        (
            "win32",
            "node.exe",
            ["node", "C:\\npm\\node_modules\\@earendil-works\\pi-coding-agent\\dist\\cli.js"],
            ["pi"],
        ),
        ("win32", "pi.exe", [], ["pi"]),
        ("win32", "code.exe", ["code", "C:\\pi-coding-agent\\dist\\cli.js"], []),
    ],
)
def test_distinguishes_pi_process_from_other_programs(tmp_path, monkeypatch, platform, name, arguments, titles):
    facts = {"name": name, "cmdline": arguments, "cwd": str(tmp_path), "exe": name, "ppid": 1, "create_time": 1.0}
    facts["memory_info"] = SimpleNamespace(rss=1)
    process = SimpleNamespace(**{method: lambda value=value: value for method, value in facts.items()})
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr(psutil, "pids", lambda: [7])
    monkeypatch.setattr(psutil, "Process", lambda _: process)
    assert [pi.name for pi in find_pi_processes(Layout({}, tmp_path, tmp_path, tmp_path))] == titles
