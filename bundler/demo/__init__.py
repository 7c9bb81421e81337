"""A small synthetic Pi installation, for trying pi-bundle without Pi."""
