"""Render every output that a reporter or a maintainer can produce from one collection."""

import io
import zipfile
from contextlib import redirect_stdout

from bundler.archive.receive import open_bundle
from bundler.cli.outcome import print_written_bundle
from bundler.pipeline import prepare_bundle, write_bundle
from bundler.replay.files import write_fixture
from bundler.replay.plan import build_plan
from bundler.report.html.page import render_page


def render_all_outputs(request, output_directory):
    """Return the prepared bundle for `request`, and each output by name."""
    output_directory.mkdir()
    prepared = prepare_bundle(request)
    written = write_bundle(prepared, output_directory)
    received = open_bundle(written.path)
    with redirect_stdout(io.StringIO()) as printed:
        print_written_bundle(prepared, written, as_json=True)
    write_fixture(build_plan(received.bundle), output_directory / "fixture")
    fixture = [path for path in (output_directory / "fixture").rglob("*") if path.is_file()]
    with zipfile.ZipFile(written.path) as archive:
        summary = archive.read("SUMMARY.md").decode()
    return prepared, {
        "document": received.bundle.to_json(),
        "SUMMARY.md": summary,
        "zip": written.path.name + written.path.read_bytes().decode(errors="ignore"),
        "--json, with the issue's body and link": printed.getvalue(),
        "HTML": render_page(received, prepared.findings),
        "replay fixture": "\n".join(f"{path}\n{path.read_text('utf-8')}" for path in fixture),
    }
