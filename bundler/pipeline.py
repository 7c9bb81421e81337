"""The pipeline that makes every bundle: read, redact, diagnose, render, final scan, sign, write."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bundler.archive.fitting import is_within_limits, shrink_timeline
from bundler.archive.pack import pack_bundle
from bundler.collectors.context import Context
from bundler.collectors.document import collect_document, open_context
from bundler.diagnose.engine import diagnose_bundle, to_diagnosis, to_json_report
from bundler.diagnose.finding import Finding
from bundler.errors import BundleError
from bundler.files import PathLike, make_file_error, write_new_file
from bundler.model.bundle import Bundle
from bundler.options import CollectOptions
from bundler.privacy.final_scan import drop_leaking_fields, drop_leaking_lines
from bundler.report.markdown import render_summary_markdown

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey


class PreparedBundle(NamedTuple):
    """The unsigned content of a bundle, and the context that it was collected in."""

    bundle: Bundle
    findings: list[Finding]
    summary: str
    context: Context
    """Unredacted local state. It is never written to a bundle."""
    document: bytes
    """`bundle` as JSON."""


class Collected(NamedTuple):
    """A bundle that was written to `path`."""

    path: Path
    digest: str
    size: int
    bundle: Bundle
    findings: list[Finding]

    def to_dict(self) -> dict[str, object]:
        """Return the path, digest, size and findings as JSON-serializable values."""
        return {"path": str(self.path), "digest": self.digest, "size": self.size, **to_json_report(self.findings)}


def prepare_bundle(options: CollectOptions) -> PreparedBundle:
    """Collect, redact and diagnose what `options` selects. Raises `BundleError` if a named file is unusable."""
    context = open_context(options)
    return _finalize_bundle(collect_document(context), context)


def amend_report(prepared: PreparedBundle, **fields: object) -> PreparedBundle:
    """Return `prepared` with `fields` of its report section replaced, diagnosed and scanned again."""
    report = prepared.bundle.report
    return _finalize_bundle(prepared.bundle.replace(report=report.replace(**fields)), prepared.context)


def _finalize_bundle(bundle: Bundle, context: Context) -> PreparedBundle:
    redactor = context.scrubber.redactor
    bundle = drop_leaking_fields(bundle, redactor)
    findings = diagnose_bundle(bundle)
    bundle = bundle.replace(diagnosis=to_diagnosis(findings))
    summary, dropped_line_count = drop_leaking_lines(render_summary_markdown(bundle, findings), redactor)
    if dropped_line_count:
        bundle = drop_leaking_fields(bundle, redactor, dropped_line_count=dropped_line_count)
    document = bundle.to_json().encode()
    if not is_within_limits(document) and (timeline := shrink_timeline(bundle.timeline)):
        return _finalize_bundle(bundle.replace(timeline=timeline), context)
    return PreparedBundle(bundle, findings, summary, context, document)


def validate_output_path(output: PathLike | None) -> Path:
    """Return `output` as a path, before any work is done that a write error would discard.

    Raises `BundleError` unless `output` is a directory, or a new file in an existing directory.
    """
    path = Path(output or "")
    if not os.path.isdir(path):
        if os.path.lexists(path):
            raise BundleError(f"cannot write {path}: file exists")
        if not os.path.isdir(os.path.dirname(output or "") or os.curdir):  # unlike a Path, it keeps a trailing slash
            raise BundleError(f"cannot write {output}: no such file or directory")
    return path


def write_bundle(prepared: PreparedBundle, path: Path, key: Ed25519PrivateKey | None = None) -> Collected:
    """Sign `prepared` with `key` (by default, a one-time key) and write it to `path`, a new file or a directory.

    Raises `BundleError` if the file exists or cannot be written.
    """
    packed = pack_bundle(prepared.document, prepared.summary, key)
    if path.is_dir():
        timestamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime(prepared.bundle.created // 1000))
        path /= f"pi-bundle-{timestamp}-{packed.digest[:8]}.zip"
    try:
        write_new_file(path, packed.data)
    except OSError as error:
        raise make_file_error("cannot write", path, error) from None
    return Collected(Path(os.path.abspath(path)), packed.digest, len(packed.data), prepared.bundle, prepared.findings)
