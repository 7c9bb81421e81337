"""`pi-bundle show`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from bundler.archive.receive import ReceivedBundle, open_bundle
from bundler.config import load_config
from bundler.diagnose.engine import diagnose_bundle
from bundler.report.escape import escape_json
from bundler.report.issue import build_issue_link, build_issue_markdown
from bundler.report.overview import render_overview, render_selection
from bundler.report.screen import OutputFormat
from bundler.report.view.events import list_event_kinds
from bundler.report.view.selection import EventFilter
from bundler.text import escape_control_characters

_FORMAT, _TIMELINE = "Other formats", "Timeline"


def _parse_event_kinds(values: list[str] | None) -> list[str]:
    kinds = [kind.strip() for value in values or () for kind in value.split(",")]
    if unknown := [kind for kind in kinds if kind not in list_event_kinds()]:
        raise typer.BadParameter(
            f"no event is of kind '{escape_control_characters(unknown[0])}'. Kinds: {', '.join(list_event_kinds())}."
        )
    return kinds


def show(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE", help="A bundle, or its unpacked directory.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the stored document.", rich_help_panel=_FORMAT)
    ] = False,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the issue text.", rich_help_panel=_FORMAT)
    ] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write one self-contained page.", rich_help_panel=_FORMAT)
    ] = None,
    ids: Annotated[
        list[str] | None,
        typer.Option(
            "--id", metavar="ID", help="Only events with this id, id prefix or run-N.", rich_help_panel=_TIMELINE
        ),
    ] = None,
    kinds: Annotated[
        list[str] | None,
        typer.Option(
            "--kind",
            metavar="KIND",
            callback=_parse_event_kinds,
            help="Only events of this kind, such as tool-result.",
            rich_help_panel=_TIMELINE,
        ),
    ] = None,
    errors: Annotated[bool, typer.Option("--errors", help="Only failures.", rich_help_panel=_TIMELINE)] = False,
    all_events: Annotated[
        bool, typer.Option("--all", help="Every event, not just the last ones.", rich_help_panel=_TIMELINE)
    ] = False,
    allowed_signers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The signers to trust, in OpenSSH's format.")
    ] = None,
) -> None:
    """Check a bundle's signature, then show its findings, facts and timeline."""
    selection = EventFilter(ids or (), kinds or (), errors)
    if as_json + markdown + (html is not None) + any(selection) > 1:
        raise typer.BadParameter("choose one of --json, --markdown, --html and a filter (--id, --kind, --errors).")
    received = open_bundle(bundle, allowed_signers=allowed_signers)
    output_format = OutputFormat.from_stream(sys.stdout)
    # JSON and Markdown are for other programs, which expect UTF-8 whatever the locale is.
    if as_json:
        typer.echo(escape_json(received.bundle.to_json()).encode())
    elif markdown:
        _print_issue(received)
    elif html is not None:
        from bundler.report.html.page import render_page, write_page  # jinja2 is slow to import

        write_page(html, render_page(received, diagnose_bundle(received.bundle)))
        print(output_format.escape_text(str(html)))
    elif any(selection):
        print(render_selection(received.bundle, selection, output_format), flush=True)
    else:
        print(
            render_overview(received, diagnose_bundle(received.bundle), output_format, all_events=all_events),
            flush=True,
        )


def _print_issue(received: ReceivedBundle) -> None:
    """Print the issue text and its link. No other command gives the link for a crash handler's bundle."""
    bundle, findings = received.bundle, diagnose_bundle(received.bundle)
    link = build_issue_link(bundle, findings, received.digest, load_config(os.environ))
    typer.echo(build_issue_markdown(bundle, findings, received.digest).encode(), nl=False)
    print(f"\n{escape_control_characters(link.instructions)}\n{link.url}", file=sys.stderr)
