import errno
import json
from pathlib import Path

import pytest

from bundler.hosts import extension
from tests.support.cli import run_pi_bundle


def snapshot_directory(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def get_install_state():
    return json.loads(run_pi_bundle("hook", "status", "--json").stdout)["state"]


def test_uninstall_restores_home_after_repeated_install(scratch_home):
    before = snapshot_directory(scratch_home)
    assert [run_pi_bundle("hook", "install").returncode for _ in range(2)] == [0, 0]
    assert get_install_state() == "installed"
    (scratch_home / ".pi/agent/pi-bundle/logs").mkdir(parents=True)
    (scratch_home / ".pi/agent/pi-bundle/logs/s1.jsonl").touch()
    assert run_pi_bundle("hook", "uninstall").stdout.startswith("Removed")
    assert (get_install_state(), snapshot_directory(scratch_home)) == ("not-installed", before)


def test_uninstall_preserves_user_files(scratch_home):
    run_pi_bundle("hook", "install")
    notes = scratch_home / ".pi/agent/extensions/pi-bundle/notes.txt"
    notes.write_text("mine")
    (notes.parent / "operations.mjs").write_text("changed")
    assert get_install_state() == "outdated"
    run_pi_bundle("hook", "uninstall")
    assert list(notes.parent.iterdir()) == [notes]


def test_preserves_foreign_extension_with_same_name(tmp_path):
    foreign_file = tmp_path / "extensions/pi-bundle/index.js"
    foreign_file.parent.mkdir(parents=True)
    foreign_file.write_text("theirs")
    before = snapshot_directory(tmp_path)
    refused = run_pi_bundle("hook", "install", "--agent-dir", tmp_path)
    assert (refused.returncode, "did not install" in refused.stderr) == (1, True)
    assert run_pi_bundle("hook", "uninstall", "--agent-dir", tmp_path).stdout.startswith("Not installed")
    assert snapshot_directory(tmp_path) == before


def test_path_prints_module_with_type_declarations():
    module = Path(run_pi_bundle("hook", "path").stdout.strip())
    assert module.is_file()
    assert module.with_suffix(".d.mts").is_file()


@pytest.mark.parametrize("is_installed", [True, False])
def test_failed_install_changes_nothing(tmp_path, monkeypatch, is_installed):
    def write_until_full(path, content):
        if path.name == "operations.mjs":
            raise OSError(errno.ENOSPC, "No space left on device")
        path.write_bytes(content + b" ")

    if is_installed:
        extension.install_extension(tmp_path)
    before = snapshot_directory(tmp_path)
    monkeypatch.setattr(extension, "write_new_file", write_until_full)
    with pytest.raises(OSError, match="No space"):
        extension.install_extension(tmp_path)
    assert snapshot_directory(tmp_path) == before


def test_updates_install_of_earlier_release(tmp_path):
    directory = extension.get_extension_directory(tmp_path)
    directory.mkdir(parents=True)
    (directory / "obsolete.mjs").touch()
    (directory / "install.json").write_text('{"command":["python"],"files":["obsolete.mjs"],"foldersMade":2}')
    assert extension.get_install_state(tmp_path) == "outdated"
    extension.install_extension(tmp_path)
    assert not (directory / "obsolete.mjs").exists()
    extension.uninstall_extension(tmp_path)
    assert not (tmp_path / "extensions").exists()
