"""Trigger search with `re`. A trigger is compiled only if the text contains one of its keywords."""

import re
from collections.abc import Sequence
from functools import cache

from redaction.rules.detector import Detector, TriggerHit

_FOLD = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ123456789", b"abcdefghijklmnopqrstuvwxyz000000000")


class PlainSearch:
    """Indexes the keywords of `detectors` by their first three bytes."""

    def __init__(self, detectors: Sequence[Detector]) -> None:
        self._detectors = detectors
        self._by_trigram: dict[tuple[int, ...], list[tuple[bytes, int]]] = {}
        self._short_words: list[tuple[bytes, int]] = []
        for index, detector in enumerate(detectors):
            for word in detector.keywords.encode().translate(_FOLD).split() or [b""]:
                if len(word) < 3:
                    self._short_words.append((word, index))
                else:
                    self._by_trigram.setdefault(tuple(word[:3]), []).append((word, index))

    def find_hits(self, data: bytes, secrets_only: bool) -> dict[int, list[TriggerHit]]:
        """Return the trigger matches in `data`, keyed by detector index. `secrets_only` skips the other detectors."""
        folded = data.translate(_FOLD)
        indexes = {index for word, index in self._short_words if folded.find(word) >= 0}
        for trigram in self._by_trigram.keys() & zip(folded, folded[1:], folded[2:], strict=False):
            indexes.update([index for word, index in self._by_trigram[trigram] if folded.find(word) >= 0])
        if secrets_only:
            indexes = {index for index in indexes if self._detectors[index].finds_secrets}
        return {index: hits for index in indexes if (hits := _match_trigger(self._detectors[index], data))}


def _match_trigger(detector: Detector, data: bytes) -> list[TriggerHit]:
    trigger, ignores_case = _compile_trigger(detector.trigger)
    if ignores_case:
        data = data.lower()  # several times faster than re.IGNORECASE
    hits = []
    match = trigger.search(data)
    while match:
        hits.append(match.span())
        match = trigger.search(data, match.end() - 1 if detector.ends_only else match.start() + 1)
    return hits


@cache
def _compile_trigger(trigger: str) -> tuple[re.Pattern[bytes], bool]:
    return re.compile(trigger.removeprefix("(?i)").encode()), trigger.startswith("(?i)")
