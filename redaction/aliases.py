"""Assignment of `[kind-N]` aliases, and their substitution into text."""

import threading
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from operator import itemgetter

from redaction.json_numbers import find_json_number
from redaction.limits import MAX_ALIASES, MAX_RESERVED_ALIASES
from redaction.values import Detection

_CASE_SENSITIVE_KINDS = ("secret", "private-key", "env", "email")


class AliasTable:
    """Maps each value to its alias. Thread-safe. `kinds` is the live set of the kinds in use."""

    def __init__(self, kinds: Container[str]) -> None:
        self._kinds = kinds
        # Keyed by the value's hash, so that memory does not depend on its length.
        self._aliases: defaultdict[str, dict[int, bytes]] = defaultdict(dict)
        self._stored_count = 0
        self._reserved: set[bytes] = set()
        self._issued_counts: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()

    @property
    def counts(self) -> Mapping[str, int]:
        """The number of replacements, by kind."""
        with self._lock:
            return dict(self._counts)

    def get_issued_counts(self) -> Counter[str]:
        """Return the highest alias number issued so far, by kind."""
        with self._lock:
            return self._issued_counts.copy()

    def assign_alias(self, kind: str, value: bytes) -> str:
        """Count one replacement of `value`, and return its alias of `kind`."""
        with self._lock:
            self._counts[kind] += 1
            return self._get_or_create_alias(kind, value).decode()

    def reserve_aliases(
        self, aliases: Iterable[Detection], earlier_counts: Counter[str] | None = None
    ) -> list[Detection]:
        """Prevent `aliases`, which occur in the input, from being issued for other values.

        Returns those that were already issued since `earlier_counts` was read. They must be renumbered.
        """
        conflicts = []
        for alias in aliases:
            _, _, kind, text = alias
            if kind not in self._kinds or text in self._reserved:
                continue
            number = int(text[len(kind) + 2 : -1])
            with self._lock:
                if number > self._issued_counts[kind]:
                    if len(self._reserved) < MAX_ALIASES:
                        self._reserved.add(text)
                elif earlier_counts is not None and number > earlier_counts[kind]:
                    conflicts.append(alias)
        return conflicts

    def replace_detections(self, data: bytes, detections: list[Detection], start: int, end: int) -> bytes:
        """Return `data[start:end]` with an alias in place of each of the sorted `detections`."""
        parts: list[bytes] = []
        with self._lock:
            self._counts.update(map(itemgetter(2), detections))
            for first, last, kind, value in detections:
                alias = self._aliases[kind].get(hash(value)) or self._get_or_create_alias(kind, value)
                if kind != "ip" and data[last - 1 : last].isdigit() and (number := find_json_number(data, first, last)):
                    first, last, quote = number
                    alias = quote + alias + quote if first >= start else b""
                parts += (data[start:first], alias)
                start = last
        parts.append(data[start:end])
        return b"".join(parts)

    def _get_or_create_alias(self, kind: str, value: bytes) -> bytes:
        aliases, key = self._aliases[kind], hash(value if kind in _CASE_SENSITIVE_KINDS else value.lower())
        if alias := aliases.get(key):
            return alias
        while not alias or alias in self._reserved:
            self._issued_counts[kind] += 1
            alias = b"[%b-%d]" % (kind.encode(), self._issued_counts[kind])
        if self._stored_count < MAX_ALIASES or len(aliases) < MAX_RESERVED_ALIASES:
            aliases[key] = alias
            self._stored_count += 1
        return alias
