"""Sections 1 and 11: providers without models, and a default model that does not exist."""

import re
from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.evidence import (
    NO_USABLE_MODEL_RULES,
    describe_offline_mode,
    find_empty_model_list,
    find_model_list_without_provider,
    find_no_model_evidence,
    has_provider_replied,
    has_request_to,
    is_provider_selected,
)
from bundler.diagnose.extensions import get_enabled_extensions, has_extensions
from bundler.diagnose.pi_sources import MODEL_RESOLVER, PROVIDER_COMPOSER, RPC_MODE
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.text import format_list

_MODEL_RUNTIME = "coding-agent/src/core/model-runtime.ts"
_SYMPTOMS = [*NO_USABLE_MODEL_RULES, "provider.model-unavailable", "worker.exited", "worker.bad-exit"]
_EXTENSION_ADVICE = (
    "In the extension that registers it, check that there are static or cached models for a start with no network, "
    "that refreshModels returns the list where its form of registration expects one, and that each model has its "
    "provider, api and baseUrl."
)


@rule(
    "provider.incomplete",
    section=11,
    layer="config",
    stage=Stage.INSTALL,
    pi_source=[PROVIDER_COMPOSER],
    explains=_SYMPTOMS,
)
def check_provider_incomplete(context: RuleContext) -> Iterator[RuleMatch]:
    """A provider in models.json lacks `api` or `baseUrl`, so Pi drops its models."""
    for provider in context.bundle.providers.providers:
        evidence = (
            find_no_model_evidence(context) if provider.lacks and is_provider_selected(context, provider) else None
        )
        if provider.lacks and (evidence or not has_provider_replied(context, provider)):
            yield RuleMatch(
                f"{provider.name} has no models: models.json gives them no {provider.lacks}",
                "Pi drops the whole provider, and may report only a missing key or model.",
                f"Set {provider.lacks} on the provider in models.json.",
                severity="error" if evidence else "warning",
                confidence="likely" if has_extensions(context) else "certain",
                events=evidence.events if evidence else [],
                files=["models.json"],
                signature=[provider.lacks],
            )


@rule(
    "provider.no-models",
    section=11,
    layer="provider",
    stage=Stage.INSTALL,
    pi_source=[PROVIDER_COMPOSER],
    explains=_SYMPTOMS,
)
def check_provider_no_models(context: RuleContext) -> Iterator[RuleMatch]:
    """A configured provider has no models in any file, and no extension supplied any."""
    default = context.bundle.providers.default_provider
    for provider in context.bundle.providers.providers:
        from_extension = has_extensions(context) and (provider.name == default or provider.in_models_json)
        has_models = provider.model_count != 0 or provider.non_chat_model_count
        if has_models or provider.in_rejected_file or not (provider.in_models_json or from_extension):
            continue
        evidence = find_no_model_evidence(context) if is_provider_selected(context, provider) else None
        unlisted = find_model_list_without_provider(context, provider)
        default_unused = provider.name == default and bool(context.replies) and not has_request_to(context, provider)
        if evidence or (
            not has_provider_replied(context, provider) and (unlisted or default_unused or not from_extension)
        ):
            # An extension's models are in no file, and the user may have chosen the other provider.
            is_inferred = from_extension and not (evidence or unlisted)
            is_required = provider.name == default or (unlisted and not context.has_reply_after(unlisted.events[-1]))
            yield RuleMatch(
                f"{provider.name} {'may have' if is_inferred else 'has'} no models",
                "Neither models.json, Pi's catalog nor its cache lists one."
                + (describe_offline_mode(context) if from_extension else "")
                + (" get_available_models returned none." if unlisted else "")
                + (" It is the default provider, and the session used another." if default_unused else ""),
                _EXTENSION_ADVICE if from_extension else "List its models under models in models.json.",
                severity="error" if evidence else "warning" if is_required and not is_inferred else "info",
                confidence="undetermined" if is_inferred else "likely" if from_extension else "certain",
                events=[index for seen in (evidence, unlisted) if seen for index in seen.events],
                signature=["extension" if from_extension else "models.json"],
            )


@rule(
    "provider.model-unavailable",
    section=11,
    layer="provider",
    stage=Stage.START,
    pi_source=[_MODEL_RUNTIME, RPC_MODE],
    explains=NO_USABLE_MODEL_RULES,
)
def check_provider_model_unavailable(context: RuleContext) -> Iterator[RuleMatch]:
    """`set_model` or `--model` failed for a provider whose models would come from an extension."""
    with_models = {
        provider.name for provider in context.bundle.providers.providers if provider.model_count or provider.built_in
    }
    failed: dict[str, list[int]] = {}
    for index, response in context.responses:
        if response.command == "set_model" and response.success:
            failed.pop(str(response.provider), None)
        elif response.error and (named := re.match(r"Model not found: ([^/]+)/", response.error.message)):
            failed.setdefault(named[1], []).append(index)
    # A mistyped --model gives the same error, so an extension must have the provider's name.
    for fault in context.bundle.faults.faults:
        named = re.match(r'(?:Model|Unknown provider) "([^/"]+)', fault.error.message) if fault.error else None
        if named and _has_extension_named(context, named[1]):
            failed.setdefault(named[1], [])
    if has_extensions(context) and (empty := [name for name in failed if name not in with_models]):
        yield RuleMatch(
            f"{format_list(empty)} offers no models",
            "Pi found no such model, and no file lists one for the provider. A refresh that throws is not logged, "
            "and Pi also hides the models of a provider that has no key.",
            f"{_EXTENSION_ADVICE} Log models_refreshed in the host to see the refresh.",
            confidence="likely",
            events=[index for name in empty for index in failed[name]],
        )


def _has_extension_named(context: RuleContext, provider: str) -> bool:
    names = (f"{e.package or ''} {e.name}".lower() for e in get_enabled_extensions(context))
    return any(re.search(rf"\b{re.escape(provider.lower())}\b", name) for name in names)


@rule("provider.none-available", section=11, layer="provider", stage=Stage.REQUEST, pi_source=[_MODEL_RUNTIME])
def check_provider_none_available(context: RuleContext) -> Iterator[RuleMatch]:
    """The last `get_available_models` response was empty."""
    if evidence := find_empty_model_list(context):
        yield RuleMatch(
            "Pi has no models available",
            f"Pi lists only the models of providers that have a credential.{describe_offline_mode(context)}",
            f"Log in or set a key. For a provider with a dynamic list: {_EXTENSION_ADVICE}",
            confidence="undetermined",
            events=evidence.events,
        )


@rule(
    "model.default-missing",
    section=1,
    layer="config",
    stage=Stage.SETUP,
    pi_source=[MODEL_RESOLVER],
)
def check_model_default_missing(context: RuleContext) -> Iterator[RuleMatch]:
    """The default model in settings.json does not exist, so Pi silently selects another."""
    providers = context.bundle.providers
    provider = context.get_provider(providers.default_provider)
    if not provider or provider.model_count is None or provider.in_rejected_file:
        return
    missing = any(model.id == providers.default_model and not model.source for model in provider.models)
    used = [(reply.provider, reply.model) for _, reply in context.replies]
    # An empty provider in models.json, or one from an extension, is reported by provider.no-models.
    is_reported_elsewhere = not provider.model_count and (provider.in_models_json or has_extensions(context))
    if missing and not is_reported_elsewhere and (provider.name, providers.default_model) not in used:
        instead = f" The session used {used[0][1]}." if used else ""
        yield RuleMatch(
            f"The default model {provider.name}/{providers.default_model} does not exist",
            f"Pi does not say so, and starts with another model.{instead}{describe_offline_mode(context)}",
            "Pick a model with /model, or correct defaultProvider and defaultModel in settings.json.",
            severity="warning",
            confidence="likely" if has_extensions(context) else "certain",
            cause="model-not-found",
            events=[index for index, _ in context.replies[:1]],
            files=["settings.json"],
        )
