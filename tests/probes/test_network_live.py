"""The doctor's network check on real Pi. Every server is on loopback, and DNS is a stub."""

import socket
import ssl
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from select import select

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.hosts.crash_helpers import install_recorder
from tests.probes.helpers import list_problems, run_json_command
from tests.support.bundles import filter_problems, prepare_test_bundle
from tests.support.canaries import CANARIES, find_leaked_canaries
from tests.support.installs import edit_config, edit_provider
from tests.support.live import latest_pi_only


class RecordingHandler(BaseHTTPRequestHandler):
    """Answers GET with `server.response`. As a proxy, answers CONNECT with `server.connect_status`."""

    def do_GET(self):
        self.server.requests.append(f"{self.requestline}\n{self.headers}")
        status, headers, body = self.server.response
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_CONNECT(self):
        self.send_response_only(self.server.connect_status)
        self.end_headers()
        if self.server.connect_status == 200:
            with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as upstream:
                peers = {self.connection: upstream, upstream: self.connection}
                while data := (source := select(list(peers), [], [])[0][0]).recv(65536):
                    peers[source].sendall(data)


@pytest.fixture
def start_server(environment):
    """Return a function that starts a server, and makes it the provider or, with `connect_status`, the proxy."""
    servers = []

    def start_loopback_server(response=(401, {}, b""), *, pem_path=None, connect_status=None):
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), RecordingHandler))
        server.response, server.connect_status, server.requests = response, connect_status, []
        server.handle_error = lambda *_: None
        if pem_path:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(pem_path)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http{'s' * bool(pem_path)}://127.0.0.1:{server.server_port}"
        if connect_status:
            del environment.env["NO_PROXY"]
            edit_config(environment, "settings.json", httpProxy=url)
        else:
            edit_provider(environment, baseUrl=f"{url}/v1?key={CANARIES['models_key']}")
        return server

    yield start_loopback_server
    for server in servers:
        server.shutdown()
        server.server_close()


def write_certificate(directory, organization, start_days=-1):
    """Write a self-signed certificate for 127.0.0.1 with its key, and return the path."""
    key, start = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC) + timedelta(start_days)
    name = x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, organization)])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, start, start + timedelta(2))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    pem = serialization.Encoding.PEM
    private_key = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (path := directory / "server.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private_key)
    return path


def get_problem(environment, *arguments):
    [finding] = list_problems(report := run_json_command(environment, "doctor", *arguments))
    assert find_leaked_canaries(str(report)) == []
    return finding["rule"], f"{finding['title']} {finding['detail']} {finding['next_step']}"


def test_sends_one_get_without_credentials_unless_disabled(environment, start_server):
    server = start_server()
    run_json_command(environment, "doctor", "--no-network")
    assert server.requests == []
    assert list_problems(run_json_command(environment, "doctor")) == []
    [request] = server.requests
    assert (request.split()[:2], find_leaked_canaries(request)) == (["GET", "/v1"], [])


@latest_pi_only
def test_names_dns_failure(environment):
    error = 'Object.assign(new Error("stub"), { code: "ENOTFOUND" })'
    stub = f'process.getBuiltinModule("dns").lookup = (...args) => process.nextTick(args.at(-1), {error});'
    environment.write_extension("resolver.ts", stub)
    environment.env["NO_PROXY"] = "localhost"
    edit_provider(environment, baseUrl=f"http://localhost:{environment.server.server_port}/v1")
    assert "The DNS lookup failed with ENOTFOUND" in get_problem(environment)[1]


@pytest.mark.parametrize("is_proxy", [False, True])
def test_names_refused_connection(environment, start_server, is_proxy):
    server = start_server(connect_status=200 if is_proxy else None)
    server.shutdown()
    server.server_close()
    assert f"The TCP connection{' for the proxy' * is_proxy} failed with ECONNREFUSED" in get_problem(environment)[1]


def test_names_proxy_authentication(environment, start_server):
    start_server(connect_status=407)
    assert "The proxy requires authentication" in get_problem(environment)[1]


def test_recognizes_tls_inspection_behind_proxy_and_applies_extra_ca(environment, start_server):
    pem_path = write_certificate(environment.root, f"Zscaler for {CANARIES['git_org']}")
    start_server(pem_path=pem_path)
    start_server(connect_status=200)
    rule, text = get_problem(environment)
    assert (rule, "TLS inspection by zscaler" in text, "NODE_EXTRA_CA_CERTS" in text) == ("network.tls", True, True)
    environment.env["NODE_EXTRA_CA_CERTS"] = str(pem_path)
    report = run_json_command(environment, "doctor")
    assert (list_problems(report), "DNS, TCP, proxy, TLS and an HTTP response" in str(report["checks"])) == ([], True)


def test_recorder_distinguishes_tls_failure_of_model_request(environment, start_server):
    install_recorder(environment)
    start_server(pem_path=write_certificate(environment.root, "Example"))
    environment.run_json_mode()
    [finding] = filter_problems(prepare_test_bundle(environment).findings)
    assert (finding.rule, finding.cause, finding.confidence) == ("model.failed", "tls", "certain")


@latest_pi_only
def test_suggests_clock_for_certificate_from_the_future(environment, start_server):
    start_server(pem_path=(pem_path := write_certificate(environment.root, "Example", start_days=30)))
    environment.env["NODE_EXTRA_CA_CERTS"] = str(pem_path)
    assert "Check the system clock" in get_problem(environment)[1]


@pytest.mark.parametrize(
    ("response", "expected_rule"),
    [
        ((302, {"Location": "http://127.0.0.2/welcome"}, b""), "network.captive-portal"),
        ((200, {"Content-Type": "text/html"}, b"<h1>Hotel Wi-Fi</h1>"), "network.captive-portal"),
        ((401, {"Date": time.strftime("%a, %d %b %Y %T GMT", time.gmtime(10**9))}, b""), "network.clock-skew"),
    ],
    ids=["redirect", "login-page", "date"],
)
@latest_pi_only
def test_recognizes_response(environment, start_server, response, expected_rule):
    start_server(response)
    assert get_problem(environment)[0] == expected_rule
