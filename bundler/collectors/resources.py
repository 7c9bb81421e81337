"""Collect every package, extension and skill, with its source and whether Pi loads it."""

import os
from typing import TYPE_CHECKING

from bundler.collectors.context import Context
from bundler.limits import MAX_RESOURCES
from bundler.model.machine import Install
from bundler.model.resources import Resources
from bundler.pi.layout import Layout
from bundler.pi.resources.discovery import ResourceDiscovery
from bundler.pi.resources.search_roots import DiscoveredResource

if TYPE_CHECKING:
    from bundler.pi.resources.skills import DiscoveredSkill


def collect_resources(context: Context, install: Install | None = None) -> Resources:
    """Build the `resources` section from `context`. Package requirements are checked against `install`."""
    discovery = ResourceDiscovery(context.layout, context.config, trusted=context.is_trusted)
    packages, extensions = discovery.packages, discovery.find_resources("extensions")
    skills = _discover_skills(discovery, context.layout)
    if not (packages or extensions or skills):
        return Resources(status="empty")
    from bundler.collectors.resource_describer import ResourceDescriber
    from bundler.pi.resources.package_checks import is_empty_package

    context.error_reader.add_code_paths(map(_get_code_path, extensions[:MAX_RESOURCES]))
    is_truncated = discovery.scanner.truncated or max(len(packages), len(extensions), len(skills)) > MAX_RESOURCES
    describer = ResourceDescriber(context.scrubber, context.layout, extensions)
    resources = [*extensions, *(skill.found for skill in skills)]
    node_version = install.runtime.version if install and install.runtime and install.runtime.name == "node" else None
    return Resources(
        status="partial" if is_truncated else "ok",
        packages=tuple(
            describer.describe_package(
                package, node_version, is_empty=not is_truncated and is_empty_package(package, resources)
            )
            for package in packages[:MAX_RESOURCES]
        ),
        extensions=tuple(map(describer.describe_extension, extensions[:MAX_RESOURCES])),
        skills=tuple(map(describer.describe_skill, skills[:MAX_RESOURCES])),
    )


def _discover_skills(discovery: ResourceDiscovery, layout: Layout) -> list[DiscoveredSkill]:
    if not (files := discovery.find_resources("skills")):
        return []
    from bundler.pi.resources.skills import load_skills  # loads PyYAML

    return load_skills(files, layout)


def _get_code_path(extension: DiscoveredResource) -> str:
    """Return the directory that contains all the code of `extension`, or its file if it has no directory."""
    if (package := extension.search_root.package) and package.path:
        return str(package.path)
    directory, name = os.path.split(extension.path)
    return directory if name.startswith("index.") else extension.path
