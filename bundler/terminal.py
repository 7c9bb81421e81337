"""Restore a terminal that a killed TUI left in raw mode or on the alternate screen."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress

# Disable synchronized output, mouse, focus and colour-scheme reports, bracketed paste and extended keys.
_RESET_SEQUENCE = (
    b"\x1b[?2026l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2031l\x1b[?2004l\x1b[<u\x1b[>4;0m"
)
# Enable the main screen, line wrap and the cursor, then erase the TUI's footer below the cursor.
_RESET_SEQUENCE += b"\x1b[?1047l\x1b[?7h\x1b[?25h\r\n\x1b[J"


def save_terminal_state(output_fd: int) -> Callable[[], None]:
    """Return a function that restores the terminal of stdin and `output_fd`, if its attributes have since changed."""
    if sys.platform == "win32" or not (os.isatty(0) and os.isatty(output_fd)):
        return lambda: None
    import termios

    saved_attributes = termios.tcgetattr(0)

    def restore_terminal() -> None:
        with suppress(OSError, termios.error):
            if os.tcgetpgrp(0) == os.getpgrp() and termios.tcgetattr(0) != saved_attributes:
                termios.tcsetattr(0, termios.TCSANOW, saved_attributes)
                os.write(output_fd, _RESET_SEQUENCE)

    return restore_terminal
