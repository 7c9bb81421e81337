"""Fuzz targets for received bundles and service requests."""

import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bundler.archive import sshsig
from bundler.archive.document import decompress_document, parse_document
from bundler.archive.keys import format_public_key
from bundler.archive.receive import verify
from bundler.archive.signers import match_allowed_signer, parse_signers
from bundler.diagnose.context import RuleContext
from bundler.diagnose.engine import diagnose_bundle, load_rules
from bundler.errors import BundleError
from bundler.report.markdown import render_summary_markdown
from bundler.service.framing import InvalidRequest, encode_reply, read_requests
from bundler.triage.traits import extract_traits
from bundler.version import VERSION
from fuzz.target import FuzzTarget
from tests.support.archives import build_zip, pack_bundle, read_zip_members
from tests.support.bundles import prepare_test_bundle
from tests.support.recordings import RECORDED, restore_recording


def build_archive_target(_scratch: Path) -> FuzzTarget:
    good = pack_bundle()

    def check_input(data: bytes) -> None:
        result = verify(data)
        assert result.digest == good.digest if result else result.reason.isprintable()

    enclosed = {f"bundle/{name}": content for name, content in read_zip_members(good.data).items()}
    return FuzzTarget(check_input, [good.data, build_zip({**enclosed, ".DS_Store": b"x"}, zipfile.ZIP_DEFLATED)])


def build_members_target(_scratch: Path) -> FuzzTarget:
    """Fuzz the zstd and SSHSIG parsers directly, since a zip's checksums reject nearly every mutation."""
    good = read_zip_members(pack_bundle().data)

    def check_input(data: bytes) -> None:
        with suppress(BundleError):
            decompress_document(data)
        with suppress(BundleError):
            sshsig.verify_signature(good["manifest.json"], data)
            assert data.replace(b"\n", b"") == good["manifest.json.sig"].replace(b"\n", b"")

    return FuzzTarget(check_input, [good["manifest.json.sig"], good["bundle.json.zst"]])


def build_document_target(scratch: Path) -> FuzzTarget:
    """Fuzz the readers of the model. Anyone can sign a bundle, so they must accept any schema-valid document."""

    def check_input(data: bytes) -> None:
        bundle = None
        with suppress(BundleError):
            bundle = parse_document(data, VERSION)
        if bundle:
            extract_traits(bundle)
            context = RuleContext(bundle)
            for rule in load_rules():  # the engine would catch the exception
                list(rule.check(context))
            render_summary_markdown(bundle, diagnose_bundle(bundle))

    environments = (
        restore_recording(version, name, scratch / name / "environment") for version, name in RECORDED[-20::3]
    )
    return FuzzTarget(
        check_input, [prepare_test_bundle(environment).bundle.to_json().encode() for environment in environments]
    )


def build_signers_target(_scratch: Path) -> FuzzTarget:
    def check_input(data: bytes) -> None:
        with suppress(BundleError):
            for signer in parse_signers(data.decode(errors="replace")):
                match_allowed_signer([signer], signer.key, now=0)

    options = 'namespaces="git,!x*",valid-after="20200101",valid-before="202101011200Z",cert-authority'
    return FuzzTarget(
        check_input, [f'# a\n"a b",c {options} {format_public_key(Ed25519PrivateKey.generate())} d\n'.encode()]
    )


def build_requests_target(_scratch: Path) -> FuzzTarget:
    def check_input(data: bytes) -> None:
        for request in read_requests(io.BytesIO(data)):
            reply = request._asdict() if isinstance(request, InvalidRequest) else request
            assert json.loads(encode_reply(reply)) == reply

    return FuzzTarget(
        check_input, [b'{"id":"a","type":"redact","data":{"a":[1.5,"\\ud83d"]}}\r\n{"type":"verify","id":2}\n']
    )
