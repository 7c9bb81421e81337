"""The `redact` command."""

import codecs
from pathlib import Path
from typing import Annotated

import typer

from bundler.cli import options
from bundler.cli.redact_io import redact_to_stdout


def _parse_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise typer.BadParameter("expected a text encoding such as utf-8, gbk or cp1252") from None
    return codecs.lookup(name).name


def redact(
    file: Annotated[
        Path | None, typer.Argument(help="The file to read, which may be compressed. The default is standard input.")
    ] = None,
    hide: options.Hide = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", parser=_parse_encoding, help="The input's encoding. By default it is detected."),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Print only the count, and exit 1 on a finding.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print no count and no progress.")] = False,
) -> None:
    """Copy text to standard output without its secrets and personal identifiers. Prose and code are preserved."""
    raise typer.Exit(redact_to_stdout(file, hide or (), encoding, check=check, quiet=quiet))
