"""The input and output of the `redact` command. It does not import typer, which takes longer than a typical run."""

import os
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import BinaryIO

from bundler import files
from bundler.errors import BundleError
from bundler.limits import MAX_REDACT_WORKERS
from bundler.privacy.known.redactor import build_machine_redactor
from bundler.text_input import DecompressingReader
from redaction.limits import MAX_SEGMENT_BYTES, MIB
from redaction.workers import enlarge_pipe

PROGRESS_THRESHOLD_BYTES = 8 * MIB
PAUSE_SECONDS = 0.005


def redact_to_stdout(
    file: Path | None,
    hide: Sequence[str] = (),
    encoding: str | None = None,
    *,
    check: bool = False,
    quiet: bool = False,
) -> int:
    """Redact `file`, or standard input, with the options of the `redact` command. Returns the exit status.

    Raises `BundleError` if the input is unreadable, binary or damaged.
    """
    redactor = build_machine_redactor(hide)
    path = None if file is None or str(file) == "-" else file
    used_encodings: list[str] = []
    with ExitStack() as stack:
        try:
            # Unlike `open_regular`, this accepts a named pipe, as in `redact <(command)`.
            source: BinaryIO = stack.enter_context(open(path, "rb")) if path else sys.stdin.buffer
            size, descriptor = _get_input_size(source), source.fileno()
            shows_progress = not quiet and sys.stderr.isatty() and (check or not sys.stdout.isatty())
            if size > PROGRESS_THRESHOLD_BYTES and shows_progress:
                source = _show_progress(source, size, stack)
            reader = DecompressingReader(source)
            reader.validate_text(encoding)
        except OSError as error:
            raise files.make_file_error("cannot read", path or Path("standard input"), error) from None
        chunks, workers = iter(partial(reader.read1, MAX_SEGMENT_BYTES), b""), 1
        if sys.platform == "linux":
            workers = min(len(os.sched_getaffinity(0)), MAX_REDACT_WORKERS)
            chunks = chunks if size or reader.compression else _mark_pauses(chunks, descriptor)
        for output in redactor.stream(
            chunks, workers=workers, encoding=encoding, two_pass=size > 0, on_encoding=used_encodings.append
        ):
            if not (check or _write_output(output)):
                return 1
    if not quiet:
        print(_format_summary(redactor.counts, "Found" if check else "Redacted"), file=sys.stderr)
        if not encoding and (note := _format_encoding_note(used_encodings[0], redactor.counts)):
            print(note, file=sys.stderr)
    if reader.is_truncated:
        raise BundleError("the compressed input is truncated or corrupt; only the part before the damage was read")
    return int(check and bool(redactor.counts))


def _write_output(output: bytes) -> bool:
    """Write `output`, and return False if the reader has closed the pipe, as `head` does."""
    try:
        sys.stdout.buffer.write(output)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        return False
    except OSError as error:
        raise BundleError(f"cannot write the output: {files.describe_os_error(error)}") from None
    return True


def _get_input_size(source: BinaryIO) -> int:
    """Return the size of a regular file, or 0 for a pipe or a terminal."""
    status = os.fstat(source.fileno())
    if not stat.S_ISREG(status.st_mode):
        return 0
    if os.path.samestat(status, os.fstat(sys.stdout.fileno())):
        raise BundleError("the input and the output are the same file; write to another file")
    return status.st_size


def _mark_pauses(chunks: Iterator[bytes], pipe: int) -> Iterator[bytes]:
    """Insert an empty chunk whenever `pipe` is idle, so that the workers buffer no line of `tail -f`."""
    import select

    enlarge_pipe(pipe)
    for chunk in chunks:
        yield chunk
        if not select.select([pipe], [], [], PAUSE_SECONDS)[0]:
            yield b""


def _show_progress(source: BinaryIO, size: int, stack: ExitStack) -> BinaryIO:
    from rich.console import Console
    from rich.progress import wrap_file

    bar = wrap_file(source, size, description="Redacting", console=Console(stderr=True), transient=True)
    return stack.enter_context(bar)


def _format_summary(counts: Mapping[str, int], verb: str) -> str:
    if not counts:
        return f"{verb} nothing."
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in sorted(counts.items(), key=lambda item: -item[1]))
    return f"{verb} {sum(counts.values()):,}: {kinds}."


def _format_encoding_note(encoding: str, counts: Mapping[str, int]) -> str | None:
    if "undecodable" in counts:
        return f"Bytes that are not valid {encoding} were withheld. If the input has another encoding, use --encoding."
    if not encoding.startswith("utf-"):
        return f"The input was read as {encoding}. If that is wrong, use --encoding."
    return None
