"""Pi's configuration: files, settings, credentials, models and trust."""
