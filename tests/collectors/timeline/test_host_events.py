import json
from typing import get_args

import pytest

from bundler.collectors.document import open_context
from bundler.collectors.timeline.host_events import collect_host_events
from bundler.errors import BundleError
from bundler.limits import MAX_HOST_EVENTS
from bundler.model.host import HostEvent
from bundler.options import CollectOptions
from bundler.pi.host_log import HostLogRecord
from tests.support.bundles import prepare_test_bundle
from tests.support.canaries import CANARIES, find_leaked_canaries


def format_log(*records):
    return "".join(json.dumps({"v": 1, **record}) + "\n" for record in records)


@pytest.fixture
def read_events(offline_environment):
    def parse_events(data):
        data = data.encode() if isinstance(data, str) else data
        return collect_host_events(
            open_context(CollectOptions(**offline_environment.get_request_fields(), host_events=data))
        )[0]

    return parse_events


def test_converts_hashes_to_equality_ids_per_owner(read_events):
    hashed = "5f" * 16
    events = read_events(format_log(*({"event": "exec", "owner": owner, "hash": hashed} for owner in "aab")))
    assert events[0].same == events[1].same != events[2].same
    assert events[0].owner == events[1].owner != events[2].owner
    assert hashed not in "".join(event.to_json() for event in events)


@pytest.mark.parametrize("private", [f"about the {CANARIES['prompt']}", CANARIES["env_key"]])
def test_no_field_leaks_content(read_events, private):
    fields = [field.alias for name, field in HostLogRecord.model_fields.items() if name not in ("v", "event")]
    as_text, as_list = dict.fromkeys([*fields, "text"], private), {"tools": [private], "skills": [private]}
    events = read_events(format_log({"event": "exec", **as_text}, {"event": "resources", **as_list}))
    assert len(events) == 2
    assert find_leaked_canaries("".join(event.to_json() for event in events)) == []


def test_drops_invalid_field_and_unknown_event(read_events):
    (event,) = read_events(
        format_log({"event": "ui_state", "running": True, "at": "noon", "count": -1}, {"event": "of_next_year"})
    )
    assert (event.running, event.time, event.count) == (True, None, None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reads_other_encodings_and_truncated_line(read_events, encoding):
    clean = format_log({"event": "reload", "at": 5}, {"event": "timeout", "id": "7", "at": 6})
    assert read_events((clean.replace("\n", "\r\n\r\n") + '{"v":1,"ev').encode(encoding)) == read_events(clean)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reads_concatenated_logs_with_byte_order_marks(read_events, encoding):
    parts = [format_log({"event": "reload", "at": time}) for time in (5, 6)]
    assert [event.time for event in read_events(b"".join(part.encode(encoding) for part in parts))] == [5, 6]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ('{"type":"agent_start"}\n', "no line is a host event"),
        ("text\n", "no line"),
        ('{"v":2,"event":"x"}', "upgrade"),
    ],
)
def test_rejects_other_file_types(read_events, data, cause):
    with pytest.raises(BundleError, match=cause):
        read_events(data)


def test_retains_only_latest_events(read_events):
    events = read_events(
        format_log(*({"event": "reload", "generation": number} for number in range(MAX_HOST_EVENTS + 10)))
    )
    assert (len(events), events[0].generation) == (MAX_HOST_EVENTS, 10)


@pytest.mark.parametrize("field", ["event", "role", "outcome", "via", "reason", "mode"])
def test_model_accepts_every_log_enum_value(field):
    assert get_args(HostLogRecord.model_fields[field].annotation) == get_args(HostEvent.model_fields[field].annotation)


def test_counts_invalid_lines(offline_environment):
    data = format_log({"event": "reload"}, {"event": "misspelt"}) + "not json\n\n" + '{"v":1,"ev'
    timeline = prepare_test_bundle(offline_environment, host_events=data.encode()).bundle.timeline
    assert (len(timeline.events), timeline.totals.unknown_host_events) == (1, 2)
