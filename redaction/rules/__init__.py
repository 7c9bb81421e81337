"""The registry of detectors. If two detections have the same span, the earlier detector determines the kind."""

from collections.abc import Iterable

from redaction.rules import (
    addresses,
    assignments,
    byte_arrays,
    commands,
    containers,
    encodings,
    formats,
    hosts,
    identifiers,
    kubernetes,
    lookalikes,
    mentions,
    network,
    opaque,
    people,
    phones,
    private_keys,
    sentences,
    shapes,
    sql,
    tables,
    urls,
    users,
)
from redaction.rules.density import limit_density
from redaction.rules.detector import Detector


def _add_density_limits(detectors: Iterable[Detector]) -> list[Detector]:
    return [detector._replace(find=limit_density(detector.find)) for detector in detectors]


DETECTORS = (
    *private_keys.DETECTORS,
    *formats.DETECTORS,
    *_add_density_limits(shapes.DETECTORS),
    *urls.DETECTORS,
    *_add_density_limits(commands.DETECTORS),
    *_add_density_limits(assignments.DETECTORS),
    *containers.DETECTORS,
    *sentences.DETECTORS,
    *lookalikes.DETECTORS,
    *sql.DETECTORS,
    *_add_density_limits(byte_arrays.DETECTORS),
    *addresses.DETECTORS,
    *network.DETECTORS,
    *identifiers.DETECTORS,
    *phones.DETECTORS,
    *users.DETECTORS,
    *hosts.DETECTORS,
    *people.DETECTORS,
    *mentions.DETECTORS,
    *_add_density_limits(tables.DETECTORS),
    *kubernetes.DETECTORS,
    *opaque.DETECTORS,
    encodings.UNDECODABLE,
    encodings.ALIASES,
    encodings.ESCAPES,
)

_KINDS = """
    secret private-key env hidden user home host project org name email phone ip mac card iban account national-id
    birth-date address wallet undecodable unscanned
"""
KINDS = frozenset(_KINDS.split())


def list_non_ascii_keywords() -> list[str]:
    """Return the labels whose presence confirms a detected encoding."""
    keywords = (detector.keywords for detector in DETECTORS if not detector.keywords.isascii())
    return [word for word in " ".join(keywords).split() if not word.isascii()]
