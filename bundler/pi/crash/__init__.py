"""Parsers for crash output: stderr, stack traces and crash records."""
