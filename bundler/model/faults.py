"""Error messages, stacks and how the process ended."""

from typing import Literal

from bundler.model.base import Count, Integer, Name, Section, Text, Time, Version
from bundler.model.core import Model
from bundler.model.machine import Process


class ErrorText(Model):
    """An error's envelope and innermost message, without the user's content."""

    message: Text
    status: Count | None = None
    type: Name | None = None
    code: Name | None = None
    param: Name | None = None
    errno: Name | None = None
    request_id: Name | None = None


Owner = Literal["pi", "runtime", "extension", "package", "host"]


class Frame(Model):
    function: Name | None = None
    file: Name | None = None
    line: Count | None = None
    column: Count | None = None
    owner: Owner = "host"
    """`package` is a library, regardless of its caller.

    `host` is any other code, such as an extension given with `-e`.
    """
    package: Name | None = None
    """The library, or the package or file name of the extension."""
    source: Name | None = None
    """For a frame of Pi: the source file, as a path under `packages/` in Pi's repository."""


class Thrown(Model):
    error_class: Name | None = None
    error: ErrorText | None = None
    frames: tuple[Frame, ...] = ()
    """Innermost first, for Python too."""


FaultSource = Literal["stderr", "crashes.json", "tui-crash-log", "node-report", "recorder", "events"]
FaultKind = Literal[
    "uncaught",
    "extension-load",
    "extension-handler",
    "start-failed",
    "request-failed",
    "heap-exhausted",
    "line-too-wide",
    "terminal-lost",
    "logged",
    "warning",
    "error-notice",
    "warning-notice",
    "compaction-failed",
    "exec-failed",
    "native-crash",
]
Language = Literal["javascript", "python"]


class Fault(Thrown):
    source: FaultSource
    kind: FaultKind
    """`logged`: an error that was printed, with no evidence that it ended the process."""
    language: Language = "javascript"
    causes: tuple[Thrown, ...] = ()
    """The errors that this one wraps, outermost first, or the members of its group."""
    extension: Name | None = None
    """The path of the extension that Pi named."""
    event: Name | None = None
    """The event whose handler threw."""
    repeats: Count = 0
    time: Time | None = None
    pi_version: Version | None = None
    runtime_version: Version | None = None
    """The version of the Node or Bun that printed the crash."""
    line_width: Count | None = None
    terminal_width: Count | None = None
    heap_used_bytes: Count | None = None
    heap_limit_bytes: Count | None = None


class StartupTiming(Model):
    """One row of the output of `PI_TIMING=1`."""

    step: Name
    """A step of Pi's start-up, or `module import` or `factory` for an extension."""
    extension: Name | None = None
    duration_ms: Count


class Faults(Section):
    exit_code: Integer | None = None
    """Negative for a signal."""
    exit_code_logged: bool = False
    """`exit_code` is from a message of a shell or a supervisor in stderr."""
    oom_killed: bool = False
    """stderr has a message of the kernel's out-of-memory killer."""
    faults: tuple[Fault, ...] = ()
    """Oldest first within each source."""
    omitted: Count = 0
    other_stderr_lines: Count = 0
    """The number of lines that belong to no error. Their content is never copied."""
    orphans: tuple[Process, ...] = ()
    """Children that outlived the worker."""
    startup_timings: tuple[StartupTiming, ...] = ()
