"""The one place where the encoding of input bytes is determined."""

import codecs
import re
from collections.abc import Collection

from redaction.limits import ENCODING_SAMPLE_BYTES

# The encodings that programs write logs in. Without this list, a short sample often matches an obsolete code page.
_CANDIDATES = """
    utf_8 utf_16 utf_16_le utf_16_be utf_32 utf_32_le utf_32_be cp1250 cp1251 cp1252 cp932 cp949 cp950 euc_jp gb18030
"""


def detect_encoding(data: bytes, expected_words: Collection[str] = ()) -> str | None:
    """Return the name of the codec for `data`, or None if it is not text. The codec preserves a byte order mark.

    UTF-8 is the default, and charset-normalizer is imported only for other input. A short sample is valid in several
    encodings; the one that yields the most `expected_words` is preferred.
    """
    if _is_utf8(data):
        return "utf-8"
    from charset_normalizer import from_bytes

    matches = from_bytes(_select_sample(data), cp_isolation=_CANDIDATES.split(), preemptive_behaviour=False)
    best = max(matches, key=lambda match: sum(map(str(match).lower().__contains__, expected_words)), default=None)
    return None if best is None else normalize_encoding(best.encoding, data)


def normalize_encoding(encoding: str, head: bytes) -> str:
    """Return the codec for `encoding` that treats a byte order mark at the start of `head` as text.

    Raises `LookupError` if `encoding` is unknown.
    """
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    if name in ("utf-16", "utf-32"):
        return name + ("-be" if head.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le")
    return name


def decode_bytes(data: bytes, encoding: str | None = None) -> str:
    """Return `data` as text without a byte order mark. Bytes that are invalid in `encoding` become U+FFFD.

    By default, `encoding` is detected.
    """
    return data.decode(encoding or detect_encoding(data) or "utf-8", "replace").removeprefix("\ufeff")


def decode_argument(argument: str) -> str:
    """Return the text of a command-line `argument` that Python could not decode in the locale's encoding."""
    if not re.search("[\udc80-\udcff]", argument) or re.search("[\ud800-\udc7f\udd00-\udfff]", argument):
        return argument
    return decode_bytes(argument.encode(errors="surrogateescape"))


def _is_utf8(data: bytes) -> bool:
    """Tolerate what interrupted writes leave in a UTF-8 log: runs of NULs, and a minority of torn characters."""
    if b"\0" in data and b"\0" in re.sub(rb"\0{8,}", b"", data):
        return False
    if data.isascii():
        return True
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(data)
    error_count = text.count("\ufffd") - data.count("\ufffd".encode())
    return 2 * error_count <= len(text) - len(text.encode("ascii", "ignore"))


def _select_sample(data: bytes) -> bytes:
    """Return whole characters of `data`, without the ASCII lines, which are equal in all ASCII-based encodings."""
    if b"\0" in data:
        return data[: min(len(data) // 4 * 4 or len(data), ENCODING_SAMPLE_BYTES)]
    sample = b"".join(line for line in data.splitlines(keepends=True) if not line.isascii())
    return sample[: sample.rfind(b"\n", 0, ENCODING_SAMPLE_BYTES) + 1] or sample
