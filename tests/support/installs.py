"""Fake Pi and Node installations, and edits to the configuration of a `PiEnvironment`."""

import json
import os

import pytest

from tests.support.environment import write_file
from tests.support.live import PACKAGE

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX system")


def write_executable(path, text="#!/bin/sh\n"):
    write_file(path, text)
    path.chmod(0o755)
    return path


def create_symlink(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path


def write_pi_package(directory, version="1.12.0", name=PACKAGE, app="pi", shebang="/usr/bin/env node"):
    """Write a Pi package to `directory` and return the path of its cli.js."""
    manifest = {"name": name, "version": version, "engines": {"node": ">=22.19.0"}}
    write_file(directory / "package.json", {**manifest, "piConfig": {"name": app, "configDir": f".{app}"}})
    return write_executable(directory / "dist" / "cli.js", f"#!{shebang}\n")


def install_npm_global(prefix, version="1.12.0", name=PACKAGE, app="pi"):
    """Write a global npm installation under `prefix` and return its bin directory."""
    return create_symlink(
        prefix / "bin" / app, write_pi_package(prefix / "lib" / "node_modules" / name, version, name, app)
    ).parent


def install_fake_node(prefix, version):
    """Write Node's version header and an executable that exits 1 under `prefix`. Return the bin directory."""
    parts = zip(("MAJOR", "MINOR", "PATCH"), version.split("."), strict=True)
    write_file(prefix / "include/node/node_version.h", "".join(f"#define NODE_{p}_VERSION {n}\n" for p, n in parts))
    return write_executable(prefix / "bin" / "node", "#!/bin/sh\nexit 1\n").parent


def join_search_path(*directories):
    return os.pathsep.join(map(str, directories))


def edit_config(environment, file, *keys, **changes):
    """Apply `changes` to the object at `keys` in `file` of the agent directory. `None` removes a field."""
    data = target = json.loads((environment.agent / file).read_text("utf-8"))
    for key in keys:
        target = target[key]
    for name, value in changes.items():
        target[name] = value
        if value is None:
            del target[name]
    write_file(environment.agent / file, data)


def edit_provider(environment, **changes):
    edit_config(environment, "models.json", "providers", "mock", **changes)


def prepend_text(path, text):
    write_file(path, text + path.read_text("utf-8"))
