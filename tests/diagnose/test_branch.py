from bundler.diagnose.branch import build_request_messages, get_active_branch, list_entries
from tests.support.sessions import SessionLog
from tests.support.timelines import build_timeline, get_pi_request_context, make_random_session


def rebuild_messages(tmp_path, log, version=None):
    return [
        [sent.role, list(sent.call_ids)]
        for sent in build_request_messages(
            get_active_branch(list_entries(build_timeline(tmp_path, log).events)), version
        )
    ]


def test_drops_failed_reply_and_synthesizes_missing_result(tmp_path):
    log = SessionLog().add_turns()
    log.add_compaction(log.add_reply("call_7", "call_8"))
    log.add_tool_result("call_8")
    log.add_failed_reply()
    results = [["toolResult", ["call_8"]], ["toolResult", ["call_7"]]]
    assert rebuild_messages(tmp_path, log) == [["user", []], ["assistant", ["call_7", "call_8"]], *results]


def test_matches_real_pi_on_random_and_version_1_sessions(live_pi, tmp_path):
    logs = [make_random_session(seed) for seed in range(60)]
    for index in (0, 1, 3, 9, 10):
        logs.append(old := SessionLog(version=1).add_turns(2))
        old.add_entry("compaction", summary="s", firstKeptEntryIndex=index, tokensBefore=1)
        old.add_message("hookMessage", content="note")
    expected = get_pi_request_context(live_pi, *(log.write_file(tmp_path / f"{n}.jsonl") for n, log in enumerate(logs)))
    assert [rebuild_messages(tmp_path, log, live_pi.version) for log in logs] == expected
