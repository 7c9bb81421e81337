"""`pi-bundle hook`: the Pi extension, and the Node module for hosts."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from bundler.cli import options
from bundler.config import get_crash_directory
from bundler.errors import BundleError
from bundler.files import make_file_error
from bundler.hosts import extension
from bundler.pi.layout import locate_pi

hook = typer.Typer(no_args_is_help=True, help="Add /bundle and automatic crash bundles to Pi.")

_STATE_MESSAGES = {
    "installed": "Installed",
    "outdated": "Installed by another copy or release of pi-bundle; run `pi-bundle hook install` again",
    "not-installed": "Not installed",
}


@contextmanager
def _resolve_agent_directory(agent_dir: Path | None, pi: Path | None) -> Iterator[Path]:
    """Yield the agent directory, which need not exist. An `OSError` in the context becomes a `BundleError`."""
    directory = (
        Path(os.path.abspath(os.path.expanduser(agent_dir))) if agent_dir else locate_pi(os.environ, pi=pi).agent_dir
    )
    try:
        yield directory
    except OSError as error:
        raise make_file_error("cannot change", extension.get_extension_directory(directory), error) from None


@hook.command()
def install(agent_dir: options.AgentDir = None, pi: options.Pi = None) -> None:
    """Add the extension to Pi, or bring it up to date."""
    with _resolve_agent_directory(agent_dir, pi) as directory:
        extension.install_extension(directory)
    print(f"Installed: {extension.get_extension_directory(directory)}")
    print("It takes effect when Pi next starts, or after /reload.", file=sys.stderr)


@hook.command()
def uninstall(agent_dir: options.AgentDir = None, pi: options.Pi = None) -> None:
    """Remove the extension and its logs. Bundles are preserved."""
    with _resolve_agent_directory(agent_dir, pi) as directory:
        removed = extension.uninstall_extension(directory)
    print(f"{'Removed' if removed else 'Not installed'}: {extension.get_extension_directory(directory)}")


@hook.command()
def status(agent_dir: options.AgentDir = None, pi: options.Pi = None, as_json: options.AsJson = False) -> None:
    """Show whether the extension is installed, and the crash directory."""
    with _resolve_agent_directory(agent_dir, pi) as directory:
        state, path = extension.get_install_state(directory), extension.get_extension_directory(directory)
    if as_json:
        print(json.dumps({"state": state, "path": str(path), "crash_folder": str(get_crash_directory())}))
    else:
        print(f"{_STATE_MESSAGES[state]}: {path}\nCrash bundles: {get_crash_directory()}")


@hook.command()
def path() -> None:
    """Print the path of the module for Node and Electron hosts."""
    print(extension.NODE_DIRECTORY / "host.mjs")


@hook.command(hidden=True)
def report() -> None:
    """Read a crash report from stdin, and print the bundle or an error as JSON."""
    from bundler.hosts.crash_report import parse_crash_report
    from bundler.hosts.crashes import bundle_crash

    try:
        bundle = bundle_crash(parse_crash_report(sys.stdin.buffer.read()))
    except BundleError as error:
        print(json.dumps({"error": str(error)}))
        raise
    print(json.dumps(bundle._asdict(), default=str))
