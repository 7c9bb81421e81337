import pytest

from redaction.decoding import decode_bytes, detect_encoding


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_decodes_unicode_with_or_without_byte_order_mark(encoding):
    assert decode_bytes('{"名": 1}'.encode(encoding)) == '{"名": 1}'


def test_detects_legacy_encoding_among_ascii_lines():
    text = "GET / 200\n" * 5000 + "Ошибка подключения к базе данных\n" + "GET / 200\n" * 5000
    assert decode_bytes(text.encode("cp1251")) == text


def test_keeps_utf8_with_torn_character_and_nul_padding():
    assert decode_bytes(bytes(20) + "密码".encode() + b"\xe5\xaf x") == "\0" * 20 + "密码\ufffd x"


def test_expected_words_resolve_ambiguous_sample():
    assert detect_encoding("密码：hunter2\n".encode("gbk"), ["密码"]) == "gb18030"
