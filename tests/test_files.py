import errno
import os
import stat

import pytest

from bundler.files import read_bytes, write_new_file


@pytest.mark.skipif(os.name != "posix", reason="FIFOs are POSIX")
def test_rejects_fifo_without_blocking(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="Not a regular file"):
        read_bytes(tmp_path / "pipe", 10)


def test_rejects_file_over_limit(tmp_path):
    (tmp_path / "big").write_bytes(b"x" * 11)
    with pytest.raises(OSError, match="limit of 10 bytes"):
        read_bytes(tmp_path / "big", 10)


@pytest.mark.parametrize("hard_links", [True, False])
def test_new_file_has_mode_0600_and_never_overwrites(tmp_path, monkeypatch, hard_links):
    def raise_unsupported(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    if not hard_links:
        monkeypatch.setattr(os, "link", raise_unsupported)
    write_new_file(tmp_path / "out", b"first")
    with pytest.raises(FileExistsError):
        write_new_file(tmp_path / "out", b"second")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("out", b"first")]
    assert os.name != "posix" or stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o600
