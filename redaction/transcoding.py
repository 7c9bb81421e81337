"""Conversion of a stream to UTF-8 for the scanner, and of the redacted result back to the input's encoding."""

import codecs
import re
from collections.abc import Callable, Collection, Generator, Iterable, Iterator

from redaction.decoding import detect_encoding, normalize_encoding
from redaction.lazy import compile_lazily
from redaction.limits import ENCODING_SAMPLE_BYTES
from redaction.rules.encodings import UNDECODABLE_MARK
from redaction.values import encode_text

_ERROR_HANDLER = "redaction.mark"
# In UTF-16 output: a run of single-byte text, or a run of UTF-16 text that starts at either byte of a character.
_EMBEDDED_TEXT = compile_lazily(r"(?P<narrow>[\t\n\r -~]{12,})|(?:\x00[ -~]){8,}")


def _mark_undecodable(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "".join(f"{UNDECODABLE_MARK}{byte:02x}" for byte in error.object[error.start : error.end]), error.end


codecs.register_error(_ERROR_HANDLER, _mark_undecodable)


class Transcoder:
    """Converts one stream. Bytes that do not decode are marked, so that the scanner withholds them.

    If `encoding` is None, it is detected at the first line that is not ASCII, and `expected_words` resolve ambiguity.
    """

    def __init__(self, encoding: str | None, expected_words: Collection[str]) -> None:
        self.encoding = encoding
        self._expected_words = expected_words

    def decode_chunks(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Yield `chunks` in UTF-8. An empty chunk, which signals a pause, is passed on."""
        remaining = iter(chunks)
        if self.encoding:
            head = b""
            while len(head) < len(codecs.BOM_UTF32) and (chunk := next(remaining, None)) is not None:
                head += chunk
            self.encoding = normalize_encoding(self.encoding, head)
        else:
            head = yield from self._detect_encoding(remaining)
        decoder = codecs.getincrementaldecoder(self.encoding or "utf-8")(_ERROR_HANDLER)
        yield from filter(None, [encode_text(decoder.decode(head))])
        for chunk in remaining:
            is_unchanged = self.encoding == "utf-8" and chunk.isascii() and not decoder.getstate()[0]
            yield chunk if is_unchanged else encode_text(decoder.decode(chunk))
        yield from filter(None, [encode_text(decoder.decode(b"", final=True))])

    def encode_chunks(self, chunks: Iterable[bytes], redact: Callable[[bytes], bytes]) -> Iterator[bytes]:
        """Yield the UTF-8 `chunks` in the input's encoding. `redact` handles other encodings embedded in UTF-16."""
        encoder = None
        for chunk in chunks:
            if self.encoding is None or self.encoding == "utf-8":
                yield chunk
                continue
            encoder = encoder or codecs.getincrementalencoder(self.encoding)("replace")
            encoded = encoder.encode(chunk.decode(errors="ignore"))
            yield _redact_embedded_text(encoded, self.encoding, redact) if "utf-16" in self.encoding else encoded

    def _detect_encoding(self, chunks: Iterator[bytes]) -> Generator[bytes, None, bytes]:
        """Pass on the leading ASCII lines, set `encoding` from the next chunk, and return that chunk."""
        pending, is_first = b"", True
        for chunk in chunks:
            pending += chunk
            if not chunk:
                yield chunk
            elif b"\n" in chunk or len(pending) >= ENCODING_SAMPLE_BYTES:
                if not pending.isascii() or (is_first and b"\0" in pending):
                    break
                yield pending
                pending, is_first = b"", False
        encoding = detect_encoding(pending, self._expected_words) or "utf-8"
        self.encoding = encoding if is_first or not encoding.startswith("utf-") else "utf-8"
        return pending


def _redact_embedded_text(encoded: bytes, encoding: str, redact: Callable[[bytes], bytes]) -> bytes:
    """Redact what another program appended to a UTF-16 log. It decodes as CJK characters, but is readable as bytes."""
    aligned_parity = 0 if encoding.endswith("-be") else 1

    def replace_run(run: re.Match[bytes]) -> bytes:
        if not run["narrow"] and run.start() % 2 == aligned_parity:
            return run[0]
        redacted = redact(run[0])
        return redacted + b" " * ((len(redacted) - len(run[0])) % 2)

    return _EMBEDDED_TEXT.sub(replace_run, encoded)
