"""Rules for the request that `doctor` sent to the provider's base URL."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.pi_sources import HTTP_DISPATCHER
from bundler.diagnose.probe_format import describe_network_failure
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.probes import NetworkCheck

MAX_CLOCK_SKEW_SECONDS = 300
GATEWAY_ERROR_STATUSES = (502, 503, 504)
_EXPLAINED = ["model.failed:network", "model.failed:tls"]
_PROXY_SETTINGS = "HTTPS_PROXY, HTTP_PROXY and the httpProxy setting"
_UNTRUSTED_CHAIN_CODES = ("SELF_SIGNED", "UNABLE_TO_", "UNTRUSTED")


@rule(
    "network.unreachable",
    section=1,
    layer="network",
    stage=Stage.STATE,
    pi_source=[HTTP_DISPATCHER],
    explains=_EXPLAINED,
)
def check_network_unreachable(context: RuleContext) -> Iterator[RuleMatch]:
    """The request of `doctor` failed at DNS, TCP, the proxy or HTTP, or got a gateway error."""
    check, provider = _get_check(context)
    stage = check.failed_stage or ("http" if check.status in (407, *GATEWAY_ERROR_STATUSES) else None)
    if stage in (None, "tls") or _is_captive_portal(check):
        return
    if check.status == 407:
        next_step = f"The proxy requires authentication. Check the user name and password in {_PROXY_SETTINGS}."
    elif stage == "proxy" or (check.proxied and stage != "http"):
        next_step = f"Check {_PROXY_SETTINGS}, or add the provider's host to NO_PROXY."
    elif stage == "dns":
        next_step = "Check the host name in the provider's baseUrl, the connection and the VPN."
    elif stage == "tcp":
        next_step = "Check that the server is running and that baseUrl has its port. Behind a proxy, set HTTPS_PROXY."
    else:
        next_step = "Check the server's status and logs, and whether baseUrl needs http or https."
    yield RuleMatch(
        f"Pi cannot reach {provider}",
        f"{describe_network_failure(check)}.",
        next_step,
        "error" if check.failed_stage else "warning",
        cause="network",
        signature=[str(stage), str(check.code or check.status)],
    )


@rule("network.tls", section=1, layer="network", stage=Stage.STATE, pi_source=[HTTP_DISPATCHER], explains=_EXPLAINED)
def check_network_tls(context: RuleContext) -> Iterator[RuleMatch]:
    """The TLS handshake of `doctor` failed: TLS inspection or a private CA, a wrong host name, or an invalid date."""
    check, provider = _get_check(context)
    if check.failed_stage != "tls":
        return
    code = check.code or ""
    if any(part in code for part in _UNTRUSTED_CHAIN_CODES):
        kind, explanation = "untrusted", "Node does not trust the certificate's issuer: a private CA or TLS inspection."
        if _is_inspected(context, check):
            explanation = f"{_describe_inspector(check)} replaces the provider's certificate."
        next_step = "Save the CA's root certificate as PEM, and set NODE_EXTRA_CA_CERTS to its path before Pi starts."
        if check.issuer == "system":
            next_step = f"This system trusts the CA, so set NODE_USE_SYSTEM_CA=1. Or: {next_step}"
    elif code in ("CERT_NOT_YET_VALID", "CERT_HAS_EXPIRED"):
        kind, explanation = (
            "date",
            "The certificate is not valid at this machine's date: clock skew, or it has expired.",
        )
        next_step = "Check the system clock. If it is right, the server's certificate must be renewed."
    elif "ALTNAME" in code:
        kind, explanation = "host", "The certificate is for another host, as with a captive portal or a DNS filter."
        next_step = "Open a web page to see whether the network needs a login, and check the host name in baseUrl."
    else:
        kind, explanation = "handshake", "The server does not speak TLS on that port, or a firewall ends the handshake."
        next_step = "Check whether baseUrl needs http instead of https, and try another network."
    title = f"TLS inspection blocks {provider}" if kind == "untrusted" and _is_inspected(context, check) else None
    yield RuleMatch(
        title or f"The TLS connection to {provider} fails",
        f"{describe_network_failure(check)}. {explanation}",
        next_step,
        cause="tls",
        signature=[kind],
    )


@rule("network.inspected", section=None, layer="network", stage=Stage.SETUP)
def check_network_inspected(context: RuleContext) -> Iterator[RuleMatch]:
    """The TLS handshake succeeded, with a certificate from a TLS inspection product."""
    check, provider = _get_check(context)
    if check.failed_stage is None and _is_inspected(context, check):
        yield RuleMatch(
            f"The connection to {provider} goes through TLS inspection",
            f"{_describe_inspector(check)} replaces the provider's certificate, and Pi accepts it.",
            "If replies are delayed or cut off, ask for the provider to be exempted from inspection.",
            "info",
        )


@rule("network.captive-portal", section=1, layer="network", stage=Stage.STATE, explains=_EXPLAINED)
def check_network_captive_portal(context: RuleContext) -> Iterator[RuleMatch]:
    """A login page or a redirect answered `doctor`, on a connection that no public certificate authenticates."""
    check, provider = _get_check(context)
    if _is_captive_portal(check):
        yield RuleMatch(
            f"A captive portal answers instead of {provider}",
            f"The request got status {check.status} with a login page or a redirect, not a response of the API.",
            "Open a web page in a browser and log in to the network or the proxy. Otherwise check baseUrl.",
            confidence="certain" if check.status == 511 else "likely",
            cause="network",
        )


@rule("network.clock-skew", section=None, layer="network", stage=Stage.SETUP)
def check_network_clock_skew(context: RuleContext) -> Iterator[RuleMatch]:
    """The local clock differs from the `Date` of the provider's response by more than 5 minutes."""
    check, provider = _get_check(context)
    if abs(skew := check.clock_skew_seconds or 0) > MAX_CLOCK_SKEW_SECONDS:
        yield RuleMatch(
            "The system clock is wrong",
            f"It is {abs(skew) // 60:,} minutes {'ahead of' if skew > 0 else 'behind'} the clock of {provider}. "
            "Clock skew breaks OAuth tokens, signed requests and certificate validation.",
            "Turn on automatic time synchronization.",
            "warning",
            "likely",
        )


def _get_check(context: RuleContext) -> tuple[NetworkCheck, str]:
    """Return the check, which is empty if it did not run, and the provider's name."""
    probes = context.bundle.probes
    provider = probes and probes.startup and probes.startup.provider
    return (probes and probes.network) or NetworkCheck(), provider or "the provider"


def _is_captive_portal(check: NetworkCheck) -> bool:
    if check.failed_stage == "proxy":
        return check.status in (301, 302, 303, 307, 511)
    return check.login_page and (check.issuer != "public" if check.issuer else not check.https)


def _is_inspected(context: RuleContext, check: NetworkCheck) -> bool:
    """An official endpoint always has a certificate from a public CA."""
    _, name = _get_check(context)
    provider = context.get_provider(name)
    is_official = provider is not None and provider.endpoint == "official"
    return bool(check.inspection_vendor) or (is_official and check.issuer in ("system", "unknown"))


def _describe_inspector(check: NetworkCheck) -> str:
    return f"TLS inspection by {check.inspection_vendor}" if check.inspection_vendor else "TLS inspection"
