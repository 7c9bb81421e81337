"""Selection and parsing of session files."""
