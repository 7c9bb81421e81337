"""Image size and dimensions, read from the header of base64 data."""

import binascii
import struct

_HEADER_CHARS = 512 * 1024  # EXIF metadata precedes the frame header of a JPEG
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def get_decoded_size(base64: str) -> int:
    """Return the decoded length of `base64` in bytes."""
    return max(0, len(base64) * 3 // 4 - base64[-2:].count("="))


def read_pixel_size(base64: str) -> tuple[int, int] | None:
    """Return the width and height of the PNG, GIF, JPEG or WebP image `base64`, or None."""
    try:
        data = binascii.a2b_base64(base64[:_HEADER_CHARS] + "==")
        if data.startswith(b"\x89PNG"):
            return struct.unpack_from(">II", data, 16)
        if data.startswith(b"GIF8"):
            return struct.unpack_from("<HH", data, 6)
        if data.startswith(b"\xff\xd8"):
            return _read_jpeg_size(data)
        return _read_webp_size(data) if data[8:12] == b"WEBP" else None
    except ValueError, struct.error:
        return None


def _read_jpeg_size(data: bytes) -> tuple[int, int]:
    position = 2
    while True:
        marker, length = struct.unpack_from(">xBH", data, position)
        if marker in _JPEG_FRAMES:
            height, width = struct.unpack_from(">HH", data, position + 5)
            return width, height
        position += 1 if marker == 0xFF else 2 + length


def _read_webp_size(data: bytes) -> tuple[int, int]:
    if data[12:16] == b"VP8X":
        width, height = struct.unpack_from("3s3s", data, 24)
        return int.from_bytes(width, "little") + 1, int.from_bytes(height, "little") + 1
    if data[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", data, 26)
    return width & 0x3FFF, height & 0x3FFF
