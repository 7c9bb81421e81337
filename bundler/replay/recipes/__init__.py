"""Recipes, keyed by rule id: each converts a finding to a `ReplayScenario`."""
