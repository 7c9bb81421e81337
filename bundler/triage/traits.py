"""Extract the traits by which groups of bundles are compared."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bundler.limits import MAX_TRAITS
from bundler.model.bundle import Bundle
from redaction import ALIAS_PATTERN

_ALIAS = re.compile(ALIAS_PATTERN)


class Trait(NamedTuple):
    kind: str
    value: str


def extract_traits(bundle: Bundle) -> list[Trait]:
    """Return the traits of `bundle`. A value that contains an alias is omitted, as aliases are unrelated between
    bundles.
    """
    traits = (Trait(kind, value) for kind, value in _iter_trait_values(bundle) if value and not _ALIAS.search(value))
    return list(dict.fromkeys(traits))[:MAX_TRAITS]


def _iter_trait_values(bundle: Bundle) -> Iterator[tuple[str, str | None]]:
    install, system = bundle.install, bundle.system
    if install.pi:
        yield "pi", install.pi.version
        yield "install", None if install.pi.method == "unknown" else install.pi.method
    if install.runtime:
        major = (install.runtime.version or "").partition(".")[0]
        yield "runtime", f"{install.runtime.name} {major}".strip()
    yield "system", "wsl" if system.wsl else system.os
    yield "architecture", system.architecture
    if app := bundle.report.app:
        yield "app", _format_name_and_version(app.name, app.version)
    yield from zip(("provider", "model"), bundle.get_active_model(), strict=True)
    for extension in bundle.resources.extensions:
        if extension.enabled:
            yield "extension", extension.name
    for package in bundle.resources.packages:
        if package.enabled:
            yield "package", _format_name_and_version(package.name, package.version)


def _format_name_and_version(name: str, version: str | None) -> str:
    return f"{name}@{version}" if version else name
