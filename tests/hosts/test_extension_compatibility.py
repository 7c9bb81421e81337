"""The extension with the SDK of other Pi versions. Before 0.74, the package had another name."""

import json
import shutil
import subprocess

import pytest

from bundler.hosts import extension
from bundler.pi.recorder_files import get_recorder_log_path
from bundler.pi.recorder_state import read_process_states
from tests.support.environment import write_file

OLD_PI = """
import load from "./extensions/pi-bundle/index.js";
process.title = "pi";
const starters = [];
await load({
  on: (name, handler) => name === "session_start" && starters.push(handler),
  registerCommand: (name) => console.log(name),
  getCommands: () => [],
  getActiveTools: () => ["read"],
});
const sessionManager = { getSessionId: () => "s", getSessionFile: () => undefined };
for (const start of starters) start({}, { cwd: ".", sessionManager });
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_extension_loads_under_old_package_name(tmp_path):
    sdk = tmp_path / "node_modules/@mariozechner/pi-coding-agent"
    write_file(sdk / "index.js", 'exports.VERSION = "0.52.12"; exports.getAgentDir = () => process.cwd();')
    write_file(tmp_path / "package.json", {"type": "module"})
    write_file(tmp_path / "pi.js", OLD_PI)
    extension.install_extension(tmp_path)
    result = subprocess.run(["node", "pi.js"], cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert result.stdout == "bundle\n"
    start = json.loads(get_recorder_log_path(tmp_path, "s").read_text().splitlines()[0])
    assert (start["event"], start["piVersion"], start["embedded"]) == ("session_start", "0.52.12", False)


CHANGED_SDK = """
exports.getAgentDir = () => process.cwd();
exports.ExtensionRunner = class {
  extensions = [{ path: "a.ts", handlers: { turn_end: [] } }];
  setUIContext() { return "bound"; }
};
exports.AgentSession = Object.freeze(class { prompt() { return "prompted"; } });
exports.ModelRuntime = class { streamSimple() { return "streamed"; } };
"""
CHANGED_SDK_CALLS = """
const { ExtensionRunner, AgentSession, ModelRuntime } = (await import("@earendil-works/pi-coding-agent")).default;
const runner = new ExtensionRunner();
console.log(runner.setUIContext(), new AgentSession().prompt(), new ModelRuntime().streamSimple());
console.log(JSON.stringify(runner.extensions));
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_changed_sdk_is_unaffected_and_reported_as_unavailable(tmp_path):
    write_file(tmp_path / "node_modules/@earendil-works/pi-coding-agent/index.js", CHANGED_SDK)
    write_file(tmp_path / "package.json", {"type": "module"})
    write_file(tmp_path / "pi.js", OLD_PI + CHANGED_SDK_CALLS)
    extension.install_extension(tmp_path)
    result = subprocess.run(["node", "pi.js"], cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == 'bundle\nbound prompted streamed\n[{"path":"a.ts","handlers":{"turn_end":[]}}]\n'
    (state,) = read_process_states(tmp_path)
    assert state.unavailable == ["handlers", "sessions", "requests", "errors", "notices", "providers"]
    assert state.pending == []
