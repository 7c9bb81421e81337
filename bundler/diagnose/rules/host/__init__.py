"""Rules for host events."""
