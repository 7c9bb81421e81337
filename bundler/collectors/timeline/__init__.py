"""The timeline section."""
