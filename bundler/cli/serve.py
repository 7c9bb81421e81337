"""The `serve` command."""

import contextlib
import os
import sys
from typing import Annotated

import typer

from bundler.service.loop import Service
from bundler.service.redactor import ServiceRedactor


def serve(
    hide: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Also redact this text in every request. May be repeated.")
    ] = None,
) -> None:
    """Answer redact, collect and verify requests, as JSON lines on stdin and stdout, until stdin ends."""
    service = Service(ServiceRedactor(hide or ()))
    replies = sys.stdout.buffer
    try:
        with contextlib.redirect_stdout(sys.stderr):  # a library's stray print must not break the framing
            service.serve_requests(sys.stdin.buffer, replies)
    except BrokenPipeError:  # the host closed stdout, and Python would flush it again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), replies.fileno())
