"""Handle standard streams that are closed, piped into `head`, redirected to a full disk or not UTF-8."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from bundler.errors import BundleError


@contextmanager
def guard_streams() -> Iterator[None]:
    """Wrap a whole command. If stdout cannot be written, exit with status 1 and no traceback."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # in this order, they reopen as descriptors 0, 1 and 2
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except KeyboardInterrupt:  # typer handles only an interrupt that comes after the imports
        sys.exit(130)
    finally:
        _flush_stdout()


def _flush_stdout() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        from bundler.files import describe_os_error

        raise BundleError(f"cannot write the output: {describe_os_error(error)}") from None
