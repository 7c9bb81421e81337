"""The rules over the results of `doctor` and `bisect`, for the cases that a loopback test cannot produce."""

import pytest

from bundler.diagnose.engine import diagnose_bundle
from tests.support.archives import make_failed_reply
from tests.support.bundles import make_bundle

STARTUP = {"outcome": "started", "duration_ms": 400, "provider": "anthropic", "model": "claude-sonnet-4-5"}
OFFICIAL = {"providers": [{"name": "anthropic", "endpoint": "official"}]}
UNTRUSTED = {"failed_stage": "tls", "code": "SELF_SIGNED_CERT_IN_CHAIN"}


def diagnose_probes(sections=None, **probes):
    bundle = make_bundle(probes={"startup": STARTUP, **probes}, **(sections or {}))
    return diagnose_bundle(bundle)


@pytest.mark.parametrize(
    ("network", "expected_rule", "expected_text"),
    [
        ({**UNTRUSTED, "issuer": "unknown"}, "network.tls", "TLS inspection blocks anthropic"),
        ({**UNTRUSTED, "issuer": "system"}, "network.tls", "NODE_USE_SYSTEM_CA=1"),
        ({"failed_stage": "tls", "code": "ERR_TLS_CERT_ALTNAME_INVALID"}, "network.tls", "captive portal"),
        ({"failed_stage": "tcp", "code": "UND_ERR_CONNECT_TIMEOUT"}, "network.unreachable", "TCP connection timed out"),
        ({"failed_stage": "proxy", "status": 302}, "network.captive-portal", "status 302"),
        ({"failed_stage": "proxy", "status": 403}, "network.unreachable", "NO_PROXY"),
        ({"status": 503, "issuer": "public"}, "network.unreachable", "status 503"),
        ({"status": 404, "issuer": "system"}, "network.inspected", "Pi accepts it"),
    ],
)
def test_names_network_failure(network, expected_rule, expected_text):
    [finding] = diagnose_probes({"providers": OFFICIAL}, network={"https": True, **network})
    assert (finding.rule, expected_text in f"{finding.title} {finding.detail} {finding.next_step}") == (
        expected_rule,
        True,
    )


def test_redirect_over_public_tls_is_not_captive_portal():
    network = {"https": True, "status": 302, "login_page": True}
    assert diagnose_probes(network={**network, "issuer": "public"}) == []
    assert [finding.rule for finding in diagnose_probes(network={**network, "issuer": "unknown"})] == [
        "network.captive-portal"
    ]


def test_failed_mcp_server_does_not_outrank_failed_request():
    timeline = {"events": [make_failed_reply(401, "Invalid API key")]}
    findings = diagnose_probes({"timeline": timeline}, mcp={"servers": [{"name": "docs", "state": "failed"}]})
    assert [finding.rule for finding in findings] == ["model.failed", "mcp.check-failed"]


def test_reports_missing_mcp_command_once():
    configured = {"name": "docs", "command_found": False}
    findings = diagnose_probes(
        {"mcp": {"servers": [configured]}}, mcp={"servers": [{"name": "docs", "state": "failed"}]}
    )
    assert [(finding.rule, finding.severity) for finding in findings] == [("mcp.command-missing", "error")]


def test_reports_full_disk():
    [finding] = diagnose_probes({"system": {"disk_free_bytes": 5 * 2**20}}, machine={})
    assert (finding.rule, finding.detail.split()[0]) == ("machine.disk-full", "5")


def test_ignores_skill_index_out_of_range():
    skill = {"name": "pdf", "path": "pdf/SKILL.md", "scope": "user", "origin": "discovered"}
    [finding] = diagnose_probes({"resources": {"skills": [skill]}}, startup={**STARTUP, "missing_skills": [0, 7]})
    assert finding.detail == "Pi started without pdf."


@pytest.mark.parametrize(
    ("fields", "expected_title"),
    [
        (
            {"outcome": "found", "culprits": [["a/cache.ts", "a/lint.ts"]]},
            "cache.ts and lint.ts cause the fault together",
        ),
        ({"outcome": "not-extensions"}, "The fault also occurs without extensions"),
    ],
)
def test_reports_bisection(fields, expected_title):
    [finding] = diagnose_probes(bisection={"mode": "run", "run_count": 9, "candidate_count": 4, **fields})
    assert finding.title == expected_title
