"""`pi-bundle freeze`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bundler.freeze import build_frozen_directory
from bundler.limits import MIB


def freeze(directory: Annotated[Path, typer.Argument(help="The directory to create.")]) -> None:
    """Build a copy of pi-bundle for this platform that needs no Python, to ship with a host."""
    print("Building with PyInstaller. This takes a few minutes.", file=sys.stderr)
    executable = build_frozen_directory(directory)
    size = sum(path.lstat().st_size for path in directory.rglob("*"))
    print(f"Wrote {size / MIB:,.0f} MiB. Give this path as `command` to the Node package:", file=sys.stderr)
    print(executable)
