"""Rules for the result of `bisect`."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.error_format import strip_alias_numbers
from bundler.diagnose.probe_format import BISECT_OUTCOME_DESCRIPTIONS, get_extension_name
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.text import format_count, format_list


@rule("bisect.culprit", section=9, layer="extension", stage=Stage.CRASH)
def check_bisect_culprit(context: RuleContext) -> Iterator[RuleMatch]:
    """`bisect` reproduced the fault with only these extensions or packages."""
    if bisection := context.bundle.probes and context.bundle.probes.bisection:
        for group in filter(None, bisection.culprits):
            names = [get_extension_name(context.bundle, path) for path in group]
            yield RuleMatch(
                f"{format_list(names)} {'causes the fault' if len(group) == 1 else 'cause the fault together'}",
                f"In {format_count(bisection.run_count, 'run')} over "
                f"{format_count(bisection.candidate_count, 'candidate')}, this was the smallest set that showed it.",
                "Turn it off in pi config, and report the fault to its author.",
                confidence="certain" if bisection.outcome == "found" else "likely",
                files=group,
                signature=[strip_alias_numbers(name) for name in names],
            )


@rule("bisect.no-culprit", section=None, layer="extension", stage=Stage.SETUP)
def check_bisect_no_culprit(context: RuleContext) -> Iterator[RuleMatch]:
    """`bisect` found no culprit: the fault also occurs without extensions, is intermittent, or did not occur."""
    bisection = context.bundle.probes and context.bundle.probes.bisection
    if bisection and not bisection.culprits:
        title, next_step = BISECT_OUTCOME_DESCRIPTIONS[bisection.outcome]
        yield RuleMatch(title, f"bisect made {format_count(bisection.run_count, 'run')}.", next_step, "info")
