"""Resolution of a provider's credentials, in Pi's order of precedence."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from bundler.pi.json_values import as_object, as_text
from bundler.pi.layout import Layout

if TYPE_CHECKING:
    from bundler.model.config import AuthSource, AuthType


_CONVENTIONAL_PROVIDERS = """
    ant-ling baseten cerebras deepseek fireworks groq meta minimax minimax-cn mistral nvidia openai opencode
    openrouter radius together typesafe xai xiaomi xiaomi-token-plan-ams xiaomi-token-plan-cn xiaomi-token-plan-sgp
    zai zai-coding-cn
    """.split()  # noqa: SIM905
KEY_VARIABLES: dict[str, tuple[str, ...]] = {
    **{provider: (f"{provider.upper().replace('-', '_')}_API_KEY",) for provider in _CONVENTIONAL_PROVIDERS},
    "amazon-bedrock": ("AWS_BEARER_TOKEN_BEDROCK",),
    "anthropic": ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN", "ANTHROPIC_API_KEY"),
    "azure": ("AZURE_OPENAI_API_KEY",),
    "azure-openai-responses": ("AZURE_OPENAI_API_KEY",),
    "cloudflare-ai-gateway": ("CLOUDFLARE_API_KEY",),
    "cloudflare-workers-ai": ("CLOUDFLARE_API_KEY",),
    "github-copilot": ("COPILOT_GITHUB_TOKEN",),
    "google": ("GEMINI_API_KEY",),
    "google-ai-ultra": (),
    "google-vertex": ("GOOGLE_CLOUD_API_KEY",),
    "huggingface": ("HF_TOKEN",),
    "kimi-coding": ("KIMI_API_KEY",),
    "moonshotai": ("MOONSHOT_API_KEY",),
    "moonshotai-cn": ("MOONSHOT_API_KEY",),
    "openai-codex": (),
    "opencode-go": ("OPENCODE_API_KEY",),
    "qwen-token-plan": ("QWEN_TOKEN_PLAN_TEAM_API_KEY", "QWEN_TOKEN_PLAN_API_KEY"),
    "qwen-token-plan-cn": ("QWEN_TOKEN_PLAN_TEAM_CN_API_KEY", "QWEN_TOKEN_PLAN_CN_API_KEY"),
    "qwen-token-plan-individual": ("QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY", "QWEN_TOKEN_PLAN_API_KEY"),
    "qwen-token-plan-individual-cn": ("QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY", "QWEN_TOKEN_PLAN_CN_API_KEY"),
    "vercel-ai-gateway": ("AI_GATEWAY_API_KEY",),
}
"""The API key environment variables of each built-in provider, in order of precedence."""

# If one of these variables is set, the cloud provider's SDK resolves the credential.
_CLOUD_VARIABLES = {
    "amazon-bedrock": (
        "AWS_PROFILE",
        "AWS_ACCESS_KEY_ID",
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
        "AWS_WEB_IDENTITY_TOKEN_FILE",
    ),
    "anthropic": ("ANTHROPIC_FEDERATION_RULE_ID",),
    "google-vertex": ("GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"),
}


class RawCredential(NamedTuple):
    """An unredacted credential and its source."""

    type: AuthType
    source: AuthSource
    template: str | None = None
    """The key as written in the file, before variable or command expansion."""
    variable: str | None = None
    expires: object = None
    refreshable: bool | None = None


def find_credentials(
    provider: str, stored: object, configured: Mapping[str, Any], layout: Layout
) -> list[RawCredential]:
    """Return the credentials of `provider` for the Pi of `layout`, in order of precedence. `stored` is its entry in
    auth.json, and `configured` its entry in models.json.
    """
    found = [_parse_stored_credential(as_object(stored))]
    if template := as_text(configured.get("apiKey")):
        found.append(RawCredential("api-key", "models.json", template))
    keys = (name for name in KEY_VARIABLES.get(provider, ()) if layout.environ.get(name))
    found += [RawCredential("oauth" if "OAUTH" in name else "api-key", "environment", variable=name) for name in keys]
    cloud = (name for name in _CLOUD_VARIABLES.get(provider, ()) if layout.environ.get(name))
    found += [RawCredential("cloud", "environment", variable=name) for name in cloud]
    return [credential for credential in found if credential]


def _parse_stored_credential(entry: Mapping[str, Any]) -> RawCredential | None:
    if entry.get("type") == "oauth":
        return RawCredential("oauth", "auth.json", expires=entry.get("expires"), refreshable=bool(entry.get("refresh")))
    if entry.get("type") == "api_key":
        key = as_text(entry.get("key"))
        if key or entry.get("env"):
            return RawCredential("api-key" if key else "cloud", "auth.json", key or None)
    return None
