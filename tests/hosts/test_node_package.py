"""The npm package, installed from its tarball outside the checkout, and the self-contained build."""

import gzip
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import bundler
from bundler.hosts.extension import NODE_DIRECTORY
from tests.hosts.crash_helpers import (
    PI_BUNDLE,
    add_crashing_extension,
    get_crash_environment,
    list_bundles,
    open_single_bundle,
)
from tests.support.cli import run_pi_bundle
from tests.support.live import install_npm_packages, latest_pi_only

pytestmark = [pytest.mark.packaging, pytest.mark.skipif(not shutil.which("npm"), reason="needs Node and npm")]


def run_command(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def host_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("host")
    npm_options = ["--silent", "--offline", f"--cache={directory / '.npm'}"]
    tarball = run_command("npm", "pack", *npm_options, NODE_DIRECTORY, cwd=directory).strip()
    (directory / "package.json").write_text("{}")
    run_command("npm", "install", *npm_options, directory / tarball, cwd=directory)
    shutil.copy(Path(__file__).with_name("package_host") / "host.mts", directory)
    return directory


@pytest.fixture(scope="module")
def compiler_directory():
    return install_npm_packages("typescript", "typescript", "@types/node@26") / "node_modules"


def run_host(host_directory, environment, scenario, command=PI_BUNDLE):
    env = {**get_crash_environment(environment), "PI_BUNDLE_COMMAND": json.dumps(command)}
    arguments = [host_directory / "host.mts", scenario, environment.pi]
    output = run_command(shutil.which("node"), *arguments, env=env, cwd=environment.cwd)
    return [json.loads(line) for line in output.splitlines()]


def assert_button_result(result):
    assert (result["text"], result["state"]) == ("[hidden-1]: mail [email-1]", "intact")
    bundle = bundler.verify(result["path"]).bundle
    assert re.fullmatch(r"\[hidden-1] is slow, says \[name-\d], call \[phone-1]", bundle.report.description)
    assert (bundle.report.app.name, bundle.report.app.version) == ("zelkova", "2.1.0")
    assert "host-events" in bundle.timeline.sources


def test_package_has_product_version_and_no_dependencies(host_directory):
    manifest = json.loads((host_directory / "node_modules/pi-bundle-host/package.json").read_text())
    assert manifest["version"] == bundler.__version__
    assert [path.name for path in host_directory.glob("node_modules/[!.]*")] == ["pi-bundle-host"]


def test_host_type_checks_and_wrong_option_does_not(host_directory, compiler_directory):
    compiler = [compiler_directory / ".bin/tsc", "--noEmit", "--strict", "--module", "nodenext", "--target", "esnext"]
    compiler += ["--types", "node", "--typeRoots", compiler_directory / "@types"]
    (host_directory / "wrong.mts").write_text('import { collect } from "pi-bundle-host";\ncollect({ exitCode: "1" });')
    result = subprocess.run([*compiler, "host.mts", "wrong.mts"], cwd=host_directory, capture_output=True, text=True)
    assert [line.partition("(")[0] for line in result.stdout.splitlines()] == ["wrong.mts"]


@latest_pi_only
def test_host_bundles_crash_of_worker(host_directory, environment):
    add_crashing_extension(environment, "throw")
    (reported,) = run_host(host_directory, environment, "crash")
    _, finding = open_single_bundle(Path(reported["path"]).parent)
    assert finding.rule == "worker.crashed"


def test_host_bundles_hung_worker_once_before_killing_it(host_directory, environment):
    body = 'pi.on("turn_end", () => { writeFileSync("hanging", ""); for (;;); });'
    environment.write_extension("spin.ts", body, head='import { writeFileSync } from "node:fs";')
    (reported,) = run_host(host_directory, environment, "hang")
    bundle, finding = open_single_bundle(Path(reported["path"]).parent)
    assert (finding.rule, bundle.faults.exit_code) == ("worker.unresponsive", None)
    assert bundle.timeline.totals.prompts == 1


@latest_pi_only
def test_host_collects_redacts_and_verifies_over_service(host_directory, environment):
    assert_button_result(*run_host(host_directory, environment, "button"))


def test_frozen_build_works_without_python(host_directory, live_pis, offline_environment, tmp_path):
    environment = offline_environment
    environment.pi = live_pis[-1].executable
    built = run_pi_bundle("freeze", tmp_path / "built", timeout=1200)
    assert built.returncode == 0, built.stderr
    executable = (tmp_path / "built").rename(tmp_path / "moved") / Path(built.stdout.strip()).name
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/node").symlink_to(shutil.which("node"))
    environment.env["PATH"] = str(tmp_path / "bin")

    assert_button_result(*run_host(host_directory, environment, "button", [str(executable)]))

    add_crashing_extension(environment, "throw")
    (reported,) = run_host(host_directory, environment, "crash", [str(executable)])
    assert open_single_bundle(Path(reported["path"]).parent)[1].rule == "worker.crashed"

    options = {"env": environment.env, "cwd": environment.cwd}
    run_command(executable, "show", reported["path"], "--html", tmp_path / "page.html", **options)
    (log := tmp_path / "stderr.gz").write_bytes(gzip.compress(b"sh: 1: node: not found\n"))
    arguments = ["--stderr", log, "--describe", "The sesssion hangs. 部署到北辰以后失败", "-o", tmp_path / "b.zip"]
    run_command(executable, "collect", *arguments, **options)
    bundle = bundler.verify(tmp_path / "b.zip").bundle
    assert "exec-failed" in [fault.kind for fault in bundle.faults.faults]
    assert re.fullmatch(r"The sesssion hangs\. 部署到\[name-\d]以后失败", bundle.report.description)
    doctor_output = run_command(executable, "doctor", "--no-network", "--json", "--pi", environment.pi, **options)
    assert json.loads(doctor_output)["checks"][0]["state"] == "passed"
    printed = run_command(executable, "run", "--", "node", "-p", "JSON.stringify(process.env)", **options)
    assert [name for name in json.loads(printed) if name.startswith(("LD_", "_PYI"))] == []

    os.unlink(reported["path"])
    run_command(executable, "hook", "install", **options)
    subprocess.run([environment.pi, "-p", "go"], stdin=subprocess.DEVNULL, capture_output=True, timeout=120, **options)
    assert len(list_bundles(environment.root / "crashes")) == 1


def test_freeze_rejects_existing_directory(tmp_path):
    result = run_pi_bundle("freeze", tmp_path)
    assert (result.returncode, result.stderr.endswith("file exists\n")) == (1, True)
