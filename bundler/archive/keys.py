"""Read and write signing keys in OpenSSH format."""

import base64
from collections.abc import Callable
from pathlib import Path

from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bundler.archive.sshsig import KEY_TYPE, encode_public_key
from bundler.errors import BundleError
from bundler.files import make_file_error, read_bytes, write_new_file
from bundler.limits import MAX_KEY_BYTES
from redaction.decoding import decode_bytes

_KEYGEN_HINT = "generate one with `pi-bundle keygen`"


def load_signing_key(path: Path | str, *, passphrase: Callable[[], str] | None = None) -> Ed25519PrivateKey:
    """Read the OpenSSH Ed25519 private key at `path`. `passphrase` is called only if the key is encrypted.

    Raises `BundleError` if the file is unreadable, has another key type or cannot be decrypted.
    """
    try:
        return _parse_private_key(decode_bytes(read_bytes(Path(path), MAX_KEY_BYTES)), passphrase)
    except OSError as error:
        raise make_file_error("key", Path(path), error) from None
    except BundleError as error:
        raise BundleError(f"key {path}: {error}") from None


def write_key_pair(path: Path, passphrase: str = "") -> Ed25519PrivateKey:
    """Write a new private key to `path`, encrypted with `passphrase` if it is not empty, and its public key to
    `path.pub`.

    Raises `BundleError`, and leaves neither file, if one exists or cannot be written.
    """
    key = Ed25519PrivateKey.generate()
    encryption = (
        serialization.BestAvailableEncryption(_encode_passphrase(passphrase))
        if passphrase
        else serialization.NoEncryption()
    )
    private = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, encryption)
    _create_key_file(path, private)
    try:
        _create_key_file(get_public_key_path(path), f"{format_public_key(key)}\n".encode())
    except BundleError:
        path.unlink()
        raise
    return key


def get_public_key_path(path: Path) -> Path:
    """Return the path of the public key for the private key at `path`."""
    return Path(f"{path}.pub")


def format_public_key(key: Ed25519PrivateKey) -> str:
    """Return the public key of `key` as a line of a `.pub` file."""
    return f"{KEY_TYPE.decode()} {base64.b64encode(encode_public_key(key)).decode()}"


def _create_key_file(path: Path, data: bytes) -> None:
    try:
        write_new_file(path, data)
    except OSError as error:
        raise make_file_error("cannot write", path, error) from None


def _parse_private_key(text: str, passphrase: Callable[[], str] | None) -> Ed25519PrivateKey:
    if "BEGIN OPENSSH PRIVATE KEY" not in text:
        if "PUBLIC KEY" in text or " AAAA" in text:
            raise BundleError("this is a public key; pass the private key, which has no .pub in its name")
        raise BundleError(f"not a private key in OpenSSH's format; {_KEYGEN_HINT}")
    try:
        key = _decrypt_private_key(text.encode(), passphrase)
    except UnsupportedAlgorithm:
        raise BundleError(f"a hardware key, or a type or cipher that is not supported; {_KEYGEN_HINT}") from None
    except ValueError:
        raise BundleError("the key is corrupt") from None
    if not isinstance(key, Ed25519PrivateKey):
        kind = type(key).__name__.removesuffix("PrivateKey").replace("EC", "ECDSA")
        raise BundleError(f"its type is {kind}, and bundles are signed with Ed25519; {_KEYGEN_HINT}")
    return key


def _decrypt_private_key(data: bytes, passphrase: Callable[[], str] | None) -> object:
    try:
        return serialization.load_ssh_private_key(data, None)
    except (TypeError, ValueError) as error:  # the class depends on the version of cryptography
        if "password" not in str(error):
            raise
    if passphrase is None:
        raise BundleError("it has a passphrase, which needs a terminal to enter; use an unencrypted key")
    try:
        return serialization.load_ssh_private_key(data, _encode_passphrase(passphrase()))
    except TypeError, ValueError, InvalidTag:
        raise BundleError("wrong passphrase") from None


def _encode_passphrase(passphrase: str) -> bytes:
    return passphrase.encode(errors="surrogateescape")
