"""Collector of crashes, startup errors and the process exit status."""

import os
import time

from bundler.collectors.context import Context
from bundler.collectors.recorder_selection import find_error_log
from bundler.model.faults import Faults
from bundler.model.machine import Process

_CRASH_FILES = ("crashes.json", "pi-crash.log", "pi-tui-crash.log")


def collect_faults(context: Context) -> Faults:
    """Return the faults section for `context`.

    Raises `BundleError` if the `stderr` or `node_report` file has the wrong format.
    """
    request = context.request
    orphans = tuple(
        Process(pid=orphan.pid, name=context.scrubber.redact_name(orphan.name)) for orphan in request.orphans
    )
    section = Faults(
        status="empty" if request.exit_code is None else "ok", exit_code=request.exit_code, orphans=orphans
    )
    has_records = any(os.path.exists(context.layout.agent_dir / name) for name in _CRASH_FILES)
    sources = request.stderr, request.node_report, request.probe_result, request.events
    if all(source is None for source in sources) and not has_records and not find_error_log(context):
        return section

    from bundler.collectors.fault_sources import add_faults  # most runs have no stack to parse

    return add_faults(section, context, now=time.time_ns() // 1_000_000)
