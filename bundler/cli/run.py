"""`pi-bundle run`: supervise Pi or a host."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from bundler.cli import options
from bundler.hosts.run import RunOptions, run_supervised


def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="Pi or a host, with its arguments.")],
    on_bundle: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Run this with the bundle's path and digest added.")
    ] = None,
    host_events: Annotated[Path | None, typer.Option(metavar="FILE", help="The log that the host writes.")] = None,
    app: Annotated[str | None, typer.Option(metavar="NAME@VERSION", help="The host program.")] = None,
    hide: options.Hide = None,
    key: options.Key = None,
) -> None:
    """Run a command, and write a bundle if it crashes. Exits as the command did."""
    callback = _split_command(on_bundle or "")
    if key:
        from bundler.archive.keys import load_signing_key

        load_signing_key(key)  # reject an invalid key now instead of at the crash
    run_supervised(command, RunOptions(callback, host_events, app, hide or (), str(key.absolute()) if key else None))


def _split_command(command: str) -> list[str]:
    try:
        return shlex.split(command.replace("\\", "\\\\") if sys.platform == "win32" else command)
    except ValueError as error:
        raise typer.BadParameter(str(error).lower(), param_hint="--on-bundle") from None
