"""`pi-bundle verify`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from bundler.archive import receive
from bundler.cli import options
from bundler.errors import BundleError
from bundler.report.screen import OutputFormat, TerminalWriter


def verify(
    bundles: Annotated[list[Path], typer.Argument(metavar="BUNDLE...", help="Zip files or unpacked directories.")],
    allowed_signers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Require a signer from this ssh-keygen allowed-signers file.")
    ] = None,
    expect: Annotated[
        str | None, typer.Option(metavar="DIGEST", help="Require the digest that the reporter quoted.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Check the signature, digests and schema, and scan for secrets. Exits 1 if a check fails."""
    try:
        expected = None if expect is None else receive.parse_digest_prefix(expect)
    except BundleError as error:
        raise typer.BadParameter(str(error), param_hint="--expect") from None
    signers = receive.load_signers(allowed_signers)
    results, is_all_ok = [], True
    for path in bundles:
        result = receive.verify(path, allowed_signers=signers, expect=expected)
        is_all_ok = is_all_ok and result.ok
        if as_json:
            results.append({"path": str(path), **result.to_dict()})
        else:
            print(_format_result(path, result, OutputFormat.from_stream(sys.stdout)))
    if as_json:
        print(json.dumps({"ok": is_all_ok, "bundles": results}, indent=2))
    if not is_all_ok:
        raise typer.Exit(1)


def _format_result(path: Path, result: receive.Verification, output_format: OutputFormat) -> str:
    writer = TerminalWriter(output_format)
    symbol, symbol_style = ("✓", "bold green") if result.ok else ("✗", "bold red")
    outcome = f"{path}: {result.reason}" if result.reason else str(path)
    writer.write_text(outcome, prefix=f"{symbol} {result.state:<8}", prefix_style=symbol_style)
    if result.digest:
        writer.write_unwrapped(result.digest, indent=2, prefix="digest  ")
        writer.write_unwrapped(f"{result.signer} ({result.principal or 'unknown'})", indent=2, prefix="signer  ")
    for field_path in result.secrets:
        writer.write_unwrapped(field_path, indent=2, prefix="secret  ")
    return str(writer)
