"""Supporting details from the bundle for each cause of a failed model request."""

from collections.abc import Callable, Iterator

from bundler.diagnose.branch import get_active_branch, get_context_entries, list_entries
from bundler.diagnose.context import RuleContext
from bundler.model.entries import AssistantMessage, Content, ToolResult, UserMessage
from bundler.model.verdict import Cause
from bundler.text import format_count, format_list

_NETWORK_WORDS = ("PROXY", "CERT", "TLS", "_CA")


def describe_cause_context(cause: Cause, context: RuleContext, index: int, reply: AssistantMessage | None) -> list[str]:
    """Return sentences from `context` relevant to `cause`, for the failure at `index` with the message `reply`."""
    return list(_DESCRIBERS[cause](context, index, reply)) if cause in _DESCRIBERS else []


def describe_context_usage(context: RuleContext, index: int, reply: AssistantMessage | None) -> Iterator[str]:
    """Yield the token usage at `index` of `context`, the limits of the model of `reply`, and the compaction reserve."""
    usages = (
        earlier.usage
        for earlier_index, earlier in reversed(context.replies)
        if earlier_index <= index and earlier.usage
    )
    totals = (usage.prompt_tokens + usage.output for usage in usages)
    if used := next(filter(None, totals), None):
        yield f"The last measured context was {used:,} tokens."
    model = context.get_model(reply.provider, reply.model) if reply else None
    states = [state for _, state in context.responses if reply and state.model == reply.model and state.context_window]
    limits = states[-1] if states else model
    if limits and limits.context_window:
        output = f", with up to {limits.max_tokens:,} for the reply" if limits.max_tokens else ""
        yield f"Pi assumes a context window of {limits.context_window:,} tokens{output}."
    if (reserve := context.compaction_reserve) is None:
        yield "Automatic compaction is off."
    else:
        yield f"Automatic compaction is on, and reserves {reserve:,} tokens."


def describe_network(context: RuleContext, _index: int, reply: AssistantMessage | None) -> Iterator[str]:
    """Yield the proxy and CA variables set in `context`, and the endpoint type of the provider of `reply`."""
    config = context.bundle.config
    names: list[str] = [name for name in config.variables_set if any(word in name.upper() for word in _NETWORK_WORDS)]
    names += [f"the {setting.key} setting" for setting in config.settings if setting.key == "httpProxy"]
    if names:
        yield f"Proxy and CA variables that are set: {', '.join(dict.fromkeys(names))}."
    elif config.status != "failed":
        yield "No proxy or CA variable is set."
    if (provider := context.get_provider(reply.provider if reply else None)) and provider.endpoint:
        yield f"The endpoint type is {provider.endpoint}."


def _describe_images(context: RuleContext, index: int, _reply: AssistantMessage | None) -> Iterator[str]:
    entries = [entry for _, entry in get_context_entries(get_active_branch(list_entries(context.events[: index + 1])))]
    blocks = (block for entry in entries if isinstance(entry, (UserMessage, ToolResult)) for block in entry.blocks)
    images: list[Content] = [block for block in blocks if block.type == "image"]
    if images:
        sizes = [image.size for image in images]
        count = format_count(len(images), "image")
        yield f"The timeline shows {count} in the context: {sum(sizes):,} bytes, the largest {max(sizes):,}."
    if measured := [(image.width, image.height) for image in images if image.width and image.height]:
        width, height = max(measured, key=max)
        yield f"The longest side is that of a {width}x{height} image."


def _describe_credential(context: RuleContext, _index: int, reply: AssistantMessage | None) -> Iterator[str]:
    provider = context.get_provider(reply.provider if reply else None)
    if provider and provider.auth and provider.auth.source:
        expired = ", and it has expired" if provider.auth.expired else ""
        yield f"The credential ({provider.auth.type}) comes from {provider.auth.source}{expired}."


def _describe_request(context: RuleContext, _index: int, reply: AssistantMessage | None) -> Iterator[str]:
    if reply is None:
        return
    if reply.api:
        yield f"The api is {reply.api}."
    provider, model = context.get_provider(reply.provider), context.get_model(reply.provider, reply.model)
    if flags := [*(provider.compat if provider else ()), *(model.compat if model else ())]:
        yield f"Compat flags that are set: {format_list(flag.key for flag in flags)}."


def _describe_model_changes(context: RuleContext, index: int, _reply: AssistantMessage | None) -> Iterator[str]:
    models = dict.fromkeys(
        f"{earlier.provider}/{earlier.model}" for earlier_index, earlier in context.replies if earlier_index <= index
    )
    if len(models) > 1:
        yield f"The session has used {format_list(models)}."


_DESCRIBERS: dict[Cause, Callable[[RuleContext, int, AssistantMessage | None], Iterator[str]]] = {
    "auth": _describe_credential,
    "context-overflow": describe_context_usage,
    "network": describe_network,
    "tls": describe_network,
    "stream-cut": describe_network,
    "image": _describe_images,
    "bad-request": _describe_request,
    "thinking-signature": _describe_model_changes,
}
