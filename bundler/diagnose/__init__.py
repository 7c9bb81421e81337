"""Diagnosis rules: pure functions from a redacted `Bundle` to findings."""
