"""Compactions that fail, repeat or never start."""

import re
from collections.abc import Iterator

from bundler.diagnose.cause_details import describe_context_usage
from bundler.diagnose.context import RuleContext
from bundler.diagnose.error_format import normalize_error_message, quote_error
from bundler.diagnose.extensions import describe_enabled_extensions, get_enabled_extension_paths
from bundler.diagnose.known_errors import is_javascript_error
from bundler.diagnose.pi_sources import AGENT_SESSION
from bundler.diagnose.request_failures import NO_EVENT, is_abort_error, is_request_error, iter_compaction_failures
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.entries import Compaction

_COMPACTION = "coding-agent/src/core/compaction/compaction.ts"
_UNNECESSARY = r"Nothing to compact|Already compacted"
_LOOP_COMPACTION_COUNT = 3
_MAX_LOOP_REPLIES = 4


@rule("compaction.failed", section=1, layer="session", stage=Stage.REQUEST, pi_source=[_COMPACTION, AGENT_SESSION])
def check_compaction_failed(context: RuleContext) -> Iterator[RuleMatch]:
    """A compaction failed for a reason other than a provider's error."""
    failures = [
        failure
        for failure in iter_compaction_failures(context)
        if failure.error
        and not (is_request_error(failure.error) or is_abort_error(failure.error))
        and not re.search(_UNNECESSARY, failure.error.message)
    ]
    if not failures:
        return
    last = max(failures, key=lambda failure: (not failure.recovered, failure.event))
    extensions = get_enabled_extension_paths(context)
    is_program_error = is_javascript_error(last.error)
    origin = " This is a JavaScript error in Pi or an extension, not a provider's reply." if is_program_error else ""
    has_handler_failed = any("compact" in (error.event or "") for _, error in context.extension_errors)
    yield RuleMatch(
        "Compaction failed",
        f"Pi reported {quote_error(last.error)}, and the context was not reduced.{origin}"
        + describe_enabled_extensions(context),
        "Run /compact under pi -ne to rule out a session_before_compact handler, or with another model. "
        "To continue, go back with /tree or start a new session.",
        severity="info" if last.recovered or has_handler_failed else "error",
        confidence="likely",
        events=[failure.event for failure in failures if failure.event != NO_EVENT],
        files=extensions if is_program_error else [],
        signature=[normalize_error_message(last.error)],
        layer="extension" if is_program_error and extensions else None,
    )


@rule("compaction.repeated", section=1, layer="config", stage=Stage.SYMPTOM, pi_source=[_COMPACTION])
def check_compaction_repeated(context: RuleContext) -> Iterator[RuleMatch]:
    """The last three compactions have at most four replies between them."""
    compaction_indexes = [index for index, entry in context.get_events(Compaction) if not entry.abandoned]
    indexes = compaction_indexes[-_LOOP_COMPACTION_COUNT:]
    if len(indexes) < _LOOP_COMPACTION_COUNT or not context.replies:
        return
    reply_count = sum(index > indexes[0] for index, _ in context.replies)
    if reply_count <= _MAX_LOOP_REPLIES + 1 and all(event.kind != "gap" for event in context.events[indexes[0] :]):
        yield RuleMatch(
            "Pi compacts the context again after almost every reply",
            "A compaction does not bring it below the threshold. "
            + " ".join(describe_context_usage(context, *context.replies[-1])),
            "Check the model's contextWindow. It must exceed compaction.reserveTokens plus compaction.keepRecentTokens "
            "plus the system prompt and tool definitions.",
            severity="warning",
            confidence="likely",
            events=indexes,
        )


@rule("compaction.overdue", section=1, layer="session", stage=Stage.SYMPTOM, pi_source=[AGENT_SESSION])
def check_compaction_overdue(context: RuleContext) -> Iterator[RuleMatch]:
    """The last two replies exceed the context window in models.json, and no compaction follows them."""
    recent = context.replies[-2:]
    model = context.get_model(recent[-1][1].provider, recent[-1][1].model) if len(recent) == 2 else None
    if not (model and model.context_window and model.source == "models.json"):
        return
    sizes = [reply.usage.prompt_tokens for _, reply in recent if reply.usage]
    is_compacted = any(index > recent[0][0] for index, _ in context.get_events(Compaction))
    if len(sizes) == len(recent) and min(sizes) > model.context_window and not is_compacted:
        yield RuleMatch(
            "The context exceeds the model's window, and Pi has not compacted it",
            " ".join(describe_context_usage(context, *recent[-1])),
            "Run /compact. Check contextWindow in models.json and the compaction settings, and update Pi.",
            severity="warning",
            confidence="likely",
            cause="context-overflow",
            events=[index for index, _ in recent],
        )
