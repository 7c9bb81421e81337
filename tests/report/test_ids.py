import pytest

from bundler.report.view.events import describe_events
from bundler.report.view.ids import IdIndex
from bundler.report.view.selection import EventFilter
from tests.report.samples import make_session_events, make_typical_bundle

INDEX = IdIndex(["toolu_01A", "call_7|fc_9", "functions.bash:0", "[id-1]", "read", "42"])


@pytest.mark.parametrize(
    ("text", "expected_ids"),
    [
        ("found in `tool_result` blocks: toolu_01A. Each", ["toolu_01A"]),
        ("tool_use_id:toolu_01A", ["toolu_01A"]),
        ("No output for call_7.", ["call_7|fc_9"]),
        ("ids functions.bash:0, [id-1]", ["functions.bash:0", "[id-1]"]),
        ("toolu_01AB and xtoolu_01A", []),
        ("read 42 lines", []),
    ],
)
def test_finds_whole_unambiguous_ids(text, expected_ids):
    assert INDEX.find_ids(text) == expected_ids
    assert "".join(segment.text for segment in INDEX.split_text(text)) == text


def test_id_filter_selects_error_that_names_id():
    events = make_session_events()
    events[-1]["error"] = {"message": "No output for call_1"}
    selected = EventFilter(ids=["call_1"]).select_events(describe_events(make_typical_bundle(events).timeline.events))
    assert [event.event_index for event in selected] == [1, 2, 7]
