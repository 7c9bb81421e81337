"""The process that cleans up a `Sandbox` whose owner was killed."""

import os
import re
import sys
from contextlib import suppress

DIRECTORY_PREFIX = "pi-bundle-probe-"


def run_watchdog(directory: str) -> None:
    """Wait for the end of stdin, then terminate the processes of the sandbox in `directory` and remove it.

    Each line of stdin has the pid and the creation time of a process in the sandbox.
    """
    if not re.fullmatch(f"{DIRECTORY_PREFIX}[0-9a-f]{{32}}", os.path.basename(directory)):
        sys.exit(2)
    lines = sys.stdin.readlines()

    # Imported late: the owner normally kills the watchdog while it is still waiting.
    import shutil

    import psutil

    from bundler.probes.process_tree import terminate_processes

    known = []
    for pid, create_time in map(str.split, lines):
        with suppress(psutil.Error):
            if (process := psutil.Process(int(pid))).create_time() == float(create_time):
                known.append(process)
    terminate_processes(directory, known)
    shutil.rmtree(directory, ignore_errors=True)
