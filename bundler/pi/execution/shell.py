"""Detection of the shell that Pi's bash tool uses."""

import os
from pathlib import Path

from bundler.model.machine import BashState
from bundler.pi.install.programs import expand_home, find_program
from bundler.pi.layout import Layout

_FOLLOWS_GIT_SINCE = (1, 6, 1)


def detect_bash_state(layout: Layout, shell_path: str | None, *, windows: bool) -> BashState:
    """Return the state of the shell that the Pi of `layout` selects, given the `shellPath` setting `shell_path`.
    `windows` selects Pi's search order on Windows.
    """
    if shell_path:
        shell = layout.cwd / expand_home(shell_path, layout.home)
        return _classify_shell(shell) if os.path.lexists(shell) else "shell-path-missing"
    if not windows:
        return "found"  # Pi falls back to sh
    environ = layout.environ
    git_homes = [Path(environ[name]) / "Git" for name in ("PROGRAMFILES", "PROGRAMFILES(X86)") if name in environ]
    git = find_program("git", environ)
    if git and layout.is_at_least(*_FOLLOWS_GIT_SINCE):
        git_homes += git.parents[1:3]
    if any(os.path.isfile(home / "bin" / "bash.exe") for home in git_homes):
        return "found"
    bash = find_program("bash", environ)
    return _classify_shell(bash) if bash else "none"


def _classify_shell(shell: Path) -> BashState:
    """Return `wsl-stub` if `shell` is the Windows bash.exe that only launches WSL."""
    is_stub = shell.name.lower() == "bash.exe" and shell.parent.name.lower() in ("system32", "sysnative", "windowsapps")
    return "wsl-stub" if is_stub else "found"
