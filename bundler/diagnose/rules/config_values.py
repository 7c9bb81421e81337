"""Configuration values that are invalid, according to Pi's schemas or to Pi's own errors."""

import re
from collections.abc import Iterator

from bundler.diagnose.context import BUILT_IN_TOOLS, PI_TOOLS, RuleContext
from bundler.diagnose.crashes import PENDING_WORK_RULES, find_responsible_frame
from bundler.diagnose.error_format import describe_exception, describe_violations, quote_error
from bundler.diagnose.evidence import NO_USABLE_MODEL_RULES, find_no_model_evidence, is_pi_older_than, list_open_errors
from bundler.diagnose.extensions import find_tool_owners
from bundler.diagnose.pi_sources import MODEL_CONFIG, SETTINGS_MANAGER
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.config import SchemaViolation
from bundler.text import find_similar_name, format_list

_INVALID_SETTING = r"Invalid ([A-Za-z.]+)\S* setting"
_INVALID_MODELS_FILE = (
    r"Invalid models\.json|Failed to (?:load|parse) models\.json|models\.json error|errors loading models"
)
_EXIT_RULES = ["worker.crashed", "worker.exited", "worker.bad-exit", *PENDING_WORK_RULES]
_DEFAULT_TOOLS_SINCE = (0, 84, 2)


@rule("config.wrong-type", section=None, layer="config", stage=Stage.SETUP, pi_source=[SETTINGS_MANAGER])
def check_config_wrong_type(context: RuleContext) -> Iterator[RuleMatch]:
    """A setting has a value that the installed Pi's schema, or for older versions its type, does not allow."""
    if keys := _get_invalid_keys(context):
        yield RuleMatch(
            f"The value of {format_list(keys)} in settings.json is invalid",
            f'{describe_violations(_get_violations(context))} Pi does not convert values: the string "false" counts '
            "as true, and false does not disable a group.".lstrip(),
            "Correct the value. Write booleans and numbers without quotes, and a group of settings as an object.",
            severity="warning",
            files=["settings.json"],
            signature=sorted(set(keys)),
        )


@rule(
    "config.invalid-setting",
    section=None,
    layer="config",
    stage=Stage.START,
    pi_source=[SETTINGS_MANAGER],
    explains=[*_EXIT_RULES, "config.wrong-type", "rpc.refused", "model.failed"],
)
def check_config_invalid_setting(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi failed because of a setting's value."""
    named = [
        (index, match[1])
        for index, error in list_open_errors(context)
        if (match := re.search(_INVALID_SETTING, error.message))
    ]
    keys = [key for _, key in named]
    detail = "Pi rejected the value."
    if not named:
        # Pi does not validate settings, so a string in place of a list surfaces as a TypeError in its own code.
        crashes = (fault for fault in context.bundle.faults.faults if fault.kind in ("uncaught", "start-failed"))
        crash = next((f for f in crashes if f.error_class == "TypeError" and not find_responsible_frame(f)), None)
        if not crash or not (keys := _get_invalid_keys(context)):
            return
        detail = f"Pi threw {describe_exception(crash)}, and this setting has an invalid value."
    violations = [violation for violation in _get_violations(context) if violation.field.startswith(tuple(keys))]
    yield RuleMatch(
        f"Pi fails on the value of {format_list(keys)} in settings.json",
        f"{detail} {describe_violations(violations)}".rstrip(),
        "Correct or remove the setting, in the user's settings.json and in the project's.",
        confidence="certain" if named else "likely",
        events=[index for index, _ in named if index is not None],
        files=["settings.json"],
        signature=sorted(set(keys)),
    )


@rule(
    "config.models-error",
    section=1,
    layer="config",
    stage=Stage.INSTALL,
    pi_source=[MODEL_CONFIG],
    explains=[*NO_USABLE_MODEL_RULES, *_EXIT_RULES],
)
def check_config_models_error(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi reported an error in models.json that the collected files do not show."""
    errors = [error for _, error in list_open_errors(context) if re.search(_INVALID_MODELS_FILE, error.message)]
    is_on_disk = any(
        file.rejected_by_pi and file.name in ("models.json", "auth.json") for file in context.bundle.config.files
    )
    if errors and not is_on_disk and not any(provider.lacks for provider in context.bundle.providers.providers):
        evidence = find_no_model_evidence(context)
        yield RuleMatch(
            "Pi reported an error in models.json",
            f"It printed {quote_error(errors[-1])}, and ignores the affected providers.",
            "Correct the field that the message names. If the file looks valid, check which agent directory Pi uses.",
            severity="error" if evidence else "warning",
            events=evidence.events if evidence else [],
            files=["models.json"],
        )


@rule("config.unknown-model-field", section=None, layer="config", stage=Stage.SETUP, pi_source=[MODEL_CONFIG])
def check_config_unknown_model_field(context: RuleContext) -> Iterator[RuleMatch]:
    """models.json has a misspelled or misplaced field, which Pi silently ignores."""
    files = (file for file in context.bundle.config.files if file.name == "models.json" and not file.rejected_by_pi)
    if violations := [violation for file in files for violation in file.violations]:
        provider_names = format_list(violation.key for violation in violations)
        distinct = list({violation.unknown_key: violation for violation in violations}.values())
        yield RuleMatch(
            f"Pi ignores {format_list(violation.unknown_key for violation in distinct)} in models.json",
            f"{describe_violations(distinct)} See the provider {provider_names}.",
            "Rename or move the field. Until then, Pi uses its default value.",
            severity="warning",
            confidence="likely",
            files=["models.json"],
            signature=sorted(str(violation.expected) for violation in distinct),
        )


@rule(
    "config.keybindings-invalid",
    section=None,
    layer="config",
    stage=Stage.SETUP,
    pi_source=["coding-agent/src/core/keybindings.ts"],
)
def check_config_keybindings_invalid(context: RuleContext) -> Iterator[RuleMatch]:
    """A binding in keybindings.json fails the installed Pi's schema, so Pi silently drops it."""
    files = (
        file for file in context.bundle.config.files if file.name == "keybindings.json" and not file.rejected_by_pi
    )
    if violations := [violation for file in files for violation in file.violations]:
        yield RuleMatch(
            f"Pi ignores the binding of {format_list(violation.field for violation in violations)} in keybindings.json",
            describe_violations(violations),
            'Write each key in lower case with + between its parts, as in "ctrl+shift+p". Use super for cmd.',
            severity="warning",
            files=["keybindings.json"],
        )


@rule(
    "config.default-tools",
    section=4,
    layer="config",
    stage=Stage.SETUP,
    pi_source=[SETTINGS_MANAGER],
    explains=["tool.not-found", "skill.no-read-tool"],
)
def check_config_default_tools(context: RuleContext) -> Iterator[RuleMatch]:
    """The `defaultTools` setting misspells a tool, disables a tool that is needed, or is unsupported."""
    tools = context.bundle.config.default_tools
    if tools is None:
        return
    unknown = [tool for tool in tools if tool not in PI_TOOLS and not find_tool_owners(context, tool)]
    misspelled = {tool: similar for tool in unknown if (similar := find_similar_name(tool, PI_TOOLS, 0.75))}
    disabled_tools = BUILT_IN_TOOLS.difference(tools)
    missing = {
        index: result.tool for index, result in context.get_failed_results("not-found") if result.tool in disabled_tools
    }
    next_step = (
        'Plain names replace the default tools. To add one, write "+grep", or list read, bash, edit and write too.'
    )
    if is_pi_older_than(context, _DEFAULT_TOOLS_SINCE):
        kind, title, missing = "unsupported", "This Pi version ignores defaultTools in settings.json", {}
        next_step = "Update Pi to 0.84.2 or newer, or pass --tools."
    elif misspelled:
        kind, title = "misspelled", f"defaultTools in settings.json names the unknown tool {format_list(misspelled)}"
        next_step = f"Write {format_list(misspelled.values())}. Tool names are case-sensitive."
    elif missing or (tools and not {"read", "bash", "powershell"}.intersection(tools)):
        kind = "disabled"
        title = f"defaultTools in settings.json disables {format_list(missing.values() or ['read', 'bash'])}"
    else:
        return
    is_recovered = bool(missing) and context.last_completed_index > max(missing)
    yield RuleMatch(
        title,
        f"The setting selects {format_list(tools) or 'no tool'}.",
        next_step,
        severity="info" if is_recovered and not misspelled else "error" if missing else "warning",
        confidence="likely",
        events=list(missing),
        files=["settings.json"],
        signature=[kind],
    )


def _get_violations(context: RuleContext) -> list[SchemaViolation]:
    files = (file for file in context.applied_files if file.name == "settings.json" and not file.rejected_by_pi)
    return [violation for file in files for violation in file.violations]


def _get_invalid_keys(context: RuleContext) -> list[str]:
    keys = [setting.key for setting in context.bundle.config.settings if setting.wrong_type]
    return [*keys, *(violation.field for violation in _get_violations(context))]
