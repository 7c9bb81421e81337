"""Crashes of real Pi. Each mechanism meets every mode and every kind of crash that it can observe."""

import shutil
import signal
import sys

import pytest

from tests.hosts.crash_helpers import (
    SUPERVISED,
    add_crashing_extension,
    install_recorder,
    list_bundles,
    open_single_bundle,
    run_pi,
    wait_until,
)
from tests.support.live import latest_pi_only

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal and POSIX signals")

# The exit status, the rule, and a word of the finding.
EXPECTED = {
    "throw": (1, "worker.crashed", "flush.ts"),
    "rejection": (1, "worker.crashed", "flush.ts"),
    "load": (1, "extension.load-failed", "flush.ts"),
    "sigkill": (-9, "worker.killed", "SIGKILL"),
    "heap": (-signal.SIGABRT, "worker.", "heap"),
}


def assert_crash_bundled(environment, crash_kind, status, output, trigger):
    expected_status, rule, word = EXPECTED[crash_kind]
    bundle, finding = open_single_bundle(environment.root / "crashes")
    assert (status, bundle.faults.exit_code, bundle.report.trigger) == (expected_status, expected_status, trigger)
    assert finding.rule.startswith(rule)
    assert word in finding.title + finding.detail
    assert finding.title in output
    assert output.count(f"wrote {list_bundles(environment.root / 'crashes')[0]}") == 1
    assert (bundle.timeline.session is None) == (crash_kind == "load")
    return bundle


@pytest.mark.parametrize(
    ("mode", "crash_kind"),
    [
        ("tui", "throw"),
        ("tui", "sigkill"),
        ("print", "heap"),
        ("json", "load"),
        ("rpc", "rejection"),
        ("rpc", "sigkill"),
    ],
)
def test_supervisor_with_extension_writes_one_bundle(environment, live_pi, mode, crash_kind):
    install_recorder(environment)
    add_crashing_extension(environment, crash_kind)
    bundle = assert_crash_bundled(environment, crash_kind, *run_pi(environment, mode, SUPERVISED), "supervisor")
    assert bundle.install.pi.version == live_pi.version
    assert not list(environment.agent.glob("pi-bundle/running/*"))


@pytest.mark.parametrize(
    ("mode", "crash_kind"),
    [
        ("tui", "rejection"),
        ("tui", "load"),
        ("print", "throw"),
        ("json", "rejection"),
        ("rpc", "throw"),
        ("rpc", "load"),
    ],
)
def test_extension_alone_writes_one_bundle(environment, live_pi, mode, crash_kind):
    install_recorder(environment)
    add_crashing_extension(environment, crash_kind)
    bundle = assert_crash_bundled(environment, crash_kind, *run_pi(environment, mode), "extension")
    assert bundle.install.pi.version == live_pi.version


@pytest.mark.parametrize(("mode", "crash_kind"), [("tui", "sigkill"), ("rpc", "heap")])
def test_next_start_bundles_unobserved_exit(environment, mode, crash_kind):
    install_recorder(environment)
    add_crashing_extension(environment, crash_kind)
    run_pi(environment, mode)
    (session_file,) = environment.agent.glob("sessions/*/*.jsonl")
    assert list_bundles(environment.root / "crashes") == []

    (environment.agent / "extensions" / "flush.ts").unlink()
    assert run_pi(environment, "print")[0] == 0
    wait_until(lambda: list_bundles(environment.root / "crashes"))
    bundle, finding = open_single_bundle(environment.root / "crashes")
    assert (finding.rule, finding.section) == ("worker.vanished", 19)
    assert bundle.timeline.session.id in session_file.name
    assert not list(environment.agent.glob("pi-bundle/running/*"))


@pytest.mark.parametrize("crash_kind", ["throw", "load"])
@latest_pi_only
def test_intermediate_launcher_does_not_duplicate_bundle(environment, crash_kind):
    install_recorder(environment)
    add_crashing_extension(environment, crash_kind)
    status, output = run_pi(environment, "print", [*SUPERVISED, shutil.which("sh"), "-c", '"$@"; exit $?', "launcher"])
    (path,) = list_bundles(environment.root / "crashes")
    assert status == 1
    assert f"see {path}" in output
