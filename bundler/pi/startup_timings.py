"""Parser for the startup timings that Pi prints to stderr with `PI_TIMING=1`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_HEADER = r"--- Startup Timings(?:: (\w+))? ---"
_ROW = r"\s*+(.+): (\d{1,9})ms"
_EXTENSION_LABEL = r"(.+) (module import|factory)"


class RawTiming(NamedTuple):
    """The duration of one startup step."""

    step: str
    """A step of Pi's `main`, such as `createRuntime`, or `module import` or `factory` for an extension."""
    extension: str | None
    """The path of the extension, or a built-in name such as `builtin:mcp`."""
    duration_ms: int


def parse_startup_timings(lines: Iterable[str]) -> list[RawTiming]:
    """Return the timings of the last Pi start in `lines`."""
    groups: dict[str, list[RawTiming]] = {}
    rows: list[RawTiming] | None = None
    for line in lines:
        if line.startswith("---") and (header := re.fullmatch(_HEADER, line)):
            name = header[1] or "main"
            if name in groups:  # another start
                groups.clear()
            rows = groups[name] = []
        elif rows is not None and (row := re.fullmatch(_ROW, line)) and row[1] != "TOTAL":
            label = re.fullmatch(_EXTENSION_LABEL, row[1])
            rows.append(RawTiming(label[2], label[1], int(row[2])) if label else RawTiming(row[1], None, int(row[2])))
        else:
            rows = None
    return [timing for group in groups.values() for timing in group]
