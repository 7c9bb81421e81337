"""Group findings by root cause."""

from collections.abc import Sequence
from typing import NamedTuple

from bundler.diagnose.finding import Finding
from bundler.report.view.fields import join_nonempty


class RootFinding(NamedTuple):
    finding: Finding
    symptoms: list[Finding]


def group_symptoms(findings: Sequence[Finding]) -> list[RootFinding]:
    """Return each root cause in `findings` with its symptoms."""
    roots = {index: RootFinding(finding, []) for index, finding in enumerate(findings) if finding.symptom_of is None}
    for finding in findings:
        if finding.symptom_of is not None:
            roots[finding.symptom_of].symptoms.append(finding)
    return list(roots.values())


def format_classification(finding: Finding) -> str:
    """Return the layer, confidence and rule of `finding`: `provider layer · certain · model.failed:auth`."""
    rule = join_nonempty(finding.rule, finding.cause, separator=":")
    return join_nonempty(f"{finding.layer} layer", finding.confidence, rule, separator=" · ")
