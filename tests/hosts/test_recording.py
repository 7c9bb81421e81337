import json

from hypothesis import given
from hypothesis import strategies as st

from bundler.hosts.recording import MAX_RECORDED_BYTES, MAX_RECORDED_LINE_BYTES, StderrTail, StreamRecording
from bundler.limits import MAX_EVENTS, MAX_STDERR_BYTES


def encode_line(**record):
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def parse_records(recording, stream="events"):
    rows = [json.loads(row) for row in recording.get_content(stream).splitlines()]
    return [{key: value for key, value in row.items() if key != "at"} for row in rows]


@given(st.integers(1, 60))
def test_result_is_independent_of_chunk_boundaries(size):
    data = (
        encode_line(type="agent_start")
        + encode_line(type="message_update", delta="text")
        + encode_line(type="agent_settled")
    )
    recording = StreamRecording()
    for start in range(0, len(data), size):
        recording.add_chunk("events", data[start : start + size])
    assert parse_records(recording) == [{"type": "agent_start"}, {"type": "agent_settled"}]


def test_preserves_malformed_lines():
    recording = StreamRecording()
    recording.add_chunk("commands", b'null\nhello\n{"type":"pro')
    assert recording.get_content("commands") == b'null\nhello\n{"type":"pro'


def test_records_tool_progress_once_without_output():
    recording = StreamRecording()
    update = {"type": "tool_execution_update", "toolCallId": "call_1", "toolName": "bash"}
    for output in ("a", "ab"):
        recording.add_chunk("events", encode_line(**update, args={"id": "private"}, partialResult=output))
    assert parse_records(recording) == [update]


def test_preserves_envelope_of_oversized_response():
    recording = StreamRecording()
    envelope = {"id": "7", "type": "response", "command": "get_entries", "success": True}
    data = encode_line(**envelope, data=[{"type": "message", "id": "x", "text": "a" * 2 * MAX_RECORDED_LINE_BYTES}])
    for start in range(0, len(data), 65536):
        recording.add_chunk("events", data[start : start + 65536])
    assert parse_records(recording) == [envelope]


def test_is_bounded_and_retains_session_line():
    recording = StreamRecording()
    recording.add_chunk("events", encode_line(type="session", id="s1"))
    recording.add_chunk("events", encode_line(type="turn_start") * 2 * MAX_EVENTS)
    assert len(parse_records(recording)) == MAX_EVENTS + 1
    for _ in range(40):
        recording.add_chunk("events", encode_line(type="message_end", text="a" * 1_000_000))
    assert len(recording.get_content("events")) < MAX_RECORDED_BYTES + 1000
    assert parse_records(recording)[0] == {"type": "session", "id": "s1"}


def test_tail_starts_at_line_boundary():
    tail = StderrTail()
    tail.add_chunk(b"a" * MAX_STDERR_BYTES)
    tail.add_chunk(b"half of a secret\nlast\n")
    assert tail.get_content() == b"last\n"
