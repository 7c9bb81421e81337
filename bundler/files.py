"""Reads that accept only regular files, and atomic writes."""

import errno
import io
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from bundler.errors import BundleError

PathLike = str | os.PathLike[str]
Source = Path | bytes
"""A log: its path, or its content if a host holds it only in memory."""

_NON_BLOCKING = getattr(os, "O_NONBLOCK", 0)


def open_regular(path: PathLike) -> io.BufferedReader:
    """Open the regular file `path`. Raises `OSError` for a FIFO or a device, without blocking."""
    return io.BufferedReader(_open_unbuffered(path))


def _open_unbuffered(path: PathLike) -> io.FileIO:
    mode = os.stat(path).st_mode
    if not stat.S_ISREG(mode):
        raise OSError(errno.EINVAL, "Is a directory" if stat.S_ISDIR(mode) else "Not a regular file")
    # O_NONBLOCK covers a file that is swapped for a FIFO after the check.
    return io.FileIO(os.fspath(path), opener=lambda name, flags: os.open(name, flags | _NON_BLOCKING))


def read_bytes(path: PathLike, limit: int) -> bytes:
    """Read the regular file `path`. Raises `OSError` if it is unreadable or larger than `limit` bytes."""
    with _open_unbuffered(path) as file:
        size = os.fstat(file.fileno()).st_size
        if size > limit:
            raise OSError(errno.EFBIG, f"Larger than the limit of {limit:,} bytes")
        return file.read()


def open_source(source: Source) -> BinaryIO:
    """Open `source` for binary reading. Raises `OSError` as `open_regular` does."""
    return io.BytesIO(source) if isinstance(source, bytes) else open_regular(source)


def make_file_error(action: str, source: Source, error: OSError) -> BundleError:
    """Return the `BundleError` for `error`, in the form `{action} {source}: no such file or directory`."""
    path = "(in memory)" if isinstance(source, bytes) else source
    return BundleError(f"{action} {path}: {describe_os_error(error)}")


def describe_os_error(error: OSError) -> str:
    """Return the message of `error` without its path, starting in lower case."""
    reason = error.strerror or "the system gave no reason"
    return reason[0].lower() + reason[1:]


def write_new_file(path: Path, data: bytes) -> None:
    """Write `data` to `path` atomically, with mode 0600. Raises `OSError`, such as `FileExistsError`."""
    if _write_with_tmpfile(path, data):
        return
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
        _link_without_overwrite(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _write_with_tmpfile(path: Path, data: bytes) -> bool:
    """Write through `O_TMPFILE`, so that a kill leaves no partial file. Return False if that fails."""
    if not hasattr(os, "O_TMPFILE"):
        return False
    try:
        with open(os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600), "wb") as file:
            file.write(data)
            file.flush()
            # Without a `src_dir_fd`, Python would link the entry in /proc and not the file behind it.
            os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno())
    except OSError:
        return False
    return True


def _link_without_overwrite(partial: Path, path: Path) -> None:
    try:
        os.link(partial, path)  # unlike a rename, a link never replaces
    except FileExistsError:
        raise
    except OSError:  # FAT and some network file systems have no hard links
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, "File exists") from None
        os.rename(partial, path)


def iter_ancestors(directory: Path) -> Iterator[Path]:
    """Yield `directory` and then each of its parents."""
    yield directory
    yield from directory.parents
