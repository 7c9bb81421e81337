"""An exception's message can contain the private value that caused it."""

import subprocess
import sys

import pytest

from bundler.collectors import document
from bundler.model.report import App
from bundler.options import CollectOptions
from tests.leaks.outputs import render_all_outputs
from tests.support.cli import ROOT

PRIVATE = "our dentist moved"


def raise_validation_error(*_):
    App(name=PRIVATE, version=PRIVATE)


def raise_value_error(*_):
    int(PRIVATE)


@pytest.mark.parametrize(
    ("fail", "name"), [(raise_validation_error, "ValidationError"), (raise_value_error, "ValueError")]
)
@pytest.mark.fails_soft
def test_failed_collector_stores_only_exception_class(fail, name, tmp_path, monkeypatch):
    monkeypatch.setattr(document, "collect_mcp", fail)
    prepared, outputs = render_all_outputs(CollectOptions(cwd=tmp_path), tmp_path / "out")
    assert (prepared.bundle.mcp.status, prepared.bundle.mcp.failure) == ("failed", name)
    assert prepared.bundle.system.status == "ok"
    assert [output for output, text in outputs.items() if "dentist" in text] == []


@pytest.mark.parametrize("fail", [raise_validation_error, raise_value_error])
def test_internal_error_omits_exception_message(fail):
    script = f"""
from bundler import pipeline
from bundler.cli.main import main
from tests.leaks.test_internal_errors import {fail.__name__}
collect_document = pipeline.collect_document
pipeline.collect_document = lambda context: {fail.__name__}(print(collect_document(context).system.status))
main()
"""
    result = subprocess.run(
        [sys.executable, "-c", script, "collect", "--dry-run"], cwd=ROOT, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (1, "ok\n")
    assert "internal error" in result.stderr
    assert "dentist" not in result.stdout + result.stderr
