"""Phrase search in user content: prompts, replies, tool calls and output, dialogs and context files.

Phrases and content are normalized to letters and digits, so escaping and line wrapping do not affect a match. Raw bytes
are searched first, and only matching lines are parsed.
"""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from bundler.files import Source, read_bytes
from bundler.limits import MAX_CONFIG_BYTES
from bundler.literal_search import LiteralSearcher
from bundler.pi.jsonl import JsonlReader, parse_line
from bundler.pi.layout import Layout
from bundler.pi.log_formats import strip_terminal_codes
from bundler.pi.protocol import parse_iso_timestamp
from redaction.decoding import decode_bytes

# The longest value, such as a path, between two segments of a copied error.
_MAX_GAP_BYTES = 200
_THROWN_LITERAL = r"""(?:Error|[Ee]xception)\(\s{0,40}f?(?:"[^"\n]{1,400}|'[^'\n]{1,400}|`[^`\n]{1,400})"""
_CONTEXT_FILES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "SYSTEM.md", "APPEND_SYSTEM.md")
_ERROR_KEYS = frozenset(["errorMessage", "error", "finalError", "diagnostics"])
_PI_KEYS = frozenset(["type", "role", "api", "provider", "model", "modelId", "stopReason", "rawStopReason", "event"])
# The values of these keys have Pi's own keys too.
_MESSAGE_KEYS = frozenset(["message", "messages", "assistantMessageEvent", "partial", "error", "content", "result"])
_UNICODE_ESCAPE = rb"\\u(?:001b\[[0-9;]*m|([0-9a-fA-F]{4}))"
_LOWER_CASE = bytes(range(256)).lower()
_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum() and chr(code) != "\n")


class PhraseQuery(NamedTuple):
    """The error that a phrase is part of."""

    deadline: float
    """The error's time in epoch milliseconds. Later content is ignored."""
    segments: tuple[str, ...] = ()
    """The error's constant text. Content with all segments in order is a copy of the error, and is ignored."""


def find_in_content(queries: Mapping[str, PhraseQuery], layout: Layout, logs: Iterable[Source]) -> set[str]:
    """Return the phrases (keys of `queries`) that occur in `logs` or in a context file of `layout`."""
    if not queries:
        return set()
    needles = {phrase: _normalize_text(phrase) for phrase in queries}
    # Of the phrases with one needle, the earliest error's query comes last and wins.
    pending = {needles[phrase]: queries[phrase] for phrase in sorted(queries, key=queries.__getitem__, reverse=True)}
    prefilter, found = _PhrasePrefilter(pending), {b""}
    for text in _read_context_files(layout):
        content = _UserContent([text])
        candidates = prefilter.find_candidates(content.text, pending)
        found.update(needle for needle in candidates if content.has_phrase(needle, pending[needle]))
    for log in logs:
        remaining = {needle: query for needle, query in pending.items() if needle not in found}
        try:
            found.update(_search_log(log, remaining, prefilter))
        except OSError:
            return set(queries)  # fail closed: treat every phrase as user content
    return {phrase for phrase, needle in needles.items() if needle in found}


class _UserContent:
    """The normalized `strings` of one record, without the literals that their source code throws."""

    def __init__(self, strings: list[str]) -> None:
        self.text = _normalize_text(re.sub(_THROWN_LITERAL, "", " ".join(strings)))
        self._without_copies: dict[tuple[str, ...], bytes] = {}

    def has_phrase(self, needle: bytes, query: PhraseQuery) -> bool:
        if needle not in self.text:
            return False
        if query.segments not in self._without_copies:
            self._without_copies[query.segments] = _remove_copies(self.text, query.segments)
        return needle in self._without_copies[query.segments]


def _remove_copies(content: bytes, segments: tuple[str, ...]) -> bytes:
    """Remove each occurrence of `segments` from `content`, and keep the values between them."""
    needles = list(filter(None, map(_normalize_text, segments)))
    kept, end = [], 0
    start = content.find(needles[0]) if needles else -1
    while start >= 0:
        gaps, offset = [content[end:start]], start + len(needles[0])
        for needle in needles[1:]:
            index = content.find(needle, offset, offset + _MAX_GAP_BYTES + len(needle))
            if index < 0:
                offset = start + 1
                break
            gaps.append(content[offset:index])
            offset = index + len(needle)
        else:
            kept += gaps
            end = offset
        start = content.find(needles[0], offset)
    return b"\n".join([*kept, content[end:]])


class _PhrasePrefilter:
    """Finds `needles` in raw bytes. One pass over a reduced signature eliminates most of them."""

    def __init__(self, needles: Iterable[bytes]) -> None:
        self._needles_by_signature: dict[bytes, list[bytes]] = {b"": []}
        for needle in needles:
            self._needles_by_signature.setdefault(_compute_signature(needle), []).append(needle)
        self._searcher = LiteralSearcher(list(filter(None, self._needles_by_signature)), first_only=True)

    def find_candidates(self, data: bytes, pending: Container[bytes]) -> list[bytes]:
        """Return the needles in `pending` whose signature occurs in `data`."""
        signatures = [b"", *(signature for signature, _ in self._searcher.find_all(_compute_signature(data)))]
        needles = (needle for signature in signatures for needle in self._needles_by_signature[signature])
        return [needle for needle in needles if needle in pending]


def _search_log(log: Source, pending: dict[bytes, PhraseQuery], prefilter: _PhrasePrefilter) -> Iterator[bytes]:
    """Yield the needles in `pending` whose first occurrence in `log` is content and not an error message."""
    for chunk in _iter_chunks(log):
        if not pending:
            return
        candidates = prefilter.find_candidates(chunk, pending)
        normalized = _normalize_bytes(chunk) if candidates else b""
        if not any(needle in normalized for needle in candidates):
            continue
        for line, normalized_line in zip(chunk.split(b"\n"), normalized.split(b"\n"), strict=True):
            needles = [needle for needle in prefilter.find_candidates(line, pending) if needle in normalized_line]
            if not needles:
                continue
            content, errors, time = _read_line(line)
            for needle in needles:
                is_content = content.has_phrase(needle, pending[needle])
                if is_content and time <= pending[needle].deadline:
                    yield needle
                if is_content or needle in errors:
                    del pending[needle]


def _iter_chunks(source: Source) -> Iterator[bytes]:
    with JsonlReader(source) as log:
        yield from (chunk for _, chunk in log.iter_chunks())


def _read_line(line: bytes) -> tuple[_UserContent, bytes, float]:
    """Return the normalized content, the normalized error messages and the timestamp (0 if unknown) of `line`."""
    content: list[str] = []
    errors: list[str] = []
    record, _ = parse_line(line)
    if record is None:
        return _UserContent([line.decode(errors="replace")]), b"", 0
    try:
        _partition_strings(record, content, errors, has_pi_keys=True)
    except RecursionError:
        return _UserContent([line.decode(errors="replace")]), b"", 0
    return _UserContent(content), _normalize_text(" ".join(errors)), _get_timestamp(record)


def _partition_strings(value: object, content: list[str], errors: list[str], *, has_pi_keys: bool) -> None:
    """Append the strings of `value` to `content` or `errors`. Without `has_pi_keys`, as in tool arguments, an `error`
    key is content.
    """
    if isinstance(value, list):
        for item in value:
            _partition_strings(item, content, errors, has_pi_keys=has_pi_keys)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not has_pi_keys:
                content.append(key)
            elif key in _PI_KEYS:
                continue
            is_error = has_pi_keys and key in _ERROR_KEYS and (key == "diagnostics" or isinstance(item, str))
            # A failed tool result often repeats its error in `details`.
            if has_pi_keys and key == "details" and isinstance(item, dict):
                is_error = "error" in item or value.get("isError") is True
            is_pi_object = has_pi_keys and key in _MESSAGE_KEYS
            _partition_strings(item, errors if is_error else content, errors, has_pi_keys=is_pi_object)
    elif value is not None:
        content.append(str(value))


def _get_timestamp(record: Any) -> float:
    with suppress(KeyError, TypeError, OverflowError):
        stamp = record["message"]["timestamp"] if "timestamp" not in record else record["timestamp"]
        return (parse_iso_timestamp(stamp) or 0) if isinstance(stamp, str) else float(stamp)
    return 0


def _read_context_files(layout: Layout) -> Iterator[str]:
    """Yield the context files that Pi sends with every request. Older versions do not store them in the session."""
    for directory in (layout.agent_dir, layout.cwd / layout.config_dir, layout.cwd, *layout.cwd.parents):
        for name in _CONTEXT_FILES:
            with suppress(OSError):
                yield decode_bytes(read_bytes(directory / name, MAX_CONFIG_BYTES))


def _normalize_bytes(data: bytes) -> bytes:
    """Reduce `data` to lowercase letters, digits and LF, which preserves line numbers."""
    data = re.sub(_UNICODE_ESCAPE, _decode_escape, data)
    for escape in (b"\\n", b"\\t", b"\\r"):
        data = data.replace(escape, b"  ")
    return data.translate(_LOWER_CASE, _NOT_LETTERS)


def _compute_signature(data: bytes) -> bytes:
    """Like `_normalize_bytes`, but deletes the letters n, t and r, which avoids one pass per escape sequence."""
    return re.sub(_UNICODE_ESCAPE, _decode_escape, data).translate(_LOWER_CASE, _NOT_LETTERS + b"ntrNTR")


def _normalize_text(text: str) -> bytes:
    return _normalize_bytes(strip_terminal_codes(text).encode(errors="replace")).replace(b"\n", b"")


def _decode_escape(match: re.Match[bytes]) -> bytes:
    return chr(int(match[1], 16)).encode(errors="replace").replace(b"\n", b"") if match[1] else b""
