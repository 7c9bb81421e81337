"""The output of `collect` and `demo`."""

import json
import os
import sys
from typing import TextIO

from bundler.config import load_config
from bundler.pipeline import Collected, PreparedBundle
from bundler.privacy.review import list_preserved_names
from bundler.report.issue import build_issue_body, build_issue_link, build_issue_title
from bundler.report.screen import OutputFormat
from bundler.report.terminal import WrittenBundle, render_collect_summary
from bundler.text import escape_control_characters


def print_prepared_bundle(prepared: PreparedBundle, *, as_json: bool) -> None:
    """Print the summary and the document of `prepared` in full; with `as_json`, only the document."""
    document = json.dumps(json.loads(prepared.bundle.to_json()), indent=2, ensure_ascii=as_json)
    if as_json:
        print(document)
        return
    for name, content in (("SUMMARY.md", prepared.summary), ("bundle.json", document)):
        print("\n".join([f"==> {name} <==", *map(escape_control_characters, content.rstrip().split("\n")), ""]))
    print(_format_overview(prepared, sys.stderr, None), file=sys.stderr)


def print_written_bundle(prepared: PreparedBundle, written: Collected, *, as_json: bool) -> None:
    """Print the findings of `prepared`, the path and digest of `written`, and the issue link, as text or `as_json`."""
    bundle, findings = prepared.bundle, prepared.findings
    link = build_issue_link(bundle, findings, written.digest, load_config(os.environ))
    if not as_json:
        written_bundle = WrittenBundle(written.path, written.digest, written.size, link)
        print(_format_overview(prepared, sys.stdout, written_bundle))
        return
    issue = {"title": build_issue_title(bundle, findings), "body": build_issue_body(bundle, findings, written.digest)}
    print(json.dumps({**written.to_dict(), "issue": issue | link._asdict()}, indent=2))


def _format_overview(prepared: PreparedBundle, stream: TextIO, written: WrittenBundle | None) -> str:
    layout, session = prepared.context.layout, prepared.context.session
    scrubber = prepared.context.scrubber
    return render_collect_summary(
        prepared.bundle,
        prepared.findings,
        OutputFormat.from_stream(stream, restore_names=scrubber.restore_names),
        session_path=session.path if session else None,
        agent_dir=layout.agent_dir,
        install_path=layout.package_dir,
        written=written,
        private_names=list_preserved_names(prepared.bundle, prepared.document, scrubber),
    )
