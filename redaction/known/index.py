"""The search index of known values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from redaction.known.identities import generate_identity_variants
from redaction.known.phrases import compile_open_phrases, generate_phrase_variants
from redaction.known.secrets import generate_env_variants, generate_secret_variants
from redaction.known.variant import ValueVariant
from redaction.search.literals import GRAM_LENGTH, LiteralSearch, LiteralWindow
from redaction.values import Detection, Known

_MAX_OPEN_PHRASE_BYTES = 400


class KnownIndex:
    """Maps n-grams to variants: the first n-gram of each variant, or one per `stride` if fragments also match."""

    def __init__(self, known: Iterable[Known]) -> None:
        known = list(known)
        self._open_phrases = compile_open_phrases(known)
        self._by_gram: defaultdict[bytes, list[tuple[ValueVariant, int]]] = defaultdict(list)
        for kind, value in sorted(known, key=_get_precedence):
            for variant in _generate_variants(kind, value.strip()):
                lowered = variant.text.lower()
                for offset in range(0, len(lowered) - GRAM_LENGTH + 1, variant.stride) if variant.stride else (0,):
                    self._by_gram[lowered[offset : offset + GRAM_LENGTH]].append((variant, offset))
        self._search = LiteralSearch(self._by_gram, self._get_windows)

    def find_values(self, data: bytes, *, may_use_bulk: bool) -> list[Detection]:
        """Return the detections of known values in `data`. `may_use_bulk` allows a Hyperscan search."""
        hits = self._search.find_hits(data, may_use_bulk=may_use_bulk) if self._by_gram else None
        return list(self._confirm_hits(data, hits)) if hits else []

    def _confirm_hits(self, data: bytes, hits: list[tuple[int, bytes]]) -> Iterator[Detection]:
        covered: dict[bytes, int] = {}
        for position, gram in hits:
            for variant, offset in self._by_gram[gram]:
                if variant.stride and position + GRAM_LENGTH <= covered.get(variant.text, 0):
                    continue
                if (run := variant.match_at(data, position, offset)) and (span := variant.locate(variant, data, *run)):
                    if span[1] - span[0] == len(variant.text):
                        covered[variant.text] = span[1]
                    yield *span, variant.kind, variant.value

    def find_open_phrase(self, text: bytes) -> int | None:
        """Return the offset of a known phrase that `text` ends in the middle of."""
        start = max(len(text) - _MAX_OPEN_PHRASE_BYTES, 0)
        match = self._open_phrases and self._open_phrases.search(text, start)
        return match.start() if match else None

    def _get_windows(self, gram: bytes) -> set[LiteralWindow]:
        return {window for variant, offset in self._by_gram[gram] for window in variant.get_windows(offset)}


def _get_precedence(known: Known) -> tuple[bool, bool]:
    """Return the sort key that decides the kind of equal matches: "secret" first, "env" last."""
    return known.kind != "secret", known.kind == "env"


def _generate_variants(kind: str, value: str) -> Iterable[ValueVariant]:
    if kind == "secret":
        return generate_secret_variants(value)
    if kind == "env":
        return generate_env_variants(value)
    return [*generate_identity_variants(kind, value), *generate_phrase_variants(kind, value)] if value else ()
