"""Unknown settings, file locks, and the shell of the bash tool."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.evidence import find_matching_errors
from bundler.diagnose.pi_sources import SETTINGS_MANAGER, SHELL
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.text import format_count, format_list

_SHELL_PROBLEMS = {
    "shell-path-missing": (
        "The shellPath setting names a file that does not exist",
        "Every call of the bash tool fails.",
        "Correct shellPath in settings.json, or remove it.",
    ),
    "wsl-stub": (
        "Pi's bash is the WSL launcher",
        "Commands run inside Linux, where Windows paths and programs differ, or fail if no distribution is installed.",
        "Install Git for Windows, or set shellPath in settings.json to its bin\\bash.exe.",
    ),
    "none": (
        "Pi finds no bash on this Windows machine",
        "Every call of the bash tool fails.",
        "Install Git for Windows, or set shellPath in settings.json.",
    ),
}


@rule("config.unknown-setting", section=None, layer="config", stage=Stage.SETUP, pi_source=[SETTINGS_MANAGER])
def check_config_unknown_setting(context: RuleContext) -> Iterator[RuleMatch]:
    """settings.json has an unknown or misspelled key."""
    settings = context.bundle.config.settings
    present = {setting.key for setting in settings if setting.known}
    unknown = [setting for setting in settings if not setting.known]
    misspelled = [setting for setting in unknown if setting.resembles and setting.resembles not in present]
    if misspelled:
        yield RuleMatch(
            f"Pi ignores the misspelled {format_list(setting.key for setting in misspelled)} in settings.json",
            "Pi silently ignores an unknown key. A dot in a setting's name stands for a nested object.",
            f"Write {format_list(setting.resembles for setting in misspelled)}.",
            severity="warning",
            confidence="likely",
            files=["settings.json"],
            signature=sorted({str(setting.resembles) for setting in misspelled}),
        )
    if others := [setting.key for setting in unknown if setting not in misspelled]:
        yield RuleMatch(
            f"settings.json has {format_count(len(others), 'key')} that Pi does not know",
            f"Pi ignores {format_list(others)}. An extension may read them.",
            "Remove those that no extension of yours uses.",
            severity="info",
            files=["settings.json"],
        )


@rule("config.locked", section=None, layer="config", stage=Stage.STATE, pi_source=[SETTINGS_MANAGER])
def check_config_locked(context: RuleContext) -> Iterator[RuleMatch]:
    """A lock blocked Pi from reading a configuration file, or cannot expire."""
    locks = context.bundle.config.locks
    evidence = find_matching_errors(context, "Lock file is already being held")
    stuck = any(lock.stuck for lock in locks)
    if evidence or locks:
        ages = format_list(
            f"{lock.file.rpartition('/')[2]} ({format_count(lock.age_seconds, 'second')} old)" for lock in locks
        )
        yield RuleMatch(
            "A lock kept Pi from reading one of its files" if evidence else "One of Pi's files is locked",
            (f"On disk: {ages}. " if locks else "The lock has since been released. ")
            + ("Pi cannot reclaim it." if stuck else "Pi reclaims a lock once it is 10 to 30 seconds old."),
            "Start Pi processes one after another. If none is running, delete the lock.",
            severity="warning" if evidence or stuck else "info",
            events=evidence.events if evidence else [],
            files=[lock.file for lock in locks],
        )


@rule(
    "tool.no-shell",
    section=4,
    layer="config",
    stage=Stage.STATE,
    pi_source=[SHELL],
    explains=["tool.failing", "tool.command-not-found"],
)
def check_tool_no_shell(context: RuleContext) -> Iterator[RuleMatch]:
    """The bash tool has no usable shell."""
    state = context.bundle.system.tool_shell
    if state is None or state == "found":
        return
    results = [(index, result) for index, result in context.results if result.tool == "bash"]
    failed = [index for index, result in results if result.failure]
    is_failing = bool(failed) and results[-1][1].failure is not None
    if state == "wsl-stub":  # WSL can work, so a single failed command is not evidence
        is_failing = is_failing and len(failed) == len(results)
    yield RuleMatch(
        *_SHELL_PROBLEMS[state],
        severity="error" if is_failing else "warning" if state == "shell-path-missing" else "info",
        confidence="likely" if state == "wsl-stub" else "certain",
        events=failed if is_failing else [],
        signature=[state],
    )
