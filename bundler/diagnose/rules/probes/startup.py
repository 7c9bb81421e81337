"""Rules for the start of Pi that `doctor` observed. Load errors and crashes have their own rules."""

from collections import defaultdict
from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.error_format import normalize_error_message, quote_error, strip_alias_numbers
from bundler.diagnose.pi_sources import EXTENSION_LOADER
from bundler.diagnose.probe_format import STEP_DESCRIPTIONS, get_extension_name
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.base import Name
from bundler.model.probes import ProbedExtension, Startup
from bundler.text import format_count, format_duration, format_list

SLOW_CODE_MS = 2_000
SLOW_IMPORT_MS = 8_000
"""Higher, because the first import of a large package includes transpiling it."""
_EXPLAINING_FAULT_KINDS = ("uncaught", "extension-load", "start-failed", "heap-exhausted")
_BISECT = "Run pi-bundle bisect to find out whether an extension causes it."


@rule(
    "startup.timed-out",
    section=9,
    layer="extension",
    stage=Stage.START,
    pi_source=[EXTENSION_LOADER],
    explains=["hang.startup"],
)
def check_startup_timed_out(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi did not finish starting within the timeout of `doctor`. The finding names the extension that it waited for."""
    startup = _get_startup(context)
    if not startup or startup.outcome != "timed-out":
        return
    duration = format_duration(startup.duration_ms)
    if startup.pending_extension and startup.pending_step:
        name = get_extension_name(context.bundle, startup.pending_extension)
        yield RuleMatch(
            f"{name} blocks Pi's startup",
            f"After {duration}, Pi was still waiting for its {STEP_DESCRIPTIONS[startup.pending_step]}.",
            "Give what it awaits a timeout, or start that work without awaiting it. "
            "Until then, pi -ne starts without extensions. If it is only slow, raise --timeout.",
            confidence="likely" if startup.pending_step == "import" else "certain",
            files=[startup.pending_extension],
            signature=[strip_alias_numbers(name), startup.pending_step],
        )
    else:
        yield RuleMatch(
            "Pi did not finish starting",
            f"After {duration}, Pi had not started, and it was not waiting for an extension.",
            f"Check for a credential command that waits for input, or raise --timeout. {_BISECT}",
            confidence="likely",
            layer="worker",
        )


@rule("startup.exited", section=9, layer="extension", stage=Stage.START, pi_source=[EXTENSION_LOADER])
def check_startup_exited(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi exited during or just after its startup, and printed no error that explains it."""
    startup = _get_startup(context)
    if not startup or startup.exit_code is None:
        return
    if any(
        fault.source == "stderr" and fault.kind in _EXPLAINING_FAULT_KINDS for fault in context.bundle.faults.faults
    ):
        return
    code = startup.exit_code
    status = f"signal {-code}" if code < 0 else f"code {code}"
    if startup.pending_extension and startup.pending_step:
        name = get_extension_name(context.bundle, startup.pending_extension)
        yield RuleMatch(
            f"Pi exits while it starts {name}",
            f"Pi exited with {status} during its {STEP_DESCRIPTIONS[startup.pending_step]}. The extension ends the "
            "process, or it awaits a promise that nothing can settle.",
            "Look for process.exit and for such an await in that code. pi-bundle bisect confirms the extension.",
            confidence="likely",
            files=[startup.pending_extension],
            signature=[strip_alias_numbers(name), startup.pending_step],
        )
    else:
        yield RuleMatch(
            "Pi exits just after it starts" if startup.outcome == "started" else "Pi exits before it has started",
            f"Pi exited with {status}, and printed no recognized error.",
            f"Start Pi yourself and read its output. {_BISECT}",
            confidence="undetermined",
            layer="worker",
            signature=[status],
        )


@rule("startup.slow-extension", section=9, layer="extension", stage=Stage.SETUP, pi_source=[EXTENSION_LOADER])
def check_startup_slow_extension(context: RuleContext) -> Iterator[RuleMatch]:
    """An extension's factory and startup handlers took at least 2 seconds, or its import at least 8 seconds."""
    for name, extension in _list_extensions(context):
        is_slow = extension.factory_ms + extension.handler_ms >= SLOW_CODE_MS or extension.import_ms >= SLOW_IMPORT_MS
        if is_slow and extension.loaded is not False:
            durations = extension.import_ms, extension.factory_ms, extension.handler_ms
            yield RuleMatch(
                f"{name} delays Pi's startup by {format_duration(sum(durations))}",
                "Its import took {}, its factory {} and its startup handlers {}. Pi waits for each of them.".format(
                    *map(format_duration, durations)
                ),
                "Start slow work without awaiting it, or when its result is first needed.",
                "warning",
                files=[extension.path],
                signature=[strip_alias_numbers(name)],
            )


@rule("startup.error-notice", section=9, layer="extension", stage=Stage.SETUP)
def check_startup_error_notice(context: RuleContext) -> Iterator[RuleMatch]:
    """An extension showed a notification of level `error` during startup."""
    for name, extension in _list_extensions(context):
        if extension.notice:
            yield RuleMatch(
                f"{name} reports an error at startup",
                f"It showed {quote_error(extension.notice)}.",
                "Follow its message, or report it to the extension's author.",
                "warning",
                files=[extension.path],
                signature=[strip_alias_numbers(name), normalize_error_message(extension.notice)],
            )


@rule("startup.dialog", section=18, layer="extension", stage=Stage.SETUP)
def check_startup_dialog(context: RuleContext) -> Iterator[RuleMatch]:
    """An extension opens a dialog during startup. That works in the TUI, but RPC mode does not read stdin yet."""
    for name, extension in _list_extensions(context):
        if extension.opens_dialog:
            yield RuleMatch(
                f"{name} opens a dialog during startup",
                "The doctor cancelled it. In RPC mode Pi cannot receive the response this early, and never starts.",
                "If a host runs Pi in RPC mode, open the dialog later, or do not await it.",
                "info",
                files=[extension.path],
                signature=[strip_alias_numbers(name)],
            )


@rule("startup.command-conflict", section=9, layer="extension", stage=Stage.SETUP)
def check_startup_command_conflict(context: RuleContext) -> Iterator[RuleMatch]:
    """Several extensions register one slash command, so Pi adds a numeric suffix to each."""
    owners: dict[Name, dict[str, str]] = defaultdict(dict)
    for name, extension in _list_extensions(context):
        for command in extension.commands:
            owners[command][extension.path] = name
    for command, names in owners.items():
        if len(names) > 1:
            yield RuleMatch(
                f"{format_count(len(names), 'extension')} register the command /{command}",
                f"{format_list(names.values())} register it. Pi offers /{command}:1 and /{command}:2 instead.",
                "Remove one of them, or rename its command.",
                "warning",
                files=list(names),
                signature=[strip_alias_numbers(command)],
            )


@rule("startup.not-loaded", section=7, layer="skill", stage=Stage.SETUP)
def check_startup_not_loaded(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi started without an extension or a skill that is enabled on disk."""
    startup, resources = _get_startup(context), context.bundle.resources
    if not startup:
        return
    extensions = [item for index, item in enumerate(resources.extensions) if index in startup.missing_extensions]
    skills = [item for index, item in enumerate(resources.skills) if index in startup.missing_skills]
    for missing, noun in ((extensions, "extension"), (skills, "skill")):
        if missing:
            is_untrusted = startup.trusted is False and all(item.scope == "project" for item in missing)
            yield RuleMatch(
                f"Pi did not load {format_count(len(missing), noun)} that the configuration enables",
                f"Pi started without {format_list(item.name for item in missing)}."
                + " It did not trust the project." * is_untrusted,
                "Look for an extension that handles project_trust."
                if is_untrusted
                else "Start Pi and read its warnings.",
                "warning",
                files=[item.path for item in missing],
                signature=[noun],
                layer="extension" if noun == "extension" else "skill",
            )


@rule("startup.model-unavailable", section=11, layer="provider", stage=Stage.STATE)
def check_startup_model_unavailable(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi started with no model, with another model than the default, or without a model of models.json."""
    startup, providers = _get_startup(context), context.bundle.providers
    if not startup or startup.outcome != "started":
        return
    default = providers.default_provider, providers.default_model
    missing = format_list(f"{model.provider}/{model.id}" for model in startup.missing_models)
    missing_detail = f" Pi does not offer {missing} from models.json." if missing else ""
    next_step = "Run /login, or check the provider's credential and its entry in models.json."
    if startup.model is None:
        detail = f"No provider has both a credential and a model.{missing_detail}"
        yield RuleMatch("Pi starts with no model", detail, next_step, signature=["none"])
    elif all(default) and default != (startup.provider, startup.model) and not _is_model_overridden(context, startup):
        detail = f"It selected {startup.provider}/{startup.model} instead of {'/'.join(map(str, default))}."
        title = "Pi does not start with the default model"
        yield RuleMatch(title, detail + missing_detail, next_step, "warning", signature=["default"])
    elif missing:
        yield RuleMatch("Some configured models are unavailable", missing_detail.strip(), next_step, "info")


def _is_model_overridden(context: RuleContext, startup: Startup) -> bool:
    """With `enabledModels`, Pi starts with the first of those if they exclude the default."""
    return startup.model_requested or any(setting.key == "enabledModels" for setting in context.bundle.config.settings)


def _get_startup(context: RuleContext) -> Startup | None:
    return context.bundle.probes.startup if context.bundle.probes else None


def _list_extensions(context: RuleContext) -> list[tuple[str, ProbedExtension]]:
    startup = _get_startup(context)
    return [(get_extension_name(context.bundle, item.path), item) for item in (startup.extensions if startup else ())]
