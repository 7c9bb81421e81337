"""The exit status of a process, as a shell, service manager, container runtime or CI system logs it."""

import re
from collections.abc import Sequence

# The numbers are Linux's. Only SIGBUS differs on macOS, where 7 is not otherwise in use.
_SIGNAL_NUMBERS = {
    "hangup": 1,
    "illegal instruction": 4,
    "illegal hardware instruction": 4,
    "trace trap": 5,
    "trace/breakpoint trap": 5,
    "abort": 6,
    "abort trap": 6,
    "aborted": 6,
    "iot instruction": 6,
    "bus error": 7,
    "killed": 9,
    "segmentation fault": 11,
}
_SHELL_SIGNAL = (
    r"(?i)(?:zsh: |\[\d+\][+ ] *(?:\d+ )?|\S+: line \d+: +\d+ |\s*\d+ )?"
    rf"({'|'.join(_SIGNAL_NUMBERS)})(?:: \d+)?(?: +\(core dumped\).*|  .*)?"
)
_NAMED_SIGNAL = r"(?:terminated by|killed (?:by|with)|via|exited .{0,20}?)(?: signal)?[ :=\[]+SIG([A-Z]{3,4})\b"
_NAMED_SIGNAL_NUMBERS = {"ILL": 4, "TRAP": 5, "ABRT": 6, "BUS": 7, "KILL": 9, "SEGV": 11}
_SYSTEMD_EXIT = r"Main process exited, code=(exited|killed|dumped), status=(\d{1,3})/"
_LOGGED_CODE = r"""(?x)
    (?: ^[\w.-]+-\d+\ exited\ with\ code\      # Docker Compose
      | ^Process\ completed\ with\ exit\ code\   # GitHub Actions
      | Job\ failed:\ exit\ code\                # GitLab CI
      | ^Script\ done\ .{0,60}COMMAND_EXIT_CODE="  # script(1)
    ) (\d{1,3})\b
"""
_OOM_KILL = (
    r"[Oo]ut of memory: Kill(?:ed)? process|result 'oom-kill'|killed by the OOM killer|\bOOMKilled\b(?!\W+false)"
)
_SHELL_TAIL_LINES = 3


def parse_exit_status(lines: Sequence[str]) -> int | None:
    """Return the last failing exit status that `lines` report, negative for a signal, or None."""
    text_lines = [line for line in lines if line]
    for distance, line in enumerate(reversed(text_lines)):
        # Earlier in the log, a shell's message is about one of Pi's child processes.
        if distance < _SHELL_TAIL_LINES and (match := re.fullmatch(_SHELL_SIGNAL, line)):
            if match[1].lower() not in ("abort", "aborted") or match[0] != match[1]:
                return -_SIGNAL_NUMBERS[match[1].lower()]
        elif "SIG" in line and (match := re.search(_NAMED_SIGNAL, line)) and match[1] in _NAMED_SIGNAL_NUMBERS:
            return -_NAMED_SIGNAL_NUMBERS[match[1]]
        elif "exit" in line.lower() and (status := _parse_supervisor_status(line)):
            return status
    return None


def has_oom_kill(lines: Sequence[str]) -> bool:
    """Whether `lines` report that the kernel's out-of-memory killer ended a process."""
    return any(re.search(_OOM_KILL, line) for line in lines if "ill" in line)


def _parse_supervisor_status(line: str) -> int | None:
    if match := re.search(_SYSTEMD_EXIT, line):
        return int(match[2]) if match[1] == "exited" else -int(match[2])
    match = re.search(_LOGGED_CODE, line)
    return int(match[1]) if match else None
