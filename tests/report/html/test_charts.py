from bundler.report.html.axis import build_axis
from bundler.report.html.branches import build_branch_tree
from bundler.report.html.charts import build_context_chart
from bundler.report.html.labels import position_time_labels
from bundler.report.html.rows import build_run_sections
from bundler.report.html.spans import find_spans
from bundler.report.html.waterfall import build_lanes
from bundler.report.view.events import describe_events
from tests.report.samples import make_session_events, make_typical_bundle

CALL = {"kind": "assistant", "stop": "toolUse", "blocks": [{"type": "tool-call", "id": "c", "tool": "bash"}]}
FAILED, REPLY, PROMPT = {"kind": "assistant", "stop": "error"}, {"kind": "assistant", "stop": "stop"}, {"kind": "user"}


def make_events(*events):
    return make_typical_bundle([{"run": 1, **event} for event in events]).timeline.events


def list_lane_spans(lane, *events):
    return [
        (span.start_index, span.end_index, span.state) for span in find_spans(make_events(*events)) if span.lane == lane
    ]


def make_entry(name, parent, **fields):
    return {"kind": "user", "id": name, "parent": parent, **fields}


def test_axis_compresses_idle_time():
    axis = build_axis(make_typical_bundle().timeline.events)
    assert axis.positions[3] - axis.positions[0] > 35
    assert [pause.event_index for pause in axis.pauses] == [4]


def test_axis_compresses_hang_but_keeps_it_longest():
    events = make_session_events(3, pause_ms=10_000)
    for event in events[-2:]:
        event["time"] += 9 * 3_600_000
    axis = build_axis(make_typical_bundle(events).timeline.events)
    assert 40 < axis.positions[-2] - axis.positions[-3] < 70
    assert [pause.event_index for pause in axis.pauses] == [10]


def test_tool_span_ends_at_result_or_is_open():
    result = {"kind": "tool-result", "call_id": "c", "tool": "bash"}
    assert list_lane_spans("tool", PROMPT, CALL, {"kind": "custom"}, result) == [(1, 3, "ok")]
    assert list_lane_spans("tool", PROMPT, CALL, {"kind": "custom"}) == [(1, 3, "open")]
    assert list_lane_spans("tool", PROMPT, CALL, {"kind": "gap", "omitted": 9}) == []
    assert list_lane_spans("tool", PROMPT, {**CALL, "stop": "aborted"}) == []


def test_detects_retry_after_failure_without_new_prompt():
    assert list_lane_spans("retry", PROMPT, FAILED, REPLY) == [(1, 2, "ok")]
    assert list_lane_spans("retry", PROMPT, FAILED, PROMPT, REPLY) == []


def test_creates_one_span_per_compaction():
    start, entry, end = ({"kind": kind} for kind in ("compaction-start", "compaction", "compaction-end"))
    assert list_lane_spans("compaction", PROMPT, start, entry, end) == [(1, 3, "ok")]
    assert list_lane_spans("compaction", PROMPT, entry) == [(0, 1, "ok")]


def test_tree_collapses_chains_and_marks_abandoned_branches():
    events = make_events(
        make_entry("a", None),
        make_entry("b", "a"),
        make_entry("c", "b", abandoned=True),
        make_entry("d", "b"),
        make_entry("e", "d"),
    )
    tree = [(node.first_index, node.last_index, node.abandoned, node.connectors) for node in build_branch_tree(events)]
    assert tree == [(0, 1, False, ()), (2, 2, True, ("fork",)), (3, 4, False, ("end",))]


def test_tree_handles_missing_parent_and_cycle():
    assert [
        node.connectors for node in build_branch_tree(make_events(make_entry("a", None), make_entry("z", "y")))
    ] == [(), ()]
    assert [
        node.entry_count for node in build_branch_tree(make_events(make_entry("a", "b"), make_entry("b", "a")))
    ] == [2]


def test_context_chart_reports_peak_and_window():
    bundle = make_typical_bundle()
    chart = build_context_chart(bundle, build_axis(bundle.timeline.events))
    assert (chart.peak_usage.tokens, chart.peak_usage.window) == (2_000, 100_000)


def test_context_chart_applies_last_count_to_window_of_failed_request():
    events = make_session_events()
    events[-1].update(model="small-1", usage={})
    models = [{"id": "swift-2", "context_window": 100_000}, {"id": "small-1", "context_window": 1_600}]
    bundle = make_typical_bundle(events, providers={"providers": [{"name": "acme", "models": models}]})
    assert build_context_chart(bundle, build_axis(bundle.timeline.events)).peak_usage.share == 1.25


def test_bar_and_row_show_same_duration():
    raw_events = make_session_events(1)
    raw_events[1]["started"] = raw_events[1]["time"] - 700
    raw_events[2]["duration_ms"] = 300
    events = make_typical_bundle(raw_events).timeline.events
    lanes, rows = build_lanes(events, find_spans(events), [], build_axis(events)), describe_events(events)
    assert [lanes["Turns"][0].caption, lanes["Tools"][0].caption] == ["swift-2, 700 ms", "bash, 300 ms"]
    assert [row.details.rpartition("took ")[2] for row in rows[1:3]] == ["700 ms", "300 ms"]


def test_time_labels_have_no_date_within_one_day():
    events = make_typical_bundle().timeline.events
    assert position_time_labels(events, build_axis(events))[0].text == "10:00:00"


def test_event_without_run_is_listed_in_run_only_if_run_surrounds_it():
    events = make_events(*({"kind": "custom", "run": run} for run in (1, None, 1, None, 2)))
    sections = build_run_sections(events, [], build_axis(events))
    assert [(section.run, len(section.bars)) for section in sections] == [(1, 3), (None, 1), (2, 1)]
