"""`pi-bundle diff`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bundler.archive.receive import open_bundle
from bundler.cli import options
from bundler.diagnose.engine import diagnose_bundle
from bundler.report.changes import compare_bundles
from bundler.report.comparison import ComparedBundle, render_comparison, render_comparison_json
from bundler.report.screen import OutputFormat


def diff(
    good: Annotated[Path, typer.Argument(metavar="GOOD", help="A bundle from when Pi worked.")],
    bad: Annotated[Path, typer.Argument(metavar="BAD", help="A bundle that shows the problem.")],
    as_json: options.AsJson = False,
) -> None:
    """Show what changed in versions, settings, extensions, skills and models."""
    before, after = open_bundle(good), open_bundle(bad)
    comparison = compare_bundles(before.bundle, after.bundle)
    good_side, bad_side = (
        ComparedBundle(received.digest, diagnose_bundle(received.bundle)) for received in (before, after)
    )
    if as_json:
        typer.echo(render_comparison_json(comparison, good_side, bad_side))
    else:
        print(render_comparison(comparison, good_side, bad_side, OutputFormat.from_stream(sys.stdout)), flush=True)
