"""`bisect`: find the smallest sets of extensions and packages that show a fault."""

import os
import shutil
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bundler.errors import BundleError
from bundler.model.base import Answer
from bundler.model.probes import BisectMode, BisectOutcome
from bundler.pi.layout import Layout
from bundler.probes.candidates import BisectCandidate, CandidateCatalog
from bundler.probes.observations import ObservationLog
from bundler.probes.sandbox import Sandbox, open_sandbox
from bundler.probes.search import CulpritSearch, RunResult
from bundler.probes.trials import TrialOptions, has_loaded_extensions, run_trial

type RunCallback = Callable[[int, Sequence[BisectCandidate] | None, RunResult | None], object]
"""Receives a run's number and its candidates (None for all), before the run and again with its result."""


class BisectResult(NamedTuple):
    """The unredacted result of a search."""

    mode: BisectMode
    outcome: BisectOutcome
    run_count: int
    candidate_count: int
    groups: Sequence[Sequence[BisectCandidate]] = ()
    kept: Sequence[BisectCandidate] = ()
    without_extensions: Answer = "not-tried"
    reproduction_flags: Sequence[str] = ()
    """With these flags, Pi shows the fault of the first group."""
    stderr: bytes = b""
    """What Pi printed in the run with all extensions."""


def run_bisect(
    layout: Layout,
    catalog: CandidateCatalog,
    options: TrialOptions,
    on_run: RunCallback,
    *,
    keep: Sequence[str] = (),
    repeat_count: int = 1,
) -> BisectResult:
    """Search the candidates of `catalog` with the test in `options`, on the Pi of `layout`. `on_run` reports progress.

    The extensions whose name or path is in `keep` remain enabled. A set is good only if `repeat_count` runs are. Raises
    `BundleError` if an item of `keep` is not an enabled extension, or if the test command aborts the search.
    """
    with open_sandbox() as sandbox:
        if options.session:  # a running Pi may still append to the original
            options = options._replace(session=shutil.copyfile(options.session, sandbox.directory / "original.jsonl"))
        bisector = _Bisector(sandbox, layout, options, on_run, repeat_count)
        return bisector.find_culprits(catalog, keep)._replace(stderr=bisector.stderr)


class _Bisector:
    def __init__(
        self, sandbox: Sandbox, layout: Layout, options: TrialOptions, on_run: RunCallback, repeat_count: int
    ) -> None:
        self._sandbox, self._layout, self._options = sandbox, layout, options
        self._on_run, self._repeat_count = on_run, repeat_count
        self._mode = options.mode
        self._run_count = 0
        self.stderr = b""

    def find_culprits(self, catalog: CandidateCatalog, keep: Sequence[str]) -> BisectResult:
        first_result, log = self._test_flags(self._options.extension_flags, None)
        self.stderr = first_result.stderr
        extensions = catalog.list_extensions(log)
        if first_result.state != "bad":
            outcome: BisectOutcome = "no-fault" if first_result.state == "good" else "inconclusive"
            return BisectResult(self._mode, outcome, self._run_count, len(extensions))
        if self._mode == "run" and not has_loaded_extensions(log):
            # The provider is unknown, so a run without its extension must end before it sends the prompt elsewhere.
            self._options = self._options._replace(exit_after_load=True)
        required_paths = self._find_required_paths(log) | _resolve_kept_paths(keep, extensions)
        kept = [item for item in extensions if item.path in required_paths]
        result = self._search_candidates(extensions, kept, ["-ne"], first_result)
        if result.outcome != "not-extensions":
            return result
        packages, base_flags = catalog.split_package_resources(log.get_last("started"))
        if not packages:
            return result
        package_result = self._search_candidates([*kept, *packages], kept, ["-ne", *base_flags], first_result)
        final_result = package_result if package_result.groups else result
        return final_result._replace(run_count=self._run_count, without_extensions=result.without_extensions)

    def _search_candidates(
        self, candidates: list[BisectCandidate], kept: list[BisectCandidate], flags: list[str], first_result: RunResult
    ) -> BisectResult:
        by_path = {item.path: item for item in candidates}
        baseline_states = []

        def build_flags(paths: Sequence[str]) -> list[str]:
            return [*flags, *(flag for item in candidates if item in kept or item.path in paths for flag in item.flags)]

        def run_test(paths: list[str]) -> RunResult:
            result = self._test_flags(build_flags(paths), [by_path[path] for path in paths])[0]
            if not paths:
                baseline_states.append(result.state)
            return result

        paths = [item.path for item in candidates if item not in kept]
        search = CulpritSearch(run_test, repeat_confirmation=self._mode != "interactive")
        outcome, groups, required = search.find_culprits(paths, first_result)
        without_extensions: Answer = "not-tried"
        if outcome == "not-extensions" and not kept:
            without_extensions = "yes"
        elif outcome == "found" and "skip" not in baseline_states:
            without_extensions = "no"
        return BisectResult(
            mode=self._mode,
            outcome=outcome,
            run_count=self._run_count,
            candidate_count=len(paths),
            groups=[[by_path[path] for path in group] for group in groups],
            kept=[*kept, *(by_path[path] for path in dict.fromkeys(required))],
            without_extensions=without_extensions,
            reproduction_flags=build_flags([*required, *(groups[0] if groups else ())]),
        )

    def _test_flags(
        self, flags: Sequence[str], candidates: Sequence[BisectCandidate] | None
    ) -> tuple[RunResult, ObservationLog]:
        for _ in range(self._repeat_count):
            self._run_count += 1
            self._on_run(self._run_count, candidates, None)
            result, log = run_trial(self._sandbox, self._layout, self._options, flags)
            self._on_run(self._run_count, candidates, result)
            if result.state != "good":
                break
        return result, log

    def _find_required_paths(self, log: ObservationLog) -> set[str]:
        """Return the extensions that register the provider in use (any, if unknown) or a flag in the arguments.

        Without its provider, Pi would send the prompt to another one.
        """
        if self._mode == "start" or self._options.exit_after_load:
            return set()
        provider = log.get_last("session").get("provider")
        used_flags = {argument.partition("=")[0] for argument in self._options.pi_arguments}
        return {
            extension["path"]
            for extension in log.get_last("loaded").get("extensions", ())
            if any(provider in (name, None) for name in extension["providers"])
            or any(f"--{flag}" in used_flags for flag in extension["flags"])
        }


def _resolve_kept_paths(keep: Sequence[str], extensions: Sequence[BisectCandidate]) -> set[str]:
    paths = set()
    for name in keep:
        matches = {item.path for item in extensions if item.name == name or item.path in (name, os.path.abspath(name))}
        if not matches:
            raise BundleError(f"--keep {name}: not the name or path of an enabled extension")
        paths |= matches
    return paths
