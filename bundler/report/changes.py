"""Compare the versions, settings and resources of two bundles."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from typing import Literal, NamedTuple

from bundler.model.bundle import Bundle
from bundler.model.config import Setting
from bundler.model.core import Model
from bundler.report.view.details import get_item_name
from bundler.report.view.fields import describe_fields, format_label, format_setting_value, format_value, join_nonempty
from redaction import ALIAS_PATTERN

# These fields differ between any two collections, even with the same configuration.
_VOLATILE_FIELDS = ("status", "failure", "memory_free_bytes", "disk_free_bytes", "pi_processes", "cwd", "rows")


class Change(NamedTuple):
    """One difference. The field names are the keys of `diff --json`."""

    area: str
    name: str
    change: Literal["added", "removed", "changed"]
    field: str | None
    good: str | None
    bad: str | None


class Comparison(NamedTuple):
    changes: list[Change]
    not_compared: list[str]
    """The areas whose collector failed in either bundle."""


class _ComparedItem(NamedTuple):
    name: str
    summary: str
    fields: dict[str, str]


def compare_bundles(good: Bundle, bad: Bundle) -> Comparison:
    """Return the differences between `good`, where Pi worked, and `bad`, where it failed."""
    comparison = Comparison([], [])
    for area, (section, list_items) in _AREAS.items():
        if any(getattr(bundle, section).status == "failed" for bundle in (good, bad)):
            comparison.not_compared.append(area)
        else:
            comparison.changes.extend(_iter_area_changes(area, list_items(good), list_items(bad)))
    return comparison


def _iter_area_changes(area: str, good: Iterable[_ComparedItem], bad: Iterable[_ComparedItem]) -> Iterator[Change]:
    before, after = _group_by_name(good), _group_by_name(bad)
    for name in before | after:
        for old, new in zip_longest(
            _find_unmatched_items(before[name], after[name]), _find_unmatched_items(after[name], before[name])
        ):
            if old is None:
                yield Change(area, new.name, "added", None, None, new.summary)
            elif new is None:
                yield Change(area, old.name, "removed", None, old.summary, None)
            else:
                yield from _iter_field_changes(area, old, new)


def _iter_field_changes(area: str, old: _ComparedItem, new: _ComparedItem) -> Iterator[Change]:
    for field in old.fields | new.fields:
        old_value, new_value = old.fields.get(field), new.fields.get(field)
        if _normalize_aliases(old_value or "") != _normalize_aliases(new_value or ""):
            yield Change(area, new.name, "changed", field or None, old_value, new_value)


def _group_by_name(items: Iterable[_ComparedItem]) -> dict[str, list[_ComparedItem]]:
    items_by_name = defaultdict(list)
    for item in items:
        items_by_name[_normalize_aliases(item.name)].append(item)
    return items_by_name


def _find_unmatched_items(items: list[_ComparedItem], others: list[_ComparedItem]) -> list[_ComparedItem]:
    """Return the `items` that have no equal in `others`. Several items can share a name, so each matches once."""
    items_by_identity = defaultdict(list)
    for item in items:
        items_by_identity[_get_identity_key(item)].append(item)
    for other in others:
        if duplicates := items_by_identity.get(_get_identity_key(other)):
            duplicates.pop()
    return [item for duplicates in items_by_identity.values() for item in duplicates]


def _get_identity_key(item: _ComparedItem) -> str:
    return _normalize_aliases(repr(sorted(item.fields.items())))


def _normalize_aliases(text: str) -> str:
    """Replace each alias in `text` with `[]`, since alias numbers are unrelated between bundles."""
    return re.sub(ALIAS_PATTERN, "[]", text)


def _build_item(name: str, model: Model, *skipped: str) -> _ComparedItem:
    skipped = (*skipped, *_VOLATILE_FIELDS)
    return _ComparedItem(name, join_nonempty(*describe_fields(model, *skipped)), dict(_flatten_fields(model, skipped)))


def _flatten_fields(model: Model, skipped: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    for name, value in vars(model).items():
        if name in skipped or value is None or value == ():
            continue
        if isinstance(value, Model):
            yield from (
                (f"{format_label(name)} {inner}", text) for inner, text in _flatten_fields(value, _VOLATILE_FIELDS)
            )
        elif isinstance(value, tuple) and isinstance(value[0], Setting):
            yield from ((f"{format_label(name)} {flag.key}", format_setting_value(flag)) for flag in value)
        else:
            yield format_label(name), format_value(name, value)


def _build_scalar_items(values: Iterable[tuple[str, object]]) -> list[_ComparedItem]:
    return [_ComparedItem(name, str(value), {"": str(value)}) for name, value in values if value]


def _iter_named_items(items: Iterable[Model], *skipped: str) -> Iterator[_ComparedItem]:
    for item in items:
        field, name = get_item_name(item)
        yield _build_item(name, item, field, *skipped)


def _iter_version_items(bundle: Bundle) -> Iterator[_ComparedItem]:
    install = bundle.install
    for name, part in [("Pi", install.pi), ("Runtime", install.runtime), ("Host app", bundle.report.app)]:
        if part:
            yield _build_item(name, part, "path")
    yield from (_build_item("Other install", other, "path") for other in install.others)


def _iter_setting_items(bundle: Bundle) -> Iterator[_ComparedItem]:
    config = bundle.config
    for setting in config.settings:
        name = setting.key if setting.scope == "user" else f"{setting.key} ({setting.scope})"
        yield from _build_scalar_items([(name, format_setting_value(setting))])
    yield from _build_scalar_items((f"${name}", "set") for name in config.variables_set)
    yield from _iter_named_items(config.files)


def _iter_model_items(bundle: Bundle) -> Iterator[_ComparedItem]:
    providers = bundle.providers
    default = join_nonempty(providers.default_provider, providers.default_model, separator="/")
    yield from _build_scalar_items(
        [("Model in use", join_nonempty(*bundle.get_active_model(), separator="/")), ("Default model", default)]
    )
    yield from _iter_named_items(providers.providers, "models")
    for provider in providers.providers:
        yield from (_build_item(f"{provider.name}/{model.id}", model, "id") for model in provider.models)


_AREAS: dict[str, tuple[str, Callable[[Bundle], Iterable[_ComparedItem]]]] = {
    "versions": ("install", _iter_version_items),
    "system": ("system", lambda bundle: [_build_item("Machine", bundle.system)]),
    "project": ("project", lambda bundle: [_build_item("Project", bundle.project)]),
    "settings": ("config", _iter_setting_items),
    "models": ("providers", _iter_model_items),
    "packages": ("resources", lambda bundle: _iter_named_items(bundle.resources.packages)),
    "extensions": ("resources", lambda bundle: _iter_named_items(bundle.resources.extensions)),
    "skills": ("resources", lambda bundle: _iter_named_items(bundle.resources.skills)),
    "mcp": ("mcp", lambda bundle: _iter_named_items(bundle.mcp.servers)),
}
