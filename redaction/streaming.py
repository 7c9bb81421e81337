"""Redaction of a UTF-8 stream, segment by segment."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from operator import itemgetter

from redaction.aliases import AliasTable
from redaction.limits import MAX_SPOOL_MEMORY_BYTES
from redaction.recurrence import RecurrenceIndex
from redaction.scanner import Scanner, ScanResult
from redaction.segments import Segment, split_stream
from redaction.values import Detection


class StreamRedactor:
    """Redacts one stream with the `scanner`, `aliases` and `recurrences` of a `Redactor`."""

    def __init__(self, scanner: Scanner, aliases: AliasTable, recurrences: RecurrenceIndex) -> None:
        self._scanner = scanner
        self._aliases = aliases
        self._recurrences = recurrences

    def redact_chunks(self, chunks: Iterable[bytes], worker_count: int, two_pass: bool) -> Iterator[bytes]:
        """Yield the redacted `chunks`, scanned by up to `worker_count` processes.

        With `two_pass`, output starts after all values have been detected.
        """
        segments = split_stream(chunks, self._scanner.known_index.find_open_phrase)
        outputs = self._replace_detections(segments, worker_count)
        return map(self._replace_recurrences, _spool_output(outputs) if two_pass else outputs)

    def _replace_detections(self, segments: Iterator[Segment], worker_count: int) -> Iterator[bytes]:
        overhang = 0  # the length of the last detection that lies in the next segment
        preamble = b""
        earlier_counts = self._aliases.get_issued_counts()
        for segment, (detections, aliases, next_preamble) in self._scan_segments(segments, worker_count):
            start, end = segment.start + overhang, segment.end
            if segment.start == end:
                continue
            if preamble:
                rows, preamble = self._scanner.resume_block(preamble, memoryview(segment.text)[segment.start :])
                shift = segment.start - 1
                detections += [(first + shift, last + shift, kind, value) for first, last, kind, value in rows]
                detections = self._scanner.merge_overlapping(detections)
            preamble = preamble or next_preamble
            self._recurrences.add_detections(detections)
            if conflicts := self._aliases.reserve_aliases(_clip_detections(aliases, start, end), earlier_counts):
                detections = self._scanner.merge_overlapping(detections + conflicts)
            detections = _clip_detections(detections, start, end)
            overhang = max(start, detections[-1][1] if detections else 0, end) - end
            yield self._aliases.replace_detections(segment.text, detections, start, end)

    def _replace_recurrences(self, output: bytes) -> bytes:
        """Search the redacted `output`, in which the occurrences that a detector found no longer cost a match."""
        if not self._recurrences:
            return output
        data = b"\n" + output
        if found := list(self._scanner.exclude_aliases(data, self._recurrences.find_recurrences(data))):
            return self._aliases.replace_detections(data, self._scanner.merge_overlapping(found), 1, len(data))
        return output

    def _scan_segments(self, segments: Iterator[Segment], worker_count: int) -> Iterator[tuple[Segment, ScanResult]]:
        if worker_count > 1:
            from redaction.workers import scan_in_parallel

            return scan_in_parallel(self._scanner, segments, worker_count)
        return ((segment, self._scanner.scan_text(segment.scan_text)) for segment in segments)


def _spool_output(outputs: Iterator[bytes]) -> Iterator[bytes]:
    """Exhaust `outputs` and then yield them. Those past `MAX_SPOOL_MEMORY_BYTES` are kept in an unnamed file."""
    in_memory, size = [], 0
    for output in outputs:
        in_memory.append(output)
        if (size := size + len(output)) > MAX_SPOOL_MEMORY_BYTES:
            break
    else:
        yield from in_memory
        return
    from tempfile import TemporaryFile

    with TemporaryFile() as file:
        lengths = [file.write(output) for output in outputs]
        file.seek(0)
        yield from in_memory
        yield from map(file.read, lengths)


def _clip_detections(detections: list[Detection], start: int, end: int) -> list[Detection]:
    first = bisect_right(detections, start, key=itemgetter(1))
    inside = detections[first : bisect_left(detections, end, key=itemgetter(0))]
    if inside and inside[0][0] < start:
        inside[0] = (start, *inside[0][1:])
    return inside
