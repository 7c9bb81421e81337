"""Parsing of Pi's credential templates: `!command`, or text with `$NAME` and `${NAME}`. No command is executed."""

import re
from collections.abc import Mapping

_REFERENCE = r"(?a)\$[$!]|\$\{([A-Za-z_]\w*)\}|\$([A-Za-z_]\w*)"
_CREDENTIAL_SUFFIXES = ("_KEY", "_TOKEN", "_SECRET", "_APIKEY")


def is_command(template: str) -> bool:
    """Whether Pi executes `template` as a shell command."""
    return template.startswith("!")


def list_variables(template: str) -> list[str]:
    """Return the names of the environment variables that `template` references."""
    if is_command(template):
        return []
    return [braced or bare for braced, bare in re.findall(_REFERENCE, template) if braced or bare]


def expand_template(template: str, environ: Mapping[str, str]) -> str:
    """Substitute the variables of `environ` into `template`. An unset variable becomes an empty string."""

    def resolve_reference(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        return environ.get(name, "") if name else match[0][1]

    return re.sub(_REFERENCE, resolve_reference, template)


def is_plain_reference(template: str) -> bool:
    """Whether `template` is unambiguously a variable reference, and not a password that contains `$`."""
    return bool(re.fullmatch(r"(?:[A-Za-z]{3,6} )?\$(?:\{[A-Za-z_]\w*\}|[A-Z]+[0-9]?(?:_[A-Z0-9]{1,12})+)", template))


def is_variable_name(template: str, environ: Mapping[str, str]) -> bool:
    """Whether `template` looks like a variable name without its `$` prefix: one in `environ`, or a credential's."""
    if not re.fullmatch(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+", template):
        return False
    return template in environ or template.endswith(_CREDENTIAL_SUFFIXES)
