import io
import json
import os
import shutil
import subprocess
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from bundler.archive.receive import open_bundle
from bundler.service.framing import MAX_REQUEST_BYTES
from bundler.service.loop import Service
from bundler.service.protocol import ServiceReply
from bundler.service.redactor import ServiceRedactor
from redaction import Redactor
from tests.redaction.synthetic import ValueGenerator
from tests.support.archives import make_fake_token
from tests.support.canaries import CANARIES, find_leaked_canaries
from tests.support.cli import COMMAND, ROOT
from tests.support.environment import write_file

REPLIES = TypeAdapter(ServiceReply)
PING = b'{"id":"ping","type":"redact","text":"ping"}\n'


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Service(ServiceRedactor(["quillfeather"]))


def send_lines(service, data):
    service.serve_requests(io.BytesIO(data), output := io.BytesIO())
    return [json.loads(line) for line in output.getvalue().splitlines()]


def send_request(service, **request):
    [reply] = send_lines(service, json.dumps(request).encode() + b"\n")
    REPLIES.validate_json(json.dumps(reply))
    return reply


def test_reply_matches_pi_rpc_response_format(service):
    reply = send_request(service, id=7, type="redact", text="ask a@corp.io")
    data = {"text": "ask [email-1]", "counts": {"email": 1}}
    assert reply == {"id": 7, "type": "response", "command": "redact", "success": True, "data": data}


def test_keeps_aliases_and_resets_counts_between_requests(service):
    send_request(service, type="redact", text="a@corp.io")
    reply = send_request(service, type="redact", data={"b@corp.io": ["a@corp.io", 1.5, None]})
    assert reply["data"] == {"data": {"[email-2]": ["[email-1]", 1.5, None]}, "counts": {"email": 2}}


def test_reloads_credentials_stored_after_startup(service, scratch_home):
    assert send_request(service, type="redact", text="quillfeather")["data"]["text"] == "[hidden-1]"
    write_file(scratch_home / ".pi/agent/auth.json", {"acme": {"type": "api_key", "key": "marigold-saffron-juniper"}})
    assert "saffron" not in send_request(service, type="redact", text="saw marigold-saffron-juniper")["data"]["text"]


def test_applies_hide_option_to_collect_requests(service):
    data = send_request(service, type="collect", describe="quillfeather and tamarind", hide=["tamarind"])["data"]
    assert open_bundle(data["path"]).bundle.report.description == "[hidden-1] and [hidden-2]"


def test_reports_invalid_bundle_in_successful_reply(service):
    reply = send_request(service, type="verify", path="gone.zip")
    assert (reply["success"], reply["data"]["ok"], reply["data"]["state"]) == (True, False, "invalid")


INVALID_REQUESTS = [
    (b"zebra", None, "not valid JSON"),
    (b"null", None, "not a JSON object"),
    (b'{"id":"a","type":"redact","text":"zebra', "a", "not valid JSON"),
    (b'{"type":"redact","text":"zebra\xff","id":3}', 3, "not UTF-8"),
    (b'{"id":"a","type":"redact","text":"zebra","text":""}', "a", "duplicate key"),
    (b'{"id":"a","type":"redact","data":' + b"[" * 100_000, "a", "nested deeper"),
    (b'{"id":"a","type":"redact","data":[' + b"[]," * 200_000 + b"0]}", "a", "exceeds the limit"),
    (b'{"id":"a","type":"redact","data":1e999}', "a", "not valid JSON"),
    (b'{"id":["zebra"],"type":"redact","text":""}', None, "the id must be"),
    (b'{"id":"a","type":"zebra"}', "a", "one of redact, collect, verify"),
    (b'{"id":"a","type":["zebra"]}', "a", "one of redact, collect, verify"),
    (b'{"id":"a","type":"redact"}', "a", "either text or data"),
    (b'{"id":"a","type":"redact","text":["zebra"]}', "a", "an invalid value at text"),
    (b'{"id":"a","type":"redact","text":"","zebra":1}', "a", "an unknown field"),
    (b'{"id":"a","type":"collect","agent_dir":"zebra: zebra"}', "a", "agent_dir: no such file"),
    (b'{"id":"a","type":"collect","session":"zebra"}', "a", "session: no such file"),
    (b'{"id":"a","type":"collect","events":"zebra\\u0000"}', "a", "an invalid value at events"),
    (b'{"id":"a","type":"collect","key":"zebra"}', "a", "key: no such file"),
    (b'{"id":"a","type":"collect","output":"zebra/a.zip"}', "a", "cannot write: no such file"),
    (b'{"id":"a","type":"verify"}', "a", "no value at path"),
    (b'{"id":"a","type":"verify","path":"a","allowed_signers":"zebra"}', "a", "allowed signers: no such file"),
    (b'{"id":"a","type":"verify","path":"a","expect":"zebra"}', "a", "hexadecimal digits"),
]


@pytest.mark.parametrize(
    ("line", "request_id", "expected_error"), INVALID_REQUESTS, ids=[error for *_, error in INVALID_REQUESTS]
)
def test_rejects_invalid_request_without_echo_and_continues(service, line, request_id, expected_error):
    error_reply, next_reply = send_lines(service, line + b"\n" + PING)
    REPLIES.validate_python(error_reply)
    assert (error_reply["success"], error_reply.get("id"), next_reply["data"]["text"]) == (False, request_id, "ping")
    assert expected_error in error_reply["error"]
    assert "zebra" not in json.dumps(error_reply)


def test_skips_oversize_request_in_bounded_memory(service):
    data = b'{"type":"redact","text":"' + b"x" * (4 * MAX_REQUEST_BYTES) + b'","id":"big"}\n' + PING
    tracemalloc.start()
    error_reply, next_reply = send_lines(service, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (error_reply["id"], error_reply["success"], next_reply["success"]) == ("big", False, True)
    assert peak < 2 * MAX_REQUEST_BYTES


def test_returns_no_text_when_detector_raises(service, monkeypatch):
    def raise_error(_self, value):
        raise RuntimeError(value)

    monkeypatch.setattr(Redactor, "data", raise_error)
    assert send_request(service, type="redact", text="zebra")["error"] == "internal error: RuntimeError"


def test_accepts_bom_crlf_blank_lines_and_missing_final_newline(service):
    replies = send_lines(service, b"\xef\xbb\xbf" + PING.replace(b"\n", b"\r\n\r\n\n") + PING.strip())
    assert [reply["success"] for reply in replies] == [True, True]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(PING) - 1), st.binary(max_size=5).filter(lambda noise: b"\n" not in noise))
def test_replies_once_per_line(service, index, noise):
    assert len(send_lines(service, PING[:index] + noise + PING[index:] + PING)) == 2


def test_exits_silently_when_stdout_closes():
    pipe = subprocess.PIPE
    with subprocess.Popen([*COMMAND, "serve"], cwd=ROOT, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        process.stdout.close()
        process.stdin.write(PING)
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_serves_node_client(offline_environment):
    text = f"It failed with {CANARIES['auth_key']} and {make_fake_token()}"
    client = [shutil.which("node"), Path(__file__).with_name("service_client.mjs"), text, *COMMAND]
    env = {**os.environ, **offline_environment.env, "PYTHONPATH": str(ROOT)}
    result = subprocess.run(client, env=env, cwd=offline_environment.cwd, capture_output=True, timeout=120, check=True)
    replies = json.loads(result.stdout)
    assert replies["redacted"]["data"]["text"].startswith("It failed with [")
    assert find_leaked_canaries(json.dumps([replies["redacted"], replies["invalid"]])) == []
    assert make_fake_token().encode() not in result.stdout
    assert replies["unicodeEdgeCases"]["data"]["text"] == "a\u2028b\r\n\ud83d"
    assert (replies["invalid"]["success"], replies["verified"]["data"]["ok"], replies["exitCode"]) == (False, True, 0)


def test_keeps_replaced_credentials_and_their_aliases(service, scratch_home):
    for key in ("hollowreedmarshgate", "quietlanternfieldstone"):
        write_file(scratch_home / ".pi/agent/auth.json", {"acme": {"type": "api_key", "key": key}})
        send_request(service, type="redact", text=key)
    (scratch_home / ".pi/agent/auth.json").write_text("")
    reply = send_request(service, type="redact", text="quietlanternfieldstone hollowreedmarshgate")
    assert reply["data"]["text"] == "[secret-2] [secret-1]"


def test_reloads_user_config(tmp_path, monkeypatch):
    monkeypatch.setenv("PI_BUNDLE_CONFIG", str(config := tmp_path / "config.toml"))
    config.write_text("")
    service = Service(ServiceRedactor([]))
    assert send_request(service, type="redact", text="zephyrine")["data"]["text"] == "zephyrine"
    config.write_text("hide = [")
    assert not send_request(service, type="redact", text="zephyrine")["success"]
    config.write_text('hide = ["Zephyrine"]')
    assert send_request(service, type="redact", text="zephyrine")["data"]["text"] == "[hidden-1]"


def test_applies_hide_field_to_later_requests(service):
    assert send_request(service, type="redact", text="tamarind", hide=["tamarind"])["data"]["text"] == "[hidden-1]"
    assert send_request(service, type="redact", text="a tamarind")["data"]["text"] == "a [hidden-1]"


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".pi/agent/oauth.json.migrated", '{"acme": {"refresh": "<>"}}'),
        (".cache/huggingface/token", "<>\n"),
        (".config/gcloud/application_default_credentials.json", '{"refresh_token": "<>", "type": "authorized_user"}'),
        (".aws/credentials", "[default]\naws_secret_access_key = <>\nregion = authorized_user\n"),
        ("identity", "<>"),
    ],
)
def test_redacts_secret_from_provider_credential_file(scratch_home, monkeypatch, path, content):
    for name in ("XDG_CACHE_HOME", "HF_HOME", "APPDATA", "CLOUDSDK_CONFIG"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("ANTHROPIC_IDENTITY_TOKEN_FILE", str(scratch_home / "identity"))
    service, secret = Service(ServiceRedactor([])), ValueGenerator(3).make_hex()
    write_file(scratch_home / path, content.replace("<>", secret))
    reply = send_request(service, type="redact", text=f"saw {secret} as authorized_user")
    assert reply["data"]["text"] == "saw [secret-1] as authorized_user"
