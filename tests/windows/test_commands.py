"""The main commands on Windows. `.ci/windows` runs these under Wine, with Pi installed as pi.cmd."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bundler
from bundler.hosts.extension import NODE_DIRECTORY
from tests.support.cli import run_pi_bundle
from tests.support.environment import write_file

PI_BUNDLE = [sys.executable, "-m", "bundler"]
SPECIAL_ARGUMENTS = ["R&D", "a|b > c", "^(x)!", 'say "hi" & bye', "C:\\two words\\", "", "a=b,c"]
UNESCAPABLE_ARGUMENTS = ["%OS%", "100%", "first\nsecond"]
CRASHING_EXTENSION = 'export default (pi) => pi.on("session_start", () => { setTimeout(() => null.flush()); });'


@pytest.fixture(autouse=True)
def project_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {"PI_BUNDLE_DIR": str(tmp_path / "crashes"), "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def echo_command(tmp_path):
    """A batch file that prints its arguments as JSON."""
    write_file(tmp_path / "echo.py", "import json, sys; print(json.dumps(sys.argv[1:]))")
    write_file(tmp_path / "echo_arguments.cmd", f'@"{sys.executable}" echo.py %*\n')
    return str(tmp_path / "echo_arguments.cmd")


@pytest.fixture
def npm_shim(tmp_path):
    """A script that prints its arguments as JSON, behind the shim that npm writes for it."""
    write_file(tmp_path / "echo.js", "#!/usr/bin/env node\nconsole.log(JSON.stringify(process.argv.slice(2)));")
    shim_module = next(Path(shutil.which("node")).parent.glob("node_modules/npm/node_modules/cmd-shim"))
    run_node(f"""
        const require = process.getBuiltinModule("module").createRequire(import.meta.url);
        await require({json.dumps(str(shim_module))})("echo.js", "shim");""")
    return str(tmp_path / "shim.cmd")


def run_node(code):
    script = f'import {{ attachCrashHandler }} from "{(NODE_DIRECTORY / "host.mjs").as_uri()}";\n{code}'
    command = [shutil.which("node"), "--input-type=module"]
    result = subprocess.run(command, input=script, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_collect_finds_pi_and_every_reader_accepts_bundle():
    result = run_pi_bundle("collect", "--json", "--describe", "write to kim@corp-x.io", "-o", "bundle.zip")
    assert result.returncode == 0, result.stderr
    bundle = bundler.verify("bundle.zip").bundle
    assert (bundle.system.os, bundle.install.pi.version) == ("windows", "1.12.0")
    assert bundle.report.description == "write to [email-1]"
    for arguments in (["verify"], ["show"], ["show", "--html", "page.html"], ["diagnose"], ["triage"]):
        result = run_pi_bundle(*arguments, "bundle.zip")
        assert result.returncode == 0, result.stderr


def test_redact_preserves_line_ends():
    result = subprocess.run([*PI_BUNDLE, "redact"], input=b"a\r\nkim@corp-x.io\n\x1ab", capture_output=True)
    assert result.stdout == b"a\r\n[email-1]\n\x1ab"


def test_run_passes_special_characters_to_batch_file_unchanged(echo_command):
    assert json.loads(run_pi_bundle("run", "--", echo_command, *SPECIAL_ARGUMENTS).stdout) == SPECIAL_ARGUMENTS


@pytest.mark.parametrize("argument", UNESCAPABLE_ARGUMENTS)
def test_run_rejects_argument_that_cmd_would_alter(echo_command, argument):
    result = run_pi_bundle("run", "--", echo_command, argument)
    assert (result.returncode, "must not contain %" in result.stderr) == (126, True)


def test_npm_shim_receives_every_character(npm_shim):
    expected = SPECIAL_ARGUMENTS + UNESCAPABLE_ARGUMENTS
    assert json.loads(run_pi_bundle("run", "--", npm_shim, *expected).stdout) == expected
    arguments = f"{json.dumps(npm_shim)}, {json.dumps(expected)}"
    assert json.loads(run_node(f"attachCrashHandler().spawn({arguments}).stdout.pipe(process.stdout);")) == expected


@pytest.mark.parametrize("flag_name", ["DETACHED_PROCESS", "CREATE_NO_WINDOW"])
def test_run_prints_bundle_path_without_console(tmp_path, flag_name):
    command = [*PI_BUNDLE, "run", "--", sys.executable, "-c", "1 / 0"]
    flags = getattr(subprocess, flag_name)
    result = subprocess.run(command, input="", capture_output=True, text=True, creationflags=flags)
    (path,) = (tmp_path / "crashes").glob("*.zip")
    assert (result.returncode, str(path) in result.stderr) == (1, True)


def test_node_spawn_passes_special_characters_to_batch_file_unchanged(echo_command):
    arguments = f"{json.dumps(echo_command)}, {json.dumps(SPECIAL_ARGUMENTS)}"
    output = run_node(f"attachCrashHandler().spawn({arguments}).stdout.pipe(process.stdout);")
    assert json.loads(output) == SPECIAL_ARGUMENTS


def test_node_spawn_starts_pi_cmd_and_bundles_its_crash(tmp_path):
    write_file(tmp_path / "poller.js", CRASHING_EXTENSION)
    output = run_node(f"""
        const onBundle = ({{ path }}) => console.log(path);
        attachCrashHandler({{ command: {json.dumps(PI_BUNDLE)}, onBundle }})
          .spawn("pi", ["--mode", "rpc", "-e", "poller.js"]);""")
    bundle = bundler.verify(output.strip()).bundle
    assert bundle.diagnosis.findings[0].rule == "worker.crashed"


def test_installed_extension_bundles_crash(tmp_path):
    assert run_pi_bundle("hook", "install").returncode == 0
    write_file(tmp_path / "poller.js", CRASHING_EXTENSION)
    command = [shutil.which("pi"), "--mode", "rpc", "-e", "poller.js"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as pi:
        pi.stdout.read()
    (path,) = (tmp_path / "crashes").glob("*.zip")
    assert bundler.verify(path).bundle.report.trigger == "extension"


def test_doctor_names_extension_that_stops_pi(scratch_home):
    write_file(scratch_home / ".pi/agent/extensions/guard.js", "export default () => null.flush();")
    result = run_pi_bundle("doctor", "--no-network", "--json")
    finding = json.loads(result.stdout)["findings"][0]
    assert (finding["section"], "guard.js" in json.dumps(finding)) == (9, True)
