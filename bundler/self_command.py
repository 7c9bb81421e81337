"""The command line of pi-bundle itself, for its child processes and installed hooks."""

import os
import sys


def get_self_command() -> list[str]:
    """Return the command that starts this installation of pi-bundle, independent of PATH."""
    if getattr(sys, "frozen", False) or not sys.executable:  # the executable is `freeze`'s or a host's, not Python
        is_own_executable = os.path.basename(sys.executable or "") in ("pi-bundle", "pi-bundle.exe")
        return [sys.executable if is_own_executable else "pi-bundle"]
    # Without -P, a directory named `bundler` in the user's project would shadow this package.
    return [sys.executable, "-P", "-m", "bundler"]
