"""Open or verify a received bundle. All commands that read a bundle use this module."""

import os
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bundler.archive.container import ZipContainer
from bundler.archive.directory import DirectoryContainer
from bundler.archive.document import parse_document
from bundler.archive.rescan import find_secret_fields
from bundler.archive.signers import AllowedSigner, SignerTrust, match_allowed_signer, parse_signers
from bundler.archive.sshsig import compute_key_fingerprint
from bundler.archive.verifier import SignedContents, verify_container
from bundler.errors import BundleError
from bundler.files import describe_os_error, make_file_error, read_bytes
from bundler.limits import MAX_ARCHIVE_BYTES, MAX_CONFIG_BYTES
from bundler.model.bundle import Bundle
from bundler.model.manifest import ValidState, VerificationState
from redaction.decoding import decode_bytes

MIN_DIGEST_DIGITS = 32  # 128 bits, enough to resist a second-preimage attack

type BundleSource = Path | str | bytes
"""The path of a zip or of an unpacked directory, or the bytes of a zip."""
type AllowedSigners = Path | str | Sequence[AllowedSigner]
"""The path of an allowed-signers file, or the result of `load_signers`."""


class ReceivedBundle(NamedTuple):
    """A bundle whose signature, digests and schema are valid."""

    bundle: Bundle
    digest: str
    state: ValidState
    signer: str
    """The fingerprint of the signing key, as `ssh-keygen -l` prints it."""
    principal: str | None
    """The signer's name in the allowed-signers file."""


class Verification(NamedTuple):
    """The result of `verify`. It is truthy if every check passed."""

    state: VerificationState
    reason: str | None = None
    """Why a check failed. An intact bundle has a reason if its signer is not an allowed signer."""
    digest: str | None = None
    signer: str | None = None
    principal: str | None = None
    bundle: Bundle | None = None
    secrets: tuple[str, ...] = ()
    """The paths of the fields that contain a secret."""

    @property
    def ok(self) -> bool:
        return self.reason is None

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, object]:
        """Return the result as JSON-compatible data, without `bundle`."""
        return {"ok": self.ok, **{name: value for name, value in self._asdict().items() if name != "bundle"}}


def verify(
    source: BundleSource, *, allowed_signers: AllowedSigners | None = None, expect: str | None = None
) -> Verification:
    """Check the signature, digests and schema of `source`, and scan it for secrets.

    `allowed_signers` lists the trusted keys. `expect` is the digest that the reporter quoted, or a prefix of at least
    32 digits. Raises `BundleError` only if one of these two is invalid: an invalid bundle is a result.
    """
    signers = load_signers(allowed_signers)
    expected = "" if expect is None else parse_digest_prefix(expect)
    try:
        signed = read_signed_contents(source)
        bundle = parse_document(signed.document, signed.tool_version)
    except BundleError as error:
        return Verification("invalid", str(error))
    digest, signer = signed.digest, compute_key_fingerprint(signed.signer)
    if not digest.startswith(expected):
        return Verification("invalid", "its digest is not the expected one: this is another bundle", digest, signer)
    try:
        secret_fields = find_secret_fields(bundle, signed.summary)
    except BundleError as error:
        return Verification("invalid", str(error), digest, signer)
    if secret_fields:
        reason = f"it contains a probable secret, in {secret_fields[0]}: do not post it"
        return Verification("invalid", reason, digest, signer, secrets=tuple(secret_fields))
    principal, rejection_reason = check_signer_trust(signed, signers)
    return Verification(
        "intact" if principal is None else "trusted", rejection_reason, digest, signer, principal, bundle
    )


def open_bundle(path: BundleSource, *, allowed_signers: AllowedSigners | None = None) -> ReceivedBundle:
    """Check the signature, digests and schema of the bundle at `path`, and match its signer against `allowed_signers`.

    Raises `BundleError` if a check fails. There is no scan for secrets: later releases add detectors, and must still
    open every bundle that an earlier release opened.
    """
    signers = load_signers(allowed_signers)
    try:
        signed = read_signed_contents(path)
        bundle = parse_document(signed.document, signed.tool_version)
    except BundleError as error:
        raise BundleError(str(error) if isinstance(path, bytes) else f"{path}: {error}") from None
    principal = check_signer_trust(signed, signers).principal
    state: ValidState = "intact" if principal is None else "trusted"
    return ReceivedBundle(bundle, signed.digest, state, compute_key_fingerprint(signed.signer), principal)


def read_signed_contents(source: BundleSource) -> SignedContents:
    """Return the verified, unparsed members of `source`. Raises `BundleError` if it is unreadable or invalid."""
    if isinstance(source, bytes):
        return verify_container(ZipContainer(source))
    if "\0" in str(source):
        raise BundleError("not a path; pass a zip's content as bytes")
    try:
        if os.path.isdir(source):
            return verify_container(DirectoryContainer(Path(source)))
        return verify_container(ZipContainer(read_bytes(Path(source), MAX_ARCHIVE_BYTES)))
    except OSError as error:
        raise BundleError(describe_os_error(error)) from None


def check_signer_trust(signed: SignedContents, signers: Sequence[AllowedSigner] | None) -> SignerTrust:
    """Match the signer of `signed` against `signers` at the current time. With None, the signer is unknown."""
    return SignerTrust() if signers is None else match_allowed_signer(signers, signed.signer, time.time())


def load_signers(source: AllowedSigners | None) -> Sequence[AllowedSigner] | None:
    """Parse `source` if it is a path, and otherwise return it. Raises `BundleError` if the file is unreadable or
    invalid.
    """
    if not isinstance(source, Path | str):
        return source
    try:
        return parse_signers(decode_bytes(read_bytes(Path(source), MAX_CONFIG_BYTES)))
    except OSError as error:
        raise make_file_error("allowed signers", Path(source), error) from None
    except BundleError as error:
        raise BundleError(f"allowed signers {source}: {error}") from None


def parse_digest_prefix(text: str) -> str:
    """Return the hexadecimal digits of a pasted digest. Raises `BundleError` unless `text` has 32 to 64 of them."""
    digits = text.strip().strip("`").lower().removeprefix("sha256:")
    if not re.fullmatch(f"[0-9a-f]{{{MIN_DIGEST_DIGITS},64}}", digits):
        raise BundleError(f"the expected digest must be {MIN_DIGEST_DIGITS} to 64 hexadecimal digits")
    return digits
