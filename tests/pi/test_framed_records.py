import pytest

from bundler import text_input
from bundler.pi.jsonl import read_lines
from tests.support.log_formats import LOG_FORMATS, make_prefixer
from tests.support.sessions import encode_jsonl

RECORDS = [{"type": "agent_start"}, {"id": "1", "type": "prompt", "message": "[a] | b", "timestamp": 1}]
TEXT = encode_jsonl(*RECORDS).decode()


def list_results(data):
    return [line.record or line.problem for line in read_lines(data)]


@pytest.mark.parametrize("name", LOG_FORMATS)
def test_reads_same_records_from_each_log_format(name):
    assert list_results(LOG_FORMATS[name](TEXT)) == RECORDS


@pytest.mark.parametrize("prefix", [">> ", "worker 7 stdout: ", "     1\t"])
def test_strips_unknown_prefix_of_every_record(prefix):
    assert list_results(make_prefixer(prefix)(TEXT)) == RECORDS


def test_rejects_prefixed_log_over_limit(monkeypatch):
    monkeypatch.setattr(text_input, "MAX_CONVERTED_LOG_BYTES", 1000)
    with pytest.raises(OSError, match="limit of 1,000 bytes"):
        list_results(LOG_FORMATS["kubectl"](TEXT * 100))


def test_preserves_noise_of_same_process_and_drops_other_processes():
    log = LOG_FORMATS["journalctl"]("ready\n" + TEXT) + b"Jan 07 19:31:10 box systemd[1]: Stopped pi.service\n"
    assert list_results(log) == ["not-json", *RECORDS]


@pytest.mark.parametrize("noise", ["ready", "[ext] ", "\x1b]777;notify\x07"])
def test_reports_text_before_only_one_record(noise):
    assert list_results((noise + TEXT).encode()) in (["not-json", RECORDS[1]], ["part-of-a-record", RECORDS[1]])
