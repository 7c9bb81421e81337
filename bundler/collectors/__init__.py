"""One collector per bundle section. Each converts raw facts to a model through the `Scrubber`."""
