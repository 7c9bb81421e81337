"""Describe the type and source of a provider's credential, without its value."""

import time
from collections.abc import Iterable, Mapping, Sequence

from bundler.model.base import parse_time
from bundler.model.config import Auth
from bundler.pi.config import templates
from bundler.pi.config.credentials import RawCredential
from bundler.privacy.scrubber import Scrubber
from redaction import Redacted


def describe_auth(credentials: Sequence[RawCredential], environ: Mapping[str, str], scrubber: Scrubber) -> Auth:
    """Describe the first of `credentials`, which is the one that Pi uses. `environ` resolves variable names.

    `scrubber` redacts them.
    """
    if not credentials:
        return Auth(type="none")
    active, *overridden = credentials
    expires = parse_time(active.expires)
    auth = Auth(
        type=active.type,
        source=active.source,
        variable=scrubber.redact_optional_name(active.variable),
        expired=None if expires is None else expires <= time.time() * 1000,
        expires=expires,
        refreshable=active.refreshable,
        overrides=tuple(dict.fromkeys(other.source for other in overridden if other.source != active.source)),
    )
    template = active.template
    if template is None:
        return auth
    if templates.is_command(template):
        return auth.replace(form="command")
    if names := templates.list_variables(template):
        return auth.replace(form="variable", variable=_redact_variable_name(names[0], template, scrubber))
    if templates.is_variable_name(template, environ):
        # If it may be a literal key, it is a known secret and the redactor replaces it.
        return auth.replace(form="bare-variable-name", variable=scrubber.redact_name(template))
    return auth.replace(form="literal")


def find_unset_variables(
    values: Iterable[object], environ: Mapping[str, str], scrubber: Scrubber
) -> tuple[Redacted, ...]:
    """Return the variables that `values` reference and that are unset or empty in `environ`, redacted by `scrubber`."""
    names = (
        _redact_variable_name(name, template, scrubber)
        for template in values
        if isinstance(template, str)
        for name in templates.list_variables(template)
        if not environ.get(name)
    )
    return tuple(dict.fromkeys(names))


def _redact_variable_name(name: str, template: str, scrubber: Scrubber) -> Redacted:
    """Redact `name`. If `template` is a literal key that contains `$`, `name` is part of that secret."""
    return scrubber.redact_name(name) if templates.is_plain_reference(template) else scrubber.get_alias("secret", name)
