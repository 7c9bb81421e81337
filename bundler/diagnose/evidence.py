"""Shared queries for evidence of a fault's impact and of its possible sources."""

import re
from operator import itemgetter

from msgspec import Struct

from bundler.diagnose.causes import classify_error
from bundler.diagnose.context import RuleContext, cache_per_context
from bundler.model.config import Provider
from bundler.model.entries import AssistantMessage
from bundler.model.faults import ErrorText
from bundler.model.verdict import Cause, Severity
from bundler.version import parse_version

NO_USABLE_MODEL_RULES = ("model.no-key", "model.unknown", "provider.none-available")
"""Rules that match when Pi has no usable model, regardless of the reason."""

NO_KEY_FOUND = r"No API key (?:found )?for|No models available|Authentication failed for"
UNKNOWN_MODEL = r"Model .{0,300}(?:not found|is ambiguous)|Model not found|Unknown provider|No model selected"
"""With `NO_KEY_FOUND`, the prefixes of Pi's model resolution errors."""
NO_KEY = r"No API key|Authentication failed for"
_NO_MODEL = rf"{NO_KEY}|No models? (?:available|selected)|Model .{{0,300}}not found|Unknown provider|is not configured"
_NAMED_PROVIDER = (
    r'(?:key (?:found )?for|Authentication failed for|Unknown provider) (?:provider:? )?"?(?!the )([\w.-]*\w)'
)
_NAMED_MODEL = r'Model (?:"|not found: )([\w.-]+)/'


class ErrorEvidence(Struct, frozen=True):
    """Timeline indexes of the matching errors. `events` is empty if the only match came from stderr."""

    events: list[int]


def find_matching_errors(context: RuleContext, pattern: str) -> ErrorEvidence | None:
    """Find the errors in `context` that match the regex `pattern` and have no complete reply after them."""
    indexes = [index for index, error in list_open_errors(context) if re.search(pattern, error.message)]
    return ErrorEvidence([index for index in indexes if index is not None]) if indexes else None


def find_empty_model_list(context: RuleContext) -> ErrorEvidence | None:
    """Find the last `get_available_models` response in `context`, if it is empty and no reply follows."""
    lists = [(index, response) for index, response in context.responses if response.command == "get_available_models"]
    if lists and lists[-1][1].items == 0 and not context.has_reply_after(lists[-1][0]):
        return ErrorEvidence([lists[-1][0]])
    return None


def find_model_list_without_provider(context: RuleContext, provider: Provider) -> ErrorEvidence | None:
    """Find the last `get_available_models` response in `context`, if it has no model of `provider`."""
    lists = [(index, response.providers) for index, response in context.responses if response.providers is not None]
    return ErrorEvidence([lists[-1][0]]) if lists and provider.name not in lists[-1][1] else None


def find_no_model_evidence(context: RuleContext) -> ErrorEvidence | None:
    """Find evidence in `context` that Pi had no usable model or credential."""
    return find_matching_errors(context, _NO_MODEL) or find_empty_model_list(context)


def find_auth_failures(context: RuleContext, provider: Provider) -> list[tuple[int, AssistantMessage]]:
    """Return the authentication failures of `provider` in `context` since its last successful reply."""
    failures: list[tuple[int, AssistantMessage]] = []
    for index, reply in context.replies:
        if reply.provider != provider.name or reply.stop == "aborted":
            continue
        if not reply.error:
            failures.clear()
        elif classify_error(reply.error, reply.provider).cause == "auth":
            failures.append((index, reply))
    return failures


def has_request_to(context: RuleContext, provider: Provider) -> bool:
    """Return whether `context` has a request to `provider`, whatever its outcome."""
    return any(reply.provider == provider.name for _, reply in context.replies)


def has_provider_replied(context: RuleContext, provider: Provider) -> bool:
    """Return whether `provider` has a successful reply in `context`."""
    return any(
        reply.provider == provider.name and reply.stop not in ("error", "aborted") for _, reply in context.replies
    )


def is_provider_selected(context: RuleContext, provider: Provider) -> bool:
    """Return whether `provider` is the one named by an error in `context`, or else the default or only one."""
    providers = context.bundle.providers
    messages = "\n".join(error.message for _, error in list_open_errors(context))
    if named := re.findall(_NAMED_PROVIDER, messages) + re.findall(_NAMED_MODEL, messages):
        return provider.name in named
    return provider.name == providers.default_provider if providers.default_provider else len(providers.providers) == 1


def get_history_severity(context: RuleContext, fault_index: int, cause: Cause) -> Severity:
    """Rate the history fault at `fault_index`, which makes a request fail with `cause`, by the later requests."""
    last_reply = next(
        (reply for index, reply in reversed(context.replies) if index > fault_index and reply.stop != "aborted"), None
    )
    if (
        last_reply
        and last_reply.stop == "error"
        and classify_error(last_reply.error, last_reply.provider).cause == cause
    ):
        return "error"
    return "info" if context.has_reply_after(fault_index) else "warning"


def has_pi_started(context: RuleContext) -> bool:
    """Return whether the event stream or the doctor's result in `context` shows that Pi started."""
    startup = context.bundle.probes and context.bundle.probes.startup
    return bool((startup and startup.outcome == "started") or context.lifecycle_steps or context.responses)


def is_pi_still_running(context: RuleContext, event_time: int | None) -> bool:
    """Return whether the Pi that produced an event of `context` at `event_time` was alive at collection.

    Without the recorder, any Pi in the project that started before `event_time` is assumed to be that one.
    """
    record = context.bundle.recorder
    if context.has_exited or event_time is None:
        return False
    if record.started is not None and record.started <= event_time and record.process != "unknown":
        return record.process in ("running", "suspended")
    processes = context.bundle.system.pi_processes
    return any(process.in_this_project and (process.started or event_time) < event_time for process in processes)


def is_pi_older_than(context: RuleContext, version: tuple[int, ...]) -> bool:
    """Return whether the Pi of `context` is known to precede `version`. A fork's version numbers are not comparable."""
    pi = context.bundle.install.pi
    return bool(pi and pi.version and not pi.app_name and parse_version(pi.version) < version)


def describe_offline_mode(context: RuleContext) -> str:
    """Return a sentence, with a leading space, if `PI_OFFLINE` is set in `context`."""
    is_offline = "PI_OFFLINE" in context.bundle.config.variables_set
    return " PI_OFFLINE is set, so Pi does not refresh model catalogs." if is_offline else ""


def describe_agent_directory(context: RuleContext) -> str:
    """Return a sentence, with a leading space, if a variable overrides the agent directory in `context`."""
    config = context.bundle.config
    variable = next((name for name in config.variables_set if name.endswith("_CODING_AGENT_DIR")), None)
    if not variable or not config.agent_dir or config.agent_dir.endswith("]/.pi/agent"):
        return ""
    return f" {variable} is set, so Pi reads {config.agent_dir} instead of the default agent directory."


def find_open_failures(context: RuleContext) -> list[tuple[int, AssistantMessage]]:
    """Return the failed requests in `context` that no complete reply follows."""
    return [(index, reply) for index, reply in context.failed_replies if not context.has_reply_after(index)]


@cache_per_context
def list_open_errors(context: RuleContext) -> list[tuple[int | None, ErrorText]]:
    """Return the errors in `context` that no complete reply follows, with their timeline indexes. A fault has none."""
    errors = [(index, reply.error) for index, reply in context.get_events(AssistantMessage) if reply.error]
    errors += [(index, response.error) for index, response in context.responses if response.error]
    errors += [(index, event.error) for index, event in context.extension_errors]
    return [
        *((None, fault.error) for fault in context.bundle.faults.faults if fault.error),
        *sorted((pair for pair in errors if not context.has_reply_after(pair[0])), key=itemgetter(0)),
    ]
