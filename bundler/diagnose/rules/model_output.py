"""Section 1: replies that succeed, but show that the server mishandles the request or the model's output."""

from collections.abc import Iterator
from itertools import islice

from bundler.diagnose.context import RuleContext
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.entries import AssistantMessage, Compaction, Content, ToolCall, Usage
from bundler.model.verdict import Severity
from bundler.text import format_count

_OPENAI_COMPLETIONS = "ai/src/api/openai-completions.ts"
_DEFAULT_SERVER_CONTEXTS = (2048, 4096, 8192, 16384, 32768)
_MIN_REPLY_COUNT = 3
_MIN_CACHEABLE_TOKENS = 10_000
_CACHE_LIFETIME_MS = 5 * 60 * 1000


@rule("model.unparsed-output", section=1, layer="provider", stage=Stage.REQUEST, pi_source=[_OPENAI_COMPLETIONS])
def check_model_unparsed_output(context: RuleContext) -> Iterator[RuleMatch]:
    """The last reply has a tool call or reasoning tags as plain text or inside its thinking."""
    for index, reply in context.replies[-1:]:
        kinds = {block.markup for block in reply.blocks if isinstance(block, Content)}
        if "tool-call" in kinds and reply.stop == "stop" and not any(isinstance(b, ToolCall) for b in reply.blocks):
            yield RuleMatch(
                "The model wrote a tool call as text, so no tool ran",
                f"The last reply of {reply.provider}/{reply.model} has tool-call markup and no tool call, and the run "
                "ended. The server did not convert the model's format to the API's.",
                "Enable the server's tool-call parser for this model (--jinja for llama.cpp, --tool-call-parser for "
                "vLLM), update its chat template, or use a model with native tool calls.",
                severity="warning",
                confidence="likely",
                events=[index],
                signature=["tool-call"],
            )
        elif "thinking" in kinds:
            yield RuleMatch(
                "The model's reasoning arrives as text in <think> tags",
                f"The server of {reply.provider}/{reply.model} does not send the reasoning in a separate field.",
                "Enable the server's reasoning parser, and check `reasoning` and compat.thinkingFormat in models.json.",
                severity=_get_severity(context, "think", "reasoning"),
                confidence="likely",
                events=[index],
                signature=["thinking"],
            )


@rule("model.context-truncated", section=1, layer="provider", stage=Stage.STATE, pi_source=[_OPENAI_COMPLETIONS])
def check_model_context_truncated(context: RuleContext) -> Iterator[RuleMatch]:
    """A local server reports the same power-of-two prompt size for a growing conversation."""
    replies = _list_recent_replies(context, 2)
    sizes = {usage.prompt_tokens for _, _, usage in replies}
    limit = next((limit for limit in _DEFAULT_SERVER_CONTEXTS if sizes and sizes <= {limit - 1, limit}), None)
    provider = context.get_provider(replies[-1][1].provider) if limit else None
    if provider and provider.endpoint == "local":
        yield RuleMatch(
            f"The model server truncates every prompt to {limit:,} tokens",
            "The conversation grows, but the prompt size that the server reports does not. The model does not see "
            "part of its instructions, tools or history, and Pi never compacts.",
            "Raise the server's context length (OLLAMA_CONTEXT_LENGTH or num_ctx for Ollama), and set contextWindow "
            "in models.json to the same value.",
            severity="warning",
            confidence="likely",
            cause="context-overflow",
            events=[index for index, _, _ in replies],
        )


@rule("model.no-usage", section=1, layer="provider", stage=Stage.SETUP, pi_source=[_OPENAI_COMPLETIONS])
def check_model_no_usage(context: RuleContext) -> Iterator[RuleMatch]:
    """The provider reports no token usage, and the description mentions usage, cost or compaction."""
    replies = _list_recent_replies(context, 1)
    is_relevant = _get_severity(context, "usage", "token", "cost", "compact", "context") != "info"
    if is_relevant and replies and all(usage == Usage() for _, _, usage in replies):
        yield RuleMatch(
            "The provider reports no token usage",
            "Pi takes the context size and the cost from the usage in each reply, and these are zero.",
            "Check that the server supports stream_options.include_usage, and that compat.supportsUsageInStreaming "
            "is not false in models.json.",
            severity="warning",
            confidence="likely",
            events=[index for index, _, _ in replies],
        )


@rule("model.cache-misses", section=1, layer="provider", stage=Stage.SETUP)
def check_model_cache_misses(context: RuleContext) -> Iterator[RuleMatch]:
    """Consecutive large requests read little or nothing from the provider's prompt cache."""
    replies = _list_recent_replies(context, _MIN_REPLY_COUNT)
    if not replies or (replies[-1][1].time or 0) - (replies[0][1].time or 0) > _CACHE_LIFETIME_MS:
        return
    usages = [usage for _, _, usage in replies[1:]]
    severity = _get_severity(context, "cach", "cost", "expensive", "quota")
    is_caching_expected = severity != "info" or any(usage.cache_write for usage in usages)
    if is_caching_expected and all(
        usage.prompt_tokens >= max(_MIN_CACHEABLE_TOKENS, 2 * usage.cache_read) for usage in usages
    ):
        yield RuleMatch(
            "The prompt cache is missed on every request",
            f"The last {format_count(len(usages), 'request')} read {usages[-1].cache_read:,} of "
            f"{usages[-1].prompt_tokens:,} prompt tokens or a similar share from the cache.",
            "Try pi -ne: an extension that changes the system prompt, the tools or earlier messages invalidates the "
            "cache. For a gateway, check compat.cacheControlFormat and session affinity.",
            severity=severity,
            confidence="likely",
            events=[index for index, _, _ in replies],
        )


def _list_recent_replies(context: RuleContext, count: int) -> list[tuple[int, AssistantMessage, Usage]]:
    """Return the last `count` complete replies if one model gave them with no compaction between, or else none."""
    newest_first = (
        (index, reply, reply.usage)
        for index, reply in reversed(context.replies)
        if reply.usage and reply.stop not in ("error", "aborted")
    )
    recent = list(islice(newest_first, count))[::-1]
    if len(recent) < count or len({(reply.provider, reply.model) for _, reply, _ in recent}) > 1:
        return []
    return [] if any(recent[0][0] < index < recent[-1][0] for index, _ in context.get_events(Compaction)) else recent


def _get_severity(context: RuleContext, *topics: str) -> Severity:
    """These conditions are normal for some servers, so they are warnings only if the description names a topic."""
    description = (context.bundle.report.description or "").lower()
    return "warning" if any(topic in description for topic in topics) else "info"
