"""The entry script of the self-contained build."""

import multiprocessing
import os


def restore_environment() -> None:
    """Undo PyInstaller's changes to the environment, so that Pi and Node do not load this build's libraries."""
    if (original_path := os.environ.pop("LD_LIBRARY_PATH_ORIG", None)) is None:
        os.environ.pop("LD_LIBRARY_PATH", None)
    else:
        os.environ["LD_LIBRARY_PATH"] = original_path
    for name in [name for name in os.environ if name.startswith("_PYI_")]:
        del os.environ[name]


if __name__ == "__main__":
    multiprocessing.freeze_support()
    restore_environment()

    from bundler.cli.main import main

    main()
