import base64
import errno
from pathlib import Path

import pytest

from bundler.archive.receive import open_bundle
from bundler.errors import BundleError
from bundler.model.entries import Content
from bundler.pi.session.images import read_pixel_size
from bundler.replay.files import write_fixture
from bundler.replay.filler import Filler
from bundler.replay.plan import build_plan
from tests.support.archives import make_failed_reply
from tests.support.bundles import make_bundle
from tests.support.canaries import find_leaked_canaries
from tests.support.recordings import restore_recording
from tests.support.replays import export_fixture, read_directory_text, write_bundle_file, write_session_bundle
from tests.support.scenarios import SCENARIOS
from tests.support.sessions import SessionLog, encode_jsonl
from tests.support.timelines import make_random_session


@pytest.mark.parametrize("name", SCENARIOS)
def test_fixture_contains_no_planted_string(tmp_path, name):
    environment = restore_recording("1.12.0", name, tmp_path / "environment")
    text = read_directory_text(export_fixture(write_bundle_file(tmp_path, **environment.get_request_fields())))
    assert find_leaked_canaries(text) == []
    assert tmp_path.name not in text


def test_full_disk_leaves_no_partial_fixture(tmp_path, monkeypatch):
    plan = build_plan(
        open_bundle(write_session_bundle(tmp_path, encode_jsonl(*SessionLog().add_turns().records))).bundle
    )
    write = Path.write_bytes

    def write_until_full(path, data):
        write(path, data)
        if "machine" in path.parts:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_until_full)
    with pytest.raises(BundleError, match="no space left"):
        write_fixture(plan, tmp_path / "out")
    assert list((tmp_path / "out").iterdir()) == []


def dump_event_shapes(bundle):
    events = open_bundle(bundle).bundle.timeline.events
    return [event.model_dump(exclude={"same": True, "blocks": {"__all__": {"same"}}}) for event in events]


@pytest.mark.parametrize("seed", range(4))
def test_fixture_session_matches_original_shape(tmp_path, seed):
    original = write_session_bundle(tmp_path, encode_jsonl(*make_random_session(seed, steps=60).records))
    session = (export_fixture(original) / "session.jsonl").read_bytes()
    assert b"on it" not in session
    (tmp_path / "again").mkdir()
    assert dump_event_shapes(write_session_bundle(tmp_path / "again", session)) == dump_event_shapes(original)


def test_filler_image_keeps_size_and_dimensions():
    [block] = Filler().make_blocks([Content(type="image", size=50_000, width=2_400, height=900)])
    assert (len(base64.b64decode(block["data"])), read_pixel_size(block["data"])) == (50_000, (2_400, 900))


UNPAIRED_RESULT = {"kind": "tool-result", "id": "1", "call_id": "call_1", "tool": "bash"}
LOAD_FAILURE = {"source": "stderr", "kind": "extension-load", "error": {"message": "boom"}}


@pytest.mark.parametrize(
    ("sections", "rule", "outcomes"),
    [
        ({"install": {"status": "empty"}}, "session.tool-pairing", ["reproduced"]),
        ({"faults": {"exit_code": 1, "faults": [LOAD_FAILURE]}}, "extension.load-failed", []),
        (
            {"timeline": {"events": [UNPAIRED_RESULT, make_failed_reply(401, "Bad key", id="2", parent="1")]}},
            "model.failed",
            ["scripted"],
        ),
    ],
)
def test_plan_targets_root_cause(sections, rule, outcomes):
    plan = build_plan(make_bundle(**{"timeline": {"events": [UNPAIRED_RESULT]}, **sections}))
    assert (plan.finding.rule, [expectation["outcome"] for expectation in plan.scenario.expected]) == (rule, outcomes)
