import json
import os
import subprocess
import sys
from pathlib import Path

from bundler.archive.receive import verify
from tests.hosts.crash_helpers import (
    add_crashing_extension,
    get_crash_environment,
    install_recorder,
    list_bundles,
    open_single_bundle,
)
from tests.support.canaries import CANARIES, PROMPT
from tests.support.cli import ROOT
from tests.support.live import latest_pi_only

WITH_MEMORY_TRANSPORT = """
import atexit, json, sys
from sentry_sdk.transport import Transport
from examples.sentry_host import main

class Memory(Transport):
    def capture_envelope(self, envelope):
        if event := envelope.get_event():
            files = [item.get_bytes().hex() for item in envelope.items if item.type == "attachment"]
            print(json.dumps({"tags": event["tags"], "files": files}))

main(dsn="http://public@127.0.0.1/1", transport=Memory, auto_enabling_integrations=False)
"""


def test_sentry_event_includes_bundle(offline_environment):
    env = {**get_crash_environment(offline_environment), "PYTHONPATH": str(ROOT)}
    result = subprocess.run([sys.executable, "-c", WITH_MEMORY_TRANSPORT], env=env, capture_output=True, timeout=60)
    event = json.loads(result.stdout)
    (path,) = list_bundles(offline_environment.root / "crashes")
    assert result.returncode == 1
    assert event["files"] == [path.read_bytes().hex()]
    assert verify(path, expect=event["tags"]["pi_bundle.digest"]).state == "intact"


def run_rpc_host(environment):
    path = os.pathsep.join([str(environment.pi.parent), str(Path(sys.executable).parent), environment.env["PATH"]])
    env = {**get_crash_environment(environment), "PATH": path}
    command = ["node", ROOT / "examples/rpc-host.mjs", PROMPT]
    return subprocess.run(command, env=env, cwd=environment.cwd, capture_output=True, text=True, timeout=60)


@latest_pi_only
def test_rpc_host_prints_reply(environment):
    result = run_rpc_host(environment)
    assert (result.returncode, CANARIES["reply"] in result.stdout, list_bundles(environment.root / "crashes")) == (
        0,
        True,
        [],
    )


def test_rpc_host_receives_one_bundle_for_worker_crash(environment, live_pi):
    install_recorder(environment)
    add_crashing_extension(environment, "throw")
    result = run_rpc_host(environment)
    bundle, finding = open_single_bundle(environment.root / "crashes")
    assert f"Attach {list_bundles(environment.root / 'crashes')[0]}" in result.stderr
    assert (result.returncode, bundle.report.app.name, bundle.install.pi.version) == (1, "rpc-host", live_pi.version)
    assert finding.rule == "worker.crashed"
