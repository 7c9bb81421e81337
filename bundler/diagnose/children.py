"""Application of the session rules to child sessions (subagents)."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from bundler.diagnose.context import RuleContext
from bundler.diagnose.error_format import lowercase_first_word
from bundler.diagnose.rule import Rule, RuleMatch, Stage
from bundler.limits import MAX_CHILD_SESSIONS
from bundler.model.entries import UserMessage
from bundler.model.faults import Faults
from bundler.model.timeline import ChildSession, Timeline
from bundler.model.verdict import Severity
from bundler.text import format_count

_CHILD_RULES = ("model.failed", "model.hang", "model.empty-reply", "model.cut-short", "tool.not-found")
_RECENT_PROMPT_COUNT = 3


def iter_child_matches(
    context: RuleContext, rules: Sequence[Rule], run_rule: Callable[[Rule, RuleContext], list[RuleMatch]]
) -> Iterator[tuple[Rule, RuleMatch]]:
    """Yield one match for each distinct unrecovered fault that `rules` find in the child sessions of `context`.

    `run_rule` evaluates one rule.
    """
    children = context.bundle.timeline.children[-MAX_CHILD_SESSIONS:]
    groups: defaultdict[tuple[object, ...], list[tuple[Rule, RuleMatch, ChildSession]]] = defaultdict(list)
    last_healthy_start = 0
    for child in children:
        timeline = Timeline(status="ok", sources=("session",), session=child.session, events=child.events)
        child_context = RuleContext(context.bundle.replace(timeline=timeline, faults=Faults()))
        matches = (
            (rule, match) for rule in rules if rule.id in _CHILD_RULES for match in run_rule(rule, child_context)
        )
        problems = [(rule, match) for rule, match in matches if match.severity != "info"]
        for rule, match in problems:
            groups[rule.id, match.cause, *match.signature].append((rule, match, child))
        if not problems and child_context.has_reply_after(-1):
            last_healthy_start = max(last_healthy_start, child.session.started or 0)
    for group in groups.values():
        rule, match, child = group[-1]
        selector = f" Collect it alone with --session {child.session.id}." if child.session.id else ""
        severity = _get_severity(context, match, _get_end_time(child), last_healthy_start)
        yield (
            # The parent's failed tool call, if any, is a symptom.
            rule._replace(stage=Stage.STATE, explains=()),
            match._replace(
                title=f"In a child session: {lowercase_first_word(match.title)}",
                detail=f"{match.detail} It affects {len(group)} of {format_count(len(children), 'child session')}.",
                next_step=f"{match.next_step} A subagent can have its own model and tools.{selector}",
                severity=severity,
                events=(),
            ),
        )


def _get_end_time(child: ChildSession) -> int:
    return max((event.time or 0 for event in child.events), default=0)


def _get_severity(context: RuleContext, match: RuleMatch, end_time: int, last_healthy_start: int) -> Severity:
    """Downgrade a fault that a later child, later prompts, or a failure of the parent itself has superseded."""
    later_prompt_count = sum((prompt.time or 0) > end_time for _, prompt in context.get_events(UserMessage))
    if last_healthy_start > end_time or later_prompt_count >= _RECENT_PROMPT_COUNT:
        return "info"
    has_parent_failed = context.last_stop_reason == "error"
    return "warning" if later_prompt_count or has_parent_failed else match.severity
