import json
import os

import pytest

from bundler.errors import BundleError
from bundler.pi.config.files import read_config
from bundler.pi.layout import locate_pi
from bundler.pi.session.directories import encode_directory_name
from bundler.pi.session.find import find_session
from tests.support.environment import write_file
from tests.support.sessions import START, SessionLog, encode_jsonl


class SessionHome:
    def __init__(self, root):
        self.root, self.cwd, self.agent = root, root / "my-app", root / "home/.pi/agent"
        self.cwd.mkdir()

    def write_session(self, session_id, age=0, cwd=None, directory=None):
        cwd = cwd or self.cwd
        directory = directory or self.agent / "sessions" / encode_directory_name(str(cwd))
        path = (
            SessionLog(cwd, session_id=session_id)
            .add_turns()
            .write_file(directory / f"2023-11-14T22-13-20-000Z_{session_id}.jsonl")
        )
        os.utime(path, (START / 1000 + 100 - age,) * 2)
        return path

    def find_session(self, requested=None, events=None, since=None, **environ):
        home = str(self.root / "home")
        layout = locate_pi({"HOME": home, "USERPROFILE": home, **environ}, cwd=self.cwd, agent_dir=None, pi=None)
        return find_session(
            layout, read_config(layout), requested=requested, events=events and encode_jsonl(*events), since=since
        )


@pytest.fixture
def home(tmp_path):
    return SessionHome(tmp_path.resolve())


def make_message_end(time):
    return {"type": "message_end", "message": {"role": "user", "timestamp": time}}


def make_state_response(session_id, file=None):
    data = {"sessionId": session_id, "sessionFile": file and str(file)}
    return {"type": "response", "command": "get_state", "success": True, "data": data}


def test_selects_latest_session_of_working_directory(home):
    assert home.find_session() is None
    home.write_session("bbb", age=50)
    home.write_session("ccc", cwd=home.root / "other")
    latest = home.write_session("aaa", age=10)
    assert home.find_session() == (latest, str(home.cwd), "latest")


def test_ignores_other_project_in_same_session_directory(home):
    (home.root / "my/app").mkdir(parents=True)
    assert home.write_session("aaa", cwd=home.root / "my/app").parent.name == encode_directory_name(str(home.cwd))
    home.write_session("bbb", cwd=home.root / "deleted", directory=home.root / "all")
    assert home.find_session() is None
    assert home.find_session(PI_CODING_AGENT_SESSION_DIR=str(home.root / "all")) is None


def test_session_dir_precedence_is_variable_project_user(home):
    directories = {"aaa": "home/logs", "bbb": "my-app/.logs", "ccc": "env"}
    users, projects, variables = (
        home.write_session(name, directory=home.root / path) for name, path in directories.items()
    )
    write_file(home.agent / "settings.json", {"sessionDir": "~/logs"})
    assert home.find_session().path == users
    write_file(home.cwd / ".pi/settings.json", {"sessionDir": ".logs"})
    assert home.find_session().path == projects
    assert home.find_session(PI_CODING_AGENT_SESSION_DIR=str(home.root / "env")).path == variables


def test_ignores_session_older_than_crashed_process(home):
    path = home.write_session("aaa")
    assert home.find_session(since=START + 99_000).path == path
    assert home.find_session(since=START + 101_000) is None


def test_session_id_in_events_overrides_latest(home):
    older, newer = home.write_session("aaa", age=10), home.write_session("bbb")
    moved = home.write_session("ccc", directory=home.root / "elsewhere")
    assert home.find_session(events=[{"type": "session", "id": "aaa"}], PI_SESSION_FILE=str(newer))[::2] == (
        older,
        "from-events",
    )
    assert home.find_session(events=[make_state_response("aaa"), make_state_response("ccc", moved)]).path == moved
    assert home.find_session(events=[{"type": "session", "id": "never-written"}]) is None
    assert home.find_session(events=[make_state_response("aa")]) is None


def test_filters_by_timestamp_when_events_have_no_id(home):
    path = home.write_session("aaa")
    assert home.find_session(events=[make_message_end(START + 5_000)]).path == path
    assert home.find_session(events=[make_message_end(START + 900_000)]) is None
    assert home.find_session(events=[make_message_end(START - 5_000)]) is None


def test_discards_session_id_after_message_in_new_session(home):
    first, second = home.write_session("aaa", age=50), home.write_session("bbb")
    switch = {"type": "response", "command": "new_session", "success": True, "data": {"cancelled": False}}
    assert home.find_session(events=[make_state_response("aaa"), switch]).path == first
    assert (
        home.find_session(events=[make_state_response("aaa"), switch, make_message_end(START + 90_000)]).path == second
    )


def test_selects_running_session_inside_pi(home):
    running = home.write_session("aaa", age=10)
    home.write_session("bbb")
    assert home.find_session(PI_SESSION_FILE=str(running))[::2] == (running, "running")
    assert home.find_session(PI_SESSION_FILE=str(home.root / "unwritten.jsonl")) is None


def test_finds_session_by_id_prefix(home):
    exact, longer = home.write_session("abc"), home.write_session("abcd")
    other_session = home.write_session("f00d", cwd=home.root / "other")
    renamed = home.write_session("beef").rename(exact.with_name("kept.jsonl"))
    assert [home.find_session(requested).path for requested in ("abc", "abcd", "f0", "be")] == [
        exact,
        longer,
        other_session,
        renamed,
    ]
    with pytest.raises(BundleError, match="2 sessions match"):
        home.find_session("ab")
    with pytest.raises(BundleError, match="no session has an id"):
        home.find_session("zzz")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"Dear diary\n", "not a Pi session"),
        (bytes(range(256)) * 9, "binary data"),
        (b'{"type":"user","sessionId":"another tool"}\n', "not a Pi session"),
        (b'{"type":"session","id":"a"}\n{"type":"agent_start"}\n', "--events"),
    ],
    ids=range(6),
)
def test_rejects_non_session_file(home, content, reason):
    if content is not None:
        (home.root / "x.jsonl").write_bytes(content)
    with pytest.raises(BundleError, match=reason):
        home.find_session(home.root / "x.jsonl")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs FIFOs")
def test_fifo_does_not_block(home):
    path = home.write_session("aaa")
    os.mkfifo(fifo := path.with_name("pipe.jsonl"))
    assert home.find_session().path == path
    with pytest.raises(BundleError, match="not a regular file"):
        home.find_session(fifo)


def test_accepts_session_without_header(home):
    path = home.write_session("aaa")
    path.write_bytes(path.read_bytes()[20:])
    assert home.find_session(path) == (path, None, "named")
    assert home.find_session().path == path


def test_finds_real_pi_session_in_custom_directory(environment):
    settings = json.loads((environment.agent / "settings.json").read_text())
    write_file(environment.agent / "settings.json", {**settings, "sessionDir": "~/kept"})
    environment.run_json_mode()
    layout = locate_pi(environment.env, cwd=environment.cwd, agent_dir=None, pi=environment.pi)
    found = find_session(layout, read_config(layout), requested=None, events=None, since=None)
    assert [found.path] == list((environment.home / "kept").iterdir())
