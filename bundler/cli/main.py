"""The `pi-bundle` entry point. It imports only the requested command, because imports dominate the run time."""

import gc
import importlib
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

from bundler.cli.streams import guard_streams
from bundler.errors import BundleError, OptionError
from bundler.version import VERSION

if TYPE_CHECKING:
    import typer

ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000  # more than a typical command makes
MIN_HELP_TABLE_COLUMNS = 80  # a narrower table truncates option names

# Each name is a module of this package that defines a function or a Typer group of the same name.
COMMANDS = {
    "Report a bug": ["collect", "diagnose", "doctor", "bisect", "redact", "demo"],
    "Read a bundle": ["verify", "show", "triage", "diff", "replay"],
    "Attach to Pi or a host": ["run", "hook", "serve", "freeze", "keygen"],
}


def main() -> None:
    """Run the command in `sys.argv`. An exception becomes a one-line message and exit status 1."""
    try:
        with guard_streams():
            run_command(sys.argv[1:])
    except OptionError as error:
        _exit_with_error(error.format_for_cli())
    except BundleError as error:
        _exit_with_error(str(error))
    except Exception as error:
        _exit_with_error(_describe_internal_error(error))
    finally:
        gc.freeze()  # the collections at interpreter shutdown would traverse every object that the command loaded


def run_command(arguments: list[str]) -> None:
    """Run the command line `arguments`, which excludes the program name."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    if arguments[:2] == ["run", "--"] and arguments[2:]:
        # With no option to parse, the user's Pi need not wait for typer to load.
        from bundler.hosts.run import run_supervised

        run_supervised(arguments[2:])
    if arguments[:1] == ["--sandbox-watchdog"] and len(arguments) == 2:
        from bundler.probes.watchdog import run_watchdog

        run_watchdog(arguments[1])
        return
    gc.disable()  # imports create little garbage, and collections add about 10% to their time
    command = _load_command(arguments)
    gc.freeze()
    gc.enable()
    sys.exit(command())


def _load_command(arguments: list[str]) -> Callable[[], int | None]:
    if arguments[:1] == ["redact"] and len(arguments) <= 2 and not arguments[-1].startswith("-"):
        # With no option to parse, loading typer would take a third of the time for a small log.
        from pathlib import Path

        from bundler.cli.redact_io import redact_to_stdout

        return partial(redact_to_stdout, Path(arguments[1]) if arguments[1:] else None)
    return partial(build_app(arguments[0] if arguments else None), arguments, prog_name="pi-bundle")


def build_app(command_name: str | None = None) -> typer.Typer:
    """Return the app with only the command `command_name`, or with all commands if that is not a command's name."""
    import shutil

    import typer

    is_wide = shutil.get_terminal_size().columns >= MIN_HELP_TABLE_COLUMNS
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="rich" if is_wide else None,
        context_settings={"help_option_names": ["--help", "-h"]},
    )

    def print_version(requested: bool) -> None:
        if requested:
            print(f"pi-bundle {VERSION}")
            raise typer.Exit

    @app.callback()
    def handle_global_options(
        version: Annotated[
            bool, typer.Option("--version", callback=print_version, is_eager=True, help="Print the version.")
        ] = False,
    ) -> None:
        """Diagnostic bundles for the Pi coding agent: safe to post in public, and enough to fix the bug."""

    panels = {name: panel for panel, names in COMMANDS.items() for name in names}
    for name in [command_name] if command_name is not None and command_name in panels else panels:
        command = getattr(importlib.import_module(f"bundler.cli.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panels[name])
        else:
            # The arguments after the name of a supervised command belong to that command.
            parsing = {"allow_interspersed_args": name != "run"}
            app.command(name, rich_help_panel=panels[name], context_settings=parsing)(command)
    return app


def _describe_internal_error(error: Exception) -> str:
    """Return the class and location of `error`. Its message and traceback could quote private input."""
    traceback = error.__traceback__
    while traceback and traceback.tb_next:
        traceback = traceback.tb_next
    location = f" in {traceback.tb_frame.f_globals.get('__name__')}, line {traceback.tb_lineno}" if traceback else ""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}{location}"
    return f"internal error: {type(error).__name__}{location}. Please report it."


def _exit_with_error(message: str) -> None:
    from bundler.text import escape_control_characters

    sys.exit(f"pi-bundle: {escape_control_characters(message)}")
