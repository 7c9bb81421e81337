"""Helpers that collect a bundle, export its replay fixture and run the fixture on real Pi."""

import json
import shutil
import subprocess
from pathlib import Path

from bundler.archive.receive import open_bundle
from bundler.options import CollectOptions
from bundler.pipeline import prepare_bundle, write_bundle
from bundler.replay.files import write_fixture
from bundler.replay.plan import build_plan
from tests.support.canaries import CANARIES, find_leaked_canaries
from tests.support.sessions import SessionLog

CALL_ID = "call_77"
PAIRING_FAULTS = {
    "compacted": lambda log: [
        log.add_reply(CALL_ID),
        log.add_compaction(log.add_tool_result(CALL_ID, CANARIES["bash_output"])),
    ],
    "interrupted": lambda log: [
        log.add_reply(CALL_ID),
        log.add_entry("custom_message", content="note"),
        log.add_tool_result(CALL_ID),
    ],
    "user-between": lambda log: [
        log.add_reply(CALL_ID),
        log.add_user_message(CANARIES["prompt"]),
        log.add_tool_result(CALL_ID),
    ],
    "failed-reply": lambda log: [log.add_reply(CALL_ID, stop="aborted"), log.add_tool_result(CALL_ID)],
    "edited": lambda log: [
        reply := log.add_reply(CALL_ID),
        log.add_tool_result(CALL_ID),
        log.add_entry("context_edit", targetId=reply["id"], replacement=None),
    ],
    "repeated": lambda log: [log.add_reply(CALL_ID), log.add_tool_result(CALL_ID), log.add_tool_result(CALL_ID)],
    "no-call": lambda log: [log.add_tool_result(CALL_ID)],
    "empty-id": lambda log: [log.add_reply(""), log.add_tool_result("")],
}


def make_long_faulty_session(cwd, shape="compacted"):
    """Return a session of over 1,000 entries with the pairing fault `shape` in the middle."""
    PAIRING_FAULTS[shape](log := SessionLog(cwd).add_turns(125))
    return log.add_turns(125)


def write_bundle_file(directory, **request):
    return write_bundle(prepare_bundle(CollectOptions(**request)), directory).path


def write_session_bundle(directory, content, pi=None):
    """Collect a bundle from the session bytes `content` with an empty home directory. Return its path."""
    (session := directory / "original.jsonl").write_bytes(content)
    return write_bundle_file(
        directory,
        cwd=directory,
        session=session,
        pi=pi,
        environ={"HOME": str(directory / "home"), "USERPROFILE": str(directory / "home")},
    )


def export_fixture(bundle):
    write_fixture(build_plan(open_bundle(bundle).bundle), directory := bundle.with_suffix(""))
    assert not find_leaked_canaries(read_directory_text(directory))
    return directory


def read_directory_text(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return "\n".join(f"{path.relative_to(directory)}\n{path.read_text('utf-8', 'replace')}" for path in files)


def read_fixture_facts(directory):
    return json.loads((directory / "facts.json").read_text("utf-8"))


def find_node():
    return Path(shutil.which("node"))


def run_fixture(directory, pi):
    """Run the fixture in `directory` on `pi` with Node alone, and return its JSON result."""
    command = [find_node(), "run.mjs", "--json", "--seconds", "90", pi]
    return json.loads(subprocess.run(command, cwd=directory, capture_output=True, check=True, timeout=200).stdout)


def replay_environment(environment, **request):
    return run_fixture(
        export_fixture(write_bundle_file(environment.root, **environment.get_request_fields(), **request)),
        environment.pi,
    )
