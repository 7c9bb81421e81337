"""Verify a bundle's signature and digests. This module does no I/O.

1. Nothing is read or expanded past a limit, whatever size the file declares.
2. Before the signature is checked, only the manifest's format number is used, and only to reject the bundle.
3. The contents are parsed only after their digests match the signed manifest.
4. The bundle has exactly the four members of its format. File-manager metadata is never read.
5. Every failure is a `BundleError`, and none quotes the file.
"""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from bundler.archive import sshsig, strict_json
from bundler.archive.document import decompress_document, validate_json
from bundler.archive.members import (
    DOCUMENT,
    FORMAT,
    MANIFEST,
    MAX_MEMBER_BYTES,
    SIGNATURE,
    SUMMARY,
    make_added_member_error,
)
from bundler.errors import BundleError
from bundler.model.manifest import Manifest, Member


class Container(Protocol):
    """A zip or a directory."""

    @property
    def paths(self) -> Mapping[str, object]:
        """The files of the bundle, keyed by member name. The manifest is always present."""

    def read(self, name: str) -> bytes:
        """Return the member `name`. Raises `BundleError` if it exceeds its size limit."""


class SignedContents(NamedTuple):
    """The members of a bundle after signature and digest verification, before parsing."""

    digest: str
    signer: bytes
    """The public key, in SSH wire format."""
    tool_version: str
    summary: str
    document: bytes


def verify_container(container: Container) -> SignedContents:
    """Verify the signature and digests of `container`. Raises `BundleError` if a check fails."""
    manifest_bytes = container.read(MANIFEST)
    _check_format(manifest_bytes)
    _check_member_names(container.paths)
    signer = sshsig.verify_signature(manifest_bytes, container.read(SIGNATURE))
    manifest = validate_json(Manifest, manifest_bytes, MANIFEST)
    contents: dict[str, bytes] = {member.name: _read_listed_member(container, member) for member in manifest.members}
    if len(contents) < len(manifest.members):
        raise BundleError(f"{MANIFEST} lists one member twice")
    try:
        summary = contents[SUMMARY].decode()
    except UnicodeDecodeError:
        raise BundleError(f"{SUMMARY} is not UTF-8") from None
    digest = hashlib.sha256(manifest_bytes).hexdigest()
    return SignedContents(digest, signer, manifest.tool_version, summary, decompress_document(contents[DOCUMENT]))


def _check_format(manifest: bytes) -> None:
    """Check the format number first, as a newer format may have other members or another signature type."""
    fields = strict_json.load_json(manifest, MANIFEST)
    number = fields.get("format") if isinstance(fields, dict) else None
    if type(number) is not int or number < 1:
        raise BundleError(f"not a bundle: its {MANIFEST} names no bundle format")
    if number > FORMAT:
        raise BundleError(f"it has a newer format than {FORMAT}: upgrade pi-bundle to read it")


def _check_member_names(present: Mapping[str, object]) -> None:
    for name in MAX_MEMBER_BYTES:
        if name not in present:
            raise BundleError(f"{name} is missing")
    if len(present) > len(MAX_MEMBER_BYTES):
        raise make_added_member_error()


def _read_listed_member(container: Container, member: Member) -> bytes:
    data = container.read(member.name)
    if len(data) != member.size or hashlib.sha256(data).hexdigest() != member.sha256:
        raise BundleError(f"{member.name} was changed after signing")
    return data
