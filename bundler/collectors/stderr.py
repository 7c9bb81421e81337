"""Interpretation of the stderr log in the light of the exit status and the trigger."""

from pathlib import Path

from bundler.collectors.context import Context
from bundler.files import make_file_error
from bundler.model.faults import StartupTiming
from bundler.model.report import HOST_TRIGGERS
from bundler.options import CollectOptions
from bundler.pi.crash.raw_fault import RawFault
from bundler.pi.crash.stacks import RawError
from bundler.pi.crash.stderr import ParsedStderr, read_stderr

_HOOK_TRIGGERS = ("extension", *HOST_TRIGGERS)
_MAX_TIMINGS = 500


def load_stderr(request: CollectOptions) -> ParsedStderr:
    """Parse `request.stderr`. Its `exit_code` is `request.exit_code`, or else the status that the log reports.

    Raises `BundleError` if the file is unreadable or is not text.
    """
    try:
        stderr = read_stderr(b"" if request.stderr is None else request.stderr)
    except OSError as error:
        if isinstance(request.stderr, Path):
            raise make_file_error("--stderr", request.stderr, error) from None
        stderr = ParsedStderr([], other_lines=1)  # binary output of a crashed process must not prevent its bundle
    if request.exit_code is not None:
        stderr = stderr._replace(exit_code=request.exit_code)
    return stderr._replace(faults=_classify_last_fault(stderr, request))


def redact_startup_timings(stderr: ParsedStderr, context: Context) -> tuple[StartupTiming, ...]:
    """Return the `PI_TIMING` rows of `stderr`, redacted with the scrubber of `context`."""
    scrubber = context.scrubber
    return tuple(
        StartupTiming(
            step=scrubber.redact_name(timing.step),
            extension=scrubber.redact_optional_name(timing.extension),
            duration_ms=timing.duration_ms,
        )
        for timing in stderr.timings[:_MAX_TIMINGS]
    )


def _classify_last_fault(stderr: ParsedStderr, request: CollectOptions) -> list[RawFault]:
    """Reclassify a final `logged` fault, or a final message, as fatal if the exit code or the trigger implies it."""
    code = stderr.exit_code
    has_failed = code is not None and 0 < code < 128
    if code == 0:  # a native crash was that of a child process
        return [fault._replace(kind="logged") if fault.kind == "native-crash" else fault for fault in stderr.faults]
    if has_failed and stderr.final_message and all(fault.kind == "warning" for fault in stderr.faults):
        return [*stderr.faults, RawFault("stderr", "start-failed", [RawError(None, stderr.final_message)])]
    if not stderr.faults or stderr.faults[-1].kind != "logged":
        return stderr.faults
    *earlier, last = stderr.faults
    if any(error.frames for error in last.errors):
        is_fatal = has_failed or (code is None and (stderr.ends_with_fault or request.trigger in _HOOK_TRIGGERS))
        return [*earlier, last._replace(kind="uncaught") if is_fatal else last]
    if request.trigger in HOST_TRIGGERS:
        return [*earlier, last._replace(kind="uncaught")]
    return [*earlier, last._replace(kind="start-failed") if has_failed and stderr.ends_with_fault else last]
