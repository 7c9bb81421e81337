"""Privacy rules 5 and 6 for file paths."""
