"""Section 1: credential problems that the configuration files reveal."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.evidence import (
    NO_KEY,
    NO_USABLE_MODEL_RULES,
    describe_agent_directory,
    find_auth_failures,
    find_empty_model_list,
    find_matching_errors,
    find_no_model_evidence,
    has_provider_replied,
    has_request_to,
    is_pi_older_than,
    is_provider_selected,
)
from bundler.diagnose.extensions import has_provider_extension
from bundler.diagnose.pi_sources import AUTH_STORAGE
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.config import Provider
from bundler.text import format_list

_RESOLVE_VALUE = "coding-agent/src/core/resolve-config-value.ts"
_SYMPTOMS = [*NO_USABLE_MODEL_RULES, "provider.model-unavailable", "model.failed:auth"]
# Earlier versions resolve a bare name as an environment variable.
_BARE_NAMES_ARE_KEYS_SINCE = (0, 79, 4)


def _find_failure_events(context: RuleContext, provider: Provider) -> list[int] | None:
    """Return the indexes of events where `provider` failed for lack of a credential, or None without evidence."""
    if auth_failures := find_auth_failures(context, provider):
        return [index for index, _ in auth_failures]
    evidence = find_no_model_evidence(context)
    return evidence.events if evidence and is_provider_selected(context, provider) else None


@rule(
    "auth.bare-variable", section=1, layer="config", stage=Stage.INSTALL, pi_source=[_RESOLVE_VALUE], explains=_SYMPTOMS
)
def check_auth_bare_variable(context: RuleContext) -> Iterator[RuleMatch]:
    """An API key is a variable name without `$`, so Pi sends the name as the key."""
    if is_pi_older_than(context, _BARE_NAMES_ARE_KEYS_SINCE):
        return
    for provider in context.bundle.providers.providers:
        auth = provider.auth
        if not auth or auth.form != "bare-variable-name":
            continue
        auth_failures = [index for index, _ in find_auth_failures(context, provider)]
        is_unused = (
            has_provider_replied(context, provider)
            or provider.endpoint == "local"
            or not is_provider_selected(context, provider)
        )
        yield RuleMatch(
            f"The key of {provider.name} is a variable's name without its $",
            f"Pi takes the value in {auth.source} literally, and sends the name as the key.",
            f"Put a $ before the name in {auth.source}, and set the variable where Pi runs.",
            severity="error" if auth_failures else "info" if is_unused else "warning",
            confidence="likely",
            cause="auth",
            events=auth_failures,
            files=[auth.source] if auth.source else [],
        )


@rule(
    "auth.unset-variable",
    section=1,
    layer="config",
    stage=Stage.INSTALL,
    pi_source=[_RESOLVE_VALUE],
    explains=_SYMPTOMS,
)
def check_auth_unset_variable(context: RuleContext) -> Iterator[RuleMatch]:
    """A provider's key or header references an unset environment variable."""
    for provider in context.bundle.providers.providers:
        if not provider.unset_variables:
            continue
        # Without the variable Pi sends nothing, so an answer from the server shows that Pi had it.
        has_server_response = any(
            reply.error and reply.error.status for _, reply in find_auth_failures(context, provider)
        )
        failure_events = None if has_server_response else _find_failure_events(context, provider)
        yield RuleMatch(
            f"{provider.name} needs {format_list(provider.unset_variables)}, which is not set",
            "Pi then treats the provider as having no key. This was checked where the bundle was collected.",
            "Export it where Pi is started. If the $ is part of the key itself, write $$.",
            severity="info" if failure_events is None else "error",
            confidence="undetermined" if failure_events is None else "likely",
            cause="auth",
            events=failure_events or [],
        )


@rule(
    "auth.command-failed", section=1, layer="config", stage=Stage.START, pi_source=[_RESOLVE_VALUE], explains=_SYMPTOMS
)
def check_auth_command_failed(context: RuleContext) -> Iterator[RuleMatch]:
    """A provider's `!command` credential produced no key."""
    command_providers = [
        provider for provider in context.bundle.providers.providers if provider.auth and provider.auth.form == "command"
    ]
    command_error = find_matching_errors(context, "from shell command") if command_providers else None
    for provider in command_providers:
        # Pi reports a failed command of models.json, and treats one of auth.json as a missing key.
        evidence = command_error or find_no_model_evidence(context)
        if evidence and provider.auth and is_provider_selected(context, provider):
            yield RuleMatch(
                f"The key command of {provider.name} returned no key",
                f"The !command in {provider.auth.source} failed, printed nothing, or took over 10 seconds.",
                "Run the command yourself, in the environment that starts Pi: it must print the key without asking "
                "for anything. A password manager may be locked.",
                confidence="certain" if command_error else "likely",
                cause="auth",
                events=evidence.events,
                files=[provider.auth.source] if provider.auth.source else [],
            )


@rule("auth.expired", section=1, layer="config", stage=Stage.START, pi_source=[AUTH_STORAGE], explains=_SYMPTOMS)
def check_auth_expired(context: RuleContext) -> Iterator[RuleMatch]:
    """A request failed authentication while the stored OAuth token was expired."""
    for provider in context.bundle.providers.providers:
        auth = provider.auth
        if not auth or not auth.expired or (failure_events := _find_failure_events(context, provider)) is None:
            continue
        failed_at = [reply.time for _, reply in find_auth_failures(context, provider) if reply.time]
        if failed_at and max(failed_at) < (auth.expires or 0):
            continue
        override_note = (
            f" While it is stored, Pi does not use the key in {format_list(auth.overrides)}." if auth.overrides else ""
        )
        yield RuleMatch(
            f"The login for {provider.name} has expired, and Pi did not renew it",
            f"The token in auth.json has expired, and no refreshed token was stored.{override_note}",
            f"Run /logout and then /login for {provider.name}.",
            confidence="likely",
            cause="auth",
            events=failure_events,
            files=["auth.json"],
        )


@rule(
    "auth.locked",
    section=1,
    layer="config",
    stage=Stage.INSTALL,
    pi_source=[AUTH_STORAGE],
    explains=[*_SYMPTOMS, "config.locked"],
)
def check_auth_locked(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi found no key while auth.json, which contains it, was locked."""
    locks = [lock.file for lock in context.bundle.config.locks if lock.file.endswith("auth.json.lock")]
    stored = (
        provider
        for provider in context.bundle.providers.providers
        if provider.auth and provider.auth.source == "auth.json"
    )
    if (
        locks
        and (evidence := find_matching_errors(context, NO_KEY))
        and any(is_provider_selected(context, provider) for provider in stored)
    ):
        yield RuleMatch(
            "auth.json is locked, so Pi found no key",
            "The key is there. Another Pi holds the lock, or crashed while holding it.",
            "Start Pi processes one after another. If none is running, delete auth.json.lock.",
            confidence="likely",
            cause="auth",
            events=evidence.events,
            files=locks,
        )


@rule(
    "auth.malformed",
    section=1,
    layer="config",
    stage=Stage.INSTALL,
    pi_source=[AUTH_STORAGE],
    explains=[*_SYMPTOMS, "auth.none"],
)
def check_auth_malformed(context: RuleContext) -> Iterator[RuleMatch]:
    """A provider's entry in auth.json does not have the form that Pi reads."""
    for provider in context.bundle.providers.providers:
        # An extension can store entries of its own form.
        is_known = provider.built_in or provider.in_models_json
        if provider.has_malformed_auth and is_known and not has_provider_replied(context, provider):
            evidence = find_no_model_evidence(context)
            yield RuleMatch(
                f"The entry of {provider.name} in auth.json is malformed",
                "It has no valid `type` or no `key`, so Pi finds no credential in it.",
                f'Run /login, or write "{provider.name}": {{"type": "api_key", "key": "..."}}.',
                severity="error" if evidence else "warning",
                confidence="likely",
                cause="auth",
                events=evidence.events if evidence else [],
                files=["auth.json"],
            )


@rule(
    "auth.none",
    section=1,
    layer="config",
    stage=Stage.SETUP,
    pi_source=[AUTH_STORAGE],
    explains=["provider.none-available"],
)
def check_auth_none(context: RuleContext) -> Iterator[RuleMatch]:
    """No provider has a credential, or the default provider has none, and no request shows otherwise."""
    section, install = context.bundle.providers, context.bundle.install
    is_unreadable = any(file.rejected_by_pi for file in context.bundle.config.files)
    if section.status == "failed" or not install.pi or is_unreadable or has_provider_extension(context):
        return
    missing = [provider for provider in section.providers if provider.auth and provider.auth.type == "none"]
    with_models = (provider for provider in missing if provider.built_in or provider.model_count)
    default = next((provider for provider in with_models if provider.name == section.default_provider), None)
    if len(missing) == len(section.providers) and not context.replies:
        kind, title, effect = "any", "No provider has a credential", "Pi has no model to use or list."
    elif default and not has_request_to(context, default):
        kind, title = "default", f"The default provider {default.name} has no credential"
        effect = "Pi silently starts with a model of another provider."
    else:
        return
    keyless = [provider.name for provider in missing if provider.in_models_json]
    empty_list = find_empty_model_list(context) if kind == "any" else None
    yield RuleMatch(
        title,
        f"Neither auth.json, models.json nor the environment of this collection has a key or login. {effect}"
        + describe_agent_directory(context),
        f"Add apiKey to {format_list(keyless)} in models.json. A local server accepts any value."
        if keyless
        else "Run /login, or set the provider's key variable. A host can use another agent directory or environment.",
        severity="error" if empty_list else "warning",
        confidence="likely",
        cause="auth",
        events=empty_list.events if empty_list else [],
        files=["auth.json"],
        signature=[kind],
    )
