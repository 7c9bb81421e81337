import base64
import struct

import pytest

from bundler.pi.session.images import get_decoded_size, read_pixel_size

WEBP = b"RIFF\0\0\0\0WEBP"
HEADERS = {
    "png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 8001, 600),
    "gif": b"GIF89a" + struct.pack("<HH", 8001, 600),
    "jpeg": b"\xff\xd8\xff\xe1\x10\x02" + b"\xc0" * 4096 + b"\xff\xff\xc2\0\x11\x08" + struct.pack(">HH", 600, 8001),
    "webp-lossy": WEBP + b"VP8 \0\0\0\0\0\0\0\x9d\x01\x2a" + struct.pack("<HH", 8001, 600),
    "webp-lossless": WEBP + b"VP8L\0\0\0\0\x2f" + struct.pack("<I", 8000 | 599 << 14),
    "webp-extended": WEBP + b"VP8X" + bytes(8) + (8000).to_bytes(3, "little") + (599).to_bytes(3, "little"),
}


@pytest.mark.parametrize("header", HEADERS.values(), ids=HEADERS)
def test_reads_the_size_from_the_header(header):
    for image in (header, header + bytes(1), header + bytes(1_000_001)):
        text = base64.b64encode(image).decode()
        assert (read_pixel_size(text), get_decoded_size(text)) == ((8001, 600), len(image))
    assert read_pixel_size(base64.b64encode(header[:-3]).decode()) is None


@pytest.mark.parametrize("text", ["", "a", "图片", "not an image"])
def test_non_image_has_no_pixel_size(text):
    assert read_pixel_size(text) is None
