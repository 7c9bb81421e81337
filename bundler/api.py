"""`bundler.collect`, for Python callers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from bundler.archive.keys import load_signing_key
from bundler.files import PathLike
from bundler.model.base import Answer
from bundler.options import CollectOptions
from bundler.pipeline import Collected, prepare_bundle, validate_output_path, write_bundle


def collect(
    *,
    output: PathLike | None = None,
    cwd: PathLike | None = None,
    agent_dir: PathLike | None = None,
    pi: PathLike | None = None,
    session: PathLike | None = None,
    events: PathLike | bytes | None = None,
    commands: PathLike | bytes | None = None,
    stderr: PathLike | bytes | None = None,
    host_events: PathLike | bytes | None = None,
    node_report: PathLike | bytes | None = None,
    exit_code: int | None = None,
    describe: str | None = None,
    repro: str | None = None,
    fixture_reproduces: Answer = "not-tried",
    without_extensions: Answer = "not-tried",
    last_good: str | None = None,
    app: str | None = None,
    hide: str | Sequence[str] = (),
    reveal: str | Sequence[str] = (),
    key: PathLike | None = None,
    passphrase: str | None = None,
    environ: Mapping[str, str] | None = None,
) -> Collected:
    """Write a signed, redacted bundle, and return its path, digest, document and findings.

    The arguments are the options of `pi-bundle collect`. `cwd`, `agent_dir`, `pi` and `session` locate Pi's files.
    `describe`, `repro`, `fixture_reproduces`, `without_extensions`, `last_good`, `app` and `exit_code` are the report.
    `hide` and `reveal` adjust redaction, and `key` and `passphrase` select the signing key.

    The logs `events`, `commands`, `stderr`, `host_events` and `node_report` are paths, or bytes that are never written
    to disk. `environ` is the environment that Pi ran in, if that is not this process's.

    Raises `BundleError` if a value or a named file cannot be used, or if `output` exists or cannot be written.
    """
    options = CollectOptions.from_arguments(locals())
    path = validate_output_path(output)
    get_passphrase = None if passphrase is None else lambda: passphrase
    signing_key = None if key is None else load_signing_key(Path(key), passphrase=get_passphrase)
    return write_bundle(prepare_bundle(options), path, signing_key)
