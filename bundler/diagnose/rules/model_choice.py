"""Section 1: Pi could not resolve a model or a credential."""

import re
from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.evidence import NO_KEY_FOUND, UNKNOWN_MODEL, is_provider_selected
from bundler.diagnose.pi_sources import MODEL_RESOLVER
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.faults import ErrorText

_SYMPTOMS = ["worker.exited", "worker.bad-exit", "rpc.unanswered"]


@rule(
    "model.no-key",
    section=1,
    layer="config",
    stage=Stage.START,
    explains=_SYMPTOMS,
    pi_source=["coding-agent/src/core/model-registry.ts"],
)
def check_model_no_key(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi found no credential for the model's provider and sent no request."""
    if startup_errors := _find_startup_errors(context, NO_KEY_FOUND):
        yield _build_match(
            context,
            startup_errors,
            RuleMatch(
                "Pi has no usable key for the provider",
                "Pi says the same when it cannot read auth.json or models.json, or cannot refresh a login.",
                "Run /login, or set the provider's key variable in the environment that starts Pi. "
                "If a key is already stored, look at the findings on config files and locks.",
                cause="auth",
                confidence="likely" if _has_any_credential(context) else "certain",
            ),
        )


@rule(
    "model.unknown",
    section=1,
    layer="config",
    stage=Stage.START,
    explains=_SYMPTOMS,
    pi_source=[MODEL_RESOLVER],
)
def check_model_unknown(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi does not recognize the requested model or provider."""
    if not (errors := _find_startup_errors(context, UNKNOWN_MODEL)):
        return
    message = errors[-1][1].message
    match = RuleMatch(
        "Pi does not know the model that was asked for",
        "No request was sent with it.",
        "Pick a provider/model from pi --list-models. A custom model must be in models.json, "
        "or come from an extension that loads.",
        cause="model-not-found",
        signature=["provider"] if message.startswith("Unknown provider") else [],
    )
    provider_name, _, model_id = message.removeprefix("Model not found: ").partition("/")
    if (model := context.get_model(provider_name, model_id)) and model.source:
        match = match._replace(
            detail="The model exists, but set_model accepts only those that had a credential when Pi last loaded them.",
            next_step=f"Check that {provider_name} has a credential. Restart Pi after a change to models.json.",
        )
    yield _build_match(context, errors, match)


def _has_any_credential(context: RuleContext) -> bool:
    """With a credential configured, Pi's message can have another cause than a missing key."""
    providers = context.bundle.providers.providers
    return any(
        provider.in_rejected_file or (provider.auth and provider.auth.type != "none")
        for provider in providers
        if is_provider_selected(context, provider)
    )


def _find_startup_errors(context: RuleContext, pattern: str) -> list[tuple[int | None, ErrorText]]:
    """Return the errors that match `pattern`, each with its timeline index, or None if it came from stderr."""
    errors: list[tuple[int | None, ErrorText | None]] = [
        (index, response.error) for index, response in context.responses
    ]
    errors += [(None, fault.error) for fault in context.bundle.faults.faults if fault.kind != "warning"]
    return [(index, error) for index, error in errors if error and re.match(pattern, error.message)]


def _build_match(
    context: RuleContext, startup_errors: list[tuple[int | None, ErrorText]], template: RuleMatch
) -> RuleMatch:
    index, error = startup_errors[-1]
    recovered = (
        context.bundle.faults.exit_code == 0 and context.has_reply_after(-1)
        if index is None
        else context.has_reply_after(index)
    )
    first_line = error.message.partition("\n")[0].rstrip(".")
    return template._replace(
        detail=f'Pi reported: "{first_line}". {template.detail}',
        severity="info" if recovered else "error",
        events=[index for index, _ in startup_errors if index is not None],
    )
