"""Parse and evaluate the ALLOWED SIGNERS format of ssh-keygen(1)."""

import base64
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import NamedTuple

from bundler.archive.sshsig import NAMESPACE, split_fields
from bundler.errors import BundleError

_FIELD = r'(?:"[^"]*"|[^\s"])+'
_OPTION = r'(?:"[^"]*"|[^,"])+'
_KEY_TYPES = ("ssh-", "ecdsa-", "sk-")
_TIME_FORMATS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


class AllowedSigner(NamedTuple):
    """One line of an allowed-signers file."""

    principals: str
    key: bytes
    is_authority: bool = False
    namespaces: str = "*"
    valid_after: float = float("-inf")
    valid_before: float = float("inf")

    def get_rejection_reason(self, now: float) -> str | None:
        """Return why this line does not authorize its key at the epoch time `now`, or None if it does."""
        if self.is_authority:
            return "the signer is listed only as a certificate authority"
        if not _matches_pattern_list(NAMESPACE, self.namespaces):
            return f"the signer is listed, but not for the namespace {NAMESPACE}"
        if now < self.valid_after:
            return "the signer's key is not valid yet"
        return "the signer's key has expired" if now > self.valid_before else None


class SignerTrust(NamedTuple):
    """The name of a trusted signer, or the reason why the signer is not trusted."""

    principal: str | None = None
    rejection_reason: str | None = None


def match_allowed_signer(signers: Sequence[AllowedSigner], key: bytes, now: float) -> SignerTrust:
    """Find the line of `signers` that authorizes `key`. `now` is the receiver's time: a bundle's own is not trusted."""
    rejection_reason = "the signer is not among the allowed signers"
    for signer in signers:
        if signer.key == key:
            if (reason := signer.get_rejection_reason(now)) is None:
                return SignerTrust(principal=signer.principals)
            rejection_reason = reason
    return SignerTrust(rejection_reason=rejection_reason)


def parse_signers(text: str) -> list[AllowedSigner]:
    """Parse the allowed-signers file `text`. Raises `BundleError` for an invalid line, as skipping an option could
    widen trust.
    """
    if "PRIVATE KEY-----" in text:
        raise BundleError("this is a private key; each line should be `NAME ssh-ed25519 PUBLIC-KEY`")
    signers = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and not line.startswith("#"):
            try:
                signers.append(_parse_line(line))
            except BundleError as error:
                raise BundleError(f"line {number}: {error}") from None
    return signers


def _parse_line(line: str) -> AllowedSigner:
    principals, *rest = re.findall(_FIELD, line) or [""]
    if principals.startswith(_KEY_TYPES) and rest and rest[0].startswith("AAAA"):
        raise BundleError("a public key with no name; put the signer's name before it")
    options = rest.pop(0) if rest and not rest[0].startswith(_KEY_TYPES) else ""
    try:
        key_type, encoded, *_comment = rest
        key = base64.b64decode(encoded, validate=True)
        if split_fields(key)[:1] != [key_type.encode()]:
            raise ValueError
    except ValueError:
        raise BundleError("expected `NAME [OPTIONS] KEY-TYPE PUBLIC-KEY`") from None
    signer = AllowedSigner(principals.strip('"'), key)
    parsed_options = [option.partition("=") for option in re.findall(_OPTION, options)]
    if len({name.lower() for name, _, _ in parsed_options}) < len(parsed_options):
        raise BundleError("an option is given twice")
    for name, _, value in parsed_options:
        signer = _apply_option(signer, name.lower(), value.strip('"'))
    return signer


def _apply_option(signer: AllowedSigner, name: str, value: str) -> AllowedSigner:
    match name:
        case "cert-authority":
            return signer._replace(is_authority=True)
        case "namespaces":
            return signer._replace(namespaces=value)
        case "valid-after":
            return signer._replace(valid_after=_parse_timestamp(value))
        case "valid-before":
            return signer._replace(valid_before=_parse_timestamp(value))
    raise BundleError("unknown option; the options are cert-authority, namespaces, valid-after and valid-before")


def _parse_timestamp(value: str) -> float:
    digits = value.upper().removesuffix("Z")
    try:
        timestamp = datetime.strptime(digits, _TIME_FORMATS[len(digits)])
        return (timestamp if len(digits) == len(value) else timestamp.replace(tzinfo=UTC)).timestamp()
    except KeyError, ValueError, OverflowError, OSError:
        raise BundleError("a time must be YYYYMMDD or YYYYMMDDHHMM[SS], with Z after it for UTC") from None


def _matches_pattern_list(name: str, patterns: str) -> bool:
    """Match an OpenSSH pattern list: only `*` and `?` are special, and a matching `!pattern` overrides the others."""
    listed = patterns.replace("[", "[[]").split(",")
    matching_patterns = [pattern for pattern in listed if fnmatchcase(name, pattern.removeprefix("!"))]
    return bool(matching_patterns) and not any(pattern.startswith("!") for pattern in matching_patterns)
