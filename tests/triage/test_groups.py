import os
import sys
import zipfile

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bundler.archive.signers import AllowedSigner
from bundler.archive.sshsig import encode_public_key
from bundler.triage.discovery import find_bundle_paths
from bundler.triage.groups import group_bundles
from bundler.triage.summaries import UNDIAGNOSED_FINGERPRINT, summarize_bundles
from tests.support.archives import (
    build_zip,
    make_failed_reply,
    pack_bundle,
    pack_diagnosed_bundle,
    read_zip_members,
    write_members,
)

AUTH_FAILURE = {"timeline": {"events": [make_failed_reply(401, "Incorrect API key provided")]}}
RATE_LIMIT_FAILURE = {"timeline": {"events": [make_failed_reply(429, "Rate limit reached")]}}


def run_triage(directory, files, signers=None):
    with summarize_bundles(find_bundle_paths([write_members(files, directory)]), signers) as results:
        return group_bundles(results)


def make_environment_sections(version, *extensions):
    listed = [{"name": name, "path": name, "scope": "user", "origin": "discovered"} for name in extensions]
    providers = {"providers": [{"name": "acme", "model_count": 1, "auth": {"type": "api-key"}}]}
    sections = {"install": {"pi": {"version": version}}, "system": {"os": "linux"}, "providers": providers}
    return {**sections, "resources": {"extensions": listed}}


def test_sorts_groups_by_size_and_lists_distinctions(tmp_path):
    faulty = [
        {**AUTH_FAILURE, **make_environment_sections(v, "guard.ts", "[name-1].ts")}
        for v in ("1.12.0", "1.12.0", "0.82.0", "0.82.0")
    ]
    others = [
        {**RATE_LIMIT_FAILURE, **make_environment_sections("1.12.0")},
        *[make_environment_sections("1.12.0"), make_environment_sections("0.82.0")] * 3,
    ]
    files = {
        f"{n}.zip": pack_diagnosed_bundle(created=n, **sections).data for n, sections in enumerate(faulty + others)
    }
    first, second = (group.to_dict() for group in run_triage(tmp_path, files).groups)
    assert [(group["count"], group["cause"]) for group in (first, second)] == [(4, "auth"), (1, "rate-limit")]
    assert (first["first_seen"], first["last_seen"]) == (0, 3)
    assert first["traits"]["pi"] == {"1.12.0": 2, "0.82.0": 2}
    assert first["sets_apart"] == [
        {"kind": "extension", "value": "guard.ts", "here": 4, "elsewhere": 0},
        {"kind": "provider", "value": "acme", "here": 4, "elsewhere": 1},
        {"kind": "model", "value": "large-1", "here": 4, "elsewhere": 1},
    ]


def test_counts_repacked_duplicate_once(tmp_path):
    data = pack_diagnosed_bundle().data
    members = read_zip_members(data)
    files = {"a.zip": data, "deep/er/no-extension": build_zip(members, zipfile.ZIP_DEFLATED)}
    outcome = run_triage(tmp_path, files | {f"unpacked/{name}": content for name, content in members.items()})
    assert (outcome.total, outcome.duplicates, outcome.invalid) == (1, 2, [])


def test_recomputes_missing_or_outdated_fingerprint(tmp_path):
    outdated = pack_bundle(**AUTH_FAILURE, diagnosis={"fingerprint": "v0-" + "0" * 12})
    files = {
        "a.zip": pack_diagnosed_bundle(**AUTH_FAILURE).data,
        "b.zip": pack_bundle(**AUTH_FAILURE).data,
        "c.zip": outdated.data,
    }
    assert [len(group.bundles) for group in run_triage(tmp_path, files).groups] == [3]


def test_ignores_forged_fingerprint_for_group_title(tmp_path):
    [genuine_group] = run_triage(tmp_path, {"b.zip": pack_diagnosed_bundle(**AUTH_FAILURE).data}).groups
    [both] = run_triage(
        tmp_path,
        {"a.zip": pack_bundle(**RATE_LIMIT_FAILURE, diagnosis={"fingerprint": genuine_group.fingerprint}).data},
    ).groups
    assert both.title == genuine_group.title


def test_lists_invalid_files_and_ignores_metadata_files(tmp_path):
    files = {
        "a.zip": b"PK",
        "b.zip": pack_diagnosed_bundle().data,
        "notes.txt": b"hello",
        ".git/HEAD": b"",
        "Thumbs.db": b"",
    }
    outcome = run_triage(tmp_path, files)
    assert (outcome.total, [os.path.basename(path) for path, _ in outcome.invalid]) == (1, ["a.zip", "notes.txt"])


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and FIFOs")
def test_reports_fifo_and_symlink_loop_as_invalid(tmp_path):
    os.mkfifo(tmp_path / "pipe.zip")
    (tmp_path / "loop").symlink_to(tmp_path)
    outcome = run_triage(tmp_path, {"a.zip": pack_diagnosed_bundle().data})
    assert (outcome.total, len(outcome.invalid)) == (1, 2)


def test_counts_trusted_bundles(tmp_path):
    key = Ed25519PrivateKey.generate()
    files = {
        "a.zip": pack_diagnosed_bundle(key, created=1, **AUTH_FAILURE).data,
        "b.zip": pack_diagnosed_bundle(**AUTH_FAILURE).data,
    }
    [group] = run_triage(tmp_path, files, [AllowedSigner("fleet", encode_public_key(key))]).groups
    assert (len(group.bundles), group.trusted_count) == (2, 1)


def test_lists_undiagnosed_bundles_outside_groups(tmp_path):
    descriptions = {"a.zip": "It hangs\nat start", "b.zip": "Wrong colours"}
    files = {name: pack_diagnosed_bundle(report={"description": text}).data for name, text in descriptions.items()}
    result = run_triage(tmp_path, files)
    assert (result.groups, result.total) == ([], 2)
    assert [bundle.description for bundle in result.undiagnosed] == ["It hangs at start", "Wrong colours"]


def test_rediagnoses_bundle_in_which_older_release_found_no_cause(tmp_path):
    old_bundle = pack_bundle(**AUTH_FAILURE, tool_version="0.0.1", diagnosis={"fingerprint": UNDIAGNOSED_FINGERPRINT})
    [group] = run_triage(tmp_path, {"a.zip": old_bundle.data}).groups
    assert group.finding.cause == "auth"


def test_model_trait_ignores_abandoned_reply(tmp_path):
    abandoned = make_failed_reply(401, "Incorrect API key provided") | {"model": "other-2", "abandoned": True}
    timeline = {"events": [*AUTH_FAILURE["timeline"]["events"], abandoned]}
    [group] = run_triage(tmp_path, {"a.zip": pack_diagnosed_bundle(timeline=timeline).data}).groups
    assert group.to_dict()["traits"]["model"] == {"large-1": 1}
