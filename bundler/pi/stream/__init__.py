"""Parsing of Pi's JSON or RPC output and of the host's command log."""
