"""The strategy of `bisect`: which sets of candidates to test, and what the results prove. It starts no process."""

from collections.abc import Callable, Hashable, Sequence
from typing import Literal, NamedTuple

from bundler.limits import MAX_BISECT_RUNS
from bundler.model.probes import BisectOutcome
from bundler.probes.minimize import minimize_failing_set

_RUNS_PER_CULPRIT = 7
"""The budget per culprit. Unused runs repeat the result, since each one halves the chance of a coincidence."""
_MAX_REPEATS = 3


class RunResult(NamedTuple):
    """The result of testing one set of candidates."""

    state: Literal["good", "bad", "skip"]
    signature: Hashable = None
    """Equal for the bad results that show the same fault."""
    description: str = ""
    suspects: tuple[str, ...] = ()
    """The candidates that Pi itself named."""
    stderr: bytes = b""

    def matches(self, other: RunResult) -> bool:
        """Return whether `other` has the same state and, if it is bad, the same fault."""
        return (self.state, self.signature) == (other.state, other.signature)


class SearchResult(NamedTuple):
    outcome: BisectOutcome
    groups: Sequence[Sequence[str]] = ()
    """Each is a minimal set of candidates that shows a fault."""
    required: Sequence[str] = ()
    """The candidates without which the test was skipped."""


class _NotReproducedError(Exception):
    """A set of candidates that was bad was good in a later run."""


class CulpritSearch:
    """Searches with `run_test`, which tests one set of candidates.

    With `repeat_confirmation`, a group that took fewer than `_RUNS_PER_CULPRIT` runs per member is tested again.
    """

    def __init__(self, run_test: Callable[[list[str]], RunResult], *, repeat_confirmation: bool = True) -> None:
        self._run_test, self._repeat_confirmation = run_test, repeat_confirmation
        self._results: dict[tuple[str, ...], RunResult] = {}
        self._run_count = 1  # the caller has tested all candidates

    def find_culprits(self, candidates: list[str], first_result: RunResult) -> SearchResult:
        """Find the culprits among `candidates`, which gave the bad `first_result` when all were enabled."""
        try:
            baseline = self._get_result([])
            if baseline.matches(first_result):
                self._confirm_fault([], baseline)
                return SearchResult("not-extensions")
            return self._find_groups(candidates, first_result, baseline) if candidates else SearchResult("flaky")
        except _NotReproducedError:
            return SearchResult("flaky")

    def _find_groups(self, candidates: list[str], result: RunResult, baseline: RunResult) -> SearchResult:
        """Remove one minimal group at a time, until the remaining candidates behave as `baseline` does."""
        groups: list[list[str]] = []
        required: list[str] = []
        while result.state == "bad" and not result.matches(baseline) and self._has_runs_left():
            group = self._minimize_group(candidates, result)
            if not self._has_runs_left():
                break  # the group may not be minimal
            group_required = [item for item in group if len(group) > 1 and self._is_required(item, group, baseline)]
            required += group_required
            groups.append([item for item in group if item not in group_required] or group)
            candidates = [item for item in candidates if item not in groups[-1]]
            if self._repeat_confirmation and not set(group) <= set(result.suspects):
                remaining_run_count = _RUNS_PER_CULPRIT * sum(map(len, groups)) + 1 - self._run_count
                for _ in range(min(_MAX_REPEATS, remaining_run_count)):
                    self._confirm_fault(group, result)
            result = self._get_result(candidates)
        is_confirmed = result.state == "good" or (result.state == "bad" and result.matches(baseline))
        return SearchResult("found" if is_confirmed else "inconclusive", groups, required)

    def _minimize_group(self, candidates: list[str], fault: RunResult) -> list[str]:
        last_bad, other_count = candidates, 0

        def is_failing(subset: list[str]) -> bool:
            nonlocal last_bad, other_count
            if self._get_result(subset).matches(fault):
                last_bad, other_count = subset, 0
                return True
            other_count += 1
            # Two rounds with no bad run suggest that the fault has stopped occurring.
            if other_count % (2 * len(candidates).bit_length() + 2) == 0:
                self._confirm_fault(last_bad, fault)
            return False

        suspects = [item for item in candidates if item in fault.suspects]
        guesses = [suspects] if suspects else []
        group = minimize_failing_set(candidates, is_failing, guesses, self._has_runs_left)
        if tuple(group) not in self._results:
            self._confirm_fault(group, fault)
        return group

    def _is_required(self, item: str, group: list[str], baseline: RunResult) -> bool:
        """Return whether the test cannot run without `item`. That is checked only if it cannot run with none."""
        others = [other for other in group if other != item]
        return baseline.state == "skip" and self._get_result(others).state == "skip"

    def _confirm_fault(self, subset: list[str], fault: RunResult) -> None:
        self._results.pop(tuple(subset), None)
        if not self._get_result(subset).matches(fault):
            raise _NotReproducedError

    def _get_result(self, subset: list[str]) -> RunResult:
        if tuple(subset) not in self._results:
            self._run_count += 1
            self._results[tuple(subset)] = self._run_test(subset)
        return self._results[tuple(subset)]

    def _has_runs_left(self) -> bool:
        return self._run_count < MAX_BISECT_RUNS
