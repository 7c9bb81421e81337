"""Rules for Pi's JSON or RPC output and the host's commands."""
