"""Read-only parsers for Pi's files and streams. All version-specific knowledge of Pi is in this package."""
