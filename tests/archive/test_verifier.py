import io
import json
import tarfile
import zipfile
from types import SimpleNamespace

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from bundler.archive.receive import verify
from tests.support.archives import build_signed_zip, build_zip, encode_document, pack_bundle, read_zip_members

VALID_BUNDLE = pack_bundle(report={"description": "It stops."})
MEMBERS = read_zip_members(VALID_BUNDLE.data)
CANARY = "zebra\x1b[31m"


def get_rejection_reason(data):
    result = verify(data)
    assert (result.state, result.bundle, result.ok) == ("invalid", None, False)
    assert result.reason.isprintable()
    assert "zebra" not in result.reason
    return result.reason


def build_document_with_fields(**fields):
    return json.dumps({**json.loads(encode_document()), **fields}).encode()


def set_zip_flag(data, flag):
    offset = data.index(b"PK\x01\x02", data.index(b"PK\x01\x02") + 1) + 8
    return data[:offset] + bytes([flag]) + data[offset + 1 :]


def make_symlink_entry(name):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = 0o120777 << 16
    return entry


@pytest.mark.parametrize("name", MEMBERS)
def test_rejects_every_changed_byte(name):
    data = MEMBERS[name]
    changes = [data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :] for offset in range(len(data))]
    for changed in [*changes, data + b"\n", data[:-1], b""]:
        get_rejection_reason(build_zip({**MEMBERS, name: changed}))


@pytest.mark.parametrize("name", MEMBERS)
def test_names_missing_member(name):
    assert (
        get_rejection_reason(build_zip({key: data for key, data in MEMBERS.items() if key != name}))
        == f"{name} is missing"
    )


@pytest.mark.parametrize("name", [CANARY, "a/SUMMARY.md", "summary.md", "__MACOSX/run.sh", ".env", "directory/"])
def test_rejects_added_member(name):
    assert "does not cover" in get_rejection_reason(build_zip({**MEMBERS, name: b"x"}))


@pytest.mark.parametrize("index", [0, 2, 4])
def test_rejects_member_missing_from_central_directory(index):
    members = list(MEMBERS.items())
    members.insert(index, ("run.sh", b""))
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in members:
            archive.writestr(name, data)
        del archive.filelist[index]
    assert "does not list" in get_rejection_reason(buffer.getvalue())


@pytest.mark.parametrize("zip64", [False, True])
def test_accepts_streamed_zip(zip64):
    written = []
    pipe = SimpleNamespace(write=lambda data: written.append(bytes(data)) or len(data), flush=lambda: None)
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in MEMBERS.items():
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(data)
    assert verify(b"".join(written)).digest == VALID_BUNDLE.digest


@pytest.mark.parametrize("directory", ["", "./", "pi-bundle (1)/", "下载/bundle/", "bundle\\"])
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_rezipped_bundle_keeps_digest(directory, method):
    metadata_files = {
        ".DS_Store": b"x",
        f"{directory}Thumbs.db": b"x",
        "__MACOSX/": b"",
        "__MACOSX/b/._SUMMARY.md": b"x",
    }
    result = verify(
        build_zip({**metadata_files, **{directory + name: MEMBERS[name] for name in reversed(MEMBERS)}}, method)
    )
    assert (result.state, result.digest) == ("intact", VALID_BUNDLE.digest)


INVALID_FILES = {
    "file is empty": b"",
    "not a zip file": CANARY.encode(),
    "a web page": b"\n<!DOCTYPE html><title>zebra",
    "a Pi session": b'{"type":"session","cwd":"zebra"}\n',
    "it is JSON": encode_document(),
    "a zstd file": MEMBERS["bundle.json.zst"],
    "a tar archive": tarfile.TarInfo("bundle.zip").tobuf(),
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\n",
    "truncated": VALID_BUNDLE.data[:-30],
    "contains no files": build_zip({}),
    "it has no manifest.json": build_zip({CANARY: b""}),
    "contains a zip file": build_zip({"bundle.zip": VALID_BUNDLE.data}),
    "Pi's own /bug": build_zip({"report.json": b"{}", "diagnostics.json": b"{}", "summary.md": b""}),
    "names no bundle format": build_zip({"manifest.json": b'{"manifest_version": 3}', "popup.js": b""}),
    "more than one manifest.json": build_zip({f"{copy}/{name}": MEMBERS[name] for copy in "ab" for name in MEMBERS}),
    "same name": build_zip([("SUMMARY.md", b"zebra"), *MEMBERS.items()]),
    "points outside": build_zip({f"../{name}": data for name, data in MEMBERS.items()}),
    "NUL": build_zip({name + "@": data for name, data in MEMBERS.items()}).replace(b".md@", b".md\0"),
    "has a password": set_zip_flag(VALID_BUNDLE.data, 1),
    "not a regular file": build_zip({make_symlink_entry(name): data for name, data in MEMBERS.items()}),
    "other than deflate": build_zip(MEMBERS, zipfile.ZIP_BZIP2),
    "converted to CRLF": build_zip({name: data.replace(b"\n", b"\r\n") for name, data in MEMBERS.items()}),
    "corrupt in the zip": VALID_BUNDLE.data.replace(b"A report", b"A zebra!"),
    "upgrade pi-bundle": build_zip({"manifest.json": b'{"format": 2}', "other": b""}),
    "upgrade to read it": build_signed_zip(build_document_with_fields(zebra=1), tool_version="999.0.0"),
    "lists one member twice": build_signed_zip(members=[json.loads(MEMBERS["manifest.json"])["members"][0]] * 2),
    "manifest.json does not match": build_signed_zip(zebra=1),
    "SUMMARY.md is not UTF-8": build_signed_zip(summary=b"\xff"),
    "not a zstd frame": build_signed_zip(frame=b"\x50\x2a\x4d\x18\x05\0\0\0zebra" + MEMBERS["bundle.json.zst"]),
    "not one whole zstd frame": build_signed_zip(frame=MEMBERS["bundle.json.zst"] + zstandard.compress(b"zebra")),
    "document is not UTF-8": build_signed_zip(b'"\xff"'),
    "not valid JSON": build_signed_zip(b'{"zebra": NaN}'),
    "duplicate key": build_signed_zip(
        encode_document().replace(b'"report":{}', b'"report":{"description":"zebra"},"report":{}')
    ),
    "deeper than the limit": build_signed_zip(b"[" * 33 + b"]" * 33),
    "an unknown field at report": build_signed_zip(build_document_with_fields(report={CANARY: 1})),
    "an invalid value at timeline.events.0": build_signed_zip(
        build_document_with_fields(timeline={"events": [{"kind": CANARY}]})
    ),
    "an invalid value at the top level": build_signed_zip(json.dumps({"a": "\ud800"}).encode()),
}


@pytest.mark.parametrize("expected_message", INVALID_FILES)
def test_names_cause_without_quoting_input(expected_message):
    assert expected_message in get_rejection_reason(INVALID_FILES[expected_message])


@pytest.mark.parametrize(
    "report",
    [
        b'{"description":"a","description":"a"}',
        b'{"description":"a","d\\u0065scription":"b"}',
        b'{"description" : "a", "description" : "b"}',
        b'{"app":{"name":"a","name":"b"}}',
    ],
)
def test_rejects_duplicate_key_in_any_spelling(report):
    document = encode_document().replace(b'"report":{}', b'"report":' + report)
    assert "duplicate key" in get_rejection_reason(build_signed_zip(document))


def test_accepts_indented_document():
    assert verify(build_signed_zip(json.dumps(json.loads(encode_document()), indent=2).encode())).ok


def test_accepts_unsized_frame_without_trailing_data():
    frame = zstandard.ZstdCompressor(write_content_size=False).compress(encode_document())
    assert verify(build_signed_zip(frame=frame)).ok
    assert "not one whole" in get_rejection_reason(build_signed_zip(frame=frame + b"zebra"))


def test_accepts_compatible_bundle_from_newer_release():
    assert verify(build_signed_zip(tool_version="999.0.0")).ok


def test_rejects_every_truncation():
    for length in range(len(VALID_BUNDLE.data)):
        get_rejection_reason(VALID_BUNDLE.data[:length])


@given(st.booleans(), st.lists(st.tuples(st.integers(0, 10_000), st.binary(min_size=1, max_size=4)), max_size=4))
def test_corruption_is_rejected_or_harmless(deflate, edits):
    data = bytearray(build_zip(MEMBERS, zipfile.ZIP_DEFLATED) if deflate else VALID_BUNDLE.data)
    for position, replacement in edits:
        offset = position % len(data)
        data[offset : offset + len(replacement)] = replacement
    result = verify(bytes(data))
    assert result.state == "invalid" or (result.digest, result.bundle.report.description) == (
        VALID_BUNDLE.digest,
        "It stops.",
    )
