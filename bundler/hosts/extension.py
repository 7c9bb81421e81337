"""Install and uninstall the Pi extension.

The files are copied, because a link or import that outlived pi-bundle would prevent Pi from starting.
"""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from bundler.errors import BundleError
from bundler.files import read_bytes, write_new_file
from bundler.limits import MAX_CONFIG_BYTES
from bundler.pi.recorder_files import get_recorder_directory
from bundler.self_command import get_self_command

NODE_DIRECTORY = Path(__file__).parent / "node"
_MANIFEST_FILE = "install.json"
_ENTRY_FILE = "index.js"
_STAGING_DIRECTORY = ".staging"

type InstallState = Literal["installed", "outdated", "not-installed"]


class _InstallManifest(msgspec.Struct):
    command: list[str]
    """The command with which the extension runs pi-bundle."""
    files: list[str]
    created_directory_count: int = msgspec.field(name="foldersMade")


def get_extension_directory(agent_dir: Path) -> Path:
    """Return the extension's directory under `agent_dir`."""
    return agent_dir / "extensions" / "pi-bundle"


def get_install_state(agent_dir: Path) -> InstallState:
    """Return the state of the extension in `agent_dir`: `outdated` if a file or the command differs from ours."""
    directory = get_extension_directory(agent_dir)
    manifest = _read_manifest(directory)
    if manifest is None:
        return "not-installed"
    with suppress(OSError):
        files_match = all(
            read_bytes(directory / name, MAX_CONFIG_BYTES) == data for name, data in _read_source_files().items()
        )
        if files_match and manifest.command == get_self_command():
            return "installed"
    return "outdated"


def install_extension(agent_dir: Path) -> None:
    """Install or update the extension in `agent_dir`. If a file cannot be written, an existing install is unchanged.

    Raises `BundleError` if another extension has the same name, and `OSError`.
    """
    directory, files = get_extension_directory(agent_dir), _read_source_files()
    previous = _read_manifest(directory)
    if previous is None and any(os.path.lexists(directory / name) for name in [_MANIFEST_FILE, *files]):
        raise BundleError(f"{directory} contains an extension that pi-bundle did not install; move it first")
    missing_count = sum(not parent.exists() for parent in (directory, *directory.parents))
    directory_count = previous.created_directory_count if previous else missing_count
    manifest = _InstallManifest(get_self_command(), list(files), directory_count)
    directory.mkdir(parents=True, exist_ok=True)
    try:
        _replace_files(directory, {_MANIFEST_FILE: msgspec.json.encode(manifest), **files})
    except OSError:
        _remove_empty_directories(directory, missing_count)
        raise
    for name in set(previous.files if previous else ()) - files.keys():
        (directory / Path(name).name).unlink(missing_ok=True)


def _replace_files(directory: Path, files: Mapping[str, bytes]) -> None:
    """Write all `files` to a staging directory, then move them into `directory` in order."""
    staging_directory = directory / _STAGING_DIRECTORY
    shutil.rmtree(staging_directory, ignore_errors=True)  # left by an install that was killed
    staging_directory.mkdir()
    try:
        for name, content in files.items():
            write_new_file(staging_directory / name, content)
        for name in files:
            os.replace(staging_directory / name, directory / name)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def _remove_empty_directories(directory: Path, count: int) -> None:
    for created_directory in [directory, *directory.parents][:count]:
        with suppress(OSError):  # it is not empty
            created_directory.rmdir()


def uninstall_extension(agent_dir: Path) -> bool:
    """Remove the extension, its logs and the directories that it created from `agent_dir`. Bundles are preserved.

    Returns whether it was installed. Raises `OSError`.
    """
    for logs in (get_recorder_directory(agent_dir) / name for name in ("logs", "running", "processes")):
        shutil.rmtree(logs, ignore_errors=True)
    with suppress(OSError):
        get_recorder_directory(agent_dir).rmdir()
    return _remove_files(get_extension_directory(agent_dir))


def _remove_files(directory: Path) -> bool:
    manifest = _read_manifest(directory)
    if manifest is None:
        return False
    for name in [_ENTRY_FILE, *manifest.files, _MANIFEST_FILE]:
        (directory / Path(name).name).unlink(missing_ok=True)
    shutil.rmtree(directory / _STAGING_DIRECTORY, ignore_errors=True)
    _remove_empty_directories(directory, manifest.created_directory_count)
    return True


def _read_source_files() -> dict[str, bytes]:
    """Return the extension's files by name. The entry file is last, so that Pi never loads a partial install."""
    modules = sorted(path.name for path in NODE_DIRECTORY.glob("*.mjs") if path.name != "host.mjs")
    return {name: (NODE_DIRECTORY / name).read_bytes() for name in [*modules, _ENTRY_FILE]}


def _read_manifest(directory: Path) -> _InstallManifest | None:
    try:
        return msgspec.json.decode(read_bytes(directory / _MANIFEST_FILE, MAX_CONFIG_BYTES), type=_InstallManifest)
    except OSError, ValueError:
        return None
