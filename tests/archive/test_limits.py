"""Oversized input, passed to `verify` under memory and CPU limits."""

import io
import json
import subprocess
import sys
import zipfile

import pytest
import zstandard

from bundler.archive.receive import open_bundle
from bundler.archive.strict_json import MAX_JSON_OBJECTS, MAX_JSON_VALUES
from bundler.limits import MAX_ARCHIVE_BYTES, MAX_DOCUMENT_BYTES, MAX_EVENTS, MAX_RESOURCES, MIB
from tests.support.archives import build_signed_zip, build_zip, encode_document, pack_bundle, read_zip_members
from tests.support.cli import COMMAND, ROOT

MEMORY_LIMIT_BYTES, CPU_LIMIT_SECONDS = 512 * MIB, 10


def compress_spaces(mebibytes, declared):
    compressor = zstandard.ZstdCompressor(level=1).compressobj(size=mebibytes * MIB if declared else -1)
    return b"".join(compressor.compress(b" " * MIB) for _ in range(mebibytes)) + compressor.flush()


def build_deflate_bomb(declared_size=None):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in read_zip_members(pack_bundle().data).items():
            with archive.open(name, "w") as member:
                member.writelines([bytes(MIB)] * 520 if name == "SUMMARY.md" else [data])
        if declared_size:
            archive.getinfo("SUMMARY.md").file_size = declared_size
    return buffer.getvalue()


def build_bundle_with_events(item, count):
    return build_signed_zip(
        encode_document().replace(b'"timeline":{}', b'"timeline":{"events":[%s]}' % b",".join([item] * count))
    )


def build_bundle_with_unknown_keys(count):
    keys = b",".join(b'"%x":0' % number for number in range(count))
    return build_signed_zip(encode_document().replace(b'"report":{}', b'"report":{%s}' % keys))


CASES = {
    "large-file": (lambda: b"PK" + bytes(MAX_ARCHIVE_BYTES), "larger than the limit"),
    "many-members": (lambda: build_zip({str(number): b"" for number in range(20_000)}), "more than 100 files"),
    "deflate": (build_deflate_bomb, "SUMMARY.md is larger than the limit"),
    "deflate-with-false-size": (lambda: build_deflate_bomb(11), "SUMMARY.md is corrupt"),
    "zstd": (lambda: build_signed_zip(frame=compress_spaces(1024, True)), "expands past the limit"),
    "zstd-with-no-size": (lambda: build_signed_zip(frame=compress_spaces(1024, False)), "within the limit"),
    "deep": (lambda: build_signed_zip(b"[" * 100_000 + b"]" * 100_000), "nested deeper"),
    "tiny-objects": (lambda: build_bundle_with_events(b"{}", MAX_DOCUMENT_BYTES // 4), "exceeds the limit"),
    "tiny-valid-events": (lambda: build_bundle_with_events(b'{"kind":"user"}', 2_000_000), "exceeds the limit"),
    "tiny-strings": (lambda: build_bundle_with_events(b'"ab"', 6_000_000), "exceeds the limit"),
    "most-wrong-objects": (
        lambda: build_bundle_with_events(b'{"kind":"tool-result"}', MAX_JSON_OBJECTS - 99),
        "values are invalid",
    ),
    "most-wrong-values": (lambda: build_bundle_with_events(b"0", MAX_JSON_VALUES - 99), "values are invalid"),
    "most-unknown-keys": (lambda: build_bundle_with_unknown_keys(MAX_JSON_VALUES - 99), "values are invalid"),
    "long-number": (lambda: build_signed_zip(b"1" * 30_000_000), "not valid JSON"),
}


def set_resource_limits():
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_LIMIT_SECONDS, CPU_LIMIT_SECONDS))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize("case", CASES)
def test_rejects_oversized_input_within_resource_limits(case, tmp_path):
    make, expected_message = CASES[case]
    (path := tmp_path / "bundle.zip").write_bytes(make())
    result = subprocess.run(
        [*COMMAND, "verify", path], preexec_fn=set_resource_limits, cwd=ROOT, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (1, "")
    assert expected_message in result.stdout


def test_opens_largest_collectable_bundle():
    call = {"type": "tool-call", "id": "call_1", "tool": "bash", "size": 1, "same": 1}
    error = {"message": "[a], {b}, " * 200, "status": 400}
    reply = {"kind": "assistant", "id": "a", "parent": "b", "time": 1, "blocks": [call] * 8, "error": error}
    skill = {"name": "a", "path": "b", "scope": "user", "origin": "package", "package": "c"}
    resources = {"skills": [skill] * MAX_RESOURCES, "extensions": [skill] * MAX_RESOURCES}
    text = json.loads(encode_document()) | {"timeline": {"events": [reply] * MAX_EVENTS}, "resources": resources}
    assert len(open_bundle(build_signed_zip(json.dumps(text).encode())).bundle.timeline.events) == MAX_EVENTS
