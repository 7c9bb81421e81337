"""Write format 1: compress the document, sign the manifest and zip the members."""

import hashlib
import io
import json
import stat
import zipfile
from typing import NamedTuple

import zstandard
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bundler.archive import sshsig
from bundler.archive.members import DOCUMENT, FORMAT, MANIFEST, SIGNATURE, SUMMARY
from bundler.version import VERSION

_UNIX = 3


class PackedBundle(NamedTuple):
    """The bytes of a bundle's zip, and its digest."""

    data: bytes
    digest: str
    """The SHA-256 of the manifest. It identifies the bundle independently of the zip encoding."""


def pack_bundle(document: bytes, summary: str, key: Ed25519PrivateKey | None = None) -> PackedBundle:
    """Pack `document` and `summary`, signed with `key`.

    The default key is generated and discarded, because a persistent key would link a user's reports.
    """
    contents = {SUMMARY: summary.encode(), DOCUMENT: zstandard.compress(document)}
    members = [
        {"name": name, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()} for name, data in contents.items()
    ]
    manifest = json.dumps({"format": FORMAT, "tool_version": VERSION, "members": members}, indent=2).encode() + b"\n"
    signature = sshsig.sign_message(manifest, key or Ed25519PrivateKey.generate())
    data = _build_zip(
        {SUMMARY: contents[SUMMARY], MANIFEST: manifest, SIGNATURE: signature, DOCUMENT: contents[DOCUMENT]}
    )
    return PackedBundle(data, hashlib.sha256(manifest).hexdigest())


def _build_zip(members: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            entry = zipfile.ZipInfo(name)  # dated 1980, because local time would reveal the time zone
            entry.create_system = _UNIX
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, data)
    return buffer.getvalue()
