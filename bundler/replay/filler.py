"""Generate placeholder content of the recorded sizes."""

import base64
import re
import struct
import zlib
from collections.abc import Iterable
from typing import Any

from bundler.limits import MAX_BLOCK_BYTES, MAX_FILLER_BYTES
from bundler.model.entries import Content, ToolCall

_MIN_BLOCK_CHARS = 16
_ARGUMENTS_OVERHEAD = len('{"filler":""}')
_WINDOWS_DEVICE_NAME = r"(?i)(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)"

type Json = dict[str, Any]


def sanitize_name(name: str) -> str:
    """Convert `name` to a file name that is valid on every platform. The result is also a valid tool or skill name."""
    sanitized = re.sub(r"[^\w.-]|\.(?=\.|$)", "_", name[:60]) or "_"
    return f"_{sanitized}" if re.match(_WINDOWS_DEVICE_NAME, sanitized) else sanitized


class Filler:
    """Generates at most `budget` bytes in total, so that the sizes in an untrusted bundle cannot fill the disk.

    Once the budget is spent, each block is truncated to `_MIN_BLOCK_CHARS`.
    """

    def __init__(self, budget: int = MAX_FILLER_BYTES) -> None:
        self._remaining_bytes = budget

    def make_text(self, size: int, equality_id: int | None = None) -> str:
        """Return `size` characters. Two texts are equal if their `size` and `equality_id` are equal."""
        size = self._reserve_bytes(size)
        word = f"filler{equality_id or ''} "
        return (word * (size // len(word) + 1))[:size]

    def make_blocks(self, blocks: Iterable[Content | ToolCall], equality_id: int | None = None) -> list[Json]:
        """Convert `blocks` to Pi's content blocks. `equality_id` is passed to `make_text`."""
        return [
            self._make_tool_call(block) if isinstance(block, ToolCall) else self._make_content(block, equality_id)
            for block in blocks
            if block.type != "other"
        ]

    def _make_tool_call(self, call: ToolCall) -> Json:
        """Convert `call` to a `toolCall` block whose arguments have the recorded size."""
        text = self.make_text(max(call.size - _ARGUMENTS_OVERHEAD, 0), call.same)
        arguments = {"filler": text} if call.arguments_are_object else text
        return {"type": "toolCall", "id": call.id, "name": call.tool, "arguments": arguments}

    def _make_content(self, block: Content, equality_id: int | None) -> Json:
        if block.type == "image":
            return {"type": "image", "mimeType": "image/png", "data": base64.b64encode(self._make_png(block)).decode()}
        signature = {f"{block.type}Signature": "filler"} if block.signed else {}
        return {"type": block.type, block.type: self.make_text(block.size, equality_id), **signature}

    def _make_png(self, image: Content) -> bytes:
        """Return a black 1-bit PNG with the dimensions of `image`, padded to its recorded size."""
        width, height = image.width or 1, image.height or 1
        pixel_bytes = (1 + (width + 7) // 8) * height
        if self._reserve_bytes(pixel_bytes) < pixel_bytes:
            width, height, pixel_bytes = 1, 1, 2
        start = b"\x89PNG\r\n\x1a\n" + _make_png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
        start += _make_png_chunk(b"IDAT", zlib.compress(bytes(pixel_bytes)))
        end = _make_png_chunk(b"IEND", b"")
        padding = self._reserve_bytes(max(image.size - len(start) - 2 * len(end), 0))
        return start + _make_png_chunk(b"fiLl", bytes(padding)) + end

    def _reserve_bytes(self, size: int) -> int:
        size = min(size, MAX_BLOCK_BYTES, max(self._remaining_bytes, _MIN_BLOCK_CHARS))
        self._remaining_bytes -= size
        return size


def _make_png_chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
