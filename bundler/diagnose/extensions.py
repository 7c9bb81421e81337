"""Attribution of tools, handlers and errors to extensions and their packages."""

from bundler.diagnose.context import PI_TOOLS, RuleContext
from bundler.diagnose.error_format import shorten_path
from bundler.model.resources import Extension, ExtensionEvent, UnmetRequirement
from bundler.text import format_list


def get_enabled_extensions(context: RuleContext) -> list[Extension]:
    """Return the extensions enabled in `context`, excluding the pi-bundle recorder."""
    return [item for item in context.bundle.resources.extensions if item.enabled and item.name != "pi-bundle"]


def has_extensions(context: RuleContext) -> bool:
    """Return whether `context` has an enabled extension other than the recorder."""
    return bool(get_enabled_extensions(context))


def get_enabled_extension_paths(context: RuleContext) -> list[str]:
    """Return the paths of the extensions enabled in `context`, excluding the pi-bundle recorder."""
    return [extension.path for extension in get_enabled_extensions(context)]


def describe_enabled_extensions(context: RuleContext) -> str:
    """Return a sentence, with a leading space, that lists the extensions enabled in `context`."""
    names = list(dict.fromkeys(map(format_extension, get_enabled_extensions(context))))
    if not names:
        return " No extension is enabled on disk."
    return f" The enabled {'extension is' if len(names) == 1 else 'extensions are'} {format_list(names)}."


def find_extension(context: RuleContext, path: str | None) -> Extension | None:
    """Return the extension in `context` whose entry point is `path`."""
    return next((extension for extension in context.bundle.resources.extensions if extension.path == path), None)


def find_extension_in_text(context: RuleContext, text: str) -> Extension | None:
    """Return the extension in `context` whose entry point, or any file of whose package, occurs in `text`."""
    for extension in get_enabled_extensions(context):
        package_directory = f"/{extension.package.rpartition('/')[2]}/" if extension.package else None
        if extension.path in text or (package_directory and package_directory in text):
            return extension
    return None


def format_extension(extension: Extension) -> str:
    """Return the package and version of `extension`, or its file name if it has no package."""
    return " ".join(filter(None, [extension.package or shorten_path(extension.path), extension.version]))


def format_extension_path(context: RuleContext, path: str) -> str:
    """Name the extension at `path` by its package in `context`, or by its file name if it is not listed there."""
    extension = find_extension(context, path)
    return format_extension(extension) if extension else shorten_path(path)


def find_tool_owners(context: RuleContext, tool: str) -> list[Extension]:
    """Return the extensions in `context` that register `tool`, or else the only one that could have."""
    extensions = get_enabled_extensions(context)
    owners = [extension for extension in extensions if extension.source and tool in extension.source.tools]
    if owners or tool in PI_TOOLS or tool.startswith("mcp__"):
        return owners
    candidates = [extension for extension in extensions if not extension.source or extension.source.has_tools]
    return candidates if len(candidates) == 1 else []


def find_event_handlers(context: RuleContext, event: ExtensionEvent) -> list[Extension]:
    """Return the extensions in `context` that handle `event`, including those whose source was not searched."""
    return [item for item in get_enabled_extensions(context) if not item.source or event in item.source.events]


def has_provider_extension(context: RuleContext) -> bool:
    """Return whether an extension in `context` can register a provider."""
    return any(not item.source or item.source.has_provider for item in get_enabled_extensions(context))


def format_requirement(requirement: UnmetRequirement) -> str:
    """Return `requirement` as a clause whose subject is the package."""
    return f"requires {requirement.target.capitalize()} {requirement.range}, but {requirement.installed} is installed"


def describe_incompatibility(context: RuleContext, extension: Extension | None) -> str:
    """Return sentences, each with a leading space, on how `extension` mismatches the versions in `context`."""
    if not extension:
        return ""
    packages = (package for package in context.bundle.resources.packages if package.name == extension.package)
    sentences = [
        f" {package.name} {format_requirement(unmet)}." for package in packages for unmet in package.unmet_requirements
    ]
    if extension.source and extension.source.missing_exports:
        sentences.append(f" It imports {format_list(extension.source.missing_exports)}, which this Pi does not export.")
    return "".join(dict.fromkeys(sentences))
