import os
import shutil
import subprocess

import pytest

from bundler.pi.execution.runtime import find_runtime
from bundler.pi.layout import locate_pi
from tests.support.installs import install_npm_global, join_search_path, posix_only, write_executable

pytestmark = posix_only


def detect_runtime(root, node_directory, **variables):
    (root / "project").mkdir(exist_ok=True)
    environ = {
        "HOME": str(root / "home"),
        "PATH": join_search_path(install_npm_global(root / "npm"), node_directory),
        **variables,
    }
    return find_runtime(locate_pi(environ, cwd=root / "project"))


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_version_matches_node_output(tmp_path):
    printed = subprocess.run(["node", "--version"], capture_output=True, text=True).stdout.strip()
    assert detect_runtime(tmp_path, os.path.dirname(shutil.which("node"))).version.lstrip("v") == printed.lstrip("v")


def test_queries_node_without_node_options(tmp_path):
    directory = write_executable(tmp_path / "bin/node", '#!/bin/sh\necho "v24.1.0$NODE_OPTIONS"\n').parent
    assert detect_runtime(tmp_path, directory, NODE_OPTIONS="--require hook.cjs").version == "v24.1.0"


def test_never_runs_node_inside_project(tmp_path):
    directory = write_executable(tmp_path / "project/bin/node", f"#!/bin/sh\n: > {tmp_path}/ran\necho v24.1.0\n").parent
    assert detect_runtime(tmp_path, directory).version is None
    assert not (tmp_path / "ran").exists()
