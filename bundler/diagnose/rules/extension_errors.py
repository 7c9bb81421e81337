"""Sections 9 and 10: exceptions in the handlers of a loaded extension."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from bundler.diagnose.context import RuleContext
from bundler.diagnose.crashes import PENDING_WORK_RULES, find_responsible_frame
from bundler.diagnose.error_format import (
    describe_frame,
    normalize_error_message,
    quote_error,
    shorten_path,
    strip_alias_numbers,
)
from bundler.diagnose.extensions import (
    describe_enabled_extensions,
    describe_incompatibility,
    find_extension,
    format_extension,
    get_enabled_extension_paths,
)
from bundler.diagnose.pi_sources import EXTENSION_RUNNER
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.limits import MAX_FINDINGS
from bundler.model.faults import ErrorText, Frame
from bundler.text import format_list

_RUNTIME = "<runtime>"
"""The source that Pi names when `sendMessage` or `sendUserMessage` fails."""


class HandlerFailure(Struct, frozen=True):
    extension: str | None
    """A path, or `command:name`."""
    error: ErrorText
    event: int | None = None
    handler: str | None = None
    count: int = 1
    frame: Frame | None = None


@rule("extension.handler-failed", section=9, layer="extension", stage=Stage.REQUEST, pi_source=[EXTENSION_RUNNER])
def check_extension_handler_failed(context: RuleContext) -> Iterator[RuleMatch]:
    """An extension's event handler or command threw an exception, or Pi rejected a message that it sent."""
    groups: dict[tuple[str, str], list[HandlerFailure]] = defaultdict(list)
    for failure in _iter_handler_failures(context):
        if not _is_stale(failure.error):
            groups[_format_source_name(failure), normalize_error_message(failure.error)].append(failure)
    for (name, normalized_message), failures in list(groups.items())[-MAX_FINDINGS:]:
        match = _build_send_match(context, failures) if name == _RUNTIME else _build_handler_match(context, failures)
        yield match._replace(
            severity="warning",
            events=[failure.event for failure in failures if failure.event is not None],
            signature=[strip_alias_numbers(name), normalized_message],
        )


def _build_handler_match(context: RuleContext, failures: list[HandlerFailure]) -> RuleMatch:
    last, count = failures[-1], sum(failure.count for failure in failures)
    name, extension = _format_source_name(last), find_extension(context, last.extension)
    is_command = all(failure.handler == "command" for failure in failures)
    handlers = "" if is_command else format_list(failure.handler for failure in failures if failure.handler)
    subject = "A command" if is_command and not name.startswith("the command") else "A handler"
    package = f" ({format_extension(extension)})" if extension and extension.package else ""
    clauses = [
        f"It threw {quote_error(last.error)}",
        f" in {describe_frame(last.frame)}" if last.frame else "",
        f" {count:,} times" if count > 1 else "",
        f", on {handlers}" if handlers else "",
        ". The command did not finish." if is_command else ". Pi continued without the handler's result.",
        describe_incompatibility(context, extension),
    ]
    return RuleMatch(
        f"{subject} of {name}{package} threw",
        "".join(clauses),
        "Fix or update the extension. To confirm that it is the cause of what you saw, start with pi -ne.",
        files=_get_file_paths(failures),
    )


def _build_send_match(context: RuleContext, failures: list[HandlerFailure]) -> RuleMatch:
    error = failures[-1].error
    return RuleMatch(
        "Pi rejected a message that an extension sent",
        f"The call failed with {quote_error(error)}, so the model did not get the message. Pi does not name the "
        f"caller.{describe_enabled_extensions(context)}",
        'Update the extension. During a run, it must pass { deliverAs: "followUp" } or "steer" to sendUserMessage.'
        if "already processing" in error.message
        else "Correct what the error names, and update the extension that calls sendMessage or sendUserMessage.",
        files=get_enabled_extension_paths(context),
    )


@rule(
    "extension.stale-context",
    section=10,
    layer="extension",
    stage=Stage.CRASH,
    pi_source=[EXTENSION_RUNNER],
    explains=["worker.crashed", *PENDING_WORK_RULES],
)
def check_extension_stale_context(context: RuleContext) -> Iterator[RuleMatch]:
    """An extension used a `pi` or `ctx` object from before a reload or session switch."""
    failures = [
        failure for failure in (*_iter_handler_failures(context), *_iter_crashes(context)) if _is_stale(failure.error)
    ]
    if not failures:
        return
    names = [_format_source_name(failure) for failure in failures]
    detail = f"Pi refused a call from {format_list(names)}, because the object belongs to a session that has ended."
    if not _get_file_paths(failures):
        detail += f" Pi names no file.{describe_enabled_extensions(context)}"
    yield RuleMatch(
        "An extension used a stale ctx after a reload or session switch",
        detail,
        "Stop timers, watchers and listeners in session_shutdown. After newSession, fork or switchSession, "
        "do the remaining work in withSession, with the ctx that it passes.",
        events=[failure.event for failure in failures if failure.event is not None],
        files=_get_file_paths(failures),
        signature=[strip_alias_numbers(names[-1])],
    )


def _iter_handler_failures(context: RuleContext) -> Iterator[HandlerFailure]:
    faults = [fault for fault in context.bundle.faults.faults if fault.kind == "extension-handler"]
    recorded = {(fault.event, fault.error): fault.extension for fault in faults if fault.source == "recorder"}
    for index, event in context.extension_errors:
        # The recorder has counted the same error, and knows the file of a command.
        extension = recorded.get((event.event, event.error))
        yield HandlerFailure(extension or event.extension, event.error, index, event.event, count=0 if extension else 1)
    for fault in faults:
        if fault.error:
            frame = find_responsible_frame(fault)
            yield HandlerFailure(fault.extension, fault.error, None, fault.event, fault.repeats + 1, frame)


def _iter_crashes(context: RuleContext) -> Iterator[HandlerFailure]:
    for fault in context.bundle.faults.faults:
        if fault.kind in ("uncaught", "logged") and fault.error:
            frame = find_responsible_frame(fault)
            yield HandlerFailure(frame.file if frame else None, fault.error)


def _is_stale(error: ErrorText) -> bool:
    return "ctx is stale" in error.message or "instance is stale" in error.message


def _format_source_name(failure: HandlerFailure) -> str:
    if failure.extension and failure.extension.startswith("command:"):
        return f"the command /{failure.extension.removeprefix('command:')}"
    return shorten_path(failure.extension or "an extension")


def _get_file_paths(failures: list[HandlerFailure]) -> list[str]:
    return [failure.extension for failure in failures if failure.extension and "/" in failure.extension]
