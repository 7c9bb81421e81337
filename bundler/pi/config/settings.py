"""The allow-list of Pi's settings and compat flags, and of the values that a bundle can include."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, get_args

from bundler.limits import MAX_SETTINGS
from bundler.model.entries import ThinkingLevel
from bundler.pi.config.files import PiConfig
from bundler.pi.json_values import as_list, as_object
from bundler.pi.jsonfile import read_object
from bundler.pi.layout import Layout
from bundler.text import find_similar_name

_BOOLEANS = """
    branchSummary.skipPrompt collapseChangelog compaction.enabled enableAnalytics enableInstallTelemetry
    enableSkillCommands fullscreenCopyOnSelect hideThinkingBlock images.autoResize images.blockImages
    markdown.showLinkUrls notices.cacheMisses notices.cacheWarming notices.compactionCosts notices.reasoningDrops
    radiusIntroShown retry.enabled showCacheMissNotices showHardwareCursor terminal.clearOnShrink terminal.showImages
    terminal.showTerminalProgress warnings.anthropicExtraUsage websockets
"""
_NUMBERS = """
    autocompleteMaxVisible branchSummary.reserveTokens codemode.inlineBudget compaction.keepRecentTokens
    compaction.reserveTokens editorPaddingX outputPad retry.baseDelayMs retry.maxAgentDelayMs retry.maxDelayMs
    retry.maxRetries retry.provider.maxRetries retry.provider.maxRetryDelayMs retry.provider.timeoutMs
    terminal.imageWidthCells thinkingBudgets.high thinkingBudgets.low thinkingBudgets.medium thinkingBudgets.minimal
"""
_NAME_ONLY = """
    $schema compaction.modelOverrides defaultModel defaultProvider defaultTools deviceId enabledModels
    extensionChangelogVersions extensions externalEditor httpProxy lastChangelogVersion markdown.codeBlockIndent
    modelThinkingLevels npmCommand packages prompts selfUpdateCommand sessionDir shellCommandPrefix shellPath skills
    themes trackingId
"""
_CHOICES: dict[str, tuple[object, ...]] = {
    "cacheWarming": ("off", "streaming", "idle"),
    "codemode.mode": ("on", "only"),
    "defaultProjectTrust": ("ask", "always", "never"),
    "defaultThinkingLevel": get_args(ThinkingLevel),
    "doubleEscapeAction": ("fork", "tree", "none"),
    "followUpMode": ("all", "one-at-a-time"),
    "fullscreenExitOutput": ("transcript", "resume-hint"),
    "fullscreenScrollbar": ("auto", "always", "hidden"),
    "fullscreenWheelScrollLines": (float, "auto"),
    "httpIdleTimeoutMs": (float, "disabled"),
    "markdown.mermaid": ("off", "final", "streaming"),
    "queueMode": ("all", "one-at-a-time"),
    "quietStartup": (bool, "header"),
    "sessionShareDestination": ("auto", "gist", "radius"),
    "steeringMode": ("all", "one-at-a-time"),
    "terminal.hyperlinks": (bool, "auto"),
    "terminal.images": (bool, "kitty", "iterm2", "auto"),
    "terminal.trueColor": (bool, "auto"),
    "theme": ("dark", "light", "system"),
    "transport": ("auto", "sse", "websocket", "websocket-cached"),
    "treeFilterMode": ("default", "no-tools", "user-only", "labeled-only", "all"),
    "tuiMode": ("regular", "fullscreen"),
    "websocketConnectTimeoutMs": (float, "disabled"),
}
SETTINGS: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(_BOOLEANS.split(), (bool,)),
    **dict.fromkeys(_NUMBERS.split(), (float,)),
    **dict.fromkeys(_NAME_ONLY.split(), ()),
    **_CHOICES,
}
"""The allowed values of each setting: `bool`, `float` for any number, or a literal string."""

COMPAT_CHOICES: dict[str, tuple[str, ...]] = {
    "cacheControlFormat": ("anthropic",),
    "imageInput": ("assets", "images", "state-image-urls"),
    "maxTokensField": ("max_completion_tokens", "max_tokens"),
    "promptCacheKeyMode": ("auto", "enabled", "disabled"),
    "sessionAffinityFormat": ("openai", "openai-nosession", "openrouter"),
    "thinkingConfig": ("level", "budget"),
    "thinkingFormat": (
        *("openai", "openrouter", "deepseek", "ant-ling", "together", "baseten", "zai", "qwen"),
        *("chat-template", "qwen-chat-template", "string-thinking"),
    ),
    "thinkingTokenBudgetField": ("thinking_token_budget", "thinking_budget", "thinking_budget_tokens"),
}
# Names that other agents use for Pi's settings.
_SYNONYMS = {
    "model": "defaultModel",
    "provider": "defaultProvider",
    "proxy": "httpProxy",
    "shell": "shellPath",
    "thinkingLevel": "defaultThinkingLevel",
}
_DEFAULT_TOOLS = ("read", "bash", "edit", "write")
_GROUPS = {key.rpartition(".")[0] for key in SETTINGS} - {""}


class RawSetting(NamedTuple):
    """One key of settings.json. `value` is set only if it is on the allow-list."""

    group: str
    """The key prefix, such as `retry.`. Pi defines every group, whereas `name` can be user-defined."""
    name: str
    value: bool | float | str | None = None
    known: bool = True
    resembles: str | None = None
    wrong_type: bool = False


def get_effective_setting(config: PiConfig, key: str, *, trusted: bool) -> Any:
    """Return the top-level setting `key` of `config`. The project's value overrides the user's if `trusted`."""
    project = config.project_settings.effective if trusted else {}
    return project.get(key, config.settings.effective.get(key))


def resolve_default_tools(config: PiConfig, *, trusted: bool) -> list[str] | None:
    """Return the tools that `defaultTools` selects in `config`, or None if it is unset. The project's list applies if
    `trusted`.
    """
    entries: list[str] | None = None
    for file in (config.settings, config.project_settings)[: 1 + trusted]:
        if (value := file.effective.get("defaultTools")) is not None:
            layer = [entry for entry in as_list(value) if isinstance(entry, str)]
            extends = isinstance(value, list) and all(entry.startswith(("+", "-")) for entry in layer)
            entries = [*(entries or ()), *layer] if extends else layer
    if entries is None:
        return None
    plain = [entry for entry in entries if not entry.startswith(("+", "-"))]
    tools = dict.fromkeys(plain if plain or not entries else _DEFAULT_TOOLS)
    for entry in entries:
        if entry.startswith("+"):
            tools[entry[1:]] = None
        elif entry.startswith("-"):
            tools.pop(entry[1:], None)
    return list(filter(None, tools))


def read_settings(data: Mapping[str, Any], layout: Layout, group: str = "") -> Iterator[RawSetting]:
    """Yield the settings in `data`, whose keys have the prefix `group`. Only groups that the Pi of `layout` defines are
    traversed, because the keys of other objects are user data.
    """
    for name, value in list(data.items())[:MAX_SETTINGS]:
        key = group + name
        if key in _GROUPS and isinstance(value, dict):
            yield from read_settings(value, layout, f"{key}.")
        elif key in _GROUPS:
            yield RawSetting(group, name, wrong_type=value is not None and not _is_in_installed_schema(key, layout))
        elif key in SETTINGS and "." not in name:
            setting = _classify_known_setting(group, name, value)
            # If the installed Pi has a schema, its violations take the place of this check.
            yield setting._replace(wrong_type=setting.wrong_type and not _is_in_installed_schema(key, layout))
        elif "." not in name and _is_in_installed_schema(key, layout):
            yield RawSetting(group, name, value if isinstance(value, bool) else None)
        else:
            similar_key = _SYNONYMS.get(key) or find_similar_name(key, (*SETTINGS, *_GROUPS), 0.9)
            yield RawSetting(group, name, known=False, resembles=similar_key)


def _classify_known_setting(group: str, name: str, value: object) -> RawSetting:
    allowed = SETTINGS[group + name]
    kind = bool if isinstance(value, bool) else float if isinstance(value, int | float) else value
    if kind in allowed and isinstance(value, bool | int | float | str):
        return RawSetting(group, name, value)
    is_constrained = allowed == (bool,) or float in allowed  # a list of words can grow in any release
    return RawSetting(group, name, wrong_type=value is not None and is_constrained)


def _is_in_installed_schema(key: str, layout: Layout) -> bool:
    """Whether the installed Pi's settings schema defines `key`, which can be newer than `SETTINGS`."""
    node: Any = _load_settings_schema(layout.package_dir) if layout.package_dir else None
    for name in key.split("."):
        node = as_object(as_object(node).get("properties")).get(name)
    return node is not None


@lru_cache(maxsize=1)
def _load_settings_schema(package_dir: Path) -> dict[str, Any]:
    return read_object(package_dir / "schemas" / "settings.schema.json")
