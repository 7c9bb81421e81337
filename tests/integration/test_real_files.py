"""Inputs with the encodings, line endings and file types that editors, shells and file systems produce."""

import json
import os
import tracemalloc
from pathlib import Path

import pytest

from bundler.config import UserConfig, get_crash_directory, load_config
from bundler.errors import BundleError
from bundler.limits import MAX_WHOLE_STREAM
from bundler.pi.layout import locate_pi
from bundler.pi.stream.outline import StreamIndex
from tests.support.bundles import prepare_test_bundle
from tests.support.canaries import CANARIES, find_leaked_canaries
from tests.support.environment import format_canary_skill, write_file
from tests.support.installs import posix_only
from tests.support.recordings import restore_recording

ENCODERS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order-mark": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "blank-lines": lambda text: (text + "\n\n").encode(),
}


def get_rule_ids(prepared):
    return [finding.rule for finding in prepared.findings]


def find_session_file(environment):
    return next(environment.agent.glob("sessions/*/*.jsonl"))


@pytest.mark.parametrize("variant", ENCODERS)
def test_log_variants_give_same_result(crashed_environment, variant):
    clean = prepare_test_bundle(crashed_environment)
    for log in (crashed_environment.root / "events.jsonl", crashed_environment.root / "stderr.txt"):
        log.write_bytes(ENCODERS[variant](log.read_text("utf-8")))
    saved = prepare_test_bundle(crashed_environment)
    assert (saved.bundle.timeline, saved.bundle.faults) == (clean.bundle.timeline, clean.bundle.faults)
    assert get_rule_ids(saved) == get_rule_ids(clean)
    assert get_rule_ids(saved)[0] == "worker.crashed"


@pytest.mark.parametrize("name", ["settings.json", "auth.json", "models.json", "mcp.json"])
def test_utf16_config_is_reported_as_rejected_and_supplies_known_values(crashed_environment, name):
    text = (crashed_environment.agent / name).read_text("utf-8")
    (crashed_environment.agent / name).write_bytes(ENCODERS["powershell"](text))
    bundle = prepare_test_bundle(
        crashed_environment, describe=" ".join(value for value in CANARIES.values() if value[0] == "Q")
    ).bundle
    assert [(file.name, file.problem) for file in bundle.config.files if file.rejected_by_pi] == [(name, "utf-16")]
    assert not find_leaked_canaries(bundle.to_json())


def test_header_and_footer_of_script_command_are_not_blamed_on_pi(crashed_environment):
    clean, log = prepare_test_bundle(crashed_environment), crashed_environment.root / "events.jsonl"
    log.write_bytes(b"Script started on 2027-01-07\n" + log.read_bytes() + b"\nScript done on 2027-01-07\n")
    assert get_rule_ids(prepare_test_bundle(crashed_environment)) == get_rule_ids(clean)


def test_utf16_skill_is_reported_as_skipped(crashed_environment):
    (crashed_environment.agent / "skills/notes").mkdir(parents=True)
    (crashed_environment.agent / "skills/notes/SKILL.md").write_bytes(
        ENCODERS["powershell"](format_canary_skill("notes"))
    )
    assert "skill.skipped" in get_rule_ids(prepare_test_bundle(crashed_environment))


@pytest.mark.parametrize("as_array", [True, False])
@pytest.mark.parametrize("option", ["events", "session", "host_events"])
def test_reformatted_log_is_refused_and_not_blamed_on_pi(crashed_environment, option, as_array):
    contents = {
        "events": (crashed_environment.root / "events.jsonl").read_bytes(),
        "session": find_session_file(crashed_environment).read_bytes(),
        "host_events": b'{"v":1,"event":"reload"}\n' * 2,
    }
    log = crashed_environment.root / "reformatted.json"
    records = [json.loads(line) for line in contents[option].splitlines()]
    write_file(log, records if as_array else "\n".join(json.dumps(record, indent=2) for record in records))
    with pytest.raises(BundleError, match="one JSON record per line"):
        prepare_test_bundle(crashed_environment, **{option: log})


@pytest.mark.parametrize("fields", ['"v":1,"at":1798909934981.25', '"v":1.0,"at":1798909934.981'])
def test_accepts_host_event_with_floats_or_epoch_seconds(crashed_environment, fields):
    log = f'{{{fields},"event":"worker_start","generation":2.0}}\n'.encode()
    events = prepare_test_bundle(crashed_environment, host_events=log).bundle.timeline.events
    assert [(event.time, event.generation) for event in events if event.kind == "host"] == [(1798909934981, 2)]


def test_truncated_last_line_preserves_earlier_entries(crashed_environment):
    session, entries = (
        find_session_file(crashed_environment),
        prepare_test_bundle(crashed_environment).bundle.timeline.totals.entries,
    )
    whole = session.read_bytes()
    line = '{"type":"message","message":{"role":"user","content":"中文'.encode()
    for length in (1, 20, len(line) - 1):
        session.write_bytes(whole + line[:length])
        timeline = prepare_test_bundle(crashed_environment).bundle.timeline
        assert timeline.totals.entries == entries
        assert [damage.problem for damage in timeline.session.damage] == ["torn-line"]


def test_long_log_is_counted_in_bounded_memory(crashed_environment):
    turn = b'{"type":"turn_start"}\n{"type":"message_end","message":{"role":"user"}}\n{"type":"turn_end"}\n'
    failure = b'{"type":"message_end","message":{"role":"assistant","stopReason":"error","errorMessage":"429"}}\n'
    log = turn * 5 + failure + turn * 10_000
    tracemalloc.start()
    stream = StreamIndex("events", log).read_lines()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 20 * len(stream.items) + 400 * MAX_WHOLE_STREAM

    find_session_file(crashed_environment).unlink()
    timeline = prepare_test_bundle(crashed_environment, events=log).bundle.timeline
    assert (timeline.totals.prompts, timeline.totals.failed_replies) == (10_005, 1)
    assert timeline.totals.omitted + sum(event.kind != "gap" for event in timeline.events) == len(stream.items)
    assert [event.omitted for event in timeline.events[:1]] == [15]


@pytest.mark.parametrize("user", ["pi", "al", "张伟", "Mary Ann"])
def test_redacts_unusual_username_without_altering_words(tmp_path, monkeypatch, user):
    monkeypatch.setitem(CANARIES, "user", user)
    environment = restore_recording("1.12.0", "ext_timer_crash", tmp_path / "environment")
    prepared = prepare_test_bundle(
        environment, describe=f"pi calls the api, and all is fatal in {environment.home}/.pi/agent"
    )
    assert prepared.bundle.report.description.startswith("pi calls the api, and all is fatal in ")
    assert prepared.bundle.faults.faults[0].frames[0].file.endswith("]/.pi/agent/extensions/poller.ts")
    assert f"home/{user}" not in prepared.bundle.to_json() + prepared.summary


@posix_only
def test_redacts_symlinked_home_under_both_paths(crashed_environment, tmp_path):
    link = tmp_path / "quillonhome"
    link.symlink_to(crashed_environment.home)
    prepared = prepare_test_bundle(
        crashed_environment, environ={**crashed_environment.env, "HOME": str(link), "PI_CODING_AGENT_DIR": ""}
    )
    assert prepared.bundle.faults.faults[0].frames[0].file.endswith("]/.pi/agent/extensions/poller.ts")
    assert "quillonhome" not in prepared.bundle.to_json()
    assert not find_leaked_canaries(prepared.bundle.to_json())


@posix_only
@pytest.mark.parametrize("make", [getattr(os, "mkfifo", None), os.mkdir, lambda path: os.symlink(path.name, path)])
def test_non_regular_files_fail_no_section(crashed_environment, make):
    names = "settings.json auth.json models.json trust.json mcp.json crashes.json pi-tui-crash.log AGENTS.md"
    names += " skills/a/SKILL.md skills/.gitignore extensions/b.ts extensions/c/package.json"
    paths = [
        *(crashed_environment.agent / name for name in names.split()),
        crashed_environment.home / ".gitconfig",
        crashed_environment.home / ".npmrc",
    ]
    for path in [
        *paths,
        crashed_environment.cwd / ".pi/settings.json",
        find_session_file(crashed_environment).with_name("newer.jsonl"),
    ]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        make(path)
    prepared = prepare_test_bundle(crashed_environment)
    assert not [name for name, section in vars(prepared.bundle).items() if getattr(section, "status", "") == "failed"]
    assert {file.problem for file in prepared.bundle.config.files} == {"unreadable"}
    assert "worker.crashed" in get_rule_ids(prepared)


@posix_only
def test_collects_from_deleted_working_directory(crashed_environment, tmp_path, monkeypatch):
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    assert "worker.crashed" in get_rule_ids(prepare_test_bundle(crashed_environment, cwd=None))
    for field, value in (("cwd", Path()), ("session", "a.jsonl")):
        with pytest.raises(BundleError, match=f"--{field} .*: no such file"):
            prepare_test_bundle(crashed_environment, **{field: value})


@posix_only
def test_handles_user_without_home_directory(monkeypatch):
    def raise_unknown_user(uid):
        raise KeyError(uid)

    monkeypatch.delenv("HOME")
    monkeypatch.setattr("pwd.getpwuid", raise_unknown_user)
    assert load_config({}) == UserConfig()
    assert "~" not in locate_pi({}).agent_dir.parts
    with pytest.raises(BundleError, match="set PI_BUNDLE_DIR"):
        get_crash_directory()
