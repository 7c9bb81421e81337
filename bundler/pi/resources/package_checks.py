"""Problems of an installed package that Pi does not report."""

import os
import re
from collections.abc import Iterable, Iterator

from bundler.cache import load_cached
from bundler.model.resources import VERSION_RANGE_PATTERN, RequirementTarget, UnmetRequirement
from bundler.pi.install.package import parse_version_numbers
from bundler.pi.json_values import as_object, as_text
from bundler.pi.resources.packages import DiscoveredPackage, satisfies_range
from bundler.pi.resources.search_roots import DiscoveredResource

# These libraries are released together and share Pi's version number.
_PI_LIBRARY = r"@(?:earendil-works|mariozechner)/pi-(?:coding-agent|ai|tui|agent-core)"


def find_unmet_requirements(
    package: DiscoveredPackage, pi_version: str | None, node_version: str | None
) -> Iterator[UnmetRequirement]:
    """Yield the first range of `package` that excludes `pi_version`, and its range that excludes `node_version`."""
    manifest = package.package_json
    engines, peer_options = as_object(manifest.get("engines")), as_object(manifest.get("peerDependenciesMeta"))
    pi_ranges = [(engines.get("pi"), False)] + [
        (version_range, as_object(peer_options.get(name)).get("optional") is True)
        for name, version_range in as_object(manifest.get("peerDependencies")).items()
        if re.fullmatch(_PI_LIBRARY, name)
    ]
    for version_range, is_optional in sorted(pi_ranges, key=lambda pair: pair[1]):
        if unmet := _check_range("pi", as_text(version_range), pi_version):
            yield unmet.replace(is_optional=is_optional)
            break
    if unmet := _check_range("node", as_text(engines.get("node")), node_version):
        yield unmet


def is_empty_package(package: DiscoveredPackage, resources: Iterable[DiscoveredResource]) -> bool:
    """Whether `package` is installed and provides nothing. `resources` are all discovered extensions and skills."""
    if package.problem or package.filters is not None or not package.settings.trusted:
        return False
    if any(item.search_root.package is package and item.skip in (None, "disabled") for item in resources):
        return False
    manifest = as_object(package.package_json.get("pi"))
    return not any(
        manifest.get(kind) or os.path.isdir(os.path.join(package.path, kind)) for kind in ("prompts", "themes")
    )


def _check_range(target: RequirementTarget, version_range: str, installed: str | None) -> UnmetRequirement | None:
    bounds = re.findall(r"[0-9]+(?:\.[0-9]+)*", version_range)
    if not installed or not bounds or not re.fullmatch(VERSION_RANGE_PATTERN, version_range):
        return None
    release = installed.partition("-")[0]  # npm would exclude a pre-release from every range
    # The cache avoids importing the range parser.
    if load_cached(f"range {target} {version_range}", release, bool, lambda: satisfies_range(release, version_range)):
        return None
    lowest = min(parse_version_numbers(bound) or () for bound in bounds)
    is_too_old = not version_range.startswith("<") and (parse_version_numbers(release) or ()) < lowest
    return UnmetRequirement(target=target, range=version_range, installed=installed, is_too_old=is_too_old)
