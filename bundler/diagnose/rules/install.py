"""The Pi installation and its Node runtime."""

import re
from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.evidence import find_matching_errors, has_pi_started
from bundler.diagnose.pi_sources import PI_CONFIG
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.faults import Fault
from bundler.model.verdict import Severity
from bundler.text import format_count, format_list
from bundler.version import parse_version

NEWEST_KNOWN_PI = "1.12"
_MANIFEST = "coding-agent/package.json"
_STARTUP_FAILURE_RULES = [
    "worker.crashed",
    "worker.killed",
    "worker.exited",
    "worker.bad-exit",
    "worker.exec-failed",
    "worker.logged-error",
    "rpc.unanswered",
    "run.unsettled",
]
# Errors that Pi raises on an unsupported Node version.
_MISSING_FROM_NODE = (
    r"markAsUncloneable is not a function|^Invalid regular expression flags|^File is not defined|"
    r"requested module 'node:\w+' does not provide an export named"
)


@rule(
    "install.node-too-old",
    section=None,
    layer="install",
    stage=Stage.INSTALL,
    pi_source=[_MANIFEST],
    explains=[*_STARTUP_FAILURE_RULES, "extension.load-failed"],
)
def check_install_node_too_old(context: RuleContext) -> Iterator[RuleMatch]:
    """The Node version is below the minimum in Pi's `engines` field."""
    pi, runtime, faults = context.bundle.install.pi, context.bundle.install.runtime, context.bundle.faults
    required = pi.minimum_node if pi else None
    found = runtime.version if runtime and runtime.name == "node" else None
    # A crash names the Node that printed it, and that one need not be on the collector's PATH.
    crashes = [fault for fault in faults.faults if fault.runtime_version and _is_pi_crash(fault, found)]
    crashed_on = crashes[-1].runtime_version if crashes and (not runtime or runtime.name == "node") else None
    version = crashed_on or found
    next_step = f"Install Node {required or 'of the version that Pi asks for'} or newer, and put it first on Pi's PATH."
    if required and version and parse_version(version) < parse_version(required):
        runtime_path = runtime.path if runtime and version == found else None
        yield RuleMatch(
            f"Node too old: Pi needs {required} or newer, and runs on {version}",
            "On an older Node, Pi fails as it loads, with an error that names some missing function or export.",
            next_step,
            severity=_get_severity(
                context,
                crashed=bool(crashed_on),
                is_major_behind=parse_version(version)[0] < parse_version(required)[0],
            ),
            files=[runtime_path] if runtime_path else [],
        )
    elif (
        not (required and crashed_on)
        and not has_pi_started(context)
        and find_matching_errors(context, _MISSING_FROM_NODE)
    ):
        detail = "Pi crashed while loading, because it requires a function of a newer Node version."
        yield RuleMatch("Node too old for this Pi", detail, next_step, confidence="likely")


def _is_pi_crash(fault: Fault, local_node_version: str | None) -> bool:
    """Distinguish a crash of Pi from one of a host that runs on a different Node."""
    known_message = fault.error and re.search(_MISSING_FROM_NODE, fault.error.message)
    in_pi = any(frame.owner == "pi" or frame.package == "undici" for frame in fault.frames)
    return fault.source == "stderr" and bool(known_message or in_pi or fault.runtime_version == local_node_version)


def _get_severity(context: RuleContext, *, crashed: bool, is_major_behind: bool) -> Severity:
    if has_pi_started(context):  # it runs on a different Node, or tolerates this one
        return "warning" if crashed else "info"
    return "error" if crashed or is_major_behind else "warning"


@rule("install.no-node", section=None, layer="install", stage=Stage.INSTALL, explains=_STARTUP_FAILURE_RULES)
def check_install_no_node(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi requires Node, and no Node executable was found."""
    if context.bundle.install.pi and not context.bundle.install.runtime and not has_pi_started(context):
        failed = context.bundle.faults.exit_code == 127
        yield RuleMatch(
            "There is no Node on PATH to run Pi",
            "Pi's command starts node. A desktop app or a service often lacks the PATH that a version manager sets.",
            "Install Node, or add its directory to the PATH of whatever starts Pi.",
            severity="error" if failed else "info",
            confidence="certain" if failed else "undetermined",
        )


@rule("install.unsupported-engine", section=None, layer="install", stage=Stage.SETUP, pi_source=[_MANIFEST])
def check_install_unsupported_engine(context: RuleContext) -> Iterator[RuleMatch]:
    """npm reported that a package does not support the Node version that ran the installation."""
    if find_matching_errors(context, "^Unsupported engine"):
        yield RuleMatch(
            "npm reported an unsupported Node version (EBADENGINE)",
            "A package's `engines` range excludes the Node that ran npm, which can differ from the one on this PATH. "
            "npm then installs an older release, or one that fails at run time.",
            "Install the latest Node, put it first on PATH, and run the installation again.",
            severity="warning",
            confidence="likely",
        )


@rule("install.not-found", section=None, layer="install", stage=Stage.SETUP)
def check_install_not_found(context: RuleContext) -> Iterator[RuleMatch]:
    """No Pi installation was found."""
    if context.bundle.install.status == "empty" and context.bundle.system.status == "ok":
        yield RuleMatch(
            "No Pi was found on this machine",
            "It is not on PATH or among the project's packages. Checks that depend on its version assume the newest.",
            "If Pi is installed, collect again with --pi PATH.",
            severity="info",
        )


@rule("install.old-scope", section=None, layer="install", stage=Stage.SETUP, pi_source=[_MANIFEST])
def check_install_old_scope(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi is installed from the discontinued `@mariozechner` scope."""
    pi = context.bundle.install.pi
    if pi and pi.package == "@mariozechner/pi-coding-agent":
        yield RuleMatch(
            "Pi is installed from its old package, @mariozechner/pi-coding-agent",
            "Releases from 0.74.0 on are in the @earendil-works scope, and newer extensions import from there.",
            "Uninstall the old package, then install @earendil-works/pi-coding-agent.",
            severity="warning" if context.bundle.faults.faults else "info",
            files=[pi.path] if pi.path else [],
        )


@rule("install.several", section=None, layer="install", stage=Stage.SETUP, pi_source=[PI_CONFIG])
def check_install_several(context: RuleContext) -> Iterator[RuleMatch]:
    """PATH contains more than one Pi installation."""
    pi, others = context.bundle.install.pi, context.bundle.install.others
    if not pi or not others:
        return
    shadows_newer = not context.bundle.install.named and any(
        pi.version
        and other.version
        and other.app_name == pi.app_name
        and parse_version(other.version) > parse_version(pi.version)
        for other in others
    )
    description = format_list(f"{other.version or 'an unknown version'} ({other.method})" for other in others)
    yield RuleMatch(
        "An older Pi hides a newer one on PATH"
        if shadows_newer
        else f"PATH holds {format_count(len(others), 'other Pi')}",
        f"This bundle describes {pi.version or 'an unknown version'} ({pi.method}). There is also {description}.",
        "Remove the installs that you do not use, each with the tool that installed it.",
        severity="warning" if shadows_newer else "info",
        files=[install.path for install in (pi, *others) if install.path],
    )


@rule("install.newer-pi", section=None, layer="install", stage=Stage.INSTALL)
def check_install_newer_pi(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi's major or minor version is newer than any that this release was tested with."""
    pi = context.bundle.install.pi
    # A fork has its own version numbers.
    if pi and pi.version and not pi.app_name and parse_version(pi.version)[:2] > parse_version(NEWEST_KNOWN_PI)[:2]:
        yield RuleMatch(
            f"Pi {pi.version} is newer than this pi-bundle knows",
            f"The rules describe Pi up to {NEWEST_KNOWN_PI}. They can miss or misread behaviour that changed later.",
            "Upgrade pi-bundle, then collect again.",
            severity="info",
        )
