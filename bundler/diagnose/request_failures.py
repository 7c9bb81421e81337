"""The failed model requests and compactions of a bundle, from every source that reports them."""

import re
from collections.abc import Iterator

from msgspec import Struct

from bundler.diagnose.causes import classify_error
from bundler.diagnose.context import RuleContext
from bundler.diagnose.evidence import NO_KEY_FOUND, UNKNOWN_MODEL
from bundler.diagnose.known_errors import find_process_error
from bundler.model.entries import AssistantMessage, Compaction
from bundler.model.faults import ErrorText, Fault

NO_EVENT = -1
_ABORTED = (
    r"(?i)(?:[\w ]+ failed: )?(?:(?:the |this )?(?:request|operation|retry|compaction) (?:was )?)?"
    r"(?:aborted|cancell?ed)(?: by user)?\.?"
)
_NO_MODEL = ("No API key found", "No model selected", "Model not found")
_STARTUP_ERRORS = rf"{NO_KEY_FOUND}|{UNKNOWN_MODEL}|Invalid \S+ setting|Unknown option|(?:No s|S|Stored s)ession "
_PROVIDER_ONLY_CAUSES = ("quota", "rate-limit", "overloaded", "context-overflow", "stream-cut", "content-filter")


class RequestFailure(Struct, frozen=True):
    """A failure at the timeline index `event`, or at `NO_EVENT` if only stderr or the recorder reports it."""

    event: int
    error: ErrorText | None
    reply: AssistantMessage | None
    recovered: bool
    is_compaction: bool = False


def iter_request_failures(context: RuleContext) -> Iterator[RequestFailure]:
    """Yield the failures in `context` that the provider or the network caused."""
    stored = set()
    for index, reply in context.get_events(AssistantMessage):
        if reply.stop == "error":
            stored.add(reply.error)
            error = _add_recorded_errno(context, reply)
            yield RequestFailure(index, error, reply, reply.abandoned or context.has_reply_after(index))
    for fault in context.bundle.faults.faults:
        # Print mode with --no-session reports the error only on stderr.
        if not stored and is_printed_request_error(fault) and not is_truncation_notice(fault):
            yield RequestFailure(NO_EVENT, fault.error, None, recovered=context.bundle.faults.exit_code == 0)
    # A retry event repeats its reply's error.
    for index, step in context.lifecycle_steps:
        if step.kind.startswith("retry") and step.error and step.error not in stored and not step.aborted:
            yield RequestFailure(index, step.error, None, context.has_reply_after(index))
    for index, response in context.responses:
        if response.command == "prompt" and is_request_error(response.error):
            yield RequestFailure(index, response.error, None, context.has_reply_after(index))
    for failure in iter_compaction_failures(context):
        if failure.error not in stored and is_request_error(failure.error):
            yield failure


def _add_recorded_errno(context: RuleContext, reply: AssistantMessage) -> ErrorText | None:
    """Return the error of `reply`, with the code that the recorder saw during its request if Pi stored no reason."""
    error, failure = reply.error, context.bundle.recorder.connection_failure
    if not (error and failure and reply.started and reply.time and is_unexplained_connection_error(error)):
        return error
    overlaps = reply.started <= failure.last_time and failure.first_time <= reply.time
    return error.replace(errno=failure.code) if overlaps else error


def is_unexplained_connection_error(error: ErrorText | None) -> bool:
    """Whether `error` is the message that Pi before 1.5.1 stores for every failure of DNS, TCP, a proxy or TLS."""
    return error is not None and error.message in ("Connection error.", "fetch failed") and not error.errno


def iter_compaction_failures(context: RuleContext) -> Iterator[RequestFailure]:
    """Yield the failed compactions in `context`. Pi does not store them in the session."""
    last_compaction = max((index for index, _ in context.get_events(Compaction)), default=-1)
    errors = [(index, step.error) for index, step in context.lifecycle_steps if step.kind == "compaction-end"]
    errors += [(index, reply.error) for index, reply in context.responses if reply.command == "compact"]
    for index, error in errors:
        if error:
            recovered = index < last_compaction or context.has_reply_after(index)
            yield RequestFailure(index, error, None, recovered, is_compaction=True)
    last_time = max((entry.time or 0 for _, entry in context.get_events(Compaction)), default=0)
    for fault in context.bundle.faults.faults:
        if fault.kind == "compaction-failed" and fault.error:
            yield RequestFailure(NO_EVENT, fault.error, None, 0 < (fault.time or 0) < last_time, is_compaction=True)


def is_request_error(error: ErrorText | None) -> bool:
    """Distinguish a provider's `error` from Pi's own, such as "Nothing to compact"."""
    if error is None or error.message.startswith(_NO_MODEL):
        return False
    return classify_error(error).by_phrase or error.status is not None


def is_printed_request_error(fault: Fault) -> bool:
    """Whether `fault` is the error of a failed request, which print mode writes to stderr without a prefix."""
    if fault.kind != "start-failed" or fault.error_class or fault.frames:
        return fault.kind == "request-failed"
    if fault.error is None or re.match(_STARTUP_ERRORS, fault.error.message):
        return False
    classification = classify_error(fault.error)
    return classification.by_phrase and (classification.cause in _PROVIDER_ONLY_CAUSES or not find_process_error(fault))


def is_truncation_notice(fault: Fault) -> bool:
    """Whether `fault` is print mode's message for a reply that reached the output limit."""
    return fault.error is not None and fault.error.message.startswith("Response was truncated")


def is_abort_error(error: ErrorText | None) -> bool:
    """Whether `error` only reports an abort."""
    return bool(error and re.fullmatch(_ABORTED, error.message))
