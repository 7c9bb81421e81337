"""Static analysis of shims and wrapper scripts. No script is executed."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from bundler.files import open_regular, read_bytes
from bundler.limits import MAX_WRAPPER_BYTES, MAX_WRAPPER_WORDS
from bundler.pi.install.programs import expand_home
from redaction.decoding import decode_bytes

HEAD_BYTES = 2048

# Expressions for the script's directory in sh, cmd and PowerShell.
_SCRIPT_DIRECTORY = r"""%~dp0|%dp0%|\$\{?(?:basedir(?:_win)?|PSScriptRoot)\}?|\$\{0%/\*\}|\$\(dirname [^()\n]{1,40}\)"""
_VARIABLE = r"\$\{(\w+)(?::-([^}\n]{0,200}))?\}|\$(?:env:)?(\w+)|%(\w+)%"
_ASSIGNMENT = r"""(?i)(?:^|\s)(?:export |set "?|\$)?(\w+)=((?:"[^"\n]*"|'[^'\n]*'|[^\s"';])*)"""
_WORD = r""""([^"\n\0]*)"|'([^'\n\0]*)'|([^\s"'\0=;()]+)"""


class WrapperScript(NamedTuple):
    files: list[Path]
    """The existing files that the script references, in order."""
    path: list[str]
    """The directories that the script adds to PATH."""
    package_dir: Path | None
    """The value that the script assigns to PI_PACKAGE_DIR."""


def read_head(path: Path) -> str:
    """Return the first `HEAD_BYTES` of `path` as text, or an empty string if it is unreadable."""
    try:
        with open_regular(path) as file:
            return decode_bytes(file.read(HEAD_BYTES), "utf-8")
    except OSError:
        return ""


def read_wrapper(script: Path, environ: Mapping[str, str], home: Path) -> WrapperScript:
    """Extract the paths that `script` references, expanded with `environ` and `home`. This also works for compiled
    wrappers, such as Nix's, which store paths as plain strings.
    """
    variables = {**environ, "HOME": str(home), "PATH": "", "PI_PACKAGE_DIR": ""}
    words: list[str] = []
    directories: list[str] = []
    for line in re.sub(_SCRIPT_DIRECTORY, lambda _: f"{script.parent}/", _read_script(script)).splitlines():
        if line.lstrip().startswith("#") or not re.search(r"[/\\=$]", line):
            continue
        line = re.sub(_VARIABLE, lambda match: _resolve_variable(match, variables), line)
        for name, quoted in re.findall(_ASSIGNMENT, line):
            value = quoted.replace('"', "").replace("'", "")
            if name == "PATH":
                directories = [*filter(os.path.isabs, value.split(os.pathsep)), *directories]
            else:
                variables[name] = value[:4096]
        words += ["".join(word).replace("\\", "/") for word in re.findall(_WORD, line)]
    paths = [expand_home(word, home) for word in dict.fromkeys(words) if "/" in word][:MAX_WRAPPER_WORDS]
    files = [Path(os.path.normpath(path)) for path in paths if path.is_absolute() and os.path.isfile(path)]
    return WrapperScript(files, directories, Path(variables["PI_PACKAGE_DIR"]) if variables["PI_PACKAGE_DIR"] else None)


def _read_script(path: Path) -> str:
    """Return the text of `path`, or an empty string if it is unreadable or exceeds `MAX_WRAPPER_BYTES`."""
    try:
        return decode_bytes(read_bytes(path, MAX_WRAPPER_BYTES), "utf-8")
    except OSError:
        return ""


def _resolve_variable(match: re.Match[str], variables: Mapping[str, str]) -> str:
    default = (match[2] or "").replace("$HOME", variables["HOME"])
    return variables.get(match[1] or match[3] or match[4]) or default
