"""Group bundles by fingerprint, and find the traits that distinguish each group."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from bundler.archive.receive import open_bundle
from bundler.diagnose.engine import compute_fingerprint, diagnose_bundle
from bundler.diagnose.finding import Finding, get_primary_finding
from bundler.errors import BundleError
from bundler.triage.summaries import UNDIAGNOSED_FINGERPRINT, BundleSummary, InvalidBundle
from bundler.triage.traits import Trait

MAX_DISTINCTIONS = 6
_MIN_SHARE, _MIN_SHARE_DIFFERENCE = 0.5, 0.3
_MAX_DIAGNOSED_MEMBERS = 3


class Distinction(NamedTuple):
    """A trait that `here` bundles of the group have, and `elsewhere` other bundles. The field names are JSON keys."""

    kind: str
    value: str
    here: int
    elsewhere: int


class BundleGroup(NamedTuple):
    fingerprint: str
    title: str
    finding: Finding | None
    bundles: list[str]
    trusted_count: int
    first_seen: int
    last_seen: int
    traits: Counter[Trait]
    distinctions: list[Distinction]

    def to_dict(self) -> dict[str, Any]:
        """Return the group as `triage --json` prints it."""
        traits: dict[str, dict[str, int]] = defaultdict(dict)
        for (kind, value), count in self.traits.most_common():
            traits[kind][value] = count
        return {
            "fingerprint": self.fingerprint,
            "count": len(self.bundles),
            "title": self.title,
            **{name: getattr(self.finding, name, None) for name in ("rule", "cause", "section", "layer", "severity")},
            "trusted": self.trusted_count,
            "first_seen": self.first_seen,
            "last_seen": self.last_seen,
            "sets_apart": [distinction._asdict() for distinction in self.distinctions],
            "traits": traits,
            "bundles": self.bundles,
        }


class UndiagnosedBundle(NamedTuple):
    """A bundle with no error or warning. Such bundles need not share a cause, so they form no group."""

    path: str
    description: str


class TriageResult(NamedTuple):
    groups: list[BundleGroup]
    """Largest first."""
    undiagnosed: list[UndiagnosedBundle]
    invalid: list[InvalidBundle]
    total: int
    duplicates: int

    def to_dict(self) -> dict[str, Any]:
        """Return the result as `triage --json` prints it."""
        return {
            "total": self.total,
            "duplicates": self.duplicates,
            "groups": [group.to_dict() for group in self.groups],
            "undiagnosed": [bundle._asdict() for bundle in self.undiagnosed],
            "invalid": [bundle._asdict() for bundle in self.invalid],
        }


class _GroupAccumulator:
    def __init__(self) -> None:
        self.bundles: list[str] = []
        self.timestamps: list[int] = []
        self.trusted_count = 0
        self.traits = Counter[Trait]()

    def add_summary(self, summary: BundleSummary) -> None:
        self.bundles.append(summary.path)
        self.timestamps.append(summary.created)
        self.trusted_count += summary.trusted
        self.traits.update(summary.traits)


def group_bundles(results: Iterable[BundleSummary | InvalidBundle]) -> TriageResult:
    """Group `results` by fingerprint. Bundles with the same digest count once."""
    accumulators, overall = defaultdict[str, _GroupAccumulator](_GroupAccumulator), _GroupAccumulator()
    undiagnosed, invalid, digests, duplicate_count = [], [], set(), 0
    for result in results:
        if isinstance(result, InvalidBundle):
            invalid.append(result)
        elif result.digest in digests:
            duplicate_count += 1
        else:
            digests.add(result.digest)
            overall.add_summary(result)
            if result.fingerprint == UNDIAGNOSED_FINGERPRINT:
                undiagnosed.append(UndiagnosedBundle(result.path, result.description))
            else:
                accumulators[result.fingerprint].add_summary(result)
    groups = [_build_group(fingerprint, accumulator, overall) for fingerprint, accumulator in accumulators.items()]
    groups.sort(key=lambda group: (-len(group.bundles), group.title))
    return TriageResult(groups, undiagnosed, invalid, len(digests), duplicate_count)


def _build_group(fingerprint: str, accumulator: _GroupAccumulator, overall: _GroupAccumulator) -> BundleGroup:
    finding = _find_primary_finding(fingerprint, accumulator.bundles)
    return BundleGroup(
        fingerprint=fingerprint,
        title=finding.title if finding else "A stored fingerprint that this release's rules do not reproduce",
        finding=finding,
        bundles=accumulator.bundles,
        trusted_count=accumulator.trusted_count,
        first_seen=min(accumulator.timestamps),
        last_seen=max(accumulator.timestamps),
        traits=accumulator.traits,
        distinctions=_find_distinctions(accumulator, overall),
    )


def _find_primary_finding(fingerprint: str, paths: Sequence[str]) -> Finding | None:
    """Return the primary finding of a bundle in `paths`.

    A stored fingerprint can be forged, so a bundle whose computed fingerprint equals `fingerprint` is preferred.
    """
    fallback = None
    for path in paths[:_MAX_DIAGNOSED_MEMBERS]:
        try:
            findings = diagnose_bundle(open_bundle(path).bundle)
        except BundleError:  # the file was moved or changed after it was summarized
            continue
        primary = get_primary_finding(findings)
        if compute_fingerprint(findings) == fingerprint:
            return primary
        fallback = fallback or primary
    return fallback


def _find_distinctions(accumulator: _GroupAccumulator, overall: _GroupAccumulator) -> list[Distinction]:
    size, other_count = len(accumulator.bundles), len(overall.bundles) - len(accumulator.bundles)
    if not other_count:
        return []
    differences = {}
    for trait, count in accumulator.traits.items():
        elsewhere = overall.traits[trait] - count
        difference = count / size - elsewhere / other_count
        if count / size > _MIN_SHARE and difference >= _MIN_SHARE_DIFFERENCE:
            differences[Distinction(*trait, count, elsewhere)] = difference
    return sorted(differences, key=differences.__getitem__, reverse=True)[:MAX_DISTINCTIONS]
