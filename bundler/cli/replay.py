"""`pi-bundle replay`."""

import json
import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bundler.archive.receive import open_bundle
from bundler.cli import options
from bundler.errors import BundleError
from bundler.limits import MAX_REPLAY_SECONDS
from bundler.probes.executable import PiExecutable, find_pi_executable, resolve_pi_executables
from bundler.replay.files import require_empty_directory, write_fixture
from bundler.replay.minimize import minimize_plan
from bundler.replay.plan import ReplayPlan, build_plan
from bundler.replay.runner import ReplayResult, run_plan
from bundler.replay.session import list_stored_entries
from bundler.text import escape_control_characters, format_count

if TYPE_CHECKING:
    from bundler.pipeline import PreparedBundle

type Runs = list[tuple[PiExecutable, ReplayResult]]

_OUTCOMES_BY_STRENGTH = ("reproduced", "scripted", "not-reproduced", "not-run")
_FAULT_OUTCOMES = _OUTCOMES_BY_STRENGTH[:2]


def replay(
    bundle: Annotated[Path, typer.Argument(help="A received bundle.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="A new or empty directory for the fixture.")
    ] = None,
    run: Annotated[bool, typer.Option("--run", help="Run it on a real Pi, offline and in a scratch home.")] = False,
    pi: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="The Pi to run. Repeat it to compare versions.")
    ] = None,
    minimize: Annotated[
        bool, typer.Option("--minimize", help="Keep the fewest entries that still show the fault. Implies --run.")
    ] = False,
    timeout: Annotated[int, options.make_timeout_option("The timeout for one run of Pi.")] = MAX_REPLAY_SECONDS,
    as_json: options.AsJson = False,
) -> None:
    """Generate a runnable reproduction from a bundle, with none of the user's content."""
    plan = build_plan(open_bundle(bundle).bundle)
    if output:
        require_empty_directory(output)
    pis = resolve_pi_executables(pi or []) if run or minimize else []
    runs = [(executable, run_plan(plan, executable.node, executable.program, timeout)) for executable in pis]
    if minimize:
        plan, runs = _minimize_runs(plan, runs, timeout)
    if output:
        write_fixture(plan, output)
    if as_json:
        print(json.dumps(_build_summary(plan, runs, output), indent=2))
    else:
        print(*map(escape_control_characters, _format_lines(plan, runs, output)), sep="\n")


def add_replay_outcome(prepared: PreparedBundle) -> PreparedBundle:
    """Replay `prepared` on the local Pi and record the outcome. If the replay cannot run, the outcome is `not-run`."""
    from bundler.pipeline import amend_report

    try:
        pi = find_pi_executable(prepared.context.layout)
        result = run_plan(build_plan(prepared.bundle), pi.node, pi.program)
    except (BundleError, OSError) as error:
        result = ReplayResult("not-run", str(error))
    print(escape_control_characters(f"Replay: {result.outcome}: {result.reason}"), file=sys.stderr)
    return amend_report(prepared, replay=result.outcome)


def _find_strongest_run(runs: Runs) -> tuple[PiExecutable, ReplayResult]:
    return min(runs, key=lambda run: _OUTCOMES_BY_STRENGTH.index(run[1].outcome))


def _count_entries(plan: ReplayPlan) -> int:
    return len(list_stored_entries(plan.context.bundle.timeline))


def _minimize_runs(plan: ReplayPlan, runs: Runs, timeout: int) -> tuple[ReplayPlan, Runs]:
    """Minimize `plan` on the Pi with the strongest outcome, then run the result on the other Pis."""
    pi, best = _find_strongest_run(runs)
    if best.outcome not in _FAULT_OUTCOMES:
        print("Nothing to minimize: Pi did not show the fault.", file=sys.stderr)
        return plan, runs

    def reproduces_fault(candidate: ReplayPlan) -> bool:
        is_same_fault = run_plan(candidate, pi.node, pi.program, timeout) == best  # the reason must be equal too
        verdict = best.outcome if is_same_fault else "too few"
        print(f"  {_count_entries(candidate):,} of {_count_entries(plan):,} entries: {verdict}", file=sys.stderr)
        return is_same_fault

    print(f"Minimizing {format_count(_count_entries(plan), 'entry', 'entries')}.", file=sys.stderr)
    smallest = minimize_plan(plan, reproduces_fault)
    return smallest, [
        (executable, best if executable == pi else run_plan(smallest, executable.node, executable.program, timeout))
        for executable, _ in runs
    ]


def _build_summary(plan: ReplayPlan, runs: Runs, directory: Path | None) -> dict[str, object]:
    result = _find_strongest_run(runs)[1] if runs else ReplayResult("not-run", "Add --run to run the fixture.")
    return {
        **result._asdict(),
        "rule": plan.finding and plan.finding.rule,
        "entries": _count_entries(plan),
        "fixture": directory and os.path.abspath(directory),
        "runs": [{"version": pi.version, "pi": str(pi.program), **result._asdict()} for pi, result in runs],
    }


def _format_lines(plan: ReplayPlan, runs: Runs, directory: Path | None) -> list[str]:
    finding = plan.finding
    lines = [f"Fault: {finding.title} ({finding.rule})" if finding else "The bundle shows no fault."]
    if directory:
        lines.append(f"Fixture: {directory}, with {format_count(_count_entries(plan), 'entry', 'entries')}")
        lines.append(f"Run it with: node {shlex.quote((directory / 'run.mjs').as_posix())}")
    if not runs:
        return [*lines, "Outcome: not-run. Add --run to run it here" + ("." if directory else ", or -o to write it.")]
    rows = [("Pi", "Outcome", "What was seen"), *((pi.version or "unknown", *result) for pi, result in runs)]
    width = max(len(version) for version, _, _ in rows)
    return [*lines, "", *(f"{version:{width}}  {outcome:14}  {reason}" for version, outcome, reason in rows)]
