"""Imports dominate the run time of a command, so a library is loaded only by a run that needs it."""

import os
import subprocess
import sys

from tests.support.cli import ROOT
from tests.support.sessions import SessionLog

SLOW_MODULES = {
    *("charset_normalizer", "faker", "hyperscan", "jinja2", "jsonschema_rs", "presidio_analyzer", "rich", "rjieba"),
    *("spellchecker", "yaml", "bundler.privacy.description", "bundler.collectors.fault_sources"),
    *("bundler.archive.keys", "bundler.archive.verifier", "bundler.report.checklist", "bundler.report.html"),
    *("bundler.report.view.events", "bundler.report.view.recorder", "bundler.report.view.stacks"),
}
SCRIPT = """
import atexit, sys
from bundler.cli.main import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""


def test_collect_does_not_import_slow_modules(tmp_path):
    log = SessionLog(tmp_path).add_turns(3)
    log.add_failed_reply()
    session, output = log.write_file(tmp_path / "session.jsonl"), tmp_path / "bundle.zip"
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT, "collect", "--session", session, "--output", output],
        env={"HOME": str(tmp_path), "PATH": os.defpath, "PYTHONPATH": str(ROOT)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    modules = set(result.stderr.split())
    assert output.exists()
    assert "bundler.pipeline" in modules
    assert modules & SLOW_MODULES == set()
