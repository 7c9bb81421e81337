"""`pi-bundle diagnose`."""

import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from bundler.cli import options
from bundler.diagnose import engine
from bundler.diagnose.finding import Finding
from bundler.model.bundle import Bundle
from bundler.options import CollectOptions
from bundler.report.checklist import list_checks, write_checklist
from bundler.report.findings import write_findings
from bundler.report.screen import OutputFormat, TerminalWriter
from bundler.report.view.coverage import describe_coverage


@options.add_source_options
def diagnose(
    bundle: Annotated[Path | None, typer.Argument(help="A received bundle. The default is this machine.")] = None,
    as_json: options.AsJson = False,
    **sources: Any,
) -> None:
    """Diagnose this machine or a bundle. Writes nothing."""
    request = CollectOptions.from_arguments(sources)
    if bundle is None:
        from bundler.cli.crash_notice import print_crash_bundle_notice
        from bundler.pipeline import prepare_bundle

        prepared = prepare_bundle(request)
        print_diagnosis(
            prepared.bundle, prepared.findings, as_json=as_json, restore_names=prepared.context.scrubber.restore_names
        )
        print_crash_bundle_notice(prepared.context)
    elif request == CollectOptions():
        from bundler.archive.receive import open_bundle

        document = open_bundle(bundle).bundle
        print_diagnosis(document, engine.diagnose_bundle(document), as_json=as_json)
    else:
        raise typer.BadParameter("options that describe this machine cannot be combined with BUNDLE")


def print_diagnosis(
    bundle: Bundle, findings: Sequence[Finding], *, as_json: bool, restore_names: Callable[[str], str] | None = None
) -> None:
    """Print the `findings` of `bundle`, after the doctor's checklist if it has one, as text or `as_json`.

    `restore_names` replaces aliases by real names if the text goes to a terminal.
    """
    checks = list_checks(bundle, findings)
    if as_json:
        report = {**engine.to_json_report(findings), "coverage": describe_coverage(bundle)._asdict()}
        print(json.dumps(report | ({"checks": [row._asdict() for row in checks]} if checks else {}), indent=2))
        return
    writer = TerminalWriter(OutputFormat.from_stream(sys.stdout, restore_names=restore_names))
    write_checklist(writer, checks)
    write_findings(writer, bundle, findings)
    print(writer)
