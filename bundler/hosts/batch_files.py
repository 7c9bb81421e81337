"""Start a command that may be a Windows batch file, so that cmd.exe interprets none of its arguments."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

# The last command of the shim that npm writes for a package's script.
_SHIM_SCRIPT = r'(?:node|"%_prog%") +"%(?:dp0%|~dp0)\\?([^"%]+\.[cm]?js)" +%\*\s*\Z'
_OTHER_ASSIGNMENT = r'(?i)\bset +"?(?!dp0=|_prog=|PATHEXT=)\w+='


def get_popen_arguments(command: Sequence[str]) -> dict[str, Any]:
    """Return `args` and `executable` for `subprocess.Popen`, to run `command`.

    Raises `OSError` if `command` is a batch file and cmd.exe cannot pass one of its arguments unchanged.
    """
    executable = shutil.which(command[0])  # on Windows, `pi` is pi.cmd
    if sys.platform != "win32" or not executable or not executable.lower().endswith((".bat", ".cmd")):
        return {"args": command, "executable": executable}
    batch_file = Path(executable).absolute()
    if shim_command := _read_npm_shim(batch_file):
        return {"args": [*shim_command, *command[1:]]}
    command_line = " ".join(map(_quote_argument, [str(batch_file), *command[1:]]))
    return {"args": f'cmd.exe /d /v:off /s /c "{command_line}"', "executable": os.environ.get("COMSPEC")}


def _read_npm_shim(batch_file: Path) -> list[str] | None:
    """Return the Node and the script that `batch_file` starts, or None if it does more than that."""
    text = batch_file.read_text(errors="replace")
    script = re.search(_SHIM_SCRIPT, text)
    node = shutil.which(batch_file.with_name("node.exe")) or shutil.which("node.exe")
    if script and node and not re.search(_OTHER_ASSIGNMENT, text):
        return [node, str(batch_file.parent / script[1])]
    return None


def _quote_argument(argument: str) -> str:
    if re.search("[%\r\n]", argument):  # a command line of cmd.exe has no escape for these
        raise OSError(errno.EINVAL, "an argument of a batch file must not contain % or a line break")
    if re.fullmatch(r"[\w./:\\-]+", argument):
        return argument
    # cmd.exe ends a quotation at `\"`, but not at `""`, which the program reads as one quote.
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", argument).replace('"', '""') + '"'
