"""`pi-bundle collect`."""

import sys
from typing import Annotated, Any

import typer

from bundler.cli import options
from bundler.cli.crash_notice import print_crash_bundle_notice
from bundler.cli.outcome import print_prepared_bundle, print_written_bundle
from bundler.model.base import Answer
from bundler.options import CollectOptions
from bundler.pipeline import prepare_bundle, validate_output_path, write_bundle


def _make_report_option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Description of the problem")


@options.add_source_options
def collect(
    output: options.Output = None,
    hide: options.Hide = None,
    reveal: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Preserve this private name. May be repeated.")
    ] = None,
    key: options.Key = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print all that would be shared; write nothing.")] = False,
    interactive: Annotated[
        bool, typer.Option("--interactive", "-i", help="Pick the session, describe the problem and review the text.")
    ] = False,
    try_replay: Annotated[
        bool, typer.Option("--try-replay", help="Replay the bundle on this machine's Pi, and record the outcome.")
    ] = False,
    doctor: Annotated[
        bool, typer.Option("--doctor", help="Start your Pi once, and include the results of the doctor's checks.")
    ] = False,
    no_network: options.NoNetwork = False,
    as_json: options.AsJson = False,
    describe: Annotated[str | None, _make_report_option("What went wrong.", "TEXT")] = None,
    repro: Annotated[str | None, _make_report_option("The fewest steps that show it.", "TEXT")] = None,
    fixture_reproduces: Annotated[
        Answer, _make_report_option("Whether a faux provider or fixture shows it.")
    ] = "not-tried",
    without_extensions: Annotated[Answer, _make_report_option("Whether it also happens with `pi -ne`.")] = "not-tried",
    last_good: Annotated[str | None, _make_report_option("The last version of Pi that worked.", "VERSION")] = None,
    app: Annotated[str | None, _make_report_option("The app that hosts Pi.", "NAME@VERSION")] = None,
    **sources: Any,
) -> None:
    """Write a signed, redacted bundle to attach to a bug report."""
    request = CollectOptions.from_arguments(locals() | sources)
    if interactive and not sys.stdin.isatty():
        raise typer.BadParameter("it needs a terminal", param_hint="--interactive")
    path = None if dry_run else validate_output_path(output)
    signing_key = None
    if key is not None:
        from bundler.archive.keys import load_signing_key

        signing_key = load_signing_key(key, passphrase=_ask_passphrase if sys.stdin.isatty() else None)
    if doctor:
        from bundler.cli.doctor import run_checks

        probe_result = run_checks(request.cwd, request.agent_dir, request.pi, network=not no_network)
        request = request.replace(probe_result=probe_result)
    if interactive:
        from bundler.cli.interactive import prepare_interactively

        prepared = prepare_interactively(request)
    else:
        if describe is None and not (as_json or dry_run) and _is_attended():
            request = request.replace(describe=_ask_description())
        prepared = prepare_bundle(request)
    if try_replay:
        from bundler.cli.replay import add_replay_outcome

        prepared = add_replay_outcome(prepared)
    if path is None:
        print_prepared_bundle(prepared, as_json=as_json)
    else:
        print_written_bundle(prepared, write_bundle(prepared, path, signing_key), as_json=as_json)
    print_crash_bundle_notice(prepared.context)


def _ask_passphrase() -> str:
    from getpass import getpass

    return getpass("Passphrase for the key: ")


def _is_attended() -> bool:
    """Redirected output suggests a script, which must not wait at a prompt."""
    return all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


def _ask_description() -> str | None:
    print("What went wrong? A sentence in your own words, or Enter to skip.\n> ", end="", file=sys.stderr, flush=True)
    description = sys.stdin.readline().strip()
    print(file=sys.stderr)
    return description or None
