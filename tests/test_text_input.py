import io
import random
import tarfile
import zipfile
from compression import bz2, gzip, lzma, zstd

import pytest

from bundler import text_input
from bundler.text_input import BinaryInputError, open_utf8

TEXT = "服务启动失败，正在读取配置文件并重新连接数据库。\nretrying\n"


@pytest.mark.parametrize("module", [bz2, gzip, lzma, zstd])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_reads_concatenated_compressed_members(module, encoding):
    data = (TEXT * 2).encode(encoding)
    opened = open_utf8(module.compress(data[:-10]) + module.compress(data[-10:]))
    assert opened.file.read().decode() == TEXT * 2


def test_reads_truncated_gzip_up_to_the_damage():
    data = b"".join(b"line %d\n" % index for index in range(50_000))
    opened = open_utf8(gzip.compress(data)[:-2000])
    text = opened.file.read()
    assert data.startswith(text)
    assert 0.9 * len(data) < len(text) < len(data)


@pytest.mark.parametrize("module", [bz2, gzip, lzma])
def test_rejects_corrupt_compressed_data(module):
    data = module.compress(b"".join(b"line %d\n" % index for index in range(50_000)))
    middle = len(data) // 2
    with pytest.raises(BinaryInputError, match="corrupt"):
        open_utf8(data[:middle] + b"\xff" * 50 + data[middle + 50 :])


def test_returns_utf8_file_without_copying(tmp_path):
    (path := tmp_path / "a.log").write_text(TEXT, "utf-8-sig", newline="")
    opened = open_utf8(path)
    with opened.file as file:
        assert (file.name, opened.has_byte_order_mark, file.read().decode()) == (str(path), True, TEXT)


def test_names_the_type_of_binary_input():
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("a.log", TEXT)
    with tarfile.open(fileobj=(tarred := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.log"))
    inputs = {
        "a zip archive": zipped.getvalue(),
        "a tar archive": tarred.getvalue(),
        "compressed more than once": gzip.compress(gzip.compress(b"text")),
        "binary data": random.Random(1).randbytes(5000),
    }
    for description, data in inputs.items():
        with pytest.raises(BinaryInputError, match=description):
            open_utf8(data)


def test_rejects_decompressed_size_over_limit(monkeypatch):
    monkeypatch.setattr(text_input, "MAX_CONVERTED_LOG_BYTES", 1000)
    with pytest.raises(OSError, match="limit of 1,000 bytes"):
        open_utf8(gzip.compress(b"line\n" * 1000))
