"""Build a self-contained copy of this installation with PyInstaller, for hosts whose users have no Python."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bundler.errors import BundleError
from bundler.files import make_file_error

EXECUTABLE_NAME = "pi-bundle"
# Imported by name at run time, or read as data, so PyInstaller's analysis misses them.
_WHOLE_PACKAGES = ("bundler", "redaction", "compression", "faker.providers.person")
_DATA_PACKAGES = ("presidio_analyzer", "spellchecker", "tldextract")
# Optional imports of the dependencies, which may be installed beside them.
_EXCLUDED_MODULES = ("PyInstaller", "hypothesis", "mypy", "pytest", "setuptools", "tkinter", "torch", "transformers")


def build_frozen_directory(output_directory: Path) -> Path:
    """Create `output_directory` with an executable for this platform, and return the executable's path.

    Raises `BundleError` if `output_directory` exists or cannot be created, or if PyInstaller is missing or fails.
    """
    if os.path.lexists(output_directory):
        raise BundleError(f"cannot write {output_directory}: file exists")
    if importlib.util.find_spec("PyInstaller") is None:
        raise BundleError('freeze needs PyInstaller: install pi-bundle with its extra, as in `pip install ".[freeze]"`')
    try:
        # Beside the output, so that the final rename is atomic.
        with tempfile.TemporaryDirectory(prefix=".pi-bundle-", dir=output_directory.absolute().parent) as staging:
            _run_pyinstaller(Path(staging))
            Path(staging, "dist", EXECUTABLE_NAME).rename(output_directory)
    except OSError as error:
        raise make_file_error("cannot write", output_directory, error) from None
    return output_directory.absolute() / (EXECUTABLE_NAME + (".exe" if sys.platform == "win32" else ""))


def _run_pyinstaller(staging_directory: Path) -> None:
    command = [
        *(sys.executable, "-m", "PyInstaller", "--onedir", "--noupx", "--log-level=ERROR", f"--name={EXECUTABLE_NAME}"),
        *(f"--collect-all={package}" for package in _WHOLE_PACKAGES),
        *(f"--collect-data={package}" for package in _DATA_PACKAGES),
        *(f"--exclude-module={module}" for module in _EXCLUDED_MODULES),
        str(Path(__file__).parent / "cli" / "frozen_entry.py"),
    ]
    result = subprocess.run(command, cwd=staging_directory, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise BundleError(f"PyInstaller exited with {result.returncode}: {result.stderr.strip()[-500:]}")
