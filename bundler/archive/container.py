"""Read the members of an untrusted zip in memory."""

import io
import stat
import struct
import zipfile
import zlib

from bundler.archive import members
from bundler.errors import BundleError
from bundler.limits import MAX_ARCHIVE_BYTES, MAX_ARCHIVE_ENTRIES
from bundler.text_input import identify_binary_format, identify_compression

_DIRECTORY_RECORD = b"PK\x01\x02"
_ENCRYPTED = 0x1
_LOCAL_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and of the extra field
_MAX_DESCRIPTOR_BYTES = 24
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, NotImplementedError, OverflowError)
_TEXT_TYPE_BY_PREFIX: dict[bytes | tuple[bytes, ...], str] = {
    (b"<!doctype", b"<!DOCTYPE", b"<html", b"<?xml"): "a web page; the download may have needed a login",
    b"version https://git-lfs": "a Git LFS pointer; fetch the file with `git lfs pull`",
    b'{"type":"session"': "a Pi session, which is private; make a bundle with `pi-bundle collect --session FILE`",
    (b"{", b"["): "JSON; pass the whole zip or its unpacked directory",
}


class ZipContainer:
    """The members of the zip in `data`, by name. Raises `BundleError` if `data` is not a well-formed bundle zip."""

    def __init__(self, data: bytes) -> None:
        _check_raw_bytes(data)
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(data))
        except _ZIP_ERRORS:
            raise BundleError("the zip is truncated or corrupt; download it again") from None
        entries = self._archive.infolist()
        if any(entry.file_size and entry.filename.endswith(("/", "\\")) for entry in entries):
            raise members.make_added_member_error()
        if any("\0" in entry.orig_filename for entry in entries):
            raise BundleError("a member's name contains a NUL character")
        self.paths = members.locate_members([entry.filename for entry in entries])
        _check_no_gaps(data, self._archive)

    def read(self, name: str) -> bytes:
        """Return the member `name`. Raises `BundleError` if it is too large, encrypted, corrupt or a link."""
        entry = self._archive.getinfo(self.paths[name])
        members.check_member_size(name, entry.file_size)
        if entry.flag_bits & _ENCRYPTED:
            raise BundleError("the zip has a password; unpack it and pass the directory")
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise BundleError(f"{name} is not a regular file")
        # zipfile limits the decompressed size only for deflate.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BundleError("the zip uses a method other than deflate; unpack it and pass the directory")
        try:
            with self._archive.open(entry) as member:
                # Reading one extra byte reaches EOF, where zipfile verifies the CRC, even if `file_size` is false.
                return member.read(entry.file_size + 1)
        except _ZIP_ERRORS:
            raise BundleError(f"{name} is corrupt in the zip") from None


def _check_raw_bytes(data: bytes) -> None:
    if len(data) > MAX_ARCHIVE_BYTES:
        raise BundleError(f"larger than the limit of {MAX_ARCHIVE_BYTES:,} bytes")
    if not data:
        raise BundleError("the file is empty")
    if not data.startswith(b"PK"):
        raise BundleError(f"not a bundle: it is {_describe_file_type(data)}")
    # zipfile builds an object for every record before anything can be checked.
    if data.count(_DIRECTORY_RECORD) > MAX_ARCHIVE_ENTRIES:
        raise members.make_entry_limit_error()


def _describe_file_type(data: bytes) -> str:
    if compression := identify_compression(data):
        return f"a {compression} file; pass the whole zip or its unpacked directory"
    text = data[:200].lstrip()
    text_types = (description for prefix, description in _TEXT_TYPE_BY_PREFIX.items() if text.startswith(prefix))
    return identify_binary_format(data) or next(text_types, "not a zip file")


def _check_no_gaps(data: bytes, archive: zipfile.ZipFile) -> None:
    """Reject data that the central directory omits: zipfile ignores it, but a streaming unzip extracts it."""
    end = 0
    for entry in sorted(archive.infolist(), key=lambda entry: entry.header_offset):
        start = entry.header_offset
        if not end <= start <= min(end + _MAX_DESCRIPTOR_BYTES, len(data) - _LOCAL_HEADER.size):
            raise _make_gap_error()
        end = start + _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack_from(data, start)) + entry.compress_size
    if not end <= archive.start_dir <= end + _MAX_DESCRIPTOR_BYTES:
        raise _make_gap_error()


def _make_gap_error() -> BundleError:
    return BundleError("the zip is corrupt, or contains data that its central directory does not list")
