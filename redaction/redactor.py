"""The public interface of the redaction engine."""

import builtins
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from redaction.aliases import AliasTable
from redaction.decoding import decode_argument
from redaction.limits import KIB
from redaction.recurrence import RecurrenceIndex
from redaction.rules import KINDS, list_non_ascii_keywords
from redaction.scanner import Scanner
from redaction.values import SECRET_KINDS, Detection, Known, Redacted, Span, decode_text, encode_text, validate_kind

_MAX_CACHED_TEXTS = 4096


class Redactor:
    """Replaces credentials and personal data with aliases such as `[secret-1]`. Thread-safe.

    `known` values and the words in `hide` are redacted in all their variants. `patterns` maps a kind to a custom
    regular expression. Values in `allow` are preserved, unless they are known secrets or in `hide`. The built-in
    detectors do not report the kinds in `ignore`. A detected value is also redacted where it recurs in the same input
    and, if `remember` is true, in later inputs.

    Raises `ValueError` for an invalid kind or pattern. If a detector raises, no text is returned.
    """

    def __init__(
        self,
        known: Iterable[Known] = (),
        *,
        hide: Iterable[str] = (),
        patterns: Mapping[str, str] = {},
        allow: Iterable[str] = (),
        ignore: Collection[str] = (),
        remember: bool = True,
    ) -> None:
        self._kinds = set(KINDS)
        self._known: dict[Known, None] = {}
        self._known_texts: set[builtins.bytes] = set()
        self._ignored_kinds = frozenset(ignore)
        self._aliases = AliasTable(self._kinds)
        self._recurrences = RecurrenceIndex(self._known_texts) if remember else None
        self.update(known, hide=hide, patterns=patterns, allow=allow)

    @property
    def counts(self) -> Mapping[str, int]:
        """The number of redactions so far, by kind."""
        return self._aliases.counts

    def update(
        self,
        known: Iterable[Known] = (),
        *,
        hide: Iterable[str] = (),
        patterns: Mapping[str, str] = {},
        allow: Iterable[str] = (),
    ) -> None:
        """Add `known` and `hide` to the known values, and replace `patterns` and `allow`. Aliases are unchanged."""
        values = self._known | dict.fromkeys([*known, *(Known("hidden", decode_argument(word)) for word in hide)])
        kinds = {*patterns, *(value.kind for value in values)}
        for kind in kinds:
            validate_kind(kind)
        self._scanner = Scanner(list(values), patterns, allow, self._kinds, self._ignored_kinds)
        self._kinds |= kinds
        self._known = values
        self._known_texts.update(encode_text(known.value) for known in values)
        self._clean_texts: set[str] = set()

    def alias(self, kind: str, value: str) -> Redacted:
        """Return the alias of `value` as a `kind`, which is the one that `text` would give it."""
        if kind not in self._kinds:
            validate_kind(kind)
            self._kinds.add(kind)
        data = encode_text(value)
        if self._recurrences is not None:
            self._recurrences.add_detections([(0, len(data), kind, data)])
        return Redacted(self._aliases.assign_alias(kind, data))

    def text(self, text: str) -> Redacted:
        """Return `text` with its private values replaced by aliases."""
        return self._redact_text(text, [])

    def identifier(self, text: str) -> Redacted:
        """Redact only known values and custom patterns in `text`, an id whose form the caller has validated."""
        data = encode_text(text)
        detections = self._scanner.scan_for_known_values(data)
        return self._replace_detections(data, detections) if detections else Redacted(text)

    def prose(self, text: str) -> Redacted:
        """Like `text`, but also runs the slower recognizers for typed text."""
        from redaction.prose import analyze_prose

        detections = self._scanner.exclude_aliases(b"\n" + encode_text(text), analyze_prose(text))
        return self._redact_text(text, list(detections))

    def field(self, name: str, text: str) -> Redacted:
        """Like `text`, for the value of a field called `name`, such as "phone" or "cookie"."""
        prefix = encode_text(f'"{name}": "')
        size = len(prefix)
        labelled = self._scanner.scan_text(prefix + encode_text(text))[0]
        shifted = [(max(start - size, 1), end - size, kind, value) for start, end, kind, value in labelled]
        return self._redact_text(text, [detection for detection in shifted if detection[1] > 1])

    def data(self, value: Any) -> Any:
        """Return a copy of `value`, which may nest dicts, lists, tuples and sets, with keys and values redacted.

        Raises `ValueError` if it is circular or nested deeper than `MAX_DATA_DEPTH`.
        """
        from redaction.nested import redact_nested

        known_count = len(self._recurrences or ())
        redacted = redact_nested(self, value)
        # A value that a later member identified can occur in an earlier one.
        has_new_values = len(self._recurrences or ()) > known_count and not isinstance(value, str)
        return redact_nested(self, redacted) if has_new_values else redacted

    def spans(self, text: str, *, secrets_only: bool = False) -> list[Span]:
        """Return the locations of the private values in `text`, or with `secrets_only` of the credentials.

        Nothing is aliased, counted or remembered.
        """
        data = b"\n" + encode_text(text)
        detections = self._scanner.scan_text(data[1:], secrets_only=secrets_only)[0]
        if detections:
            (recurrences := RecurrenceIndex(self._known_texts)).add_detections(detections)
            detections = self._merge_recurrences(data, detections, recurrences)
        if self._recurrences:
            remembered = self._merge_recurrences(data, detections, self._recurrences)
            detections = [detection for detection in remembered if not secrets_only or detection[2] in SECRET_KINDS]
        spans, offset, character_count = [], 1, 0
        for start, end, kind, _ in detections:
            first = character_count + len(decode_text(data[offset:start]))
            offset, character_count = end, first + len(decode_text(data[start:end]))
            spans.append(Span(first, character_count, kind))
        return spans

    def bytes(self, data: builtins.bytes, *, encoding: str | None = None) -> builtins.bytes:
        """Redact `data`, which is in `encoding` (detected by default). All other bytes are preserved."""
        return b"".join(self.stream([data], encoding=encoding, two_pass=True))

    def stream(
        self,
        chunks: Iterable[builtins.bytes],
        *,
        workers: int = 1,
        encoding: str | None = None,
        two_pass: bool = False,
        on_encoding: Callable[[str], object] | None = None,
    ) -> Iterator[builtins.bytes]:
        """Redact `chunks`, which are in `encoding` (detected by default), and yield each line once it is complete.

        With `two_pass`, output starts after the input ends, and a value is also redacted before its first detection.
        With several `workers`, large input is read ahead and scanned in forked processes; an empty chunk then signals
        a pause and flushes the output. `on_encoding` is called with the encoding at the end. Raises `LookupError`
        for an unknown `encoding`.
        """
        from redaction.streaming import StreamRedactor
        from redaction.transcoding import Transcoder

        known_words = [known.value.lower() for known in self._known if not known.value.isascii()]
        transcoder = Transcoder(encoding, [*list_non_ascii_keywords(), *known_words])
        stream = StreamRedactor(self._scanner, self._aliases, self._get_recurrences())
        outputs = stream.redact_chunks(transcoder.decode_chunks(chunks), workers, two_pass)
        yield from filter(None, transcoder.encode_chunks(outputs, lambda text: self.text(text.decode()).encode()))
        if on_encoding:
            on_encoding(transcoder.encoding or "utf-8")

    def _get_recurrences(self) -> RecurrenceIndex:
        return RecurrenceIndex(self._known_texts) if self._recurrences is None else self._recurrences

    def _redact_text(self, text: str, detections: list[Detection]) -> Redacted:
        data = encode_text(text)
        if text not in self._clean_texts:
            scanned, aliases, _ = self._scanner.scan_text(data)
            self._aliases.reserve_aliases(aliases)
            if not scanned and len(text) < KIB and len(self._clean_texts) < _MAX_CACHED_TEXTS:
                self._clean_texts.add(text)
            detections = self._scanner.merge_overlapping(scanned + detections) if detections else scanned
        if detections or self._recurrences:
            recurrences = self._get_recurrences()
            recurrences.add_detections(detections)
            detections = self._merge_recurrences(b"\n" + data, detections, recurrences)
        return self._replace_detections(data, detections) if detections else Redacted(text)

    def _merge_recurrences(
        self, data: builtins.bytes, detections: list[Detection], recurrences: RecurrenceIndex
    ) -> list[Detection]:
        found = self._scanner.exclude_aliases(data, recurrences.find_recurrences(data))
        return self._scanner.merge_overlapping([*detections, *found])

    def _replace_detections(self, data: builtins.bytes, detections: list[Detection]) -> Redacted:
        return Redacted(decode_text(self._aliases.replace_detections(b"\n" + data, detections, 1, len(data) + 1)))
