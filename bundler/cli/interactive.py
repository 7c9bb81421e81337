"""`collect --interactive`: select the session, describe the problem, review the shared text and hide more of it."""

import time
from itertools import groupby, islice
from pathlib import Path

import typer

from bundler.collectors.document import open_context
from bundler.options import CollectOptions
from bundler.pi.session.children import find_child_sessions
from bundler.pi.session.find import iter_recent_sessions
from bundler.pi.session.peek import has_session_failed, read_first_prompt
from bundler.pipeline import PreparedBundle, prepare_bundle
from bundler.report.free_text import list_free_texts
from bundler.text import escape_control_characters

MAX_LISTED_SESSIONS = 9
PROMPT_PREVIEW_CHARS = 50


def prepare_interactively(request: CollectOptions) -> PreparedBundle:
    """Prompt for the values that `request` lacks, then prepare the bundle again until the user hides no more words."""
    if request.session is None and request.events is None:
        request = request.replace(session=_select_session(request))
    request = request.replace(
        describe=request.describe or _prompt_for_text("What went wrong?"),
        repro=request.repro or _prompt_for_text("What are the fewest steps that show it?"),
    )
    while True:
        prepared = prepare_bundle(request)
        _print_texts(prepared)
        if not (word := _prompt_for_text("Type a word or phrase to hide, or press Enter if all of this may be public")):
            return prepared
        request = request.replace(hide=[*request.hide, word])


def _prompt_for_text(question: str) -> str:
    return str(typer.prompt(f"\n{question}", default="", show_default=False, prompt_suffix="\n> ", err=True)).strip()


def _print_line(text: str = "", *, bold: bool = False) -> None:
    typer.secho(escape_control_characters(text), bold=bold, err=True)


def _select_session(request: CollectOptions) -> Path | None:
    context = open_context(request)
    sessions = list(islice(iter_recent_sessions(context.layout, context.config), MAX_LISTED_SESSIONS))
    if len(sessions) < 2:
        return None
    _print_line("Sessions of this directory (their first prompts are shown here only):", bold=True)
    for number, path in enumerate(sessions, 1):
        modified = time.strftime("%Y-%m-%d %H:%M", time.localtime(path.stat().st_mtime))
        has_failed = any(map(has_session_failed, [path, *find_child_sessions(path)]))
        label = "[failed] " if has_failed else ""
        _print_line(
            f"  {number}. {modified}  {label}{' '.join(read_first_prompt(path).split())[:PROMPT_PREVIEW_CHARS]}"
        )
    while not 1 <= (choice := typer.prompt("Which one shows the problem?", default=1, err=True)) <= len(sessions):
        _print_line(f"Enter a number from 1 to {len(sessions)}.")
    return sessions[int(choice) - 1]


def _print_texts(prepared: PreparedBundle) -> None:
    _print_line()
    _print_line("Apart from numbers and fixed words, this is all that the bundle says:", bold=True)
    for field_path, texts in groupby(
        sorted(list_free_texts(prepared.bundle), key=lambda item: item[0]), key=lambda item: item[0]
    ):
        _print_line(f"{field_path}:", bold=True)
        _print_line("  " + " | ".join(text for _, text in texts))
