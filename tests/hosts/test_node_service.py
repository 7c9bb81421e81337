"""The Node package's client of the service, and its errors."""

import json
import shutil
import subprocess

import pytest

from bundler.hosts.extension import NODE_DIRECTORY
from tests.hosts.crash_helpers import PI_BUNDLE, get_crash_environment

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")


@pytest.fixture
def run_script(offline_environment):
    def run_node(code):
        script = f"""
            import * as host from {json.dumps((NODE_DIRECTORY / "host.mjs").as_uri())};
            const command = {json.dumps(PI_BUNDLE)};
            const print = (value) => console.log(JSON.stringify(value));
            {code}"""
        env, cwd = get_crash_environment(offline_environment), offline_environment.cwd
        command = [shutil.which("node"), "--input-type=module"]
        result = subprocess.run(command, input=script, env=env, cwd=cwd, capture_output=True, text=True, timeout=60)
        return [json.loads(line) for line in result.stdout.splitlines()]

    return run_node


def test_replies_match_concurrent_requests_and_idle_service_lets_host_exit(run_script):
    output = run_script("""
        const service = host.createService({ command });
        const requests = [service.redact("kim@corp-x.io"), service.collect({ events: "absent" }), service.redact([1])];
        print((await Promise.allSettled(requests)).map(({ value, reason }) => value ?? reason.code));""")
    assert output == [["[email-1]", "PI_BUNDLE_REFUSED", [1]]]


def test_closed_service_answers_pending_request_and_restarts(run_script):
    output = run_script("""
        const service = host.createService({ command });
        const pending = service.redact("first");
        service.close();
        print([await pending, await service.redact("second")]);""")
    assert output == [["first", "second"]]


def test_service_that_exits_rejects_with_its_message(run_script):
    output = run_script("""
        process.env.PI_BUNDLE_CONFIG = "absent.toml";
        await host.createService({ command }).redact("text").catch(({ code, message }) => print([code, message]));""")
    assert output == [["PI_BUNDLE_FAILED", "pi-bundle: config absent.toml: no such file or directory"]]


def test_missing_command_is_reported_at_attach_at_request_and_at_crash(run_script):
    output = run_script("""
        const crashes = host.attachCrashHandler({ command: ["absent-command"], onError: ({ code }) => print(code) });
        await crashes.redact("text").catch(({ code }) => print(code));
        await crashes.report(new Error("caught"));
        throw new Error("uncaught");""")
    assert output == ["PI_BUNDLE_NOT_FOUND"] * 4
