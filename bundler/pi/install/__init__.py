"""Detection of the Pi installation."""
