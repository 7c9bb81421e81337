"""Access to the files in `redaction/data`."""

import os


def read_data_file(name: str) -> bytes:
    """Return the content of the data file `name`. `importlib.resources` would add 15 ms to each start."""
    with open(os.path.join(os.path.dirname(__file__), "data", name), "rb") as file:
        return file.read()
