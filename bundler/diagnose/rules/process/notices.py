"""Errors and warnings that Pi or an extension showed on screen."""

import re
from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.crashes import find_responsible_frame
from bundler.diagnose.error_format import normalize_error_message, quote_error, shorten_path, strip_alias_numbers
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.faults import Fault

_MAX_NOTICES = 5
# Other rules diagnose these.
_DIAGNOSED_PATTERN = r"MCP |Retry failed after|models\.json error"
# Pi's replies to a key or command that did not apply.
_USAGE_PATTERN = r"Usage: |Wait for |Compaction cancelled|Unknown thinking level|No agent messages|Selected entry has"


@rule("notice.error", section=None, layer="worker", stage=Stage.SYMPTOM)
def check_notice_error(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi or an extension showed an error notice."""
    for notice in _list_notices(context, "error-notice"):
        is_usage = notice.error is not None and re.match(_USAGE_PATTERN, notice.error.message)
        yield _build_match(notice, "an error")._replace(severity="info" if is_usage else "warning")


@rule("notice.warning", section=None, layer="worker", stage=Stage.SETUP)
def check_notice_warning(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi or an extension showed a warning notice."""
    for notice in _list_notices(context, "warning-notice"):
        yield _build_match(notice, "a warning")


def _list_notices(context: RuleContext, kind: str) -> list[Fault]:
    """Return the latest notices of `kind` that no other rule diagnoses, newest first."""
    faults = (fault for fault in reversed(context.bundle.faults.faults) if fault.kind == kind)
    return [fault for fault in faults if fault.error and not re.match(_DIAGNOSED_PATTERN, fault.error.message)][
        :_MAX_NOTICES
    ]


def _build_match(notice: Fault, level: str) -> RuleMatch:
    frame = find_responsible_frame(notice)
    path = frame.file if frame else notice.extension
    source = shorten_path(path) if path else "Pi"
    repeats = f", {notice.repeats + 1:,} times" if notice.repeats else ""
    return RuleMatch(
        f"{source} showed {level}",
        f"The notice was {quote_error(notice.error)}{repeats}.",
        f"Correct what the message names, or report it to the maintainers of {source}.",
        severity="info",
        files=[path] if path else [],
        signature=[strip_alias_numbers(source), normalize_error_message(notice.error)],
        layer="extension" if path else None,
    )
