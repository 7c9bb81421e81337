"""Collect the configured and used providers, and their models."""

from collections.abc import Mapping
from typing import Any

from bundler.collectors.auth import describe_auth, find_unset_variables
from bundler.collectors.config import describe_setting
from bundler.collectors.context import Context
from bundler.limits import MAX_MODELS, MAX_PROVIDERS, MAX_SETTINGS
from bundler.model.base import parse_count
from bundler.model.config import ModelEntry, Provider, Providers, RequiredModelField, Setting
from bundler.model.entries import AssistantMessage, ModelChange
from bundler.model.stream import Command, Response
from bundler.model.timeline import Timeline
from bundler.pi.config.catalog import CatalogModel, ModelCatalog, index_models_by_id
from bundler.pi.config.credentials import KEY_VARIABLES, find_credentials
from bundler.pi.config.endpoints import classify_endpoint, find_url_problem
from bundler.pi.config.settings import COMPAT_CHOICES, RawSetting, get_effective_setting
from bundler.pi.json_values import as_list, as_object, as_text
from bundler.privacy.scrubber import Scrubber
from bundler.text import find_similar_name

_EVENTS_WITH_MODEL = (AssistantMessage, ModelChange, Command, Response)
# Pi's defaults for a model in models.json.
_MODEL_DEFAULTS = {"contextWindow": 128_000, "maxTokens": 16_384, "reasoning": False, "input": ["text"]}


def collect_providers(context: Context, timeline: Timeline) -> Providers:
    """Build the `providers` section from `context`. `timeline` supplies the models that the session used."""
    config, scrubber, layout = context.config, context.scrubber, context.layout
    default_provider = as_text(get_effective_setting(config, "defaultProvider", trusted=context.is_trusted)) or None
    default_model = as_text(get_effective_setting(config, "defaultModel", trusted=context.is_trusted)) or None

    requested_models: dict[str, list[str]] = {}
    if default_provider:
        requested_models[default_provider] = [default_model] if default_model else []
    for provider, model in _find_used_models(timeline, scrubber):
        requested_models.setdefault(provider, []).extend([model] if model else [])
    catalog = ModelCatalog(layout)
    # In a malformed file, a key whose value is not an object may be arbitrary text.
    entries = [*as_object(config.models.data.get("providers")).items(), *config.auth.data.items()]
    configured = [name for name, entry in entries if isinstance(entry, dict) or catalog.is_built_in(name)]
    with_credentials = [
        name for name in KEY_VARIABLES if catalog.is_built_in(name) and find_credentials(name, None, {}, layout)
    ]
    names = list(dict.fromkeys([*requested_models, *configured, *with_credentials]))
    return Providers(
        status="partial" if len(names) > MAX_PROVIDERS else "ok" if names else "empty",
        default_provider=scrubber.redact_optional_name(default_provider),
        default_model=scrubber.redact_optional_name(default_model),
        providers=tuple(
            _describe_provider(name, requested_models.get(name), catalog, context) for name in names[:MAX_PROVIDERS]
        ),
    )


def _find_used_models(timeline: Timeline, scrubber: Scrubber) -> list[tuple[str, str | None]]:
    """Return the unredacted (provider, model) pairs in `timeline`, latest first."""
    raw: dict[str | None, str] = {redacted: name for name, redacted in scrubber.names.items()}
    events = (event for event in reversed(timeline.events) if isinstance(event, _EVENTS_WITH_MODEL))
    pairs = dict.fromkeys((event.provider, event.model) for event in events)
    return [(raw[provider], raw.get(model)) for provider, model in pairs if raw.get(provider)]


def _describe_provider(
    name: str, requested_models: list[str] | None, catalog: ModelCatalog, context: Context
) -> Provider:
    config, scrubber, layout = context.config, context.scrubber, context.layout
    entries = as_object(config.models.effective.get("providers"))
    entry, stored = as_object(entries.get(name)), as_object(config.auth.effective.get(name))
    built_in = catalog.is_built_in(name)
    # A catalog can be large, so it is read only for a provider that is in use.
    needs_catalog = requested_models is not None or not built_in
    custom_models = index_models_by_id(entry.get("models"), "models.json")
    known_models = (catalog.get_models(name) if needs_catalog else {}) | custom_models
    model_ids = list(dict.fromkeys([*(requested_models or ()), *custom_models]))[:MAX_MODELS]
    first_model_fields = next((known_models[model].fields for model in model_ids if model in known_models), {})
    # A model in models.json overrides its provider's endpoint. That of a catalog model is Pi's own.
    overrides = first_model_fields if model_ids and model_ids[0] in custom_models else {}
    base_url, api = (as_text(overrides.get(field)) or as_text(entry.get(field)) for field in ("baseUrl", "api"))

    credentials = find_credentials(name, stored, entry, layout)
    environ = {**layout.environ, **{key: str(value) for key, value in as_object(stored.get("env")).items()}}
    templates = [*(active.template for active in credentials[:1]), *as_object(entry.get("headers")).values()]
    is_in_rejected_models = config.models.rejected and name in as_object(config.models.data.get("providers"))
    has_stored_credential = any(credential.source == "auth.json" for credential in credentials)
    model_types = [as_object(model).get("type", "chat") for model in as_list(entry.get("models"))]
    has_unknown_api = bool(api and catalog.chat_apis) and api not in catalog.chat_apis
    return Provider(
        name=scrubber.redact_public_name(name) if built_in else scrubber.redact_name(name),
        built_in=built_in,
        in_models_json=name in entries,
        in_rejected_file=is_in_rejected_models or (config.auth.rejected and name in config.auth.data),
        lacks=None if built_in else _find_missing_field(entry, custom_models),
        api=scrubber.redact_optional_name(api or first_model_fields.get("api")),
        has_unknown_api=has_unknown_api,
        similar_api=scrubber.redact_optional_name(has_unknown_api and find_similar_name(api, catalog.chat_apis, 0.5)),
        url_problem=find_url_problem(base_url, api or as_text(first_model_fields.get("api"))) if base_url else None,
        endpoint=classify_endpoint(base_url) if base_url else "official" if built_in and name != "llama.cpp" else None,
        auth=describe_auth(credentials, environ, scrubber),
        has_malformed_auth=name in config.auth.effective and not has_stored_credential,
        unset_variables=find_unset_variables(templates, environ, scrubber),
        compat=_describe_compat_flags(entry.get("compat"), scrubber),
        model_count=len(known_models) if needs_catalog and catalog.is_complete(name) else None,
        non_chat_model_count=len(model_types) - model_types.count("chat"),
        needs_catalog_refresh=not custom_models and catalog.needs_refresh(name),
        models=tuple(_describe_model(model, known_models.get(model), entry, scrubber) for model in model_ids),
    )


def _find_missing_field(entry: Mapping[str, Any], models: Mapping[str, CatalogModel]) -> RequiredModelField | None:
    """Return the required field that both the first of `models` and the provider `entry` omit."""
    first = next((model.fields for model in models.values()), None)
    for field in ("api", "baseUrl"):
        if first and not (first.get(field) or entry.get(field)):
            return field
    return None


def _describe_model(
    model_id: str, catalog_model: CatalogModel | None, entry: Mapping[str, Any], scrubber: Scrubber
) -> ModelEntry:
    if not catalog_model:
        return ModelEntry(id=scrubber.redact_name(model_id))
    override = as_object(as_object(entry.get("modelOverrides")).get(model_id))
    fields = {**_MODEL_DEFAULTS, "api": entry.get("api"), **catalog_model.fields, **override}
    compat_flags = as_object(catalog_model.fields.get("compat"))
    if catalog_model.source == "catalog":
        for flag in compat_flags:
            scrubber.redact_public_name(flag)  # registers Pi's own name, which may not be in the vocabulary
    return ModelEntry(
        id=scrubber.redact_name(model_id),
        source=catalog_model.source,
        api=scrubber.redact_optional_name(fields["api"]),
        context_window=parse_count(fields["contextWindow"]),
        max_tokens=parse_count(fields["maxTokens"]),
        reasoning=fields["reasoning"] is True,
        images=isinstance(fields["input"], list) and "image" in fields["input"],
        compat=_describe_compat_flags(compat_flags | as_object(override.get("compat")), scrubber),
    )


def _describe_compat_flags(flags: object, scrubber: Scrubber) -> tuple[Setting, ...]:
    settings = []
    for name, value in list(as_object(flags).items())[:MAX_SETTINGS]:
        is_allowlisted = isinstance(value, bool) or value in COMPAT_CHOICES.get(name, ())
        setting = describe_setting(RawSetting("", name, value if is_allowlisted else None, known=False), scrubber)
        settings.append(setting.replace(known=True))
    return tuple(settings)
