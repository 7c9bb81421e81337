"""Classification of hostnames as public services or as private to the user's network."""

import ipaddress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from bundler.model.config import Endpoint, UrlProblem


# Subdomains of these domains never identify a customer.
PROVIDER_DOMAINS = """
    aiplatform.googleapis.com ant-ling.com anthropic.com api.cloudflare.com bigmodel.cn cerebras.ai chatgpt.com
    claude.ai claude.com cloudcode-pa.googleapis.com dashscope-intl.aliyuncs.com dashscope.aliyuncs.com deepseek.com
    fireworks.ai generativelanguage.googleapis.com githubcopilot.com groq.com huggingface.co inference.baseten.co
    kimi.com meta.ai minimax.io minimaxi.com mistral.ai moonshot.ai moonshot.cn nvidia.com openai.com opencode.ai
    openrouter.ai pi.dev qianwenaiapi.com qwencloudapi.com together.ai together.xyz typesafe.ai x.ai xiaomimimo.com
    z.ai
    """.split()  # noqa: SIM905
# Subdomains of these domains can identify a customer.
_CUSTOMER_DOMAINS = ("openai.azure.com", "cognitiveservices.azure.com", "ai.azure.com", "maas.aliyuncs.com")
_OTHER_PUBLIC_HOSTS = """
    ai-gateway.vercel.sh api.github.com bitbucket.org codeberg.org gateway.ai.cloudflare.com gitee.com github.com
    gitlab.com json-schema.org raw.githubusercontent.com
    """.split()  # noqa: SIM905
_PUBLIC_REGISTRIES = ("npmjs", "yarnpkg", "npmmirror")
_LOCAL_HOSTNAMES = ("localhost", "host.docker.internal", "host.containers.internal")


def parse_hostname(url: str) -> str | None:
    """Return the hostname of `url`, whose scheme is optional, or None if `url` is invalid."""
    try:
        return urlsplit(url if "://" in url else f"//{url}").hostname
    except ValueError:
        return None


def classify_endpoint(url: str) -> Endpoint | None:
    """Classify `url` as `official` (a provider's domain), `local` (this machine or a private network) or `gateway` (any
    other host). Return None if it has no hostname.
    """
    host = parse_hostname(url)
    if not host:
        return None
    if _is_provider(host) or _is_under_domain(host, _CUSTOMER_DOMAINS):
        return "official"
    address = _parse_ip_address(host)
    return "local" if _is_localhost(host) or host.endswith(".local") or (address and address.is_private) else "gateway"


def find_url_problem(base_url: str, api: str) -> UrlProblem | None:
    """Return how `base_url` differs from the prefix that the client of `api` appends its request path to."""
    scheme, _, address = base_url.strip().partition("://")
    if scheme.lower() not in ("http", "https"):
        return "no-scheme"
    path = address.partition("?")[0].partition("/")[2].strip("/")
    if api == "anthropic-messages" and path.rpartition("/")[2] in ("v1", "messages"):
        return "endpoint-path" if path.endswith("messages") else "extra-version"
    if api in ("openai-completions", "openai-responses"):
        if not path:
            return "no-path"
        return "endpoint-path" if path.endswith(("completions", "responses")) else None
    return None


def is_private_host(host: str) -> bool:
    """Whether `host` can identify the user or their organization."""
    return not (_is_provider(host) or _is_localhost(host) or host in _OTHER_PUBLIC_HOSTS or is_public_registry(host))


def is_public_registry(host: str) -> bool:
    """Whether `host` is a public npm registry."""
    name, _, suffix = host.rpartition(".")
    return suffix in ("org", "com") and name.split(".") in (["registry", owner] for owner in _PUBLIC_REGISTRIES)


def _is_provider(host: str) -> bool:
    regional = host.endswith("-aiplatform.googleapis.com") or (
        host.startswith("bedrock-runtime") and host.endswith(".amazonaws.com") and host.count(".") == 3
    )
    return regional or _is_under_domain(host, tuple(PROVIDER_DOMAINS))


def _is_localhost(host: str) -> bool:
    address = _parse_ip_address(host)
    return host in _LOCAL_HOSTNAMES or bool(address and (address.is_loopback or address.is_unspecified))


def _is_under_domain(host: str, domains: tuple[str, ...]) -> bool:
    return host in domains or host.endswith(tuple(f".{domain}" for domain in domains))


def _parse_ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
