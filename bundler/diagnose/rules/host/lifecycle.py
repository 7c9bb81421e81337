"""Sections 11, 15 to 17 and 19: how a host starts, monitors and stops Pi."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.crashes import PENDING_WORK_RULES, RECOVERY_ORDER, get_recovery_advice
from bundler.diagnose.extensions import has_extensions
from bundler.diagnose.operations import describe_operation
from bundler.diagnose.pi_sources import AGENT_SESSION, SESSION_RUNTIME
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.diagnose.rules.host._logs import HostLogSegment, split_host_logs
from bundler.limits import MAX_FINDINGS
from bundler.model.verdict import Severity


def _get_severity(context: RuleContext, evidence: HostLogSegment) -> Severity:
    """Return `info` if the recorder is both the only source of `evidence` and the only extension."""
    return "warning" if has_extensions(context) or not all(event.recorder for _, event in evidence) else "info"


@rule("sdk.never-bound", section=15, layer="host", stage=Stage.STATE, pi_source=[AGENT_SESSION])
def check_sdk_never_bound(context: RuleContext) -> Iterator[RuleMatch]:
    """An SDK host did not call `bindExtensions`, so extensions received no `session_start`."""
    latest_runs = context.get_host_events("run_start")[-1:]
    evidence = [(index, run) for index, run in latest_runs if run.bound is False]
    for log in split_host_logs(context):
        created: HostLogSegment = []
        for index, event in log:
            if event.event in ("session_created", "bind_extensions"):
                created = [(index, event)] if event.event == "session_created" else []
            elif event.event == "command" and created:
                evidence += [created.pop(), (index, event)]
    if evidence:
        yield RuleMatch(
            "Extensions never got session_start",
            "The host prompted a session whose extensions were not bound. Their other handlers run, but nothing that "
            "they set up in session_start exists, and Pi reports no error.",
            "Subscribe, then await session.bindExtensions(...), with at least onError so that a reload binds too. "
            "Do both again for each replacement session, in runtime.setRebindSession.",
            severity=_get_severity(context, evidence),
            events=[index for index, _ in evidence],
        )


@rule("sdk.no-shutdown", section=16, layer="host", stage=Stage.STATE, pi_source=[SESSION_RUNTIME])
def check_sdk_no_shutdown(context: RuleContext) -> Iterator[RuleMatch]:
    """An SDK host did not call `runtime.dispose()`, so extensions received no `session_shutdown`."""
    evidence: HostLogSegment = []
    for log in split_host_logs(context):
        disposals = [(index, event) for index, event in log if event.event == "dispose"]
        by_runtime = {event.session for _, event in disposals if event.via == "runtime"}
        evidence += [
            (index, event) for index, event in disposals if event.via == "session" and event.session not in by_runtime
        ]
    lifecycle = context.get_host_events("session_start", "session_shutdown", "process_exit")[-2:]
    if [event.event for _, event in lifecycle] == ["session_start", "process_exit"]:
        start, end = lifecycle[0][1], lifecycle[1][1]
        evidence += lifecycle if start.embedded and start.owner == end.owner and end.exit_code == 0 else []
    if evidence:
        yield RuleMatch(
            "Extensions never got session_shutdown",
            "The host ended the session without disposing of its runtime, so whatever extensions hold, such as timers, "
            "sockets and child processes, was not released.",
            "Await runtime.dispose() before exiting. session.dispose() alone does not notify extensions.",
            severity=_get_severity(context, evidence),
            events=[index for index, _ in evidence],
        )


@rule(
    "provider.refresh-empty",
    section=11,
    layer="provider",
    stage=Stage.STATE,
    pi_source=["ai/src/models.ts"],
    explains=["model.unknown"],
)
def check_provider_refresh_empty(context: RuleContext) -> Iterator[RuleMatch]:
    """The last refresh of a provider's models failed or returned none."""
    latest = {event.name: (index, event) for index, event in context.get_host_events("models_refreshed")}
    failures = [(index, event) for index, event in latest.values() if event.outcome == "failed" or event.count == 0]
    for index, refresh in failures[-MAX_FINDINGS:]:
        failed, provider = refresh.outcome == "failed", refresh.name or "A provider"
        yield RuleMatch(
            f"{provider} could not refresh its models" if refresh.count else f"{provider} has no models",
            "Its last refresh failed." if failed else "Its last refresh succeeded and left the list empty.",
            "Return cached or static models when allowNetwork is false, and make no request then. Check that the "
            "refresh delivers its list in the way that its kind of provider must, and that each model has "
            "provider, api and baseUrl.",
            severity="info" if refresh.count else "warning",
            events=[index],
            signature=["failed" if failed else "empty"],
        )


@rule("worker.vanished", section=19, layer="worker", stage=Stage.CRASH, explains=PENDING_WORK_RULES)
def check_worker_vanished(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi terminated without running its exit handlers, as detected at the next start."""
    if traces := context.get_host_events("unclean_exit"):
        yield RuleMatch(
            "Pi was killed, or ran out of memory, in an earlier run",
            "It ran no exit handler. SIGKILL, an exhausted heap, the system's out-of-memory killer and a power cut all "
            "look like this from inside.",
            f"To learn which it was, start Pi with `pi-bundle run -- pi`. {get_recovery_advice(context)}",
            events=[index for index, _ in traces],
        )


@rule("worker.exited", section=19, layer="worker", stage=Stage.SYMPTOM, explains=PENDING_WORK_RULES)
def check_worker_exited(context: RuleContext) -> Iterator[RuleMatch]:
    """The host logged a worker failure for which the bundle has no other evidence."""
    expected_codes = (None, 0, -1, -2, -15, 129, 130, 143)  # SIGHUP, SIGINT and SIGTERM
    failed_exits = [
        (index, event)
        for index, event in context.get_host_events("worker_exit")
        if event.exit_code not in expected_codes
    ]
    if not failed_exits or context.has_crashed:
        return
    index, last = failed_exits[-1]
    code = last.exit_code or 0
    replaced = any(start_index > index for start_index, _ in context.get_host_events("worker_start"))
    yield RuleMatch(
        f"The worker was killed by signal {-code}" if code < 0 else f"The worker exited with status {code}",
        "The host started another." if replaced else "The host has started no other.",
        f"Collect again with the worker's --stderr and --exit-code to learn why. {RECOVERY_ORDER}",
        severity="info" if replaced else "error",
        events=[index for index, _ in failed_exits],
        signature=[str(code)],
    )


@rule("worker.unresponsive", section=17, layer="worker", stage=Stage.SYMPTOM, explains=PENDING_WORK_RULES)
def check_worker_unresponsive(context: RuleContext) -> Iterator[RuleMatch]:
    """The host reported that its latest worker stopped responding."""
    for index, event in context.get_host_events("worker_start", "worker_hang")[-1:]:
        if event.event == "worker_hang":
            has_recorder = any(started.recorder for _, started in context.get_host_events("session_start"))
            # The host's timeout may be shorter than the thresholds of the `hang.*` rules.
            operation = next(reversed(context.bundle.recorder.pending), None)
            yield RuleMatch(
                "The worker stopped responding",
                "The host reported a hang while the worker was still running."
                + (f" Pi was waiting for {describe_operation(operation)}." if operation else ""),
                "Restart the worker, and check what its unfinished tools did before you send the prompt again."
                + ("" if has_recorder else " To see what Pi was waiting for next time, run `pi-bundle hook install`."),
                events=[index],
                files=[operation.extension] if operation and operation.extension else [],
            )
