"""The supervisor, the Pi extension and the crash handlers for hosts."""
