"""Run all rules, rank their matches, and group symptoms under root causes."""

import hashlib
import importlib
import os
from collections.abc import Sequence
from functools import cache
from typing import get_args

from bundler.diagnose import rules
from bundler.diagnose.children import iter_child_matches
from bundler.diagnose.context import RuleContext
from bundler.diagnose.finding import Finding, get_primary_finding
from bundler.diagnose.rule import RULES, Rule, RuleMatch, Stage
from bundler.diagnose.stored_findings import restore_unknown_matches
from bundler.errors import is_strict_mode
from bundler.limits import MAX_EVIDENCE
from bundler.model.bundle import Bundle
from bundler.model.verdict import Confidence, Diagnosis, Severity, Verdict

FINGERPRINT_VERSION = "v1"
RULE_FAILED = "A rule could not run"
_SEVERITIES, _CONFIDENCES = get_args(Severity), get_args(Confidence)


def load_rules(context: RuleContext | None = None) -> list[Rule]:
    """Return the rules that can match `context`, or all rules without it, sorted by id."""
    names = (name for name, has_evidence in rules.EVIDENCE_CHECKS.items() if context is None or has_evidence(context))
    return _import_rules(rules.__name__, *(f"{rules.__name__}.{name}" for name in names))


def diagnose_bundle(bundle: Bundle) -> list[Finding]:
    """Return the findings for `bundle`, most likely root cause first, each followed by its symptoms."""
    context = RuleContext(bundle)
    applicable_rules = load_rules(context)
    rule_matches = [(rule, match) for rule in applicable_rules for match in _run_rule(rule, context)]
    rule_matches += iter_child_matches(context, applicable_rules, _run_rule)
    if bundle.diagnosis:
        rule_matches += restore_unknown_matches(bundle, {rule.id for rule in load_rules()})
    rule_matches.sort(key=lambda pair: _get_sort_key(context, *pair))
    parents = _find_root_causes(rule_matches)
    findings: list[Finding] = []
    for position, (rule, match) in enumerate(rule_matches):
        if position not in parents:
            root = len(findings)
            findings.append(_build_finding(rule, match, None))
            findings += [
                _build_finding(*rule_matches[child], root) for child in sorted(parents) if parents[child] == position
            ]
    return findings


def compute_fingerprint(findings: Sequence[Finding]) -> str:
    """Return a stable id for the primary fault in `findings`. Bundles with no fault share one fingerprint."""
    main = get_primary_finding(findings)
    if main and main.stored_fingerprint:
        return main.stored_fingerprint
    parts = [main.rule, main.cause or "", *main.signature] if main else []
    return f"{FINGERPRINT_VERSION}-{hashlib.sha256(chr(0).join(parts).encode()).hexdigest()[:12]}"


def to_diagnosis(findings: Sequence[Finding]) -> Diagnosis:
    """Convert `findings` to the form that a bundle stores, which has no free text."""
    verdicts = (Verdict(**{name: getattr(finding, name) for name in Verdict.model_fields}) for finding in findings)
    return Diagnosis(fingerprint=compute_fingerprint(findings), findings=tuple(verdicts))


def to_json_report(findings: Sequence[Finding]) -> dict[str, object]:
    """Convert `findings` to the output of `diagnose --json`."""
    serialized = [finding.model_dump(mode="json", exclude={"signature", "stored_fingerprint"}) for finding in findings]
    return {"fingerprint": compute_fingerprint(findings), "findings": serialized}


@cache
def _import_rules(*packages: str) -> list[Rule]:
    """Import the modules of `packages`, and return the rules that they register."""
    modules = {
        f"{package}.{file.removesuffix('.py')}"
        for package in packages
        for file in os.listdir(importlib.import_module(package).__path__[0])
        if file.endswith(".py") and not file.startswith("_")
    }
    for module in modules:
        importlib.import_module(module)
    return sorted((rule for rule in RULES.values() if rule.check.__module__ in modules), key=lambda rule: rule.id)


def _run_rule(rule: Rule, context: RuleContext) -> list[RuleMatch]:
    try:
        return [_limit_confidence(rule, match) for match in rule.check(context)]
    except Exception as error:  # a failing rule must not prevent collection
        if is_strict_mode():
            raise
        detail = f"It raised {type(error).__name__}, so its check was skipped."
        return [RuleMatch(RULE_FAILED, detail, "Report this to pi-bundle, with the bundle.", "info", "undetermined")]


def _limit_confidence(rule: Rule, match: RuleMatch) -> RuleMatch:
    """A problem on disk that the run gives no evidence of is not certain to be the reported fault."""
    is_from_disk = rule.stage in (Stage.INSTALL, Stage.SETUP) or rule.layer == "config"
    is_unproven = is_from_disk and match.severity == "warning" and not match.events
    return match._replace(confidence="likely") if is_unproven and match.confidence == "certain" else match


def _get_sort_key(context: RuleContext, rule: Rule, match: RuleMatch) -> tuple[int, bool, int, int, int]:
    """Order by severity, then stage, confidence and recency. An error that the session moved past ranks lower."""
    severity_rank, stage, latest = _SEVERITIES.index(match.severity), rule.stage, max(match.events, default=-1)
    is_past = match.severity == "error" and stage >= Stage.STATE and latest >= 0 and not context.is_in_last_turn(latest)
    if stage == Stage.HANG and match.severity != "info":
        severity_rank = -1
    elif is_past and stage == Stage.REQUEST:  # one failed call, so a warning about the last turn comes first
        severity_rank, stage, is_past = _SEVERITIES.index("warning"), Stage.SYMPTOM, False
    return severity_rank, is_past, stage, _CONFIDENCES.index(match.confidence), -latest


def _find_root_causes(rule_matches: Sequence[tuple[Rule, RuleMatch]]) -> dict[int, int]:
    """Map each symptom's position to its root cause's. A root cause is at least as severe as its symptoms."""
    parents: dict[int, int] = {}
    for position, (rule, match) in enumerate(rule_matches):
        if not rule.explains:
            continue
        for other, (other_rule, other_match) in enumerate(rule_matches):
            root = parents.get(position, position)
            named = other_rule.id in rule.explains or f"{other_rule.id}:{other_match.cause}" in rule.explains
            is_no_more_severe = _SEVERITIES.index(other_match.severity) >= _SEVERITIES.index(match.severity)
            if named and is_no_more_severe and other_rule is not rule and other != root and other not in parents:
                parents = {child: root if parent == other else parent for child, parent in parents.items()}
                parents[other] = root
    return parents


def _build_finding(rule: Rule, match: RuleMatch, symptom_of: int | None) -> Finding:
    return Finding(
        rule=rule.id,
        section=rule.section,
        cause=match.cause,
        layer=match.layer or rule.layer,
        severity=match.severity,
        confidence=match.confidence,
        events=tuple(sorted(set(match.events))[-MAX_EVIDENCE:]),
        title=match.title,
        detail=match.detail,
        next_step=match.next_step,
        files=tuple(dict.fromkeys(match.files))[:MAX_EVIDENCE],
        pi_source=tuple(match.pi_source or rule.pi_source),
        symptom_of=symptom_of,
        signature=tuple(match.signature),
        stored_fingerprint=match.stored_fingerprint,
    )
