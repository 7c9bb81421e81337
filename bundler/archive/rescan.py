"""Scan a received bundle for secrets with the receiver's detectors."""

from collections.abc import Iterable
from itertools import chain, filterfalse

from bundler.archive.members import SUMMARY
from bundler.errors import BundleError
from bundler.limits import MAX_RESCAN_CANDIDATES, MAX_SECRET_FIELDS_REPORTED
from bundler.model.bundle import Bundle
from bundler.model.ids import is_machine_id
from bundler.model.strings import collect_strings, iter_string_fields
from redaction import Redactor
from redaction.scanner import count_secret_candidates


def find_secret_fields(bundle: Bundle, summary: str) -> list[str]:
    """Return the paths, such as `report.description`, of the fields of `bundle` and `summary` that contain a secret.

    Raises `BundleError` if the text has more than `MAX_RESCAN_CANDIDATES` trigger matches.
    """
    strings = collect_strings(bundle)
    texts = filterfalse(is_machine_id, {summary, *strings.redacted, *strings.constrained})
    redactor = Redactor()
    leaks = {text for text in _select_candidates(texts) if redactor.spans(text, secrets_only=True)}
    first_paths: dict[str, str] = {}
    for field_path, text in chain([(SUMMARY, summary)], iter_string_fields(bundle)) if leaks else ():
        if text in leaks:
            first_paths.setdefault(text, field_path)
    return list(first_paths.values())[:MAX_SECRET_FIELDS_REPORTED]


def _select_candidates(texts: Iterable[str]) -> list[str]:
    """Return the `texts` that a detector would examine. This cheap pass also bounds the detectors' work."""
    candidates, total_count = [], 0
    for text in texts:
        if count := count_secret_candidates(text):
            candidates.append(text)
            total_count += count
        if total_count > MAX_RESCAN_CANDIDATES:
            raise BundleError(f"it has more than the limit of {MAX_RESCAN_CANDIDATES:,} possible secrets to check")
    return candidates
