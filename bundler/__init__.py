"""Diagnostic bundles for the Pi coding agent: `collect` writes one, and `verify` checks one."""

import importlib
from typing import TYPE_CHECKING

from bundler.errors import BundleError
from bundler.version import VERSION as __version__  # noqa: N811

if TYPE_CHECKING:
    from bundler.api import collect
    from bundler.archive.receive import Verification, verify
    from bundler.hosts.python_hook import install_crash_handler
    from bundler.pipeline import Collected

__all__ = ["BundleError", "Collected", "Verification", "__version__", "collect", "install_crash_handler", "verify"]

# Loaded on first use, so that a host which only installs the crash handler does not import pydantic.
_MODULE_BY_NAME = {
    "Collected": "bundler.pipeline",
    "Verification": "bundler.archive.receive",
    "collect": "bundler.api",
    "install_crash_handler": "bundler.hosts.python_hook",
    "verify": "bundler.archive.receive",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'bundler' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULE_BY_NAME[name]), name)
