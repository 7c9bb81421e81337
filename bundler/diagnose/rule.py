"""The `rule` decorator, the rule registry, and the result type of a rule."""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from bundler.diagnose.context import RuleContext
from bundler.model.verdict import Cause, Confidence, Layer, Severity


class Stage(IntEnum):
    """Rank among findings of equal severity: a lower value is more likely to be the root cause."""

    HANG = 0  # Pi is blocked; above `info`, this outranks every other finding
    INSTALL = 1  # no run can succeed
    START = 2  # start-up failed
    CRASH = 3  # the process crashed
    STATE = 4  # a corrupt session, a rejected config file, a host error
    REQUEST = 5  # a model request, a tool call or a command failed
    SYMPTOM = 6  # incomplete work
    SETUP = 7  # a configuration problem with no evidence of impact


class RuleMatch(NamedTuple):
    """One fault that a rule detected. Recurrences share a match and add to its `events`."""

    title: str
    detail: str
    next_step: str
    severity: Severity = "error"
    """`error`: blocked the user. `warning`: incorrect, with no evidence of impact. `info`: recovered, or context."""
    confidence: Confidence = "certain"
    cause: Cause | None = None
    events: Sequence[int] = ()
    files: Sequence[str] = ()
    signature: Sequence[str] = ()
    """Fingerprint input. It must not depend on the user, paths, ids, counts or the Pi version."""
    layer: Layer | None = None
    """Overrides `Rule.layer`."""
    pi_source: Sequence[str] = ()
    """Overrides `Rule.pi_source`."""
    stored_fingerprint: str | None = None
    """Set only by `restore_unknown_matches`."""


type RuleCheck = Callable[[RuleContext], Iterable[RuleMatch]]


class Rule(NamedTuple):
    """A registered check and the metadata of its findings."""

    id: str
    section: int | None
    layer: Layer
    stage: Stage
    pi_source: tuple[str, ...]
    explains: tuple[str, ...]
    check: RuleCheck


RULES: dict[str, Rule] = {}


def rule(
    rule_id: str,
    *,
    section: int | None,
    layer: Layer,
    stage: Stage,
    pi_source: Sequence[str] = (),
    explains: Sequence[str] = (),
) -> Callable[[RuleCheck], RuleCheck]:
    """Register the decorated function as `rule_id`. Its docstring's first paragraph is its entry in docs/rules.md.

    `section` and `layer` classify its findings, and `stage` ranks them. `pi_source` lists paths relative to `packages/`
    in Pi's repository. `explains` lists the rules whose findings are symptoms of this one, optionally restricted to a
    cause, as in `model.failed:auth`.
    """

    def register_rule(check: RuleCheck) -> RuleCheck:
        RULES[rule_id] = Rule(rule_id, section, layer, stage, tuple(pi_source), tuple(explains), check)
        return check

    return register_rule
