import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bundler.pi import jsonl
from bundler.pi.jsonl import JsonlReader, parse_line, read_lines

RECORDS = [{"type": "a", "text": "你好\u2028there"}, {"type": "b"}]
TEXT = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
FILE_VARIANTS = {
    "clean": TEXT.encode(),
    "bom": codecs.BOM_UTF8 + TEXT.encode(),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "powershell": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": TEXT.encode("utf-16-be"),
    "blank-lines": ("\n" + TEXT.replace("\n", "\n \n")).encode(),
    "no-last-lf": TEXT.rstrip().encode(),
}


@pytest.mark.parametrize("data", FILE_VARIANTS.values(), ids=FILE_VARIANTS)
def test_reads_same_records_from_each_file_variant(data, tmp_path):
    (tmp_path / "log").write_bytes(data)
    assert [line.record for line in read_lines(tmp_path / "log")] == RECORDS
    assert [line.record for line in read_lines(data) if line.record] == RECORDS


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"\r\n", "blank"),
        (b"Loading...\n", "not-json"),
        (b"{'type': 'prompt'}\n", "not-json"),
        (b'{"n":NaN}\n', "not-json"),
        (b"null\n", "not-an-object"),
        (b'{"a":1}{"b":2}\n', "several-records"),
        (b'{"a":1}\\n{"b":2}\n', "several-records"),
        (b"{\n", "part-of-a-record"),
        (b'{"message":"first line\n', "part-of-a-record"),
        (b'  "id": 1,\n', "part-of-a-record"),
        (b'{"a":"b', "torn"),
        (b'{"a":' + b"[" * 100_000, "torn"),
    ],
    ids=range(12),
)
def test_classifies_invalid_line(data, problem):
    assert parse_line(data) == (None, problem)


def test_accepts_lone_surrogates_and_deep_nesting():
    assert parse_line(rb'{"a":"\ud83d x \ud83d\ude00 \\ud83d \udc00"}')[0] == {"a": "\ufffd x 😀 \\ud83d \ufffd"}
    assert parse_line(rb'{"a":"\uD83D\uD83D\uDE00\uDE00\\ud83d\ude00"}')[0] == {"a": "\ufffd😀\ufffd\\ud83d\ufffd"}
    assert parse_line(b'{"a":"\xff"}')[0] == {"a": "\ufffd"}
    deep = b'{"deep":' + b'["]",' * 100_000 + b"0" + b"]" * 100_000 + b',"id":"after"}'
    assert parse_line(deep)[0]["id"] == "after"


def test_reads_a_50_mb_line():
    lines = list(read_lines(b'{"n":1}\n{"text":"' + b"x" * 50_000_000 + b'"}\n{"n":3}\n'))
    assert [len(lines[1].record["text"]), lines[2].number, lines[2].record] == [50_000_000, 3, {"n": 3}]


def test_skips_only_the_oversized_line(monkeypatch):
    monkeypatch.setattr(jsonl, "MAX_LINE_BYTES", 200_000)
    with JsonlReader(b'{"text":"' + b"x" * 900_000 + b'"}\n{"n":2}\n') as log:
        long, short = log.iter_lines()
        assert (long.problem, len(long.data) < 400_000, log.read_record(short.offset)) == ("too-long", True, {"n": 2})


def test_stops_after_completing_partially_written_line(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(b'{"n":1}\n{"n"')
    with JsonlReader(path) as log:
        with path.open("ab") as writer:
            writer.write(b':2}\n{"n":3}\n')
        assert [line.record for line in log.iter_lines()] == [{"n": 1}, {"n": 2}]


@given(st.binary(max_size=200))
def test_any_bytes_yield_records_or_problems(data):
    assert all((line.record is None) != (line.problem is None) for line in read_lines(data))
