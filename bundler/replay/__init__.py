"""Generate a runnable reproduction (a fixture) from a bundle, and run it on a real Pi."""
