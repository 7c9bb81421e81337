"""`pi-bundle bisect`."""

import json
import math
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from bundler.cli import options
from bundler.diagnose.probe_format import BISECT_OUTCOME_DESCRIPTIONS
from bundler.limits import MAX_BISECT_RUN_SECONDS, MAX_STARTUP_SECONDS
from bundler.model.probes import BisectMode
from bundler.options import CollectOptions
from bundler.pi.config.files import read_config
from bundler.pi.layout import locate_pi
from bundler.pipeline import Collected, prepare_bundle, validate_output_path, write_bundle
from bundler.probes.bisect import BisectResult, run_bisect
from bundler.probes.candidates import BisectCandidate, CandidateCatalog
from bundler.probes.executable import find_user_command
from bundler.probes.pi_arguments import find_session_file, split_pi_arguments
from bundler.probes.search import RunResult
from bundler.probes.trials import TrialOptions
from bundler.report.screen import OutputFormat, TerminalWriter
from bundler.text import escape_control_characters, format_count, format_list

_ANSWERED_OUTCOMES = ("found", "not-extensions")
_DEFAULT_TIMEOUTS = {"start": MAX_STARTUP_SECONDS, "interactive": math.inf}
_INTRODUCTIONS: dict[BisectMode, str] = {
    "start": "Starting your Pi several times, with no prompt. A run is bad if Pi fails to start.",
    "run": "Running your Pi several times. A run is bad if it fails or times out.",
    "test": "Running the test several times. Exit code 0 is good, 125 is skip, and 1 to 127 is bad.",
    "interactive": "Opening your Pi several times. In each run, look for the fault and then quit Pi.",
}
_MODEL_WARNING = "A prompt in these runs calls the model, and its tool calls take effect each time."


def bisect(
    pi_args: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- PI_ARGS...]", help="Arguments for Pi. The run is bad if it fails."),
    ] = None,
    test: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="A shell command that starts Pi, as for `git bisect run`.")
    ] = None,
    interactive: Annotated[bool, typer.Option("--interactive", "-i", help="Open Pi, and ask after each run.")] = False,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Enable this extension in every run. May be repeated.")
    ] = None,
    repeat: Annotated[int, typer.Option(metavar="N", min=1, max=20, help="A set is good only after N good runs.")] = 1,
    timeout: Annotated[
        int | None,
        options.make_timeout_option(
            f"For one run: {MAX_STARTUP_SECONDS} for a start, {MAX_BISECT_RUN_SECONDS} for a command."
        ),
    ] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write a bundle that records the result.")
    ] = None,
    as_json: options.AsJson = False,
    cwd: options.Cwd = None,
    agent_dir: options.AgentDir = None,
    pi: options.Pi = None,
) -> None:
    """Start your Pi repeatedly to find the extensions that cause a fault. Changes no configuration."""
    mode = _select_mode(pi_args, test, interactive=interactive)
    output_path = None if output is None else validate_output_path(output)
    layout = locate_pi(os.environ, cwd=cwd, agent_dir=agent_dir, pi=pi)
    config, arguments = read_config(layout), split_pi_arguments(pi_args or ())
    trial_options = TrialOptions(
        mode=mode,
        pi_command=find_user_command(layout, pi),
        timeout=timeout or _DEFAULT_TIMEOUTS.get(mode, MAX_BISECT_RUN_SECONDS),
        pi_arguments=arguments.other,
        extension_flags=arguments.extension_flags,
        session=find_session_file(layout, config, arguments),
        test_command=test or "",
        ask_user=_ask_verdict if interactive else None,
    )
    print(_INTRODUCTIONS[mode], file=sys.stderr)
    if mode in ("run", "test"):
        print(_MODEL_WARNING, file=sys.stderr)
    catalog = CandidateCatalog(layout, config, arguments.approve)
    result = run_bisect(layout, catalog, trial_options, _print_run, keep=keep or (), repeat_count=repeat)
    command = _format_command(result, trial_options, str(pi or layout.app_name))
    if not as_json:
        print(_format_result(result, command), flush=True)
    written = None
    if output_path:
        locations = {"cwd": cwd, "agent_dir": agent_dir, "pi": pi}
        results = {"probe_result": result, "without_extensions": result.without_extensions}
        request = CollectOptions.from_arguments({**locations, **results, "stderr": result.stderr or None})
        written = write_bundle(prepare_bundle(request), output_path)
        print(escape_control_characters(f"Wrote {written.path} (digest {written.digest})"), file=sys.stderr)
    if as_json:
        print(json.dumps(_build_json(result, command, written), indent=2))
    if result.outcome not in _ANSWERED_OUTCOMES:
        raise typer.Exit(1)


def _select_mode(pi_args: Sequence[str] | None, test: str | None, *, interactive: bool) -> BisectMode:
    if test is not None and (interactive or pi_args or not test.strip()):
        raise typer.BadParameter("it takes a command, and excludes --interactive and PI_ARGS", param_hint="--test")
    if interactive and not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise typer.BadParameter("it needs a terminal", param_hint="--interactive")
    if interactive:
        return "interactive"
    if test:
        return "test"
    return "run" if pi_args else "start"


def _print_run(number: int, candidates: Sequence[BisectCandidate] | None, result: RunResult | None) -> None:
    if result:
        print(result.state + (f" ({result.description})" if result.description else ""), file=sys.stderr)
        return
    selection = "all extensions" if candidates is None else format_list(item.name for item in candidates) or "none"
    print(escape_control_characters(f"  Run {number}, with {selection}: "), end="", file=sys.stderr, flush=True)


def _ask_verdict() -> RunResult:
    while True:
        answer = typer.prompt("\nDid the fault occur? [y]es (bad), [n]o (good), [s]kip, [q]uit", err=True)
        match answer.strip().lower():
            case "y" | "yes" | "b" | "bad":
                return RunResult("bad")
            case "n" | "no" | "g" | "good":
                return RunResult("good")
            case "s" | "skip":
                return RunResult("skip")
            case "q" | "quit":
                raise typer.Abort


def _format_command(result: BisectResult, trial_options: TrialOptions, program: str) -> str | None:
    """Return the command that shows the fault. It forks the session, so that it does not modify the original."""
    if not result.reproduction_flags or result.outcome == "flaky":
        return None
    session_flags = ["--fork", str(trial_options.session)] if trial_options.session else []
    command = [program, *result.reproduction_flags, *session_flags, *trial_options.pi_arguments]
    return subprocess.list2cmdline(command) if os.name == "nt" else shlex.join(command)


def _format_result(result: BisectResult, command: str | None) -> str:
    writer = TerminalWriter(OutputFormat.from_stream(sys.stdout))
    summary, next_step = BISECT_OUTCOME_DESCRIPTIONS[result.outcome]
    for group in result.groups:
        names = format_list(item.name for item in group)
        writer.write_heading(f"Culprit: {names}" if len(group) == 1 else f"Culprits, only together: {names}")
        for item in group:
            writer.write_unwrapped(item.path, indent=2)
            writer.write_text(item.disable_hint, indent=4)
    if result.outcome != "found":
        writer.write_heading(summary)
        writer.write_text(next_step, indent=2)
    if result.kept:
        writer.write_blank_line()
        suffix = " The fault may be in there." if result.outcome == "not-extensions" else ""
        writer.write_text(f"Enabled in every run: {format_list(item.name for item in result.kept)}.{suffix}")
    if command:
        writer.write_heading("Start Pi like this in the test:" if result.mode == "test" else "Reproduce it with:")
        writer.write_unwrapped(command, indent=2)
    writer.write_blank_line()
    writer.write_text(
        f"{format_count(result.run_count, 'run')}, {format_count(result.candidate_count, 'candidate')}", "dim"
    )
    return f"\n{writer}"


def _build_json(result: BisectResult, command: str | None, written: Collected | None) -> dict[str, object]:
    return {
        "outcome": result.outcome,
        "culprits": [
            {"name": item.name, "path": item.path, "group": index, "disable": item.disable_hint}
            for index, group in enumerate(result.groups)
            for item in group
        ],
        "kept": [{"name": item.name, "path": item.path} for item in result.kept],
        "run_count": result.run_count,
        "candidate_count": result.candidate_count,
        "without_extensions": result.without_extensions,
        "command": command,
        "bundle": written and {"path": str(written.path), "digest": written.digest},
    }
