"""The unredacted representation of a fault."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bundler.model.faults import FaultKind, FaultSource, Language
from bundler.pi.crash.stacks import RawError


class RawFault(NamedTuple):
    """A crash or error as its source reports it. The fields correspond to those of `Fault`."""

    source: FaultSource
    kind: FaultKind
    errors: Sequence[RawError]
    """The error, followed by its causes."""
    language: Language = "javascript"
    extension: str | None = None
    repeats: int = 0
    time: int | None = None
    pi_version: object = None
    runtime_version: object = None
    line_width: int | None = None
    terminal_width: int | None = None
    heap_used_bytes: object = None
    heap_limit_bytes: object = None
    event: str | None = None


def refine_fault_kind(fault: RawFault) -> RawFault:
    """Return `fault` with kind `line-too-wide` or `heap-exhausted` if its message identifies either."""
    message = fault.errors[0].message
    if widths := re.match(r"Rendered line \d+ exceeds terminal width \((\d{1,9}) > (\d{1,9})\)", message):
        errors = [fault.errors[0]._replace(message=widths[0])]
        return fault._replace(
            kind="line-too-wide", errors=errors, line_width=int(widths[1]), terminal_width=int(widths[2])
        )
    if "heap out of memory" in message and not fault.errors[0].error_class:
        return fault._replace(kind="heap-exhausted")
    return fault
