"""Slow start-up, from the output of `PI_TIMING=1`."""

from collections import Counter
from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.error_format import shorten_path, strip_alias_numbers
from bundler.diagnose.pi_sources import EXTENSION_LOADER, MAIN
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.text import format_count, format_list

SLOW_START_MS = 2_000
_SLOW_TOTAL_MS = 4_000
_STEP_ADVICE = {
    "readPipedStdin": "Pi reads a piped stdin to its end before it starts. Close stdin, or redirect it from /dev/null.",
    "createSessionManager": "This step finds and reads the session. Start a new one, or move old session files away.",
    "createAgentSessionRuntime": (
        "This step resolves packages, loads resources and models, and runs `!command` credentials. Compare with "
        "PI_OFFLINE=1, pi --no-skills and pi --no-session."
    ),
}


@rule("extension.slow-start", section=9, layer="extension", stage=Stage.SETUP, pi_source=[EXTENSION_LOADER])
def check_extension_slow_start(context: RuleContext) -> Iterator[RuleMatch]:
    """One extension takes 2 seconds or more to load, or all of them take 4 seconds or more."""
    durations = _sum_extension_durations(context)
    slow = [path for path, duration in durations.most_common() if duration >= SLOW_START_MS]
    if not slow and durations.total() < _SLOW_TOTAL_MS:
        return
    listed = slow or [path for path, _ in durations.most_common(3)]
    own_timings = (timing for timing in context.bundle.faults.startup_timings if timing.extension == listed[0])
    is_factory_slow = max(own_timings, key=lambda timing: timing.duration_ms).step == "factory"
    yield RuleMatch(
        f"The extension {shorten_path(slow[0])} slows Pi's start-up" if slow else "Extensions slow Pi's start-up",
        f"Loading {format_count(len(durations), 'extension')} took {durations.total():,} ms, including "
        f"{format_list(f'{shorten_path(path)} ({durations[path]:,} ms)' for path in listed)}. Most of the first is "
        f"in its {'factory, which Pi awaits' if is_factory_slow else 'module import'}.",
        "Move slow work out of the factory, or disable the extension with pi config."
        if is_factory_slow
        else "Import large dependencies lazily and ship compiled JavaScript, or disable the extension with pi config. "
        "The first start after an update also compiles TypeScript.",
        severity="warning",
        files=[path for path in listed if "/" in path],
        signature=[strip_alias_numbers(shorten_path(slow[0]))] if slow else [],
    )


@rule("worker.slow-start", section=None, layer="worker", stage=Stage.SETUP, pi_source=[MAIN])
def check_worker_slow_start(context: RuleContext) -> Iterator[RuleMatch]:
    """A start-up step takes 2 seconds or more, apart from the time in extensions."""
    steps = Counter({t.step: t.duration_ms for t in context.bundle.faults.startup_timings if not t.extension})
    for step, duration in steps.items():
        # Extensions load inside this step.
        own_duration = duration - (_sum_extension_durations(context).total() if "SessionRuntime" in step else 0)
        if own_duration >= SLOW_START_MS:
            yield RuleMatch(
                f"Pi's start-up is slow in the step {step}",
                f"It took {own_duration:,} ms outside extensions, of {steps.total():,} ms in total.",
                _STEP_ADVICE.get(step, "Compare with pi -ne and PI_OFFLINE=1, and check for a slow or network disk."),
                severity="warning",
                signature=[strip_alias_numbers(step)],
            )


def _sum_extension_durations(context: RuleContext) -> Counter[str]:
    durations: Counter[str] = Counter()
    for timing in context.bundle.faults.startup_timings:
        if timing.extension:
            durations[timing.extension] += timing.duration_ms
    return durations
