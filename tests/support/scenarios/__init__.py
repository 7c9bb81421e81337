"""Failing and healthy scenarios to run on real Pi."""

from tests.support.scenarios import faults, healthy, terminations
from tests.support.scenarios.registry import SCENARIOS

__all__ = ["SCENARIOS", "faults", "healthy", "terminations"]
