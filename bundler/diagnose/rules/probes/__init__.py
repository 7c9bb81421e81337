"""Rules for the results of `doctor` and `bisect`."""
