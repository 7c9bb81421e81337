"""How Pi executes: its JavaScript runtime, its shell and its running processes."""
