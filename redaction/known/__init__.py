"""Search for known private values in all their encodings and variants."""
