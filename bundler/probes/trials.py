"""The four tests of `bisect`: start Pi, run it with arguments, run a command, or ask the user."""

import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from bundler.errors import BundleError
from bundler.model.probes import BisectMode
from bundler.pi.layout import Layout
from bundler.probes.launcher import NODE_DIRECTORY, PROBE_FLAGS, STARTUP_FLAGS, ProbedRun, start_probed_run
from bundler.probes.observations import ObservationLog
from bundler.probes.sandbox import Sandbox
from bundler.probes.search import RunResult

_SKIP_EXIT_CODE, _MAX_BAD_EXIT_CODE = 125, 127
_SUBCOMMANDS = ("install", "remove", "uninstall", "update", "list", "config", "auth", "mcp")
_SETTLE_SECONDS = 0.3
"""How long Pi must survive after its startup, so that a crash in a timer or a child process is seen."""


class TrialOptions(NamedTuple):
    """How `bisect` tests one set of extensions."""

    mode: BisectMode
    pi_command: Sequence[str]
    timeout: float
    pi_arguments: Sequence[str] = ()
    extension_flags: Sequence[str] = ()
    """The user's own `-e` arguments. Only the run with all extensions gets them."""
    session: Path | None = None
    """Each run opens a new copy of this file."""
    test_command: str = ""
    ask_user: Callable[[], RunResult] | None = None
    exit_after_load: bool = False
    """End a run as good as soon as the extensions have loaded."""


def has_loaded_extensions(log: ObservationLog) -> bool:
    """Return whether the Pi of `log` loaded all of its extensions without an error."""
    return log.get_last("loaded").get("failed_paths") == []


def run_trial(
    sandbox: Sandbox, layout: Layout, options: TrialOptions, flags: Sequence[str]
) -> tuple[RunResult, ObservationLog]:
    """Test the Pi of `layout` in `sandbox` with the extra `flags`, as `options` specifies.

    Raises `BundleError` if the test command aborts the search or does not start Pi.
    """
    if options.mode == "test":
        return _run_test_command(sandbox, layout, options, [*PROBE_FLAGS, *flags])
    command = [*options.pi_command, *PROBE_FLAGS, *flags]
    if options.session:
        command += ["--session", str(shutil.copyfile(options.session, sandbox.directory / "session.jsonl"))]
    is_start = options.mode == "start"
    command += [*options.pi_arguments, *(STARTUP_FLAGS if is_start else ())]
    use_terminal = options.ask_user is not None
    probe_options = {"unattended": is_start, "exitAfterLoad": options.exit_after_load}
    with start_probed_run(sandbox, layout, command, probe_options, use_terminal=use_terminal) as run:
        has_finished = run.wait_for("started" if is_start else "exit", options.timeout)
        if is_start and has_finished:
            run.wait_for("exit", _SETTLE_SECONDS)
    result = (
        options.ask_user() if options.ask_user else _classify_run(run, is_start=is_start, timed_out=not has_finished)
    )
    return result, run.log


def _classify_run(run: ProbedRun, *, is_start: bool, timed_out: bool) -> RunResult:
    log, exit_code = run.log, run.process.exit_code
    has_started, failed_paths = bool(log.get_last("started")), log.get_last("loaded").get("failed_paths", [])
    if timed_out:
        description = "timed out"
    elif exit_code or (exit_code is not None and (is_start or log.pending)):
        description = f"exit code {exit_code}" if exit_code >= 0 else f"signal {-exit_code}"
    elif log.get_last("reply").get("failed"):  # in JSON mode Pi exits 0 after a failed request
        description = "the model request failed"
    else:
        return RunResult("good")
    # The message of a conflict names the second extension, which the probe does not list as failed.
    stderr = run.process.read_output("stderr")
    named_paths = [
        path for path in log.step_durations if not has_started and f"conflicts with {path}".encode() in stderr
    ]
    suspects = (log.pending[0],) if log.pending else (*failed_paths[:1], *named_paths)
    signature = description, has_started, bool(failed_paths)
    return RunResult("bad", signature, description + ("" if has_started else " during startup"), suspects, stderr)


def _run_test_command(
    sandbox: Sandbox, layout: Layout, options: TrialOptions, flags: Sequence[str]
) -> tuple[RunResult, ObservationLog]:
    """The command's `pi` is a shim on PATH. A Node preload adds `flags`, so that any other path to Pi works too."""
    is_compiled = bool(layout.installation and layout.installation.compiled)
    shim_directory = _write_shim(sandbox, layout.app_name, [*options.pi_command, *(flags if is_compiled else ())])
    preload = json.dumps(str(NODE_DIRECTORY / "inject-flags.cjs"), ensure_ascii=False)
    variables = {
        "PATH": os.pathsep.join((str(shim_directory), layout.environ.get("PATH", os.defpath))),
        "NODE_OPTIONS": f"{layout.environ.get('NODE_OPTIONS', '')} --require {preload}".strip(),
    }
    probe_options = {"packageDirectory": str(layout.package_dir), "flags": flags, "subcommands": _SUBCOMMANDS}
    with start_probed_run(sandbox, layout, options.test_command, probe_options, variables=variables) as run:
        has_finished = run.wait_for("exit", options.timeout)
    exit_code = run.process.exit_code
    if has_finished and exit_code == _SKIP_EXIT_CODE:
        return RunResult("skip"), run.log
    if has_finished and not 0 <= (exit_code or 0) <= _MAX_BAD_EXIT_CODE:
        raise BundleError(f"--test exited with code {exit_code}; a code outside 0 to 127 aborts the search")
    if not run.log.get_last("activated"):
        ending = f"exited with code {exit_code}" if has_finished else "timed out"
        raise BundleError(f"--test {ending} without starting Pi; it must run `{layout.app_name}`")
    if exit_code == 0:
        return RunResult("good"), run.log
    description = f"exit code {exit_code}" if has_finished else "timed out"
    return RunResult("bad", has_loaded_extensions(run.log), description), run.log


def _write_shim(sandbox: Sandbox, name: str, command: Sequence[str]) -> Path:
    directory = sandbox.directory / "bin"
    directory.mkdir(exist_ok=True)
    (directory / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', "utf-8", "surrogateescape", "\n")
    (directory / name).chmod(0o700)
    if os.name == "nt":
        (directory / f"{name}.cmd").write_text(f"@{subprocess.list2cmdline(command).replace('%', '%%')} %*\n", "oem")
    return directory
