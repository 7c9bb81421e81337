"""The real Pi installs that live tests and benchmarks run."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

PACKAGE = "@earendil-works/pi-coding-agent"
VERSIONS = ("0.82.0", "1.12.0")
CACHE_DIRECTORY = Path(__file__).parents[2] / ".cache"
OLD_NODE = os.environ.get("PI_BUNDLE_TEST_OLD_NODE")

latest_pi_only = pytest.mark.parametrize("live_pi", VERSIONS[-1:], indirect=True)
"""For a live test whose subject does not depend on Pi's version."""


class LivePi(NamedTuple):
    executable: Path
    package_dir: Path
    version: str


@cache
def get_live_pi(version):
    """Return Pi `version`, installed on first use, or None if Node or the registry is unavailable."""
    if os.name != "posix" or not (shutil.which("node") and shutil.which("npm")):
        return None
    if "PI_BUNDLE_TEST_PIS" in os.environ:
        paths = filter(None, os.environ["PI_BUNDLE_TEST_PIS"].split(os.pathsep))
        return next((pi for pi in map(_read_install, map(Path, paths)) if pi.version == version), None)
    executable = install_npm_packages(f"pi-{version}", f"{PACKAGE}@{version}") / "node_modules" / ".bin" / "pi"
    return _read_install(executable) if executable.exists() else None


def get_live_pis():
    """Return the available installs of `VERSIONS`, oldest first."""
    return [pi for pi in map(get_live_pi, VERSIONS) if pi]


def _read_install(executable):
    package_dir = next(directory for directory in executable.resolve().parents if (directory / "docs").is_dir())
    return LivePi(executable, package_dir, json.loads((package_dir / "package.json").read_text("utf-8"))["version"])


def install_npm_packages(directory_name, *packages):
    """Return the prefix `directory_name` in the cache, with `packages` installed unless npm failed."""
    # The install is staged and renamed, as parallel test workers may run it at once.
    prefix = CACHE_DIRECTORY / directory_name
    if not prefix.exists():
        CACHE_DIRECTORY.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE_DIRECTORY) as staging_directory:
            staged = Path(staging_directory, "prefix")
            command = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", staged, *packages]
            if subprocess.run(command, check=False).returncode == 0:
                with suppress(OSError):
                    staged.rename(prefix)
    return prefix
