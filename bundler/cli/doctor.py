"""`pi-bundle doctor`, and `collect --doctor`."""

import importlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bundler.cli import options
from bundler.errors import BundleError
from bundler.limits import MAX_STARTUP_SECONDS
from bundler.pi.layout import locate_pi
from bundler.probes.doctor import DoctorResult, ProgressCallback, run_doctor
from bundler.probes.executable import find_user_command

if TYPE_CHECKING:
    from bundler.probes.observations import ObservationLog


@options.add_source_options
def doctor(
    as_json: options.AsJson = False,
    no_network: options.NoNetwork = False,
    timeout: Annotated[
        int, options.make_timeout_option("For Pi's startup, and again for the checks.")
    ] = MAX_STARTUP_SECONDS,
    model: Annotated[
        str | None, typer.Option(metavar="PROVIDER/ID", help="Check this model's provider instead of the default.")
    ] = None,
    **sources: Any,
) -> None:
    """Start your Pi once, and check its extensions, MCP servers, network and machine."""
    cwd, agent_dir, pi = sources["cwd"], sources["agent_dir"], sources["pi"]
    probe_result = run_checks(cwd, agent_dir, pi, timeout=timeout, network=not no_network, model=model)

    from bundler.cli.diagnose import print_diagnosis
    from bundler.options import CollectOptions
    from bundler.pipeline import prepare_bundle

    prepared = prepare_bundle(CollectOptions.from_arguments({**sources, "probe_result": probe_result}))
    print_diagnosis(
        prepared.bundle, prepared.findings, as_json=as_json, restore_names=prepared.context.scrubber.restore_names
    )


def run_checks(
    cwd: Path | None,
    agent_dir: Path | None,
    pi: Path | None,
    *,
    timeout: int = MAX_STARTUP_SECONDS,
    network: bool,
    model: str | None = None,
) -> DoctorResult:
    """Run the checks on the Pi that `cwd`, `agent_dir` and `pi` select, and show their progress on stderr.

    `timeout` is in seconds, and `network` enables the request to the provider of `model`, or of Pi's default.
    Raises `BundleError` for a bad path.
    """
    layout = locate_pi(os.environ, cwd=cwd, agent_dir=agent_dir, pi=pi)
    try:
        command = find_user_command(layout, pi) + (["--model", model] if model else [])
    except BundleError as error:
        command = None
        print(f"The checks that start Pi are skipped: {error}.", file=sys.stderr)
    else:
        print("Starting your Pi, with its extensions and MCP servers. No prompt is sent.", file=sys.stderr)
    with _show_progress(lambda: _warm_up(cwd, agent_dir, pi), network=network) as on_progress:
        return run_doctor(layout, command, timeout=timeout, network=network, on_progress=on_progress)


def _warm_up(cwd: Path | None, agent_dir: Path | None, pi: Path | None) -> None:
    """Prepare and discard a bundle with no session, so that imports and pydantic's setup overlap Pi's startup.

    The real collection must wait: until Pi exits, it would record Pi's process and lock files.
    """
    from bundler.diagnose.engine import load_rules
    from bundler.options import CollectOptions
    from bundler.pipeline import prepare_bundle

    load_rules()
    for module in ("bundler.cli.diagnose", "bundler.collectors.fault_sources", "bundler.collectors.probes"):
        importlib.import_module(module)
    prepare_bundle(CollectOptions(cwd=cwd, agent_dir=agent_dir, pi=pi, since=time.time_ns() // 1_000_000))


@contextmanager
def _show_progress(on_start: Callable[[], None], *, network: bool) -> Iterator[ProgressCallback]:
    """Yield the progress callback. Its first call, when Pi has been spawned, opens the display and runs `on_start`."""
    with ExitStack() as stack:

        @cache
        def start_display() -> ProgressCallback | None:
            display = None
            if sys.stderr.isatty():
                from bundler.cli.live_checklist import show_live_checklist

                display = stack.enter_context(show_live_checklist(network=network))
            on_start()
            return display

        def on_progress(log: ObservationLog) -> None:
            if display := start_display():
                display(log)

        yield on_progress
