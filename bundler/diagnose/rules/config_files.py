"""Configuration files that the installed Pi rejects."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.error_format import describe_violations
from bundler.diagnose.evidence import NO_USABLE_MODEL_RULES, find_matching_errors, find_no_model_evidence
from bundler.diagnose.mcp_evidence import escalate_for_mcp_failures
from bundler.diagnose.pi_sources import (
    AUTH_STORAGE,
    MCP_CONFIG,
    MODEL_CONFIG,
    PI_CONFIG,
    SETTINGS_MANAGER,
    TRUST_MANAGER,
)
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.config import ConfigFile, FileProblem

# Each value is (description, next step).
_PROBLEMS: dict[FileProblem, tuple[str, str]] = {
    "unreadable": ("cannot be opened", "Make it a regular file that your user may read."),
    "too-large": ("is too large", "Find out what else was written to it."),
    "byte-order-mark": ("starts with a byte-order mark", "Save it as UTF-8 without a byte-order mark, or update Pi."),
    "utf-16": ("is saved as UTF-16", "Save it as UTF-8. In Windows PowerShell, > and Out-File write UTF-16."),
    "comments": ("has comments", "Remove the comments: Pi reads this file as plain JSON."),
    "trailing-comma": ("has a trailing comma", "Remove the comma before the closing bracket."),
    "syntax": ("is not valid JSON", "Correct the JSON syntax."),
    "wrong-shape": ("has a field that is missing or of the wrong type", "Compare that field with Pi's documentation."),
}


def _find_rejected_files(context: RuleContext, *names: str) -> list[ConfigFile]:
    return [file for file in context.applied_files if file.name in names and file.rejected_by_pi]


def _build_match(context: RuleContext, file: ConfigFile, effect: str) -> RuleMatch:
    problem, next_step = _PROBLEMS[file.problem or "syntax"]
    location = f" See line {file.line}." if file.line else f" See {file.field}." if file.field else ""
    if file.problem == "wrong-shape" and file.violations:
        problem, next_step = "fails Pi's schema", "Correct the field. One invalid field invalidates the whole file."
        location = f" {describe_violations(file.violations)}"
    directory = context.bundle.config.agent_dir if file.scope == "user" else None
    name = file.name if file.scope == "user" else f"the project's {file.name}"
    return RuleMatch(
        f"Pi cannot read {name}: it {problem}",
        effect + location,
        next_step,
        severity="warning",
        files=[f"{directory}/{file.name}" if directory else file.name],
        signature=[file.name, file.problem or ""],
    )


@rule(
    "config.providers-rejected",
    section=1,
    layer="config",
    stage=Stage.INSTALL,
    pi_source=[MODEL_CONFIG, AUTH_STORAGE],
    explains=[
        *NO_USABLE_MODEL_RULES,
        "worker.exited",
        "worker.bad-exit",
        "provider.model-unavailable",
        "model.failed:auth",
    ],
)
def check_config_providers_rejected(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi rejects models.json or auth.json, and ignores every provider or credential in it."""
    for file in _find_rejected_files(context, "models.json", "auth.json"):
        lost = "provider and model" if file.name == "models.json" else "credential"
        match = _build_match(
            context, file, f"Pi ignores every {lost} in it, and may report only a missing key or model."
        )
        if evidence := find_no_model_evidence(context) or find_matching_errors(context, r"(?:models|auth)\.json"):
            match = match._replace(severity="error", events=evidence.events, cause="auth")
        yield match


@rule(
    "config.settings-rejected",
    section=None,
    layer="config",
    stage=Stage.STATE,
    pi_source=[SETTINGS_MANAGER],
)
def check_config_settings_rejected(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi rejects settings.json or keybindings.json and uses its defaults."""
    for file in _find_rejected_files(context, "keybindings.json"):
        yield _build_match(context, file, "Pi ignores the whole file, and uses its default key bindings.")
    for file in _find_rejected_files(context, "settings.json"):
        yield _build_match(
            context, file, "Pi ignores the whole file, with its default model, packages, extensions and skills."
        )


@rule(
    "config.misplaced-file",
    section=None,
    layer="config",
    stage=Stage.INSTALL,
    pi_source=[PI_CONFIG],
    explains=[*NO_USABLE_MODEL_RULES, "auth.none", "model.default-missing", "worker.bad-exit"],
)
def check_config_misplaced_file(context: RuleContext) -> Iterator[RuleMatch]:
    """A configuration file is in a directory, or has a name, that Pi does not read."""
    config = context.bundle.config
    for file in config.misplaced_files:
        # Pi creates auth.json and settings.json itself, and ~/.pi is also the project directory of the home directory.
        is_only_copy = file.intended in ("models.json", "mcp.json") and all(
            f.name != file.intended for f in config.files
        )
        evidence = find_no_model_evidence(context) if file.intended in ("models.json", "auth.json") else None
        yield RuleMatch(
            f"Pi does not read {file.path}",
            f"It reads {config.agent_dir}/{file.intended}. A project can have only its own settings.json and mcp.json.",
            f"Move its content to {file.intended} in the agent directory.",
            severity="error" if evidence else "warning" if is_only_copy else "info",
            confidence="likely",
            events=evidence.events if evidence else [],
            files=[file.path],
            signature=[file.intended],
        )


@rule(
    "config.trust-rejected",
    section=None,
    layer="config",
    stage=Stage.INSTALL,
    pi_source=[TRUST_MANAGER],
    explains=["worker.crashed", "worker.exited", "worker.bad-exit", "rpc.unanswered"],
)
def check_config_trust_rejected(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi rejects trust.json and crashes in any project that requires trust."""
    for file in _find_rejected_files(context, "trust.json"):
        match = _build_match(context, file, "Pi crashes at start in any project that needs trust.")
        yield match._replace(severity="error") if find_matching_errors(context, "trust store") else match


@rule(
    "mcp.config-rejected",
    section=None,
    layer="config",
    stage=Stage.SETUP,
    pi_source=[MCP_CONFIG],
    explains=["tool.not-found"],
)
def check_mcp_config_rejected(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi or pi-mcp-adapter cannot parse an MCP configuration file, and starts none of its servers."""
    mcp, effect = context.bundle.mcp, "None of its servers starts, and nothing is printed outside the TUI."
    for file in () if mcp.uses_adapter else _find_rejected_files(context, "mcp.json"):
        yield escalate_for_mcp_failures(context, _build_match(context, file, effect), mcp.servers)
    for path in mcp.invalid_files:
        title, next_step = f"pi-mcp-adapter cannot read {path}: it is not valid JSON", _PROBLEMS["syntax"][1]
        yield RuleMatch(title, "None of its servers starts.", next_step, "warning", files=[path], signature=["adapter"])
