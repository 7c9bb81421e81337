"""Interpret the arguments that `bisect` passes to Pi."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bundler.errors import BundleError
from bundler.pi.config.files import PiConfig
from bundler.pi.layout import Layout
from bundler.pi.session.find import find_session, iter_recent_sessions
from bundler.pi.session.peek import read_header

_APPROVAL_FLAGS = {"-a": True, "--approve": True, "-na": False, "--no-approve": False}


@dataclass
class PiArguments:
    """The arguments for Pi. Those that select a session are not in `other`, so that no run writes to a real one."""

    extension_flags: list[str] = field(default_factory=list)
    """The `-e PATH` pairs. Their extensions become candidates."""
    other: list[str] = field(default_factory=list)
    opens_session: bool = False
    session: str | None = None
    """The path or id of the session to open; None for the latest."""
    session_id: str | None = None
    """The value of `--session-id`, which opens that session only if it exists."""
    session_directory: str | None = None
    approve: bool | None = None
    """The value of `--approve` or `--no-approve`."""


def split_pi_arguments(arguments: Sequence[str]) -> PiArguments:
    """Separate the extensions and the session from the other `arguments`. Raises `BundleError` for `--resume`."""
    result, remaining = PiArguments(), iter(arguments)
    for argument in remaining:
        match argument:
            case "--":
                result.other += [argument, *remaining]
            case "-e" | "--extension":
                result.extension_flags += ["-e", next(remaining, "")]
            case "--session" | "--fork":
                result.opens_session, result.session = True, next(remaining, "")
            case "-c" | "--continue":
                result.opens_session = True
            case "--session-id":
                result.session_id = next(remaining, "")
            case "--session-dir":
                result.session_directory = next(remaining, "")
            case "-r" | "--resume":
                raise BundleError("bisect cannot repeat a selection in --resume; pass --session FILE or --continue")
            case _:
                result.other.append(argument)
                result.approve = _APPROVAL_FLAGS.get(argument, result.approve)
    return result


def find_session_file(layout: Layout, config: PiConfig, arguments: PiArguments) -> Path | None:
    """Return the session that the Pi of `layout` and `config` opens with `arguments`, or None if it starts a new one.

    Raises `BundleError` if `arguments` require a session that does not exist.
    """
    if arguments.session_directory:
        variable = f"{layout.env_prefix}_CODING_AGENT_SESSION_DIR"
        layout = layout._replace(environ={**layout.environ, variable: arguments.session_directory})
    if arguments.opens_session:
        if match := find_session(layout, config, requested=arguments.session, events=None, since=None):
            return match.path
        raise BundleError("--continue: this directory has no session")
    if arguments.session_id:
        paths = iter_recent_sessions(layout, config)
        return next((path for path in paths if read_header(path).get("id") == arguments.session_id), None)
    return None
