import json
from pathlib import Path

from bundler.archive.receive import verify
from bundler.pipeline import write_bundle
from tests.integration.test_scenarios import NEEDS_RECORDER
from tests.support.archives import make_failed_reply, pack_diagnosed_bundle, write_members
from tests.support.bundles import prepare_test_bundle
from tests.support.cli import run_pi_bundle
from tests.support.recordings import RECORDED, restore_recording


def test_groups_same_fault_across_pi_versions(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    for version, name in RECORDED:
        environment = restore_recording(version, name, tmp_path / version / name / "environment")
        written = write_bundle(prepare_test_bundle(environment), inbox / f"{name}@{version}.zip")
        assert verify(written.path).reason is None  # the second scan has no false alarm on our own bundles
    groups = json.loads(run_pi_bundle("triage", inbox, "--json").stdout)["groups"]
    names = [sorted(Path(path).stem.partition("@")[0] for path in group["bundles"]) for group in groups]
    faults = sorted({name for _, name in RECORDED if not name.startswith("healthy")} - {NEEDS_RECORDER})
    assert sorted(names) == [[name, name] for name in faults]


def test_preserves_order_across_workers(tmp_path):
    files = {f"{number:02}.zip": pack_diagnosed_bundle(created=number).data for number in range(60)}
    result = run_pi_bundle("triage", ".", "--json", cwd=write_members({**files, "30.zip": b""}, tmp_path))
    output = json.loads(result.stdout)
    assert (result.returncode, result.stderr, output["total"]) == (0, "", 59)
    paths = [bundle["path"] for bundle in output["undiagnosed"]]
    assert [Path(path).name for path in paths] == [name for name in files if name != "30.zip"]
    assert [entry["reason"] for entry in output["invalid"]] == ["the file is empty"]


def test_escapes_control_characters(tmp_path):
    reply = make_failed_reply(401, "No\x1b[2J", provider="acme\x1b]0;x\x07\n\u202e")
    result = run_pi_bundle(
        "triage", write_members({"a.zip": pack_diagnosed_bundle(timeline={"events": [reply]}).data}, tmp_path)
    )
    assert "acme\\x1b]0;x\\x07\\n\\u202e" in result.stdout
    assert all(line.isprintable() for line in result.stdout.split("\n"))


def test_exits_1_without_valid_bundle(tmp_path):
    result = run_pi_bundle("triage", tmp_path / "gone")
    assert result.returncode == 1
    assert "no such file" in result.stdout
