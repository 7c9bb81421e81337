"""Names that identify no user. Redacting one would corrupt the names that a bundle needs."""

from bundler.pi.config.credentials import KEY_VARIABLES
from bundler.privacy.vocabulary import load_word_list
from redaction.known.identities import GENERIC_NAMES
from redaction.lazy import compile_text_lazily

_SHARED = """
    agents ai archlinux badlogic bun coding-agent earendil-works linuxbrew macos mariozechner mcp media mnt nixos
    node_modules npm opt pi pi-agent-core pi-ai pi-coding-agent pi-tui providers scm sdk srv usr var _git
    aliyun development personal production readonly sso
    fastmail foxmail gmail googlemail hotmail icloud noreply outlook proton protonmail yahoo yandex
"""
# Pi's tools, and those of other agents, which skills list and models also call.
_TOOLS = "bash edit find grep ls powershell read write agent fetch glob search shell skill task"
_APIS = """
    anthropic-messages azure-openai-responses bedrock-converse-stream google-generative-ai google-vertex
    mistral-conversations openai-codex-responses openai-completions openai-responses
"""
_MODEL_FAMILIES = """
    claude codestral deepseek devstral gemini gemma glm gpt grok haiku kimi llama minimax mistral opus phi qwen sonnet
"""
_IN_MODEL_NAMES = """
    chat flash instruct large latest litellm lmstudio max medium mini nano ollama plus preview pro small turbo vllm
"""

TOOLS = frozenset(_TOOLS.split())
_PROVIDERS_AND_APIS = frozenset([*KEY_VARIABLES, *_APIS.split()])
_PI_NAMES = _PROVIDERS_AND_APIS.union(TOOLS, *KEY_VARIABLES.values())
_WORDS = GENERIC_NAMES.union(
    f"{_SHARED} {_MODEL_FAMILIES} {_IN_MODEL_NAMES}".split(),
    TOOLS,
    _PROVIDERS_AND_APIS,
    *(name.split("-") for name in _PROVIDERS_AND_APIS),
)
_FAMILIES = _MODEL_FAMILIES.split()
_MODEL_NAME = compile_text_lazily(rf"(?i)(?:[\w.-]{{1,80}}[/.])?(?:{'|'.join(_FAMILIES)}|o[1-9])(?![a-z])[\w.:-]*")


def is_public_name(name: str) -> bool:
    """Return whether the whole of `name` is public. A model family may have a generation, as in `qwen3`."""
    lower = name.lower()
    family = lower.rstrip("0123456789.-")
    return lower in _WORDS or (family in _FAMILIES and sum(map(str.isdigit, lower)) <= 2)


def is_pi_name(name: str) -> bool:
    """Return whether `name` is one of Pi's own: a tool, provider, API, key variable, command or event."""
    return name in _PI_NAMES or name in load_word_list("pi_names")


def is_model_name(value: str) -> bool:
    """Return whether `value` is a model id of a known family, with an optional vendor prefix."""
    return _MODEL_NAME.fullmatch(value) is not None
