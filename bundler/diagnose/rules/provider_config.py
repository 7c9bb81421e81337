"""Sections 1 and 11: provider definitions that do not match Pi or the server."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from bundler.diagnose.causes import classify_error
from bundler.diagnose.context import RuleContext
from bundler.diagnose.error_format import quote_error
from bundler.diagnose.evidence import (
    NO_USABLE_MODEL_RULES,
    describe_offline_mode,
    find_matching_errors,
    find_no_model_evidence,
    find_open_failures,
    has_provider_replied,
    is_pi_older_than,
    is_provider_selected,
)
from bundler.diagnose.extensions import has_provider_extension
from bundler.diagnose.pi_sources import MODEL_CONFIG, PROVIDER_COMPOSER
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.diagnose.tables import load_table
from bundler.model.config import UrlProblem

_SYMPTOMS = [*NO_USABLE_MODEL_RULES, "model.default-missing", "provider.model-unavailable", "worker.bad-exit"]
_FORMER_PROVIDERS = {
    "azure-openai-responses": ((1, 0, 3), "azure"),
    "google-antigravity": ((0, 71, 0), None),
    "google-gemini-cli": ((0, 71, 0), None),
}
"""The Pi version that dropped each provider name, and the new name if there is one."""
_URL_PROBLEMS: dict[UrlProblem, tuple[str, str]] = {
    "no-scheme": ("has no http:// or https://", "Start baseUrl with its scheme."),
    "endpoint-path": ("includes the request path", "Remove the final /chat/completions, /responses or /v1/messages."),
    "extra-version": ("ends in /v1, which the Anthropic client appends itself", "Remove /v1 from baseUrl."),
    "no-path": ("has no path", "Most OpenAI-compatible servers need /v1 at the end of baseUrl."),
}


class _CompatFlag(Struct, frozen=True):
    pattern: str
    field: str
    setting: str


@rule(
    "provider.unknown-api",
    section=1,
    layer="config",
    stage=Stage.INSTALL,
    pi_source=[PROVIDER_COMPOSER],
    explains=["model.failed", "worker.crashed", "worker.bad-exit", "rpc.refused"],
)
def check_provider_unknown_api(context: RuleContext) -> Iterator[RuleMatch]:
    """The `api` of a provider in models.json is not one that Pi implements."""
    unknown = [provider for provider in context.bundle.providers.providers if provider.has_unknown_api]
    for provider in unknown:
        evidence = find_matching_errors(
            context,
            rf"(?:No API provider registered for api|no API implementation for).{{1,3}}{re.escape(provider.api or '')}",
        )
        if evidence or not (has_provider_extension(context) or has_provider_replied(context, provider)):
            yield RuleMatch(
                f"{provider.name} has the unknown api {provider.api} in models.json",
                "Pi accepts any name when it reads the file, and fails on the first request.",
                f"Set api to {provider.similar_api or 'a built-in name, such as openai-completions'}, or install the "
                "extension that implements it.",
                severity="error" if evidence else "warning" if is_provider_selected(context, provider) else "info",
                confidence="certain" if evidence else "likely",
                events=evidence.events if evidence else [],
                files=["models.json"],
            )


@rule(
    "provider.renamed",
    section=1,
    layer="config",
    stage=Stage.INSTALL,
    pi_source=[MODEL_CONFIG],
    explains=[*_SYMPTOMS, "provider.incomplete", "provider.no-models", "auth.none"],
)
def check_provider_renamed(context: RuleContext) -> Iterator[RuleMatch]:
    """The configuration names a built-in provider that Pi has renamed or removed."""
    for provider in context.bundle.providers.providers:
        if provider.built_in or provider.model_count or provider.name not in _FORMER_PROVIDERS:
            continue
        version, new_name = _FORMER_PROVIDERS[provider.name]
        if is_pi_older_than(context, version) or (has_provider_extension(context) and not new_name):
            continue
        evidence = find_no_model_evidence(context)
        is_default = provider.name == context.bundle.providers.default_provider
        change = f"renamed it to {new_name}" if new_name else "removed it"
        yield RuleMatch(
            f"The provider {provider.name} no longer exists",
            f"Pi {'.'.join(map(str, version))} {change}. Pi ignores its credential and falls back to another model.",
            f"Rename it to {new_name} in auth.json, models.json and settings.json (defaultProvider, enabledModels)."
            if new_name
            else "Choose another provider with /login and /model.",
            severity="error" if evidence else "warning" if is_default or not context.replies else "info",
            confidence="certain" if evidence and is_provider_selected(context, provider) else "likely",
            events=evidence.events if evidence else [],
            files=["auth.json", "settings.json"],
            signature=[provider.name],
        )


@rule(
    "provider.no-chat-model",
    section=11,
    layer="config",
    stage=Stage.INSTALL,
    pi_source=[PROVIDER_COMPOSER],
    explains=_SYMPTOMS,
)
def check_provider_no_chat_model(context: RuleContext) -> Iterator[RuleMatch]:
    """The selected provider has only image or classifier models, or a model list that was never fetched."""
    for provider in context.bundle.providers.providers:
        is_non_chat = provider.non_chat_model_count and provider.model_count == 0
        if not (is_non_chat or provider.needs_catalog_refresh) or has_provider_replied(context, provider):
            continue
        evidence = find_no_model_evidence(context)
        is_default = provider.name == context.bundle.providers.default_provider
        # With no default, a provider that has only a credential is still the one that the user set up.
        is_expected = evidence or is_default or (provider.needs_catalog_refresh and not context.replies)
        if not (is_expected and is_provider_selected(context, provider)):
            continue
        if is_non_chat:
            title, detail = (
                f"{provider.name} has no chat model",
                "models.json lists only image or classifier models for it.",
            )
            next_step = "Select a chat model with /model, or remove `type` from a model that can chat."
        else:
            title = f"The model catalog of {provider.name} is empty"
            detail = f"Pi fetches it from the server, and has no cached copy.{describe_offline_mode(context)}"
            next_step = "Start the server, and run `pi update --models` once without PI_OFFLINE."
        yield RuleMatch(
            title,
            detail,
            next_step,
            severity="error" if evidence else "warning",
            confidence="likely",
            events=evidence.events if evidence else [],
            signature=["non-chat" if is_non_chat else "not-fetched"],
        )


@rule(
    "provider.bad-url",
    section=1,
    layer="config",
    stage=Stage.STATE,
    pi_source=[MODEL_CONFIG],
    explains=["model.failed", "model.empty-reply"],
)
def check_provider_bad_url(context: RuleContext) -> Iterator[RuleMatch]:
    """A provider's `baseUrl` does not have the form that its `api` expects."""
    for provider in context.bundle.providers.providers:
        if not provider.url_problem or has_provider_replied(context, provider):
            continue
        failures = [
            (index, reply.error)
            for index, reply in find_open_failures(context)
            if reply.provider == provider.name and reply.error
        ]
        # A server that names a missing model was reached at a valid path.
        failures = [
            (index, error)
            for index, error in failures
            if provider.url_problem == "no-scheme"
            or (error.status in (404, 405) and not classify_error(error).by_phrase)
        ]
        if failures or (provider.url_problem != "no-path" and is_provider_selected(context, provider)):
            problem, next_step = _URL_PROBLEMS[provider.url_problem]
            yield RuleMatch(
                f"The baseUrl of {provider.name} in models.json {problem}",
                "Pi appends the request path to baseUrl."
                + (
                    f" The last request failed with {failures[-1][1].status or ''} {quote_error(failures[-1][1])}."
                    if failures
                    else ""
                ),
                next_step,
                severity="error" if failures else "warning",
                confidence="likely",
                cause=classify_error(failures[-1][1]).cause if failures else None,
                events=[index for index, _ in failures],
                files=["models.json"],
                signature=[provider.url_problem],
            )


@rule(
    "provider.compat-required",
    section=1,
    layer="provider",
    stage=Stage.STATE,
    pi_source=[MODEL_CONFIG],
    explains=["model.failed:bad-request"],
)
def check_provider_compat_required(context: RuleContext) -> Iterator[RuleMatch]:
    """The server rejects a request field that a `compat` flag in models.json turns off."""
    for index, reply in find_open_failures(context)[-1:]:
        if not reply.error or classify_error(reply.error, reply.provider).cause != "bad-request":
            return
        text = f"{reply.error.message} .{reply.error.param or ''}"
        flags = _load_compat_flags()
        if name := next((name for name, flag in flags.items() if re.search(flag.pattern, text)), None):
            yield RuleMatch(
                f"{reply.provider} rejects {flags[name].field} in the request",
                f"The request to {reply.provider}/{reply.model} failed ({reply.error.status or 'no status'}): "
                f"{quote_error(reply.error)}.",
                f'Add "compat": {{{flags[name].setting}}} to the provider in models.json.',
                confidence="likely",
                cause="bad-request",
                events=[index],
                files=["models.json"],
                signature=[name],
            )


@cache
def _load_compat_flags() -> dict[str, _CompatFlag]:
    return load_table("compat_flags", dict[str, _CompatFlag])
