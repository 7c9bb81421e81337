"""The search strategy, against simulated faults."""

import random
from itertools import combinations, count

import pytest

from bundler.limits import MAX_BISECT_RUNS
from bundler.probes.minimize import minimize_failing_set
from bundler.probes.search import CulpritSearch, RunResult

GOOD, BAD, SKIP = RunResult("good"), RunResult("bad", "exit code 1"), RunResult("skip")


def make_names(size):
    return [f"e{index:02}" for index in range(size)]


def run_search(size, get_result, first_result=None):
    """Return the search result and the number of runs, which includes the one with all candidates."""
    candidates, runs = make_names(size), [None]

    def run_test(subset):
        runs.append(subset)
        assert subset == sorted(subset)  # load order is preserved
        return get_result(set(subset))

    first_result = first_result or get_result(set(candidates))
    return CulpritSearch(run_test).find_culprits(candidates, first_result), len(runs)


@pytest.mark.parametrize("size", [1, 2, 24, 28, 32])
def test_finds_any_single_culprit_within_nine_runs(size):
    for culprit in make_names(size):
        result, run_count = run_search(size, lambda subset, culprit=culprit: BAD if culprit in subset else GOOD)
        assert (result.outcome, result.groups) == ("found", [[culprit]])
        assert run_count <= 9


def test_finds_any_pair_within_sixteen_runs():
    for pair in combinations(make_names(28), 2):
        result, run_count = run_search(28, lambda subset, pair=pair: BAD if subset >= set(pair) else GOOD)
        assert (result.outcome, result.groups) == ("found", [list(pair)])
        assert run_count <= 16


def test_tests_named_suspect_first():
    named = BAD._replace(suspects=("e17",))
    result, run_count = run_search(100, lambda subset: named if "e17" in subset else GOOD)
    assert (result.groups, run_count) == ([["e17"]], 4)


def test_ignores_wrong_suspect():
    named = BAD._replace(suspects=("e02",))
    assert run_search(24, lambda subset: named if "e17" in subset else GOOD)[0].groups == [["e17"]]


def test_finds_independent_culprits():
    result, _ = run_search(24, lambda subset: BAD if subset & {"e03", "e20"} else GOOD)
    assert (result.outcome, result.groups) == ("found", [["e03"], ["e20"]])


def test_does_not_mistake_other_failure_for_the_fault():
    other = RunResult("bad", "no model")
    result, _ = run_search(24, lambda subset: BAD if "e10" in subset else GOOD if "e22" in subset else other)
    assert (result.outcome, result.groups) == ("found", [["e10"]])


@pytest.mark.parametrize("size", [0, 24])
def test_reports_fault_that_needs_no_extension(size):
    result, run_count = run_search(size, lambda subset: BAD)
    assert (result.outcome, result.groups, run_count) == ("not-extensions", (), 3)


def test_separates_extension_that_the_test_requires():
    result, _ = run_search(24, lambda subset: SKIP if "e05" not in subset else BAD if "e12" in subset else GOOD)
    assert result == ("found", [["e12"]], ["e05"])


@pytest.mark.parametrize("size", [2, 3, 6, 12, 24])
@pytest.mark.parametrize("period", [2, 3, 1000])
def test_reports_periodic_fault_as_flaky(size, period):
    counter = count()
    result, run_count = run_search(size, lambda subset: GOOD if next(counter) % period else BAD)
    assert result.outcome == "flaky"
    assert run_count < 25


def test_rarely_blames_extension_for_random_fault():
    generator = random.Random(1)
    outcomes = [run_search(12, lambda subset: generator.choice([GOOD, BAD]), BAD)[0].outcome for _ in range(400)]
    assert outcomes.count("found") < 0.1 * len(outcomes)


def test_stops_at_run_limit():
    result, run_count = run_search(60, lambda subset: BAD if len(subset) > 40 else GOOD)
    assert result.outcome == "inconclusive"
    assert run_count <= MAX_BISECT_RUNS + 3


def test_minimizer_returns_failing_set_when_stopped_early():
    required, calls = {3, 500, 998}, []

    def is_failing(subset):
        calls.append(subset)
        return required <= set(subset)

    assert minimize_failing_set(range(1000), is_failing) == sorted(required)
    calls.clear()
    assert required < set(minimize_failing_set(range(1000), is_failing, can_continue=lambda: len(calls) < 15))
    assert len(calls) == 15
