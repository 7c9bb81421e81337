"""Options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer


def _make_location_option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Pi's location")


def _make_evidence_option(text: str, metavar: str = "FILE") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Evidence from a host")


def make_timeout_option(text: str) -> Any:
    """Return a `--timeout` option with the help `text`."""
    return typer.Option(help=text, metavar="SECONDS", min=1, max=3600)


Cwd = Annotated[Path | None, _make_location_option("The directory that Pi ran in.", "DIR")]
AgentDir = Annotated[Path | None, _make_location_option("Pi's agent directory.", "DIR")]
Pi = Annotated[Path | None, _make_location_option("Pi's executable or package directory.", "PATH")]
Output = Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="A new file, or its directory.")]
Hide = Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Also redact this text. May be repeated.")]
Key = Annotated[Path | None, typer.Option(metavar="FILE", help="Sign with this OpenSSH Ed25519 key.")]
NoNetwork = Annotated[bool, typer.Option("--no-network", help="Skip the doctor's request to the provider.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON for other tools.")]

_SOURCE_OPTIONS = {
    "cwd": Cwd,
    "agent_dir": AgentDir,
    "pi": Pi,
    "session": Annotated[
        str | None, _make_location_option("A session file or id, instead of this directory's latest.", "FILE|ID")
    ],
    "events": Annotated[Path | None, _make_evidence_option("Pi's output in JSON or RPC mode.")],
    "commands": Annotated[Path | None, _make_evidence_option("The RPC commands that the host sent.")],
    "stderr": Annotated[Path | None, _make_evidence_option("The stderr of Pi or the host.")],
    "host_events": Annotated[Path | None, _make_evidence_option("The host's own event log.")],
    "node_report": Annotated[Path | None, _make_evidence_option("Node's diagnostic report.")],
    "exit_code": Annotated[int | None, _make_evidence_option("How Pi exited; negative for a signal.", "N")],
}


def add_source_options[F: Callable[..., None]](command: F) -> F:
    """Declare the options that locate Pi and a host's logs as the `**sources` of `command`. Typer has no groups."""
    *own_parameters, _ = inspect.signature(command).parameters.values()
    source_parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _SOURCE_OPTIONS.items()
    ]
    vars(command)["__signature__"] = inspect.Signature([*own_parameters, *source_parameters])
    return command
