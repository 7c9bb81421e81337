"""Builders of valid and corrupt bundle archives."""

import hashlib
import io
import json
import warnings
import zipfile

import zstandard
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bundler.archive import sshsig
from bundler.archive.pack import pack_bundle as pack
from bundler.diagnose.engine import diagnose_bundle, to_diagnosis
from bundler.version import VERSION
from tests.support.bundles import make_bundle

SUMMARY = "# A report\n"


def encode_document(**sections):
    return make_bundle(**sections).to_json().encode()


def pack_bundle(key=None, **sections):
    return pack(encode_document(**sections), SUMMARY, key)


def pack_diagnosed_bundle(key=None, **sections):
    """Pack a bundle of `sections` with its stored diagnosis, as `collect` does."""
    bundle = make_bundle(**sections)
    return pack(bundle.replace(diagnosis=to_diagnosis(diagnose_bundle(bundle))).to_json().encode(), SUMMARY, key)


def read_zip_members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def build_zip(members, method=zipfile.ZIP_STORED):
    """Return a zip of `members`: a dict, or (name, data) pairs to write a duplicate name."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive, warnings.catch_warnings(action="ignore"):
        for name, data in members.items() if isinstance(members, dict) else members:
            archive.writestr(name, data)
    return buffer.getvalue()


def write_members(members, directory):
    for name, data in members.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data)
    return directory


def build_signed_zip(text=None, *, frame=None, summary=None, **manifest_fields):
    """Return a validly signed zip with an arbitrary document `text`, zstd `frame`, `summary` and manifest."""
    contents = {
        "SUMMARY.md": SUMMARY.encode() if summary is None else summary,
        "bundle.json.zst": zstandard.compress(encode_document() if text is None else text) if frame is None else frame,
    }
    member_entries = [
        {"name": name, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()} for name, data in contents.items()
    ]
    manifest = json.dumps({"format": 1, "tool_version": VERSION, "members": member_entries, **manifest_fields}).encode()
    signature = sshsig.sign_message(manifest, Ed25519PrivateKey.generate())
    return build_zip({**contents, "manifest.json": manifest, "manifest.json.sig": signature})


def make_fake_token():
    return "gh" + "p_" + hashlib.sha256(b"made up").hexdigest()[:18] + "XqLmZrTvBnWkYhGdSa"


def make_failed_reply(status, message, **fields):
    error = {"message": message, "status": status}
    return {"kind": "assistant", "stop": "error", "error": error, "provider": "acme", "model": "large-1", **fields}
