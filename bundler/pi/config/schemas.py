"""Validation of a configuration file against the JSON Schema that the installed Pi ships for it."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bundler.cache import read_cached, write_cached
from bundler.limits import MAX_FULLY_VALIDATED_CHARS, MAX_SCHEMA_VIOLATIONS
from bundler.pi.json_values import as_list, as_object
from bundler.pi.jsonfile import read_text
from bundler.pi.layout import Layout
from bundler.text import find_similar_name

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

    from bundler.model.config import ViolationKind


_TYPE_NAMES = {"array": "an array", "object": "an object", "integer": "an integer", "null": "null"}
_BOUNDS = {"minimum": "at least", "exclusiveMinimum": "greater than", "maximum": "at most"}
_NO_BOUND = 2**53 - 1  # the schemas limit integers to the range of JavaScript
# Names that other tools use for fields of models.json.
_MODEL_FIELD_SYNONYMS = {
    "contextLength": "contextWindow",
    "context_length": "contextWindow",
    "maxOutputTokens": "maxTokens",
    "url": "baseUrl",
    "vision": "input",
}


class RawViolation(NamedTuple):
    kind: ViolationKind
    path: tuple[str | int, ...]
    """Location in the file, which can contain the user's keys."""
    field: str
    """`path` joined with dots, with `*` for each key that the schema does not define."""
    expected: str | None
    """The required form, or for an unknown field the most similar valid name. Taken from the schema only."""

    @property
    def user_key(self) -> str | None:
        """The name of the provider or MCP server that contains the field."""
        return str(self.path[1]) if len(self.path) > 1 and self.path[0] in ("providers", "mcpServers") else None


def validate_config(path: Path, text: str, value: object, layout: Layout) -> list[RawViolation] | None:
    """Return the violations in `value`, parsed from `text`, or None if `layout` has no usable schema for `path`.

    A clean result is cached by content, which saves the import of the validator.
    """
    if not layout.package_dir:
        return None
    schema_text = read_text(layout.package_dir / "schemas" / f"{path.stem}.schema.json")
    if not schema_text:
        return None
    cache_name, cache_key = f"schema {path}", (schema_text, text)
    if (value == {} and path.name != "models.json") or read_cached(cache_name, cache_key, bool):
        return []
    violations = _find_violations(value, schema_text, only_first=len(text) > MAX_FULLY_VALIDATED_CHARS)
    if violations == []:
        write_cached(cache_name, cache_key, True)
    return violations


def _find_violations(value: object, schema_text: str, *, only_first: bool) -> list[RawViolation] | None:
    from jsonschema_rs import Draft202012Validator

    try:
        schema = json.loads(schema_text)
        validator = Draft202012Validator(schema, offline=True)  # by default, a remote `$ref` is downloaded
        errors = _iter_first_error(validator, value) if only_first else validator.iter_errors(value)
        builder = _ViolationBuilder(schema)
        violations = chain(builder.convert_errors(errors), builder.find_misspelled_fields(value))
        return list(dict.fromkeys(islice(violations, MAX_SCHEMA_VIOLATIONS)))
    except ValueError, LookupError, RecursionError:
        return None


def _iter_first_error(validator: Validator, value: object) -> Iterator[ValidationError]:
    """Yield the first error of `value`, if any. `iter_errors` builds every error before it yields one."""
    from jsonschema_rs import ValidationError

    try:
        validator.validate(value)
    except ValidationError as error:
        yield error


class _ViolationBuilder:
    """Converts validation errors, whose messages quote the user's values, to violations that quote only the schema."""

    def __init__(self, schema: dict[str, Any]) -> None:
        self._schema = schema
        self._definitions = as_object(as_object(schema).get("$defs"))
        self._property_names = set(_iter_property_names(schema))
        self._similar_properties = _MODEL_FIELD_SYNONYMS | dict.fromkeys(self._property_names)

    def convert_errors(self, errors: Iterable[ValidationError]) -> Iterator[RawViolation]:
        for error in errors:
            path = tuple(error.instance_path)
            schema = self._get_failed_schema(error)
            properties = as_object(as_object(schema).get("properties"))
            if branch := _select_branch(error):
                yield from self.convert_errors(branch)
            elif error.kind.name == "required":
                name = error.kind.value
                yield self._build_violation("missing", (*path, name), self._describe_schema(properties.get(name)))
            elif error.kind.name == "additionalProperties":
                for name in error.kind.value:
                    yield self._build_violation("unknown", (*path, name), find_similar_name(name, properties))
            else:
                yield self._build_violation("invalid", path, self._describe_schema(schema))

    def find_misspelled_fields(self, value: object) -> Iterator[RawViolation]:
        """The schema of models.json allows any extra field, so Pi accepts `baseURL` and then ignores it."""
        compat_flags = as_object(as_object(self._definitions.get("ProviderCompat")).get("properties"))
        for provider_name, provider in as_object(as_object(value).get("providers") if compat_flags else None).items():
            path: tuple[str | int, ...] = ("providers", provider_name)
            models = enumerate(as_list(as_object(provider).get("models")))
            for location, entry in [(path, provider), *(((*path, "models", index), model) for index, model in models)]:
                for name in as_object(entry):
                    if name in compat_flags:
                        yield self._build_violation("unknown", (*location, name), f"compat.{name}")
                    elif (similar := self._find_similar_property(name)) and similar not in as_object(entry):
                        yield self._build_violation("unknown", (*location, name), similar)
                for name in as_object(as_object(entry).get("compat")):
                    if similar := self._find_similar_property(name):
                        yield self._build_violation("unknown", (*location, "compat", name), similar)

    def _get_failed_schema(self, error: ValidationError) -> object:
        """Return the schema node that contains the keyword that `error` reports."""
        node: Any = self._schema
        for key in error.schema_path[:-1]:
            node = node[key]
        return node

    def _find_similar_property(self, name: str) -> str | None:
        if name not in self._similar_properties:
            self._similar_properties[name] = find_similar_name(name, sorted(self._property_names), 0.9)
        return self._similar_properties[name]

    def _build_violation(self, kind: ViolationKind, path: tuple[str | int, ...], expected: str | None) -> RawViolation:
        parts = [str(part) if isinstance(part, int) or part in self._property_names else "*" for part in path]
        return RawViolation(kind, path, ".".join(parts) or "root", expected)

    def _describe_schema(self, node: object) -> str:
        """Return the values that the schema `node` accepts, as a noun phrase."""
        schema = as_object(node)
        if "$ref" in schema:
            return self._describe_schema(self._definitions.get(schema["$ref"].rpartition("/")[2]))
        if "const" in schema or "enum" in schema:
            return " or ".join(map(json.dumps, schema.get("enum") or [schema["const"]]))
        if "anyOf" in schema:
            return " or ".join(dict.fromkeys(map(self._describe_schema, schema["anyOf"])))
        type_name = str(schema.get("type", "value"))
        if type_name == "string" and "pattern" in schema:
            first_sentence = schema.get("description", "").partition(". ")[0].rstrip(".")
            return f"a string ({first_sentence or 'matching ' + schema['pattern']})"
        if type_name == "string" and schema.get("minLength"):
            return "a non-empty string"
        bounds = [f"{text} {schema[key]}" for key, text in _BOUNDS.items() if schema.get(key, _NO_BOUND) < _NO_BOUND]
        return _TYPE_NAMES.get(type_name, f"a {type_name}") + (f" ({', '.join(bounds)})" if bounds else "")


def _select_branch(error: ValidationError) -> list[ValidationError]:
    """Return the errors of the `anyOf` alternative that an object or array was meant to match, if there is one."""
    if error.kind.name != "anyOf" or not isinstance(error.instance, dict | list):
        return []
    path = error.instance_path

    def has_other_type(branch: list[ValidationError]) -> bool:
        return any(child.instance_path == path and child.kind.name in ("type", "const") for child in branch)

    def get_distance(branch: list[ValidationError]) -> tuple[bool, int, int]:
        has_other_tag = any(child.instance_path == [*path, "type"] for child in branch)
        # An alternative that does not define the instance's fields would hide the errors in their values.
        unknown = (
            child for child in branch if child.instance_path == path and child.kind.name == "additionalProperties"
        )
        return has_other_tag, sum(len(child.kind.value) for child in unknown), len(branch)

    branches: list[list[ValidationError]] = error.kind.value
    return min((branch for branch in branches if not has_other_type(branch)), key=get_distance, default=[])


def _iter_property_names(node: object) -> Iterator[str]:
    if isinstance(node, dict):
        yield from as_object(node.get("properties"))
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _iter_property_names(child)
