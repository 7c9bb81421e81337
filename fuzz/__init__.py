"""Coverage-guided fuzzing of the parsers of received files and of Pi's files. Run `python -m fuzz --help`."""
