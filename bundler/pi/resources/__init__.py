"""A static reimplementation of Pi's discovery of packages, extensions and skills."""
