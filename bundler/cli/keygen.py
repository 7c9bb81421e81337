"""`pi-bundle keygen`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from bundler.archive.keys import format_public_key, get_public_key_path, write_key_pair
from bundler.archive.sshsig import NAMESPACE, compute_key_fingerprint, encode_public_key
from bundler.errors import BundleError
from bundler.limits import MAX_KEY_BYTES
from bundler.text import escape_control_characters
from redaction.decoding import decode_bytes

DEFAULT_FILE = Path("pi-bundle-key")


def keygen(
    file: Annotated[Path | None, typer.Argument(help="The private key's path.", show_default=str(DEFAULT_FILE))] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="The same as FILE.")] = None,
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="The signer's name in the allowed-signers line.")
    ] = "pi-bundle",
    passphrase: Annotated[
        bool, typer.Option("--passphrase", help="Encrypt the key. Asks on a terminal, or else reads a line of stdin.")
    ] = False,
) -> None:
    """Generate an OpenSSH Ed25519 key for `collect --key`, and print its line for `verify --allowed-signers`."""
    if file and output:
        raise typer.BadParameter("it cannot be combined with FILE", param_hint="--output")
    if not name or not name.isprintable() or set(name) & set(' "#'):
        raise typer.BadParameter("it cannot be empty or contain a space, a quote or #", param_hint="--name")
    path = file or output or DEFAULT_FILE
    for key_path in (path, get_public_key_path(path)):  # checked before the passphrase prompt
        if os.path.lexists(key_path):
            raise BundleError(f"{key_path} exists; keygen never overwrites a file")
    key = write_key_pair(path, _read_passphrase() if passphrase else "")
    notes = [
        f"Private key  {path} (keep it out of version control; sign with `collect --key`)",
        f"Public key   {get_public_key_path(path)} ({compute_key_fingerprint(encode_public_key(key))})",
        "Add this line to the receiver's allowed-signers file:",
    ]
    print(*map(escape_control_characters, notes), sep="\n", file=sys.stderr)
    print(f'{name} namespaces="{NAMESPACE}" {format_public_key(key)}')


def _read_passphrase() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Passphrase", hide_input=True, confirmation_prompt=True, err=True))
    if line := decode_bytes(sys.stdin.buffer.readline(MAX_KEY_BYTES)).rstrip("\r\n"):
        return line
    raise BundleError("--passphrase: stdin has no passphrase")
