"""Runs all detectors over a text, and merges their detections into non-overlapping spans."""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from functools import cached_property
from operator import itemgetter

from redaction import unescaping
from redaction.custom import compile_patterns, find_custom_matches
from redaction.known.index import KnownIndex
from redaction.lazy import compile_lazily
from redaction.limits import MAX_ENCODING_DEPTH
from redaction.rules import DETECTORS
from redaction.rules.detector import OPEN_BLOCK, TriggerHit
from redaction.rules.encodings import ALIASES, ESCAPES
from redaction.rules.opaque import DECODED
from redaction.rules.wrapping import find_continuations
from redaction.search.triggers import TriggerSearch
from redaction.values import ALIAS_PATTERN, CONTINUATION_BYTES, SECRET_KINDS, Detection, Known, encode_text

type ScanResult = tuple[list[Detection], list[Detection], bytes]
"""The merged detections, the aliases that the text already contains, and the preamble of a block that is open at its
end (see `mark_open_block`). A plain tuple, since workers send it with `marshal`."""

TRIGGERS = TriggerSearch(DETECTORS)

_ESCAPES_INDEX = DETECTORS.index(ESCAPES)
_ALIASES_INDEX = DETECTORS.index(ALIASES)
_ESCAPED_BYTES_PER_CANDIDATE = 16
_ALIAS = compile_lazily(ALIAS_PATTERN)
_LONE_CARRIAGE_RETURN = compile_lazily(r"\r(?!\x00{0,3}\n)")
_LINE_SEPARATOR = b"\n\x00\n"  # no detector matches across this


class Scanner:
    """Finds `known` values, matches of `patterns` and built-in detections, except `allow` and `ignored_kinds`.

    A scan changes no state, so threads and forked processes can share a scanner. All offsets count from a newline
    that is prepended to the text.
    """

    def __init__(
        self,
        known: list[Known],
        patterns: Mapping[str, str],
        allow: Iterable[str],
        alias_kinds: Container[str],
        ignored_kinds: Collection[str] = (),
    ) -> None:
        self._known = known
        self._patterns = compile_patterns(patterns)
        never_allowed = {value for kind, value in known if kind in ("secret", "hidden")}
        self._allowed = {encode_text(value) for value in allow if value not in never_allowed}
        self._alias_kinds = alias_kinds
        self._ignored_kinds = ignored_kinds

    @cached_property
    def known_index(self) -> KnownIndex:
        """The index of the known values, built on first use."""
        return KnownIndex(self._known)

    def scan_text(self, text: bytes | memoryview, *, secrets_only: bool = False) -> ScanResult:
        """Scan `text`. With `secrets_only`, personal data is not detected."""
        data = _frame_lines(text)
        hits = TRIGGERS.find_hits(data, secrets_only)
        aliases = list(ALIASES.find(data, hits[_ALIASES_INDEX])) if _ALIASES_INDEX in hits else []
        found = self._scan_layer(data, hits, secrets_only, 0)
        if not found:
            return found, aliases, b""
        found += list(find_continuations(data, [detection for detection in found if detection[2] == "secret"]))
        detections = self.merge_overlapping(found if data.isascii() else _align_to_characters(data, found))
        return detections, aliases, _pop_open_block(detections)

    def resume_block(self, preamble: bytes, text: bytes | memoryview) -> tuple[list[Detection], bytes]:
        """Scan `text` as the rest of the block that starts with `preamble`. Returns the detections and new preamble."""
        data = _frame_lines(preamble + text)
        hits = {index: hits for index, hits in TRIGGERS.find_hits(data, False).items() if DETECTORS[index].reads_blocks}
        detections = self.merge_overlapping(_apply_detectors(data, hits, False))
        next_preamble, shift = _pop_open_block(detections), len(preamble)
        shifted = [(start - shift, end - shift, kind, value) for start, end, kind, value in detections if start > shift]
        return shifted, next_preamble

    def scan_for_known_values(self, text: bytes) -> list[Detection]:
        """Return only the known values and the matches of the custom patterns in `text`."""
        data = b"\n%b\n" % text
        found = self._find_known_values(data)
        return self.merge_overlapping(_align_to_characters(data, found)) if found else found

    def merge_overlapping(self, detections: list[Detection]) -> list[Detection]:
        """Sort and merge `detections`. The earliest, or else the longest, determines the kind and value of a merge."""
        if self._allowed:
            detections = [detection for detection in detections if detection[3] not in self._allowed]
        detections.sort(key=itemgetter(0))
        merged: list[Detection] = []
        previous_end = 0
        for detection in detections:
            if detection[0] >= previous_end:
                merged.append(detection)
                previous_end = detection[1]
            elif detection[1] > previous_end:
                last, previous_end = merged[-1], detection[1]
                merged[-1] = detection if detection[0] == last[0] else (last[0], previous_end, last[2], last[3])
        return merged

    def exclude_aliases(self, data: bytes, detections: Iterable[Detection]) -> Iterator[Detection]:
        """Yield the `detections` that are not inside an alias in `data`."""
        for detection in detections:
            bracket = data.rfind(b"[", max(detection[0] - 40, 0), detection[0] + 1)
            alias = _ALIAS.match(data, bracket) if bracket >= 0 else None
            if not (alias and alias.end() >= detection[1] and alias[1].decode() in self._alias_kinds):
                yield detection

    def _scan_layer(
        self, data: bytes, hits: dict[int, list[TriggerHit]], secrets_only: bool, depth: int
    ) -> list[Detection]:
        hits.pop(_ALIASES_INDEX, None)
        escaped = hits.pop(_ESCAPES_INDEX, None)
        found = _apply_detectors(data, hits, secrets_only)
        if self._ignored_kinds:
            found = [detection for detection in found if detection[2] not in self._ignored_kinds]
        found[:0] = self._find_known_values(data)
        if DECODED in map(itemgetter(2), found):
            found = self._scan_decoded(found, secrets_only, depth)
        if escaped and depth < MAX_ENCODING_DEPTH:
            found = [
                unescaping.align_to_unicode_escapes(data, detection)
                for detection in found
                if not unescaping.starts_in_color_code(data, detection[0])
            ]
            found += self._scan_unescaped(list(ESCAPES.find(data, escaped)), secrets_only, depth)
        return [detection for detection in found if detection[2] in SECRET_KINDS] if secrets_only else found

    def _scan_nested(self, data: bytes, secrets_only: bool, depth: int) -> list[Detection]:
        found = self._scan_layer(data, TRIGGERS.find_hits(data, secrets_only), secrets_only, depth + 1)
        return [detection for detection in found if detection[2] != OPEN_BLOCK]

    def _find_known_values(self, data: bytes) -> list[Detection]:
        found = self.known_index.find_values(data, may_use_bulk=TRIGGERS.bulk is not None)
        if self._patterns:
            found += find_custom_matches(self._patterns, data)
        return list(self.exclude_aliases(data, found)) if found else found

    def _scan_decoded(self, detections: list[Detection], secrets_only: bool, depth: int) -> list[Detection]:
        """Keep each base64 or hex detection only if its decoded text contains a private value."""
        resolved = []
        for start, end, kind, value in detections:
            if kind != DECODED:
                resolved.append((start, end, kind, value))
            elif depth < MAX_ENCODING_DEPTH and (inside := self._scan_nested(b"\n%b\n" % value, secrets_only, depth)):
                most_severe = min(inside, key=lambda detection: detection[2] not in SECRET_KINDS)
                resolved.append((start, end, most_severe[2], most_severe[3]))
        return resolved

    def _scan_unescaped(self, lines: list[Detection], secrets_only: bool, depth: int) -> Iterator[Detection]:
        """Decode the escapes in `lines`, and scan all of them again in one pass."""
        view = unescaping.UnescapedText(_LINE_SEPARATOR.join([b"", *(line[3] for line in lines), b""]))
        if len(view.data) == sum(len(line[3]) + len(_LINE_SEPARATOR) for line in lines) + len(_LINE_SEPARATOR):
            return
        remaining = iter(lines)
        shift = line_end = 0
        detections = view.map_to_original(self._scan_nested(view.data, secrets_only, depth))
        for start, end, kind, value in sorted(detections, key=itemgetter(0)):
            while start >= line_end and (line := next(remaining, None)):
                shift = line[0] - line_end - len(_LINE_SEPARATOR)
                line_end = line[1] - shift
            if start < line_end and start + shift >= 0:
                yield start + shift, min(end, line_end) + shift, kind, value


def count_secret_candidates(text: str) -> int:
    """Return the number of trigger matches in `text`, which predicts the cost of scanning it for secrets."""
    hits = TRIGGERS.find_hits(b"\n%b\n" % encode_text(text), True)
    count = sum(len(hits[index]) for index in hits if DETECTORS[index].finds_secrets)
    # Escaped text is scanned again once per layer, and the decoded layers can contain any number of matches.
    return count + (len(text) // _ESCAPED_BYTES_PER_CANDIDATE if _ESCAPES_INDEX in hits else 0)


def _frame_lines(text: bytes | memoryview) -> bytes:
    """Return `text` between two newlines. A carriage return that ends a line by itself becomes a newline too."""
    data = b"".join((b"\n", text, b"\n"))
    return _LONE_CARRIAGE_RETURN.sub(b"\n", data) if data.find(b"\r") >= 0 else data


def _apply_detectors(data: bytes, hits: dict[int, list[TriggerHit]], secrets_only: bool) -> list[Detection]:
    found: list[Detection] = []
    for index in sorted(hits):
        detector = DETECTORS[index]
        if detector.finds_secrets or not secrets_only:
            found += detector.find(data, hits[index])
    return found


def _pop_open_block(detections: list[Detection]) -> bytes:
    preamble = b""
    while detections and detections[-1][2] == OPEN_BLOCK:
        preamble = detections.pop()[3]
    return preamble


def _align_to_characters(data: bytes, detections: list[Detection]) -> list[Detection]:
    """Widen `detections` to whole UTF-8 characters. A pattern with a length limit can stop inside one."""
    aligned = []
    for start, end, kind, value in detections:
        while start < len(data) and data[start] in CONTINUATION_BYTES:
            start -= 1
        while end < len(data) and data[end] in CONTINUATION_BYTES:
            end += 1
        aligned.append((start, end, kind, value))
    return aligned
