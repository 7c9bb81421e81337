"""Find the private values in Pi's configuration files, including files that Pi cannot parse."""

import re
from collections.abc import Iterator, Mapping

from bundler.limits import MAX_JSON_DEPTH
from bundler.pi.config import templates
from bundler.pi.config.credentials import KEY_VARIABLES
from bundler.pi.config.files import PiConfig, RawConfigFile
from bundler.pi.jsonfile import has_duplicate_key, iter_key_value_strings
from bundler.privacy.known import values as known_values
from bundler.privacy.known.environment import iter_variable_values
from bundler.privacy.known.identity import iter_directory_values, iter_repository_values
from redaction import Known

_CREDENTIAL_FIELDS = ("access", "refresh")
_ACCOUNT_FIELDS = ("accountid", "projectid", "orgid", "email", "client_id", "clientid", "trackingid", "deviceid")
_COMMAND_FIELDS = ("shellcommandprefix", "externaleditor", "command")
_ARGUMENT_FIELDS = ("args", "npmcommand", "selfupdatecommand")
_URL_FIELDS = ("baseurl", "url", "httpproxy", "enterpriseurl")
_NAME_FIELDS = ("id", "name", "api", "type", "provider", "model", "defaultmodel", "defaultprovider", "enabledmodels")
_PUBLIC_HEADERS = ("accept", "anthropic-beta", "anthropic-version", "content-type", "openai-beta", "user-agent")


def iter_config_values(config: PiConfig, environ: Mapping[str, str]) -> Iterator[Known]:
    """Yield the private values in `config`. `environ` resolves the variables that it references."""
    for file in config.files:
        if file is config.trust:
            yield from (known for directory in file.data for known in iter_directory_values(directory, with_name=False))
            continue
        yield from known_values.iter_random_words(file.text)
        stores_credentials = file is config.auth or file is config.mcp_auth
        for parent, key, value in _iter_fields(file):
            yield from _iter_field_values(parent, key, value, environ)
            if stores_credentials and isinstance(value, str) and _is_credential_component(parent, key, value):
                yield from known_values.iter_secret_values(value)


def _iter_fields(file: RawConfigFile) -> Iterator[tuple[str, str, str | list[str]]]:
    """Yield (parent key, key, value) for each string in `file`, including comments and duplicate keys."""
    yield from _walk_json(file.data, "", "", 0)
    if file.problem or has_duplicate_key(file.text):
        yield from (("", key, value) for key, value in iter_key_value_strings(file.text))


def _walk_json(value: object, parent: str, key: str, depth: int) -> Iterator[tuple[str, str, str | list[str]]]:
    if isinstance(value, str):
        yield parent, key, value
    elif type(value) is int and (parent in ("env", "headers") or known_values.is_sensitive(key)):
        yield parent, key, str(value)
    elif depth > MAX_JSON_DEPTH:
        return
    elif isinstance(value, dict):
        for inner, item in value.items():
            yield from _walk_json(item, key, inner, depth + 1)
    elif isinstance(value, list) and key.lower() in _ARGUMENT_FIELDS:
        yield parent, key, [str(item) for item in value if isinstance(item, str | int)]
    elif isinstance(value, list):
        for item in value:
            yield from _walk_json(item, parent, key, depth + 1)


def _iter_field_values(parent: str, key: str, value: str | list[str], environ: Mapping[str, str]) -> Iterator[Known]:
    field = key.lower()
    if isinstance(value, list):
        yield from known_values.iter_argument_values(value)
    elif parent == "headers" and field in _PUBLIC_HEADERS:
        return
    elif _is_credential(key, value) or (
        parent in ("headers", "env") and (value[:1] in "!$" or known_values.is_opaque(value))
    ):
        yield from _iter_template_values(value, environ)
    elif parent in ("headers", "env"):
        yield from iter_variable_values(key, templates.expand_template(value, environ))
    elif field in _COMMAND_FIELDS or field in _ARGUMENT_FIELDS:
        yield from known_values.iter_command_values(value)
    elif field in ("packages", "source"):
        yield from iter_repository_values(value)
    elif field in _URL_FIELDS:
        yield from known_values.iter_url_values(value)
    elif field in _ACCOUNT_FIELDS:
        yield from known_values.iter_assignment_values("", value)
    elif (
        not parent and field not in _NAME_FIELDS and re.fullmatch(r"[\w+=.-]+", value) and known_values.is_opaque(value)
    ):
        yield from known_values.iter_secret_values(value)
    else:
        yield from known_values.iter_embedded_url_values(value)


def _iter_template_values(template: str, environ: Mapping[str, str]) -> Iterator[Known]:
    if templates.is_command(template):
        yield from known_values.iter_command_values(template[1:])
        yield from known_values.iter_assignment_values("", template[1:])  # Pi's error quotes the whole command
    elif templates.is_variable_name(template, environ) and _is_known_variable_name(template, environ):
        yield from known_values.iter_secret_values(environ.get(template, ""))
    else:
        for name in templates.list_variables(template):
            if name not in ("HOME", "USER", "PWD", "PATH"):
                yield from known_values.iter_secret_values(environ.get(name, ""))
        if not templates.is_plain_reference(template):
            yield from known_values.iter_secret_values(template)
            yield from known_values.iter_secret_values(templates.expand_template(template, environ))


def _is_known_variable_name(value: str, environ: Mapping[str, str]) -> bool:
    return value in environ or any(value in names for names in KEY_VARIABLES.values())


def _is_credential(key: str, value: str) -> bool:
    return key in _CREDENTIAL_FIELDS or known_values.is_secret_assignment(key, value)


def _is_credential_component(parent: str, key: str, value: str) -> bool:
    """Detect a credential under an extension's own field, or written as `"provider": "key"`."""
    if _is_credential(key, value) or parent == "env" or key.lower() in (*_NAME_FIELDS, "scope") or "://" in value:
        return False
    return known_values.is_opaque(value) or (not parent and known_values.is_distinctive(value))
