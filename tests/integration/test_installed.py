"""The package, installed outside the checkout, runs the main job. Its dependencies are this environment's."""

import json
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.cli import ROOT
from tests.support.recordings import restore_recording

pytestmark = pytest.mark.packaging


def run_command(*command, **options):
    return subprocess.run([*map(str, command)], check=True, capture_output=True, text=True, **options).stdout


def build_wheel(scratch):
    run_command(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", scratch, ROOT)
    return next(scratch.glob("*.whl"))


def get_git_url(scratch):
    if not shutil.which("git") or not (ROOT / ".git").exists():
        pytest.skip("needs git and a clone")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [build_wheel, get_git_url])
def test_installed_package_collects_verifies_and_renders(source, tmp_path):
    venv.create(tmp_path / "env")
    paths = sysconfig.get_paths("venv", vars={"base": tmp_path / "env", "platbase": tmp_path / "env"})
    # Unlike a site directory, a plain path processes no .pth file, so the checkout is not importable.
    Path(paths["purelib"], "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    python, command = (Path(paths["scripts"], name) for name in ("python", "pi-bundle"))
    options = ["--no-deps", "--no-build-isolation", "--ignore-installed"]
    run_command(python, "-m", "pip", "install", *options, source(tmp_path), cwd=tmp_path)
    assert str(tmp_path) in run_command(python, "-c", "import bundler; print(bundler.__file__)", cwd=tmp_path)

    environment = restore_recording("1.12.0", "auth_401", tmp_path / "environment")
    result = json.loads(run_command(command, "collect", "--json", env=environment.env, cwd=environment.cwd))
    assert result["findings"][0]["cause"] == "auth"
    assert "intact" in run_command(command, "verify", result["path"])
    run_command(command, "show", result["path"], "--html", tmp_path / "page.html")
    run_command(command, "hook", "install", env=environment.env, cwd=environment.cwd)
    assert list((environment.agent / "extensions").iterdir())
