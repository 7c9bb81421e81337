"""Rules for Pi's exit status, stderr, crash logs and on-screen notices."""
