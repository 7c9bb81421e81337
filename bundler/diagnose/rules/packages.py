"""Section 9: installed packages and extensions that do not fit this Pi, or each other."""

from collections import defaultdict
from collections.abc import Iterator

from bundler.diagnose.context import BUILT_IN_TOOLS, RuleContext
from bundler.diagnose.error_format import strip_alias_numbers
from bundler.diagnose.evidence import has_pi_started
from bundler.diagnose.extensions import format_extension, format_requirement, get_enabled_extensions
from bundler.diagnose.pi_sources import AGENT_SESSION, EXTENSION_LOADER, PACKAGE_MANAGER
from bundler.diagnose.resource_use import escalate_for_missing_tools
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.limits import MAX_FINDINGS
from bundler.model.resources import Extension
from bundler.text import format_list


@rule("package.requirement-unmet", section=9, layer="extension", stage=Stage.SETUP, pi_source=[PACKAGE_MANAGER])
def check_package_requirement_unmet(context: RuleContext) -> Iterator[RuleMatch]:
    """The installed Pi or Node is outside a package's `peerDependencies` or `engines` range."""
    packages = [package for package in context.bundle.resources.packages if package.enabled]
    requirements = [(package, unmet) for package in packages for unmet in package.unmet_requirements]
    for package, unmet in requirements[:MAX_FINDINGS]:
        target = unmet.target.capitalize()
        # Authors rarely widen a range for each Pi release, so a newer Pi usually works.
        is_blocking = unmet.is_too_old and not unmet.is_optional
        yield RuleMatch(
            f"{package.name} {format_requirement(unmet)}",
            f"Its package.json declares this under {'engines' if unmet.target == 'node' else 'peerDependencies'}. "
            "Pi loads the package without checking the range.",
            f"Update {target}, or pin a release of {package.name} that supports {unmet.installed}."
            if unmet.is_too_old
            else f"If {package.name} misbehaves, update it, or use a version of {target} in that range.",
            severity="warning" if is_blocking or (context.bundle.faults.faults and not unmet.is_optional) else "info",
            files=[package.name],
            signature=[strip_alias_numbers(package.name), unmet.target],
        )


@rule(
    "package.empty",
    section=9,
    layer="extension",
    stage=Stage.SETUP,
    pi_source=[PACKAGE_MANAGER],
    explains=["tool.not-found", "extension.skipped"],
)
def check_package_empty(context: RuleContext) -> Iterator[RuleMatch]:
    """An installed package provides no extension, skill, prompt or theme."""
    resources = context.bundle.resources
    for package in [package for package in resources.packages if package.is_empty][:MAX_FINDINGS]:
        missing = [
            item.path for item in resources.extensions if item.package == package.name and item.why_not == "missing"
        ]
        if missing:
            detail = f"Its `pi` manifest lists {format_list(missing)}, which does not exist."
            next_step = "Build the package in its directory, or install a release that includes the built files."
        else:
            detail = (
                "No `pi` manifest in its package.json, and no extensions directory, names a file. Pi ignores `main`."
            )
            next_step = 'Update the package, or add "pi": {"extensions": ["./index.ts"]} to its package.json.'
        match = RuleMatch(
            f"Pi loads nothing from the package {package.name}",
            detail,
            next_step,
            severity="warning",
            files=[package.name, *missing],
            signature=[strip_alias_numbers(package.name)],
        )
        yield escalate_for_missing_tools(context, match)


@rule("extension.missing-export", section=9, layer="extension", stage=Stage.SETUP, pi_source=[EXTENSION_LOADER])
def check_extension_missing_export(context: RuleContext) -> Iterator[RuleMatch]:
    """An extension uses a name that the installed Pi does not export."""
    extensions = [(item, item.source.missing_exports) for item in get_enabled_extensions(context) if item.source]
    for extension, names in [pair for pair in extensions if pair[1]][:MAX_FINDINGS]:
        yield RuleMatch(
            f"{format_extension(extension)} imports {format_list(names)}, which this Pi does not export",
            "The export was removed, or added in a later version. The import is undefined, so the extension throws "
            "when it uses the name.",
            "Update the extension and Pi to versions that match. Pi's changelog names the replacement.",
            severity="warning",
            confidence="likely",
            files=[extension.path],
            signature=sorted(names),
        )


@rule("extension.replaces-tool", section=9, layer="extension", stage=Stage.SETUP, pi_source=[AGENT_SESSION])
def check_extension_replaces_tool(context: RuleContext) -> Iterator[RuleMatch]:
    """An extension registers a tool with the name of a built-in one."""
    recorded = {loaded.path: loaded.replaced_tools for loaded in context.bundle.recorder.extensions}
    for extension in get_enabled_extensions(context):
        declared = [tool for tool in extension.source.tools if tool in BUILT_IN_TOOLS] if extension.source else []
        if tools := recorded.get(extension.path, declared):
            yield RuleMatch(
                f"{format_extension(extension)} replaces the built-in {format_list(tools)}",
                "Calls of that name run the extension's code, with its own arguments, errors and rendering.",
                "If the tool misbehaves, compare with pi -ne before you report it to Pi.",
                severity="info",
                confidence="certain" if extension.path in recorded else "likely",
                files=[extension.path],
            )


@rule("extension.tool-conflict", section=9, layer="extension", stage=Stage.SETUP, pi_source=[EXTENSION_LOADER])
def check_extension_tool_conflict(context: RuleContext) -> Iterator[RuleMatch]:
    """Two extensions register the same tool name, and nothing shows that Pi started with both."""
    owners: dict[str, list[Extension]] = defaultdict(list)
    for extension in get_enabled_extensions(context):
        for tool in extension.source.tools if extension.source else ():
            owners[tool].append(extension)
    # The extensions of one package can share a module that defines a tool which only one of them registers.
    conflicts = {tool: group for tool, group in owners.items() if len({e.package or e.path for e in group}) > 1}
    if conflicts and not has_pi_started(context):
        extensions = [extension for group in conflicts.values() for extension in group]
        yield RuleMatch(
            f"{format_list(map(format_extension, extensions))} each register the tool {format_list(conflicts)}",
            "Pi refuses to start when two extensions register one tool name.",
            "Remove or disable one of them with `pi config`. `pi-bundle doctor` confirms the conflict.",
            severity="info" if context.replies else "warning",
            confidence="likely",
            files=[extension.path for extension in extensions],
        )
