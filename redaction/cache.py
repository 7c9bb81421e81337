"""The files in the user's cache directory. They must not contain a secret, and an I/O error is only a cache miss."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def read_cache_entry(name: str, key: object) -> bytes | None:
    """Return the content that is stored as `name` for `key`, or None if it is missing, outdated or corrupt."""
    with suppress(OSError, RuntimeError):
        if (path := _get_entry_path(name)).is_file():
            stored = path.read_bytes()
            checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == _compute_checksum(key, content):
                return content
    return None


def write_cache_entry(name: str, key: object, content: bytes) -> None:
    """Store `content` as `name` for `key`. Only digests of `name` and of the `repr` of `key` are stored.

    Each `name` has one file, so the cache does not grow when `key` changes. The write need not be atomic, because a
    partial file fails its checksum.
    """
    with suppress(OSError, RuntimeError):
        path = _get_entry_path(name)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(_compute_checksum(key, content) + content)


def _get_entry_path(name: str) -> Path:
    """Raises `RuntimeError` if the user has no home directory."""
    file_name = hashlib.sha256(ascii(name).encode()).hexdigest()[:32]
    return platformdirs.user_cache_path("pi-bundle", appauthor=False) / file_name


def _compute_checksum(key: object, content: bytes) -> bytes:
    checksum = hashlib.sha256(ascii(key).encode())
    checksum.update(content)
    return checksum.digest()
