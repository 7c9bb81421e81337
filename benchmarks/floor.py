"""The lower bounds of `collect`, as a program: `python floor.py [SESSION DOCUMENT]`.

With no arguments, it uses each required library once, and imports nothing of this project. With a session and its
finished document, it also decodes that session, then validates, serializes and packs that document. It runs no
collector, redaction, rule or report.
"""

# ruff: noqa: E402
import gc

gc.disable()  # as the command does

import io
import zipfile
from pathlib import Path
from typing import Annotated

import msgspec
import typer
import zstandard
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pydantic import BaseModel


class Document(BaseModel):
    version: int


def main(paths: Annotated[list[Path] | None, typer.Argument()] = None) -> None:
    content = zstandard.compress(Document(**msgspec.json.decode('{"version": 1}')).model_dump_json().encode())
    with zipfile.ZipFile(io.BytesIO(), "w") as archive:
        archive.writestr("signature", Ed25519PrivateKey.generate().sign(content))
    if paths:
        pack_document(*paths)
    gc.freeze()


def pack_document(session: Path, document: Path) -> None:
    from bundler.archive.pack import pack_bundle
    from bundler.model.bundle import Bundle

    for line in session.read_bytes().splitlines():
        msgspec.json.decode(line)
    pack_bundle(Bundle.model_validate_json(document.read_bytes()).to_json().encode(), "")


typer.run(main)
