"""Verify bundles in parallel, and reduce each to the few facts that grouping needs."""

import gc
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from bundler.archive.document import parse_document
from bundler.archive.receive import check_signer_trust, read_signed_contents
from bundler.archive.signers import AllowedSigner
from bundler.diagnose.engine import FINGERPRINT_VERSION, compute_fingerprint, diagnose_bundle
from bundler.errors import BundleError
from bundler.limits import MAX_TRIAGE_WORKERS
from bundler.model.bundle import Bundle
from bundler.triage.traits import Trait, extract_traits
from bundler.version import VERSION

BATCH_SIZE = 25
# Parsing a bundle allocates many acyclic objects. At the default threshold, scanning them adds a quarter to its time.
_WORKER_GC_THRESHOLD = 200_000
MAX_DESCRIPTION_CHARS = 100
UNDIAGNOSED_FINGERPRINT = compute_fingerprint([])


class BundleSummary(NamedTuple):
    path: str
    digest: str
    fingerprint: str
    created: int
    trusted: bool
    traits: list[Trait]
    description: str
    """The start of the reporter's description, on one line."""


class InvalidBundle(NamedTuple):
    path: str
    reason: str


def summarize_bundle(path: str, signers: Sequence[AllowedSigner] | None) -> BundleSummary | InvalidBundle:
    """Verify and summarize the bundle at `path`. It is trusted if its key is among `signers`."""
    try:
        signed = read_signed_contents(path)
        bundle = parse_document(signed.document, signed.tool_version)
    except BundleError as error:
        return InvalidBundle(path, str(error))
    trusted = check_signer_trust(signed, signers).principal is not None
    description = " ".join((bundle.report.description or "").split())[:MAX_DESCRIPTION_CHARS]
    traits = extract_traits(bundle)
    return BundleSummary(path, signed.digest, _get_fingerprint(bundle), bundle.created, trusted, traits, description)


def _get_fingerprint(bundle: Bundle) -> str:
    """Use the stored fingerprint unless its scheme differs, or another release's rules found no cause."""
    stored = bundle.diagnosis.fingerprint if bundle.diagnosis else ""
    is_outdated = stored == UNDIAGNOSED_FINGERPRINT and bundle.tool_version != VERSION
    if stored.startswith(f"{FINGERPRINT_VERSION}-") and not is_outdated:
        return stored
    return compute_fingerprint(diagnose_bundle(bundle))


@contextmanager
def summarize_bundles(
    paths: Sequence[str], signers: Sequence[AllowedSigner] | None
) -> Iterator[Iterator[BundleSummary | InvalidBundle]]:
    """Provide an iterator over `summarize_bundle` of each of `paths` with `signers`, in order.

    The workers start on entry, before a progress bar starts its thread.
    """
    summarize = partial(summarize_bundle, signers=signers)
    worker_count = min(os.process_cpu_count() or 1, MAX_TRIAGE_WORKERS, len(paths) // BATCH_SIZE)
    if worker_count < 2:
        yield map(summarize, paths)
        return
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(worker_count, initializer=_initialize_worker)
    try:
        yield pool.map(summarize, paths, chunksize=BATCH_SIZE, buffersize=4 * worker_count)
    finally:
        pool.shutdown(cancel_futures=True)


def _initialize_worker() -> None:
    """Ignore SIGINT, which the parent handles, and exit when the parent does, even if it is killed."""
    from multiprocessing import parent_process

    def exit_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            signal.raise_signal(signal.SIGTERM)

    gc.set_threshold(_WORKER_GC_THRESHOLD)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
