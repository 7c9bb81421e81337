import os
import time

import pytest

from bundler.cli.crash_notice import print_crash_bundle_notice
from bundler.collectors.document import open_context
from bundler.hosts.crash_report import CrashReport
from bundler.hosts.crashes import bundle_crash
from bundler.options import CollectOptions
from bundler.pi.session.directories import encode_directory_name
from tests.support.cli import run_pi_bundle
from tests.support.sessions import SessionLog


@pytest.fixture
def crash_bundle(tmp_path, monkeypatch):
    monkeypatch.setenv("PI_BUNDLE_DIR", str(tmp_path / "crashes"))
    (tmp_path / "app").mkdir()
    stderr = "TypeError: it is not a function\n    at poll (/srv/main.js:3:9)\n"
    return bundle_crash(
        CrashReport(trigger="node-host", pid=1234, since=0, exit_code=1, stderr=stderr, cwd=str(tmp_path / "app"))
    )


@pytest.mark.parametrize("arguments", [["diagnose"], ["collect", "--json"]])
def test_prints_command_that_shows_crash_bundle(crash_bundle, tmp_path, arguments):
    result = run_pi_bundle(*arguments, env=dict(os.environ), cwd=tmp_path / "app")
    assert crash_bundle.path.name in result.stderr
    assert crash_bundle.path.name not in result.stdout


@pytest.mark.parametrize(
    ("project", "session_age", "is_printed"), [("app", 60, True), ("app", -60, False), ("other", 60, False)]
)
def test_prints_only_newer_bundle_of_same_directory(crash_bundle, tmp_path, capsys, project, session_age, is_printed):
    (cwd := tmp_path / project).mkdir(exist_ok=True)
    session = SessionLog(cwd).write_file(tmp_path / "sessions" / encode_directory_name(str(cwd)) / "a.jsonl")
    os.utime(session, (time.time() - session_age,) * 2)
    print_crash_bundle_notice(open_context(CollectOptions(cwd=cwd, agent_dir=tmp_path)))
    assert (crash_bundle.path.name in capsys.readouterr().err) == is_printed
