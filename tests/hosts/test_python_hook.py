import json
import subprocess
import sys

import pytest

from bundler.archive.keys import write_key_pair
from tests.hosts.crash_helpers import SUPERVISED, get_crash_environment, list_bundles, open_single_bundle
from tests.support.canaries import CANARIES

PRELUDE = """
import asyncio, os, sys, threading
import bundler

def fail():
    raise ValueError(f"cannot bill CUSTOMER with {os.environ['ACME_API_KEY']}")

async def fail_async():
    fail()

async def leave_failed_task():
    asyncio.get_running_loop().set_exception_handler(lambda *_: print("earlier"))
    asyncio.create_task(fail_async())
    await asyncio.sleep(0)

def fail_in_thread():
    thread = threading.Thread(target=fail)
    thread.start()
    thread.join()

sys.excepthook = threading.excepthook = lambda *_: print("earlier")
""".replace("CUSTOMER", CANARIES["prompt"])
INSTALL = "crashes = bundler.install_crash_handler(app='desk@2.1', on_bundle=lambda bundle: print(bundle.path.name))\n"


@pytest.fixture
def run_host(offline_environment):
    def run_script(code, command_prefix=()):
        script = offline_environment.cwd / "host.py"
        script.write_text(PRELUDE + code)
        command = [*command_prefix, sys.executable, script]
        env = get_crash_environment(offline_environment)
        return subprocess.run(command, env=env, cwd=offline_environment.cwd, capture_output=True, text=True, timeout=60)

    return run_script


@pytest.fixture
def crash_directory(offline_environment):
    return offline_environment.root / "crashes"


@pytest.mark.parametrize(
    ("code", "status"),
    [("fail()", 1), ("fail_in_thread()", 0), ("asyncio.run(leave_failed_task())", 0), ("asyncio.run(fail_async())", 1)],
)
def test_writes_one_bundle_then_calls_previous_hook(run_host, crash_directory, code, status):
    result = run_host(INSTALL * 2 + "crashes.log('ui_state', running=False, generation=3)\n" + code)
    bundle, _ = open_single_bundle(crash_directory)
    assert (result.returncode, result.stdout.split()) == (status, [list_bundles(crash_directory)[0].name, "earlier"])
    assert (bundle.report.trigger, bundle.report.app.version) == ("python-host", "2.1")
    assert (bundle.faults.faults[0].error_class, bundle.faults.faults[0].frames[0].function) == ("ValueError", "fail")
    assert [event.generation for event in bundle.timeline.events] == [3]


@pytest.mark.parametrize("code", ["", "sys.exit(3)", "raise KeyboardInterrupt", "crashes.uninstall(); fail()"])
def test_writes_no_bundle_without_crash(run_host, crash_directory, code):
    run_host(INSTALL + code)
    assert not crash_directory.exists()


def test_repeated_thread_errors_run_reporter_once(run_host, crash_directory):
    assert run_host(INSTALL + "for _ in range(20): fail_in_thread()").stdout.count("earlier") == 20
    assert len(list_bundles(crash_directory)) == 1


def test_writes_one_bundle_under_supervisor(run_host, crash_directory):
    assert run_host(INSTALL + "fail()", SUPERVISED).returncode == 1
    assert open_single_bundle(crash_directory)[0].report.trigger == "python-host"


@pytest.mark.parametrize("option", ["command=['no-such-command']", "on_bundle=lambda _: fail()", "session=fail"])
def test_suppresses_errors_inside_handler(run_host, option):
    result = run_host(f"bundler.install_crash_handler({option})\nfail()")
    assert (result.returncode, result.stdout, result.stderr) == (1, "earlier\n", "")


def test_reporter_times_out(run_host):
    hangs = "command=[sys.executable, '-c', 'import time; time.sleep(100)']"
    limit = "from bundler.hosts import python_hook\npython_hook.MAX_REPORT_SECONDS = 0.2\n"
    assert run_host(f"{limit}bundler.install_crash_handler({hangs})\nfail()").stdout == "earlier\n"


def test_project_package_does_not_shadow_reporter(run_host, crash_directory, offline_environment):
    (offline_environment.cwd / "sub/bundler").mkdir(parents=True)
    (offline_environment.cwd / "sub/bundler/__init__.py").write_text("raise SystemExit(7)")
    run_host(INSTALL + "os.chdir('sub'); fail()")
    assert len(list_bundles(crash_directory)) == 1


def test_relative_key_is_found_after_change_of_directory(run_host, offline_environment):
    write_key_pair(offline_environment.cwd / "key")
    install = "bundler.install_crash_handler(key='key', on_bundle=lambda bundle: print(bundle.warning))"
    assert run_host(f"{install}\nos.chdir('..'); fail()").stdout == "None\nearlier\n"


def test_host_does_not_import_pipeline(run_host):
    modules = json.loads(run_host(INSTALL + "import json; print(json.dumps(list(sys.modules)))").stdout)
    assert {"pydantic", "typer", "redaction"}.isdisjoint(modules)
