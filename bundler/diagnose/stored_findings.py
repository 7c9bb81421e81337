"""Restore the findings that a newer release stored for rules that this release lacks."""

from collections.abc import Collection, Iterator

from bundler.diagnose.rule import Rule, RuleMatch, Stage
from bundler.limits import MAX_RESTORED_FINDINGS
from bundler.model.bundle import Bundle


def restore_unknown_matches(bundle: Bundle, known_rule_ids: Collection[str]) -> Iterator[tuple[Rule, RuleMatch]]:
    """Yield a placeholder rule and a match for each stored finding of `bundle` with no rule in `known_rule_ids`."""
    if bundle.diagnosis is None:
        return
    verdicts = bundle.diagnosis.findings
    unknown_verdicts = [verdict for verdict in verdicts if verdict.rule not in known_rule_ids]
    for verdict in unknown_verdicts[:MAX_RESTORED_FINDINGS]:
        # The stored order is the newer release's ranking, so its first finding keeps the highest rank.
        is_primary = verdict is verdicts[0]
        stage = min(Stage) if is_primary else max(Stage)
        match = RuleMatch(
            f"Stored finding: {verdict.rule}" + (f" ({verdict.cause})" if verdict.cause else ""),
            f"pi-bundle {bundle.tool_version} stored this finding. This release lacks the rule, and cannot check it.",
            "Upgrade pi-bundle for the explanation and the next step.",
            severity=verdict.severity,
            confidence=verdict.confidence,
            cause=verdict.cause,
            events=[index for index in verdict.events if index < len(bundle.timeline.events)],
            stored_fingerprint=bundle.diagnosis.fingerprint if is_primary else None,
        )
        yield Rule(verdict.rule, verdict.section, verdict.layer, stage, (), (), lambda _: ()), match
