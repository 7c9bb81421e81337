"""Sections 1, 3 and 16: what Pi was waiting for, according to the flight recorder."""

from collections.abc import Iterator

from bundler.diagnose.context import COMPLETE_STOP_REASONS, RuleContext
from bundler.diagnose.crashes import PENDING_WORK_RULES, find_external_frame
from bundler.diagnose.error_format import describe_frame, shorten_path, strip_alias_numbers
from bundler.diagnose.operations import (
    describe_block_activity,
    describe_operation,
    describe_process_status,
    find_block_location,
    get_block_culprit,
    is_reportable_block,
)
from bundler.diagnose.pi_sources import AGENT_SESSION, EXTENSION_LOADER, EXTENSION_RUNNER, HTTP_DISPATCHER, MAIN
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.recorder import MIN_STALL_MS, Operation, RequestStage
from bundler.model.verdict import Layer
from bundler.text import format_duration, format_list

# A user ends a hung Pi by aborting or killing it, so these findings follow from the hang.
_SYMPTOMS = (
    *PENDING_WORK_RULES,
    *("worker.vanished", "worker.killed", "worker.quit", "worker.unresponsive"),
    *("model.aborted", "model.hang", "performance.high-cpu"),
)
_UNAWAITED_EVENTS = ("ui_prompt_start", "ui_prompt_end", "mcp_servers_change")
_LONG_STALL_MS = 60_000
_MIN_UNATTRIBUTED_STALL_MS = 30_000
_MIN_KEEP_ALIVE_STALL_MS = 180_000
_MIN_EXIT_STALL_MS = 5_000

_CHECK_NETWORK = (
    "Check the provider's base URL, the proxy variables and the VPN; `pi-bundle doctor` tests the connection."
)
_CHECK_PROVIDER = (
    "A model that reasons or loads for a long time can be this silent. If it persists, abort and send the prompt "
    "again; then try another model, or the provider with no proxy or gateway in between."
)
# Without Pi's arguments, `bisect` tests only the startup.
_BISECT_PRINT_RUN = " `pi-bundle bisect --timeout 30 -- -p hello` finds the extension; each run calls the model."
_REQUEST_STAGES: dict[RequestStage, tuple[Layer, str, str]] = {
    "preparing": (
        "provider",
        "No HTTP request was open: Pi was resolving credentials, waiting to retry, or using another transport",
        "Check any `!command` credential and the provider's extension, and try the transport setting `sse`.",
    ),
    "connecting": ("network", "No connection was established", _CHECK_NETWORK),
    "sending": ("network", "The server accepted the connection and stopped reading the request", _CHECK_NETWORK),
    "sent": ("provider", "The request was sent, and no response headers arrived", _CHECK_PROVIDER),
    "headers": ("provider", "The response headers arrived, and no body", _CHECK_PROVIDER),
    "streaming": ("provider", "The response had begun to stream, and then stopped", _CHECK_PROVIDER),
}


@rule("hang.event-loop", section=3, layer="worker", stage=Stage.HANG, explains=_SYMPTOMS)
def check_hang_event_loop(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi's event loop was blocked at collection, or when Pi was killed."""
    record = context.bundle.recorder
    for block in record.blocks:
        if not (block.is_ongoing and is_reportable_block(block)):
            continue
        frame, operation = find_external_frame(block.frames), block.operation
        culprit = get_block_culprit(block)
        location = find_block_location(block)
        facts = [
            f"No timer, key or network event was handled for {format_duration(block.duration_ms)}.",
            f" The thread was in {describe_frame(location)}." if location else "",
            f" Pi was waiting for {describe_operation(operation)}." if operation else "",
            describe_block_activity(block),
            describe_process_status(record),
        ]
        # Pi's SIGTERM handler runs on the blocked loop, so a plain `kill` has no effect.
        kill_command = "taskkill /F /PID" if context.bundle.system.os == "windows" else "kill -9"
        stop_advice = f"Pi cannot handle Ctrl-C in this state; end it with `{kill_command} {record.pid}`. "
        yield RuleMatch(
            f"{shorten_path(culprit)} blocked Pi's event loop" if culprit else "Pi's event loop was blocked",
            "".join(facts),
            (stop_advice if record.process == "running" else "")
            + ("Fix, update or disable that code." if culprit else "Try pi -ne to rule out extensions."),
            confidence="certain" if location else "likely",
            files=[culprit] if culprit else [],
            signature=[strip_alias_numbers(shorten_path(culprit or "")), (location and location.function) or ""],
            layer=("host" if frame and frame.owner == "host" and record.embedded else "extension") if culprit else None,
        )


@rule("hang.handler", section=3, layer="extension", stage=Stage.HANG, pi_source=[EXTENSION_RUNNER], explains=_SYMPTOMS)
def check_hang_handler(context: RuleContext) -> Iterator[RuleMatch]:
    """An extension's handler made no progress for 10 seconds, and had not returned."""
    record = context.bundle.recorder
    handlers = [item for item in _list_unfinished(context, "handler") if item.name not in _UNAWAITED_EVENTS]
    if not (stalled := [handler for handler in handlers if handler.idle_ms >= MIN_STALL_MS]):
        return
    handler = stalled[-1]
    name = shorten_path(handler.extension or "an extension")
    yield RuleMatch(
        f"Pi was stuck in {describe_operation(handler)}",
        f"The handler had not returned after {format_duration(handler.duration_ms)}, and had no dialog or model "
        f"request open. Pi awaits each handler with no timeout.{describe_process_status(record)}",
        f"Fix, update or disable {name}: look for a promise that never settles, or a command or request with no "
        "timeout. To confirm it, start with pi -ne.",
        severity="info" if _has_recovered(context, handler) else "error",
        confidence="certain" if handler.idle_ms >= _LONG_STALL_MS else "likely",
        files=[handler.extension] if handler.extension else [],
        signature=[strip_alias_numbers(name), handler.name or ""],
    )


@rule(
    "hang.request",
    section=1,
    layer="provider",
    stage=Stage.HANG,
    pi_source=[HTTP_DISPATCHER],
    explains=_SYMPTOMS,
)
def check_hang_request(context: RuleContext) -> Iterator[RuleMatch]:
    """A model request received nothing for 10 seconds, or only keep-alives for 3 minutes."""
    stalled = [
        request
        for request in _list_unfinished(context, "request")
        if request.idle_ms >= MIN_STALL_MS or request.output_idle_ms >= _MIN_KEEP_ALIVE_STALL_MS
    ]
    if not stalled:
        return
    request = stalled[-1]
    stage = request.stage or "preparing"
    layer, observation, next_step = _REQUEST_STAGES[stage]
    idle_ms = request.idle_ms
    if idle_ms < MIN_STALL_MS:
        observation, idle_ms = "The server sent only keep-alives", request.output_idle_ms
    ending = (
        " It was then aborted." if request.outcome == "aborted" else describe_process_status(context.bundle.recorder)
    )
    is_long = idle_ms >= _LONG_STALL_MS
    yield RuleMatch(
        f"A model request to {request.name or 'the provider'} stalled",
        f"{observation}. The request made no progress for {format_duration(idle_ms)}.{ending}",
        next_step,
        severity="info" if _has_recovered(context, request) else "error" if is_long else "warning",
        confidence="certain" if is_long else "likely",
        cause="network" if layer == "network" else None,
        signature=[stage],
        layer=layer,
    )


@rule("hang.exit", section=16, layer="extension", stage=Stage.HANG, pi_source=[MAIN], explains=_SYMPTOMS)
def check_hang_exit(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi finished and shut down, but a timer, socket or child process kept its process alive."""
    record = context.bundle.recorder
    exits = [item for item in _list_unfinished(context, "exit") if item.idle_ms >= _MIN_EXIT_STALL_MS]
    if not exits:
        return
    owned = [
        (handle.type, handle.callback)
        for handle in record.handles
        if handle.callback and handle.callback.owner not in ("pi", "runtime")
    ]
    descriptions = [f"a {handle_type} for {describe_frame(callback)}" for handle_type, callback in owned]
    handles = format_list(descriptions or [handle.type for handle in record.handles])
    files = [callback.file for _, callback in owned if callback.file]
    has_exited = record.process == "exited" and record.exit_code == 0
    yield RuleMatch(
        "Pi exited late after its run" if has_exited else "Pi did not exit after its run",
        f"The process was alive {format_duration(exits[-1].idle_ms)} after it had shut down."
        f"{f' Still active: {handles}.' if handles else ''}{describe_process_status(record)}",
        "The extension must close its timers, sockets, watchers and child processes in session_shutdown, or call "
        "unref() on them." + ("" if files else _BISECT_PRINT_RUN),
        severity="warning" if has_exited else "error",
        confidence="certain" if files else "likely",
        files=files,
        signature=sorted({strip_alias_numbers(shorten_path(file)) for file in files}),
    )


@rule("hang.startup", section=9, layer="extension", stage=Stage.HANG, pi_source=[EXTENSION_LOADER], explains=_SYMPTOMS)
def check_hang_startup(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi had been loading extensions for 10 seconds, and had not started a session."""
    record = context.bundle.recorder
    if any(block.is_ongoing and is_reportable_block(block) for block in record.blocks):
        return
    has_run_doctor = bool(context.bundle.probes and context.bundle.probes.startup)
    for operation in record.pending:
        if operation.kind == "startup" and operation.idle_ms >= MIN_STALL_MS:
            yield RuleMatch(
                "Pi was stuck loading extensions",
                f"No session had started after {format_duration(operation.duration_ms)}. Pi awaits each extension's "
                f"factory with no timeout.{describe_process_status(record)}",
                "Compare the doctor's time for each extension; pi -ne starts without them."
                if has_run_doctor
                else "Run `pi-bundle doctor`, which times each extension.",
                confidence="likely",
            )


@rule("hang.unattributed", section=3, layer="worker", stage=Stage.HANG, pi_source=[AGENT_SESSION], explains=_SYMPTOMS)
def check_hang_unattributed(context: RuleContext) -> Iterator[RuleMatch]:
    """A run or a compaction made no progress for 30 seconds, with no handler, tool, dialog or request pending."""
    record = context.bundle.recorder
    # Without these capabilities, a healthy request or handler would look like this.
    if not record.pending or {"handlers", "requests"}.intersection(record.unavailable):
        return
    operation = record.pending[-1]
    if operation.kind in ("run", "compaction") and operation.idle_ms >= _MIN_UNATTRIBUTED_STALL_MS:
        yield RuleMatch(
            f"Pi was stuck in {describe_operation(operation)}",
            f"Nothing happened for {format_duration(operation.idle_ms)}, and no handler, tool, dialog or model "
            f"request was pending.{describe_process_status(record)}",
            "In JSON or RPC mode, check that the host reads Pi's output. Otherwise, try pi -ne to rule out extensions.",
            severity="warning",
            confidence="undetermined",
            signature=[operation.kind],
        )


@rule("run.in-progress", section=3, layer="worker", stage=Stage.HANG)
def check_run_in_progress(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi was running at collection, and waiting for a tool, a command, a dialog or a request that was not stalled."""
    record = context.bundle.recorder
    if record.process not in ("running", "suspended") or not record.pending:
        return
    operation = record.pending[-1]
    is_open_ended = operation.kind in ("tool", "command", "dialog", "retry")
    if any(block.is_ongoing and is_reportable_block(block) for block in record.blocks):
        return
    if is_open_ended or operation.idle_ms < (_MIN_EXIT_STALL_MS if operation.kind == "exit" else MIN_STALL_MS):
        is_silent = operation.kind == "tool" and operation.idle_ms >= MIN_STALL_MS
        yield RuleMatch(
            f"Pi is waiting for {describe_operation(operation)}",
            f"It began {format_duration(operation.duration_ms)} before the last record"
            + (f", and has reported no progress for {format_duration(operation.idle_ms)}." if is_silent else ".")
            + describe_process_status(record),
            "Answer it in Pi or its host."
            if operation.kind == "dialog"
            else "If it should have finished by now, that is where Pi is stuck: abort it, and attach a bundle.",
            severity="info",
            files=[operation.extension] if operation.extension else [],
            layer=_get_operation_layer(operation),
        )


@rule("run.interrupted", section=3, layer="worker", stage=Stage.HANG)
def check_run_interrupted(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi ended while it was waiting for a tool, a command, a dialog or a request that was not stalled."""
    record = context.bundle.recorder
    aborted = [item for item in record.stalls if item.kind in ("tool", "command") and item.outcome == "aborted"]
    operations = [
        item
        for item in (*aborted, *record.pending)
        # The TUI releases the terminal when it quits.
        if item.kind not in ("run", "startup", "exit") and (item.kind, item.name) != ("dialog", "terminal")
    ]
    if record.process not in ("exited", "killed") or not operations or any(block.is_ongoing for block in record.blocks):
        return
    operation = operations[-1]
    is_hang = operation.kind in ("handler", "request") and operation.idle_ms >= MIN_STALL_MS
    if not is_hang and not _has_recovered(context, operation):
        yield RuleMatch(
            f"Pi ended while waiting for {describe_operation(operation)}",
            f"It had waited {format_duration(operation.duration_ms)}, and the last progress was "
            f"{format_duration(operation.idle_ms)} before the end.",
            "If you stopped Pi because it seemed stuck, that is where it was.",
            severity="info",
            files=[operation.extension] if operation.extension else [],
            layer=_get_operation_layer(operation),
        )


@rule("recorder.limited", section=None, layer="install", stage=Stage.SETUP)
def check_recorder_limited(context: RuleContext) -> Iterator[RuleMatch]:
    """The extension could not instrument a part of this Pi, so it recorded less."""
    if unavailable := context.bundle.recorder.unavailable:
        yield RuleMatch(
            "The recorder could not observe all of this Pi",
            f"Not recorded: {format_list(unavailable)}. A hang or an error there would not be in this bundle.",
            "Upgrade pi-bundle, and run `pi-bundle hook install` again.",
            severity="info",
        )


def _get_operation_layer(operation: Operation) -> Layer | None:
    return "tool" if operation.kind == "tool" else "extension" if operation.extension else None


def _list_unfinished(context: RuleContext, kind: str) -> list[Operation]:
    """Return the operations of `kind` that were aborted after a stall or are pending, oldest first."""
    record = context.bundle.recorder
    return [
        item
        for item in (*record.stalls, *record.pending)
        if item.kind == kind and item.outcome in ("pending", "aborted")
    ]


def _has_recovered(context: RuleContext, operation: Operation) -> bool:
    """Return whether the model completed a reply after `operation` began, so that it did not stop the session."""
    replies = (reply for _, reply in context.replies if reply.stop in COMPLETE_STOP_REASONS)
    return any((reply.started or 0) > operation.started for reply in replies)
