"""Opening text that may be compressed, or in another encoding than UTF-8."""

import codecs
import errno
import io
from collections.abc import Buffer, Iterable
from contextlib import ExitStack
from importlib import import_module
from typing import BinaryIO, NamedTuple

from bundler.files import Source, open_source
from bundler.limits import KIB, MAX_CONVERTED_LOG_BYTES, MIB
from redaction.decoding import detect_encoding

HEAD_BYTES = 64 * KIB

type _Signatures = dict[str, tuple[bytes, ...]]

# Each name is a module of the `compression` package.
_COMPRESSION_SIGNATURES: _Signatures = {
    "gzip": (b"\x1f\x8b",),
    "bz2": tuple(b"BZh%d%s" % (level, block) for level in range(1, 10) for block in (b"1AY&SY", b"\x17rE8P")),
    "lzma": (b"\xfd7zXZ\0",),
    "zstd": (b"\x28\xb5\x2f\xfd", *(b"%c\x2a\x4d\x18" % skippable for skippable in range(0x50, 0x60))),
}
# Other binary formats are recognized by their NUL bytes. These are named, or can be mistaken for text.
_BINARY_SIGNATURES: _Signatures = {
    "a zip archive": (b"PK\x03\x04", b"PK\x05\x06"),
    "a 7-Zip archive": (b"7z\xbc\xaf",),
    "a RAR archive": (b"Rar!\x1a\x07",),
    "an LZ4 file": (b"\x04\x22\x4d\x18",),
    "a PDF document": (b"%PDF-",),
    "an image": (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"),
    "an executable or a core dump": (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ\x90\0", b"MZx\0"),
    "an SQLite database": (b"SQLite format 3\0",),
    "a systemd journal": (b"LPKSHHRH",),
    "a Windows event log": (b"ElfFile\0",),
}
_SIGNATURES_AT_OFFSET: dict[int, _Signatures] = {
    0: _BINARY_SIGNATURES,
    8: {"an image": (b"WEBPVP8",)},
    257: {"a tar archive": (b"ustar\0", b"ustar  \0")},
}


class BinaryInputError(OSError):
    """The input is not text. `strerror` names its type."""

    def __init__(self, description: str) -> None:
        super().__init__(errno.EINVAL, f"Not text: it is {description}")


class Utf8Input(NamedTuple):
    """An open, seekable input in UTF-8, and the encoding that it was stored in."""

    file: BinaryIO
    """Positioned after a byte order mark, if there is one."""
    encoding: str
    has_byte_order_mark: bool


class DecompressingReader:
    """Reads `file`, which may be a pipe, and decompresses it if it is gzip, bzip2, xz or zstd.

    Damaged compressed data ends the stream and sets `is_truncated`.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.compression: str | None = None
        self.is_truncated = False
        self.is_corrupt = False
        """The compressed data is invalid, and does not merely end early."""
        self.head = self._unread = _read_available(file, HEAD_BYTES)
        """The first bytes of the decompressed data."""
        if compression := identify_compression(self.head):
            self.compression = compression
            compressed = _PrefixedReader(self.head, file)
            self._file = import_module(f"compression.{compression}").open(io.BufferedReader(compressed))
            self._unread = b""
            self.head = self._unread = self.read1(HEAD_BYTES)

    def read1(self, size: int) -> bytes:
        """Return up to `size` bytes, without waiting for more than are available."""
        if self._unread:
            data, self._unread = self._unread[:size], self._unread[size:]
            return data
        if not self.compression:
            return _read_available(self._file, size)
        try:
            return b"" if self.is_truncated else _read_available(self._file, size)
        except Exception as error:  # each of the four modules has its own error types
            self.is_truncated, self.is_corrupt = True, not isinstance(error, EOFError)
            return b""

    def validate_text(self, encoding: str | None = None) -> None:
        """Raise `BinaryInputError` if the input is a known binary format or, unless `encoding` is given, not text."""
        if description := identify_binary_format(self.head):
            raise BinaryInputError(description)
        if identify_compression(self.head):
            raise BinaryInputError("compressed more than once")
        if not encoding and b"\0" in self.head and not detect_encoding(self.head):
            raise BinaryInputError("binary data")


class _PrefixedReader(io.RawIOBase):
    """Reads `prefix` and then `file`. A pipe cannot seek back to the bytes that identified its format."""

    def __init__(self, prefix: bytes, file: BinaryIO) -> None:
        self._prefix = io.BytesIO(prefix)
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        data = self._prefix.read(len(view)) or _read_available(self._file, len(view))
        view[: len(data)] = data
        return len(data)


def open_utf8(source: Source) -> Utf8Input:
    """Open `source` as UTF-8. Its encoding is detected from its start.

    An uncompressed UTF-8 file is returned as it is, and may contain invalid bytes. Other input is converted in memory,
    so that no unredacted copy is written to disk. Raises `OSError`, also for more than `MAX_CONVERTED_LOG_BYTES` of
    converted text, and its subclass `BinaryInputError`, also for corrupt compressed data.
    """
    with ExitStack() as stack:
        file = stack.enter_context(open_source(source))
        reader = DecompressingReader(file)
        reader.validate_text()
        encoding = detect_encoding(reader.head) or "utf-8"
        if reader.compression or encoding != "utf-8":
            file = buffer_as_utf8(codecs.iterdecode(iter(lambda: reader.read1(MIB), b""), encoding, "replace"))
        else:
            stack.pop_all()
    if reader.is_corrupt:
        raise BinaryInputError(f"corrupt {reader.compression} data; decompress it and pass the readable part")
    file.seek(0)
    has_mark = file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8
    file.seek(len(codecs.BOM_UTF8) if has_mark else 0)
    return Utf8Input(file, encoding, has_mark)


def buffer_as_utf8(texts: Iterable[str]) -> BinaryIO:
    """Return an in-memory file of `texts`. Raises `OSError` above `MAX_CONVERTED_LOG_BYTES`."""
    converted = io.BytesIO()
    for text in texts:
        converted.write(text.encode(errors="replace"))
        if converted.tell() > MAX_CONVERTED_LOG_BYTES:
            raise OSError(errno.EFBIG, f"Larger than the limit of {MAX_CONVERTED_LOG_BYTES:,} bytes once decoded")
    converted.seek(0)
    return converted


def _read_available(file: BinaryIO, size: int) -> bytes:
    return file.read1(size) if isinstance(file, io.BufferedIOBase) else file.read(size)


def identify_compression(head: bytes) -> str | None:
    """Return the module of `compression` that reads a file that starts with `head`, or None."""
    return _match_signature(_COMPRESSION_SIGNATURES, head)


def identify_binary_format(head: bytes) -> str | None:
    """Return the type of a file that starts with `head`, such as `a tar archive`, or None if it is unknown."""
    matches = (_match_signature(signatures, head, offset) for offset, signatures in _SIGNATURES_AT_OFFSET.items())
    return next(filter(None, matches), None)


def _match_signature(signatures: _Signatures, head: bytes, offset: int = 0) -> str | None:
    return next((name for name, prefixes in signatures.items() if head.startswith(prefixes, offset)), None)
