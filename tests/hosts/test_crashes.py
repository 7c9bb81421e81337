"""The crash directory: rate limits, deduplication and invalid reports."""

import multiprocessing
import os
import sqlite3
import stat
import sys
from contextlib import closing

import pytest

from bundler.archive.receive import verify
from bundler.errors import BundleError
from bundler.hosts import crash_index
from bundler.hosts.crash_report import CrashReport, parse_crash_report
from bundler.hosts.crashes import bundle_crash
from tests.hosts.crash_helpers import list_bundles
from tests.support.canaries import CANARIES
from tests.support.recordings import restore_recording
from tests.support.scenarios import SCENARIOS


@pytest.fixture(autouse=True)
def crash_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("PI_BUNDLE_DIR", str(tmp_path / "crashes"))
    return tmp_path / "crashes"


def report_crash(error="TypeError", **fields):
    stderr = f"{error}: it is not a function\n    at poll (/srv/host/main.js:3:9)\n"
    return bundle_crash(
        CrashReport(**{"trigger": "node-host", "pid": 1234, "since": 0, "exit_code": 1, **fields}, stderr=stderr)
    )


def test_counts_and_rate_limits_crash_loop_by_fingerprint(crash_directory):
    loop = [report_crash() for _ in range(5)]
    assert [(bundle.crashes, bundle.fresh) for bundle in loop] == [
        (1, True),
        (2, True),
        (3, True),
        (4, False),
        (5, False),
    ]
    assert loop[4].path == loop[2].path
    assert verify(loop[2].path).bundle.report.earlier_crashes == 2
    assert report_crash("RangeError").fresh
    assert len(list_bundles(crash_directory)) == 4


def test_does_not_reuse_bundle_containing_newly_hidden_word(crash_directory):
    for _ in range(3):
        assert "desk" in verify(report_crash(app="desk").path).bundle.to_json()
    hidden, again = (report_crash(app="desk", hide=["desk"]) for _ in range(2))
    assert "desk" not in verify(hidden.path).bundle.to_json()
    assert (again.path, again.fresh) == (hidden.path, False)


def test_rejects_malformed_inherited_options(crash_directory, monkeypatch):
    monkeypatch.setenv("PI_BUNDLE_OPTIONS", '{"hide": "desk')
    with pytest.raises(BundleError, match="PI_BUNDLE_OPTIONS is malformed"):
        report_crash()
    assert list_bundles(crash_directory) == []


def test_drops_only_invalid_report_field(tmp_path):
    environment = restore_recording("1.12.0", "healthy", tmp_path / "environment")
    (session,) = environment.agent.glob("sessions/*/*.jsonl")
    log = '{"v":1,"event":"reload"}'
    no_log = verify(report_crash(session=str(session), host_events="not a log").path).bundle.timeline
    no_session = verify(
        report_crash("RangeError", argv=["pi", "--session", "absent"], host_events=log).path
    ).bundle.timeline
    assert no_log.totals.prompts > 0
    assert [event.event for event in no_session.events] == ["reload"]


def test_rate_limit_expires_after_one_hour(monkeypatch):
    for _ in range(3):
        report_crash()
    later = crash_index.get_time_ms() + 3_600_001
    monkeypatch.setattr(crash_index, "get_time_ms", lambda: later)
    bundle = report_crash()
    assert (bundle.fresh, verify(bundle.path).bundle.report.earlier_crashes) == (True, 3)


def test_size_limit_deletes_only_automatic_bundles(crash_directory, monkeypatch):
    monkeypatch.setattr(crash_index, "MAX_CRASH_DIRECTORY_BYTES", 1)
    manual_bundle = report_crash(trigger="manual").path
    user_file = crash_directory / "pi-bundle-20200101-000000-00000000.zip"
    user_file.write_bytes(b"the user's")
    report_crash()
    newest = report_crash("RangeError").path
    assert set(list_bundles(crash_directory)) == {manual_bundle, user_file, newest}


def test_second_report_of_same_crash_reuses_bundle(crash_directory):
    inside = report_crash()
    outside = report_crash(trigger="supervisor", watcher="1:a")
    next_start = report_crash(trigger="extension", unseen=True)
    assert (outside, next_start) == (inside._replace(fresh=False),) * 2
    assert report_crash(trigger="supervisor", watcher="1:a", pid=4321).fresh
    assert report_crash(trigger="supervisor", watcher="1:a", since=crash_index.get_time_ms() + 1).fresh


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork and file modes")
def test_counts_fifty_concurrent_reports(crash_directory):
    report_crash()  # so that the children inherit the imports
    with multiprocessing.get_context("fork").Pool(50) as pool:
        bundles = pool.map_async(report_crash, ["TypeError"] * 50, chunksize=1).get(100)
    assert sorted(bundle.crashes for bundle in bundles) == list(range(2, 52))
    assert [verify(path).state for path in list_bundles(crash_directory)] == ["intact"] * 3
    assert {stat.S_IMODE(path.stat().st_mode) for path in crash_directory.iterdir()} == {0o600}
    assert len(os.listdir(crash_directory)) == 4


def test_warns_about_unreadable_key_and_signs_with_one_time_key(tmp_path):
    bundle = report_crash(key=str(tmp_path / "absent"))
    assert verify(bundle.path).state == "intact"
    assert bundle.warning.startswith(f"signed with a one-time key: key {tmp_path / 'absent'}: ")
    assert report_crash().warning is None


def test_writes_bundle_despite_corrupt_index(crash_directory):
    crash_directory.mkdir()
    (crash_directory / ".crashes.sqlite").write_bytes(b"not a database" * 100)
    assert [report_crash().crashes for _ in range(2)] == [1, 2]


def test_writes_bundle_despite_index_schema_mismatch(crash_directory):
    crash_directory.mkdir()
    with closing(sqlite3.connect(crash_directory / ".crashes.sqlite")) as database:
        database.execute("CREATE TABLE crashes (other)")
    assert report_crash().path.is_file()


def test_excludes_session_of_another_run(environment):
    SCENARIOS["healthy"].run(environment)
    (file,) = environment.agent.glob("sessions/*/*.jsonl")
    report_fields = {
        "cwd": str(environment.cwd),
        "environ": {**environment.env, "PI_SESSION_FILE": str(file)},
        "trigger": "manual",
    }

    def has_session(**facts):
        return verify(report_crash(**report_fields, **facts).path).bundle.timeline.session is not None

    assert has_session()
    assert not has_session(argv=["pi", "--no-session"])
    assert not has_session(session=str(file.with_name("unsaved.jsonl")))
    assert not has_session(since=crash_index.get_time_ms() + 1000)
    assert has_session(since=crash_index.get_time_ms() + 1000, argv=["pi", "--continue"])


@pytest.mark.parametrize("data", [b"", b"[]", b'{"trigger":"%s","pid":1,"since":1}' % CANARIES["prompt"].encode()])
def test_rejects_malformed_report_without_quoting_it(data):
    with pytest.raises(BundleError, match="malformed") as refused:
        parse_crash_report(data)
    assert CANARIES["prompt"] not in str(refused.value)


def test_writes_no_bundle_if_hide_file_is_missing(crash_directory, monkeypatch):
    monkeypatch.setenv("PI_BUNDLE_OPTIONS", '{"hideFile": "no-such-file.json"}')
    with pytest.raises(BundleError, match="cannot read the words to hide"):
        report_crash()
    assert list_bundles(crash_directory) == []


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_terminal_summary_has_real_names(is_terminal):
    stderr = "TypeError: it failed\n    at poll (/srv/.pi/extensions/zorblax.ts:3:9)\n"
    report = CrashReport(trigger="supervisor", pid=1, since=0, exit_code=1, stderr=stderr, is_terminal=is_terminal)
    bundle = bundle_crash(report)
    assert "zorblax" not in bundle.title + verify(bundle.path).bundle.to_json()
    assert ("zorblax" in (bundle.summary or "")) == is_terminal
