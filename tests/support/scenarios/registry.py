"""The registry of scenarios, keyed by function name without `run_`."""

from typing import NamedTuple


class Scenario(NamedTuple):
    run: object
    sections: list
    expected_strings: tuple


SCENARIOS = {}


def register_scenario(sections, *expected_strings):
    """Register a scenario with its accepted diagnosis `sections` and the `expected_strings` of its bundle."""

    def add_scenario(run):
        SCENARIOS[run.__name__.removeprefix("run_")] = Scenario(run, sections, expected_strings)
        return run

    return add_scenario
