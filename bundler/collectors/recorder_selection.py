"""Select the recorded Pi process that a collection is about. A hung process may also determine the session."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from bundler.collectors.context import Context
from bundler.files import Source
from bundler.options import LOG_OPTIONS, CollectOptions
from bundler.pi.json_values import as_text
from bundler.pi.layout import Layout
from bundler.pi.recorder_files import get_error_log_path, get_recorder_directory
from bundler.pi.session.find import SessionMatch
from bundler.pi.session.peek import read_header

if TYPE_CHECKING:
    from bundler.pi.recorder_state import ProcessState

# A parent takes `since` just before it spawns the process, and the two clocks are read differently.
_START_TIME_TOLERANCE_MS = 1_000


def select_recording(
    request: CollectOptions, layout: Layout, session: SessionMatch | None
) -> tuple[SessionMatch | None, ProcessState | None]:
    """Return the session and the process state for `request`. `session` is the one that was found on disk.

    If `request` selects no session, a hung Pi in `layout.cwd` takes precedence over the latest session.
    """
    if not os.path.isdir(get_recorder_directory(layout.agent_dir)):
        return session, None
    from bundler.pi.recorder_state import read_process_states

    states = read_process_states(layout.agent_dir)
    earliest_start = (request.since or 0) - _START_TIME_TOLERANCE_MS
    if request.trigger != "manual":
        states = [state for state in states if state.since >= earliest_start]
    if _is_default_selection(request, layout, session) and (state := _find_overriding_state(states, layout, session)):
        path = Path(state.session) if state.session and os.path.isfile(state.session) else None
        return (SessionMatch(path, state.cwd, "latest") if path else None), state

    session_id = as_text(read_header(session.path).get("id")) if session else None
    candidates = [state for state in states if state.pid == request.pid and state.since >= earliest_start]
    candidates += [state for state in states if session_id in state.session_ids]
    # After a restart with `pi -c`, the evidence is in the earlier process until the new one has done something.
    active = (state for state in candidates if state.run_count or state.pending or state.stalls or state.is_blocked)
    return session, next(active, candidates[0] if candidates else None)


def find_error_log(context: Context) -> Source | None:
    """Return the recorder's errors and notices for the session of `context`, or None if there are none."""
    if context.request.recorder_errors:
        return context.request.recorder_errors
    if context.recording is None or context.session_id is None:
        return None
    path = get_error_log_path(context.layout.agent_dir, context.session_id)
    return path if os.path.isfile(path) else None


def _is_default_selection(request: CollectOptions, layout: Layout, session: SessionMatch | None) -> bool:
    has_evidence = any(getattr(request, name) is not None for name in ("session", "pid", "exit_code", *LOG_OPTIONS))
    is_inside_pi = "PI_SESSION_FILE" in layout.environ
    return not has_evidence and not is_inside_pi and (session is None or session.chosen == "latest")


def _find_overriding_state(
    states: list[ProcessState], layout: Layout, latest: SessionMatch | None
) -> ProcessState | None:
    cwd = os.path.realpath(layout.cwd)
    local_states = [state for state in states if "\0" not in state.cwd and os.path.realpath(state.cwd) == cwd]
    for state in local_states:
        if state.is_stalled and state.get_status() == "running":
            return state
    last_write = 0.0
    with suppress(OSError):
        last_write = latest.path.stat().st_mtime * 1000 if latest else 0
    # Pi writes no session file with --no-session, and older versions write none before the first reply.
    unsaved = (state for state in local_states if not (state.session and os.path.isfile(state.session)))
    return next((state for state in unsaved if _get_last_evidence_time(state, layout) > last_write), None)


def _get_last_evidence_time(state: ProcessState, layout: Layout) -> float:
    """Return the time of the latest stall, block, error or pending prompt in `state`, or 0 if there is none."""
    # A healthy subagent with --no-session has pending operations too, and must not displace its parent.
    pending = [operation for operation in state.pending if state.session or state.is_stalled or state.handles]
    times: list[float] = [operation.started for operation in (*pending, *state.stalls)]
    times += [block.started for block in state.blocks if block.is_ongoing]
    if state.session_id and state.run_count:
        with suppress(OSError):
            times.append(get_error_log_path(layout.agent_dir, state.session_id).stat().st_mtime * 1000)
    return max(times, default=0)
