"""Ed25519 signatures in OpenSSH's SSHSIG format, compatible with `ssh-keygen -Y`."""

import base64
import hashlib
import re

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from bundler.errors import BundleError

NAMESPACE = "pi-bundle"
KEY_TYPE = b"ssh-ed25519"
_MAGIC = b"SSHSIG"
_PREAMBLE = _MAGIC + (1).to_bytes(4)
_BEGIN, _END = b"-----BEGIN SSH SIGNATURE-----\n", b"-----END SSH SIGNATURE-----\n"
_LINE_WIDTH = 70


def sign_message(message: bytes, key: Ed25519PrivateKey) -> bytes:
    """Return the armored signature of `message` with `key`."""
    signature = _join_fields(KEY_TYPE, key.sign(_build_signed_data(message, b"sha512")))
    blob = _PREAMBLE + _join_fields(encode_public_key(key), NAMESPACE.encode(), b"", b"sha512", signature)
    text = base64.b64encode(blob)
    lines = (text[start : start + _LINE_WIDTH] + b"\n" for start in range(0, len(text), _LINE_WIDTH))
    return _BEGIN + b"".join(lines) + _END


def verify_signature(message: bytes, armored: bytes) -> bytes:
    """Return the signer's public key in SSH wire format. Raises `BundleError` unless `armored` is a valid signature of
    `message`.
    """
    try:
        signer, namespace, reserved, algorithm, signature = split_fields(_decode_armor(armored))
        if not signer.startswith(_join_fields(KEY_TYPE)):
            raise BundleError("the signature was not made with an Ed25519 key")
        if namespace != NAMESPACE.encode():
            raise BundleError(f"the signature was made for another purpose: its namespace is not {NAMESPACE}")
        _, public_key = split_fields(signer)
        signature_type, raw_signature = split_fields(signature)
        if reserved or signature_type != KEY_TYPE or algorithm not in (b"sha256", b"sha512"):
            raise ValueError
        Ed25519PublicKey.from_public_bytes(public_key).verify(raw_signature, _build_signed_data(message, algorithm))
    except ValueError:
        raise BundleError("the signature file is corrupt") from None
    except InvalidSignature:
        raise BundleError("the signature does not match the manifest: one of them was changed") from None
    return signer


def encode_public_key(key: Ed25519PrivateKey) -> bytes:
    """Return the public key of `key` in SSH wire format."""
    return _join_fields(KEY_TYPE, key.public_key().public_bytes_raw())


def compute_key_fingerprint(blob: bytes) -> str:
    """Return the fingerprint of the public key `blob`, as `ssh-keygen -l` prints it."""
    return "SHA256:" + base64.b64encode(hashlib.sha256(blob).digest()).decode().rstrip("=")


def _build_signed_data(message: bytes, algorithm: bytes) -> bytes:
    return _MAGIC + _join_fields(NAMESPACE.encode(), b"", algorithm, hashlib.new(algorithm.decode(), message).digest())


def _decode_armor(armored: bytes) -> bytes:
    if armored.startswith(_BEGIN.replace(b"\n", b"\r\n")):
        raise BundleError("its line endings were converted to CRLF after signing, as Git does; use the original zip")
    match = re.fullmatch(_BEGIN + rb"((?:[A-Za-z0-9+/=]+\n)+)" + _END, armored)
    text = match[1].replace(b"\n", b"") if match else b""
    blob = base64.b64decode(text)
    # Base64 has spare bits, so a changed file could otherwise decode to the same signature.
    if base64.b64encode(blob) != text or not blob.startswith(_PREAMBLE):
        raise ValueError
    return blob.removeprefix(_PREAMBLE)


def _join_fields(*fields: bytes) -> bytes:
    return b"".join(len(field).to_bytes(4) + field for field in fields)


def split_fields(data: bytes) -> list[bytes]:
    """Split `data` into the length-prefixed fields of the SSH wire format. Raises `ValueError` if one is truncated."""
    fields, end = [], 0
    while end < len(data):
        start = end + 4
        end = start + int.from_bytes(data[end:start])
        if end > len(data):
            raise ValueError
        fields.append(data[start:end])
    return fields
