"""Collect Pi's version, install method and JavaScript runtime."""

import os

from bundler.collectors.context import Context
from bundler.model.base import parse_version_string
from bundler.model.machine import Install, InstallMethod, PiInstall, Runtime
from bundler.pi.execution.runtime import find_runtime
from bundler.pi.install.package import Installation, PiPackage, parse_version_numbers
from bundler.pi.layout import iter_installations_on_path
from bundler.privacy.scrubber import Scrubber

# The first match in the package's real path wins. Homebrew's own npm installs outside its Cellar.
_METHOD_BY_PATH: tuple[tuple[str, InstallMethod], ...] = (
    ("/nix/store/", "nix"),
    ("/cellar/", "homebrew"),
    ("/install/releases/", "installer"),
    ("volta/tools/", "volta"),
    ("/.pnpm/", "pnpm"),
    ("/pnpm/", "pnpm"),
    ("/yarn/", "yarn"),
    ("/.yarn/", "yarn"),
    ("/install/global/node_modules/", "bun"),
    ("/node_modules/", "npm"),
)


def collect_install(context: Context) -> Install:
    """Build the `install` section from `context`."""
    layout, scrubber = context.layout, context.scrubber
    if not layout.installation or not layout.identity:
        return Install(runtime=_describe_runtime(context))
    on_path = iter_installations_on_path(layout.app_name, layout.environ, layout.home)
    others = {other.package.directory: other for other in on_path if other.package.directory != layout.package_dir}
    return Install(
        status="ok",
        pi=_describe_installation(layout.installation, layout.identity, scrubber),
        named=context.request.pi is not None,
        runtime=_describe_runtime(context),
        others=tuple(_describe_installation(other, other.package, scrubber) for other in others.values()),
    )


def _describe_installation(installation: Installation, identity: PiPackage, scrubber: Scrubber) -> PiInstall:
    minimum = parse_version_numbers(identity.node_range or installation.package.node_range)
    is_public = scrubber.packages.is_public_package(identity.directory)  # a fork may be private
    redact_name = scrubber.redact_public_name if is_public else scrubber.redact_name
    return PiInstall(
        package=redact_name(identity.name) if identity.name else None,
        app_name=redact_name(identity.app_name) if identity.app_name != "pi" else None,
        version=parse_version_string(identity.version),
        method=_detect_install_method(installation),
        path=scrubber.redact_path(installation.package.directory),
        minimum_node=".".join(map(str, minimum)) if minimum else None,
    )


def _detect_install_method(installation: Installation) -> InstallMethod:
    directory = installation.package.directory
    path = directory.as_posix().lower()
    if method := next((method for part, method in _METHOD_BY_PATH if part in path), None):
        return method
    if installation.compiled:
        return "binary"
    return "source" if os.path.isdir(directory / "src") else "unknown"


def _describe_runtime(context: Context) -> Runtime | None:
    # With an exit code, the reported process has ended, so any running Pi is unrelated.
    running = context.pi_processes if context.request.exit_code is None else []
    programs = (pi.program for pi in running if pi.in_this_project and pi.program.stem in ("node", "bun"))
    runtime = find_runtime(context.layout, next(programs, None))
    if not runtime:
        return None
    path = context.scrubber.redact_path(runtime.path) if runtime.path else None
    return Runtime(
        name=runtime.name, version=parse_version_string(runtime.version), path=path, found_by=runtime.found_by
    )
