"""The rules. The engine imports each module, and runs each function that is decorated with `@rule`.

The rules of a subpackage need evidence that most bundles lack, so they are loaded only for a bundle that has it.
"""

from collections.abc import Callable

from bundler.diagnose.context import RuleContext


def _has_process_evidence(context: RuleContext) -> bool:
    faults = context.bundle.faults
    return faults.exit_code is not None or any([faults.faults, faults.orphans, faults.startup_timings])


def _has_recorder_evidence(context: RuleContext) -> bool:
    record, processes = context.bundle.recorder, context.bundle.system.pi_processes
    return any(
        [record.pending, record.stalls, record.blocks, record.extensions, record.samples, record.unavailable, processes]
    )


def _has_stream_evidence(context: RuleContext) -> bool:
    events = [context.commands, context.responses, context.dialogs, context.lifecycle_steps, context.bad_lines]
    return context.has_source("events") or any(events)


EVIDENCE_CHECKS: dict[str, Callable[[RuleContext], bool]] = {
    "host": lambda context: bool(context.host_events),
    "probes": lambda context: context.bundle.probes is not None,
    "process": _has_process_evidence,
    "recorder": _has_recorder_evidence,
    "streams": _has_stream_evidence,
}
"""For each subpackage, whether any of its rules can match."""
