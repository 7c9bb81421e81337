"""Message templates: the string literals of installed programs, which are read and never executed."""
