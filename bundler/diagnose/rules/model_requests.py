"""Section 1: failed model requests."""

from collections import defaultdict
from collections.abc import Iterator

from bundler.diagnose.cause_details import describe_cause_context
from bundler.diagnose.causes import classify_error, load_cause_advice
from bundler.diagnose.context import RuleContext
from bundler.diagnose.error_format import lowercase_first_word, normalize_error_message, quote_error
from bundler.diagnose.extensions import (
    describe_incompatibility,
    find_extension_in_text,
    format_extension,
    get_enabled_extensions,
)
from bundler.diagnose.known_errors import find_request_error
from bundler.diagnose.pi_sources import AGENT_LOOP, AGENT_SESSION
from bundler.diagnose.request_failures import (
    NO_EVENT,
    RequestFailure,
    is_abort_error,
    is_unexplained_connection_error,
    iter_request_failures,
)
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.entries import UserMessage
from bundler.model.faults import ErrorText
from bundler.model.resources import Extension
from bundler.model.verdict import Cause, Confidence, Severity

_PERSISTENT_CAUSES = (
    "auth",
    "model-not-found",
    "bad-request",
    "tool-pairing",
    "thinking-signature",
    "image",
    "unknown",
)


@rule(
    "model.failed",
    section=1,
    layer="provider",
    stage=Stage.REQUEST,
    pi_source=["ai/src/api", AGENT_SESSION, AGENT_LOOP],
)
def check_model_failed(context: RuleContext) -> Iterator[RuleMatch]:
    """A model request failed. Each distinct cause yields one finding."""
    by_cause: dict[Cause, list[RequestFailure]] = defaultdict(list)
    for failure in sorted(iter_request_failures(context), key=lambda failure: failure.event):
        cause = classify_error(failure.error, failure.reply and failure.reply.provider).cause
        # Pi also reports an overflow when it fails to recover from a truncated reply.
        if not is_abort_error(failure.error) and not (
            cause == "context-overflow" and _is_after_truncated_reply(context, failure)
        ):
            by_cause[cause].append(failure)
    for cause, failures in by_cause.items():
        yield _build_match(context, cause, failures)


def _is_after_truncated_reply(context: RuleContext, failure: RequestFailure) -> bool:
    return any(index < failure.event and reply.stop == "length" for index, reply in context.replies[-1:])


def _build_match(context: RuleContext, cause: Cause, failures: list[RequestFailure]) -> RuleMatch:
    open_failures = [failure for failure in failures if not failure.recovered]
    current = open_failures or failures
    last = next((failure for failure in reversed(current) if failure.reply), current[-1])
    error, reply, advice = last.error, last.reply, load_cause_advice()[cause]
    provider = context.get_provider(reply.provider if reply else None)
    sentences = [_describe_failures(failures, last)]
    is_compaction = all(failure.is_compaction for failure in current)
    confidence = _get_confidence(cause, last)
    next_step = (is_compaction and advice.compaction_next_step) or advice.next_step
    if is_unexplained_connection_error(error):
        sentences.append("Pi recorded no reason, so it may be DNS, a proxy, a certificate or a server that is down.")
        next_step += " Pi 1.5.1 and newer record the reason. On an older Pi, run pi-bundle hook install."
    title, layer = advice.title, advice.layer
    if known := find_request_error(error, cause, provider):
        title, next_step, layer = known.title, known.next_step, known.layer or layer
        sentences.append(known.reason)
        confidence = "likely"
    extension = (
        _find_responsible_extension(context, last) if layer in ("install", "worker") or cause == "unknown" else None
    )
    if extension:
        title, layer = f"The model request failed in the extension {format_extension(extension)}", "extension"
        sentences[1:] = [f"Its code handles the request.{describe_incompatibility(context, extension)}"]
        next_step, confidence = "Update or disable the extension. To confirm, try the same model with pi -ne.", "likely"
    severity: Severity = "error"
    if open_failures:
        sentences += describe_cause_context(cause, context, last.event, reply)
    elif cause in _PERSISTENT_CAUSES and _is_avoided_by_model_change(context, last):
        severity = "warning"
        sentences.append("The session continued with another model.")
    else:
        severity = "info"
        sentences.append("The session recovered.")
        next_step = f"Nothing, unless it happens often. If it does: {lowercase_first_word(next_step)}"
    return RuleMatch(
        f"Compaction failed: {lowercase_first_word(title)}" if is_compaction else title,
        " ".join(sentences),
        next_step,
        severity=severity,
        confidence=confidence,
        cause=cause,
        events=[failure.event for failure in failures if failure.event != NO_EVENT],
        signature=[normalize_error_message(error)] if cause in ("bad-request", "unknown") else [],
        layer=layer,
        files=[extension.path] if extension else [],
    )


def _describe_failures(failures: list[RequestFailure], last: RequestFailure) -> str:
    error, reply = last.error, last.reply
    request_count = sum(failure.reply is not None for failure in failures)
    target = f" to {reply.provider}/{reply.model}" if reply and reply.provider and reply.model else ""
    labels = _format_error_labels(error)
    if request_count > 1:
        return f"{request_count:,} requests failed, the last{target}{labels} with {quote_error(error)}."
    return f"1 request{target} failed{labels}: {quote_error(error)}."


def _find_responsible_extension(context: RuleContext, failure: RequestFailure) -> Extension | None:
    """Return the extension whose file the error names, or the only one that can have defined the provider."""
    if failure.error and (named := find_extension_in_text(context, failure.error.message)):
        return named
    provider = context.get_provider(failure.reply.provider if failure.reply else None)
    if not provider or provider.built_in or provider.in_models_json or (failure.error and failure.error.status):
        return None
    extensions = get_enabled_extensions(context)
    # The source search misses a computed call, and some extension must have registered this provider.
    candidates = [item for item in extensions if item.source and item.source.has_provider] or extensions
    candidates = [item for item in candidates if provider.name in item.name] or candidates
    return candidates[0] if len(candidates) == 1 else None


def _is_avoided_by_model_change(context: RuleContext, failure: RequestFailure) -> bool:
    """Whether only the last prompt follows `failure`, and only another model has replied since."""
    failed = failure.reply
    later = [reply for index, reply in context.replies if index > failure.event]
    prompt_count = sum(index > failure.event for index, _ in context.get_events(UserMessage))
    return (
        failed is not None
        and not failed.abandoned
        and prompt_count <= 1
        and all((reply.provider, reply.model) != (failed.provider, failed.model) for reply in later)
    )


def _format_error_labels(error: ErrorText | None) -> str:
    labels = [error.status, error.code or error.type or error.errno, error.request_id] if error else []
    return f" ({', '.join(str(label) for label in labels if label)})" if any(labels) else ""


def _get_confidence(cause: Cause, failure: RequestFailure) -> Confidence:
    if cause == "unknown" or is_unexplained_connection_error(failure.error):
        return "undetermined"
    is_specific = classify_error(failure.error, failure.reply and failure.reply.provider).is_specific
    is_bare_stderr_line = failure.event == NO_EVENT and not (failure.error and failure.error.status)
    return "certain" if is_specific and not is_bare_stderr_line else "likely"
