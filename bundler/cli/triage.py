"""`pi-bundle triage`."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from bundler.archive.receive import load_signers
from bundler.cli import options
from bundler.report.screen import OutputFormat
from bundler.report.triage import render_triage
from bundler.triage.discovery import find_bundle_paths
from bundler.triage.groups import group_bundles
from bundler.triage.summaries import BundleSummary, InvalidBundle, summarize_bundles


def triage(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Bundles, or directories that contain them.")],
    allowed_signers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Count the bundles whose signer is in this file.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Group bundles by their fault. Lists invalid files, and exits 1 only if all files are invalid."""
    signers = load_signers(allowed_signers)
    files = find_bundle_paths(paths)
    with summarize_bundles(files, signers) as results:
        outcome = group_bundles(_track_progress(results, len(files)) if sys.stderr.isatty() else results)
    print(
        json.dumps(outcome.to_dict(), indent=2)
        if as_json
        else render_triage(outcome, OutputFormat.from_stream(sys.stdout))
    )
    if outcome.invalid and not outcome.total:
        raise typer.Exit(1)


def _track_progress(
    results: Iterable[BundleSummary | InvalidBundle], total: int
) -> Iterable[BundleSummary | InvalidBundle]:
    from rich.console import Console
    from rich.progress import track

    return track(results, "Verifying", total, console=Console(stderr=True), transient=True)
