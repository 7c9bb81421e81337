"""Identify the terminal and the shell. Both come from the environment, so only allow-listed names are stored."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress

from bundler.model.base import parse_version_string
from bundler.model.machine import Multiplexer, Terminal
from bundler.privacy.scrubber import Scrubber

_PROGRAMS = """
    alacritty Apple_Terminal contour foot ghostty Hyper iTerm.app JetBrains-JediTerm kitty mintty rio Tabby vscode
    WarpTerminal waveterm WezTerm zed
"""
# tmux overwrites TERM_PROGRAM, but inherits these variables.
_PROGRAM_BY_VARIABLE = {
    "KITTY_WINDOW_ID": "kitty",
    "GHOSTTY_RESOURCES_DIR": "ghostty",
    "WEZTERM_PANE": "WezTerm",
    "ITERM_SESSION_ID": "iTerm.app",
    "ALACRITTY_WINDOW_ID": "alacritty",
    "WT_SESSION": "WindowsTerminal",
    "KONSOLE_VERSION": "konsole",
    "TERMUX_VERSION": "termux",
    "VTE_VERSION": "vte",
}
_MULTIPLEXERS: dict[str, Multiplexer] = {"TMUX": "tmux", "ZELLIJ": "zellij", "STY": "screen"}
_TERM = (
    r"(?:xterm|screen|tmux|rxvt|vt[0-9]{3}|linux|dumb|ansi|cygwin|alacritty|foot|wezterm|st|putty|eterm)"
    r"(?:-(?:256color|16color|color|direct|kitty|ghostty|unicode))*"
)
_SHELLS = "ash bash csh dash elvish fish ksh nu powershell pwsh sh tcsh xonsh zsh"


def describe_terminal(environ: Mapping[str, str], scrubber: Scrubber) -> Terminal | None:
    """Return the terminal that `environ` and the standard streams indicate, redacted by `scrubber`, or None."""
    declared = (environ.get("TERM_PROGRAM") or environ.get("TERMINAL_EMULATOR") or "").lower()
    declared_program = next((program for program in _PROGRAMS.split() if program.lower() == declared), None)
    inferred_program = next((program for name, program in _PROGRAM_BY_VARIABLE.items() if name in environ), None)
    program = declared_program or inferred_program or ("other" if declared not in ("", "tmux") else None)
    term = environ.get("TERM", "")
    columns, rows = _get_terminal_size()
    terminal = Terminal(
        program=scrubber.redact_text(program) if program else None,
        version=parse_version_string(environ.get("TERM_PROGRAM_VERSION")) if declared_program else None,
        term=scrubber.redact_text(term if re.fullmatch(_TERM, term) else "other") if term else None,
        multiplexer=next((multiplexer for name, multiplexer in _MULTIPLEXERS.items() if environ.get(name)), None),
        columns=columns,
        rows=rows,
        over_ssh=any(name in environ for name in ("SSH_CONNECTION", "SSH_TTY", "MOSH_CONNECTION")),
    )
    return terminal if any(vars(terminal).values()) else None


def get_shell_name(environ: Mapping[str, str]) -> str | None:
    """Return the shell that `environ` indicates, `other` if it is not allow-listed, or None."""
    if path := environ.get("SHELL"):
        name = re.split(r"[/\\]", path)[-1].lower().removesuffix(".exe")
        return name if name in _SHELLS.split() else "other"
    if "COMSPEC" not in environ:
        return None
    return "cmd" if "PROMPT" in environ else "powershell"  # only cmd.exe sets PROMPT


def _get_terminal_size() -> tuple[int | None, int | None]:
    for descriptor in (2, 1, 0):
        with suppress(OSError):
            columns, rows = os.get_terminal_size(descriptor)
            return columns or None, rows or None
    return None, None
