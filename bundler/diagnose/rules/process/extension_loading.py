"""Section 9: extension load errors."""

import re
from collections.abc import Iterator
from functools import cache

from bundler.diagnose.context import RuleContext
from bundler.diagnose.error_format import describe_exception, normalize_error_message, shorten_path, strip_alias_numbers
from bundler.diagnose.evidence import NO_USABLE_MODEL_RULES
from bundler.diagnose.extensions import describe_incompatibility, find_extension, format_extension_path
from bundler.diagnose.pi_sources import EXTENSION_LOADER
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.diagnose.tables import Explanation, load_table
from bundler.model.faults import Fault
from redaction import ALIAS_PATTERN

_VERSION_MISMATCH = Explanation(
    "it targets another version of Pi or Node",
    "Update the extension, Pi or Node to versions that match, or pin an older release of the extension.",
)


class _LoadError(Explanation, frozen=True):
    """One entry of data/load_errors.toml."""

    pattern: str


@rule(
    "extension.load-failed",
    section=9,
    layer="extension",
    stage=Stage.START,
    pi_source=[EXTENSION_LOADER, "coding-agent/src/core/resource-loader.ts"],
    explains=[
        "rpc.unanswered",
        "worker.exited",
        "worker.bad-exit",
        "extension.missing-export",
        "extension.tool-conflict",
        "package.requirement-unmet",
        *NO_USABLE_MODEL_RULES,
    ],
)
def check_extension_load_failed(context: RuleContext) -> Iterator[RuleMatch]:
    """An extension failed to load because of its syntax, export, path, dependencies, runtime, API use or a conflict."""
    for fault in context.bundle.faults.faults:
        if fault.kind != "extension-load":
            continue
        problem, name = _classify_load_failure(fault), shorten_path(fault.extension or "An extension")
        incompatibility = describe_incompatibility(context, find_extension(context, fault.extension))
        is_mismatch = bool(incompatibility) and problem in ("factory", "dependency")
        # Redaction can remove the word that would have matched a specific reason.
        is_masked = problem == "factory" and bool(fault.error and re.search(ALIAS_PATTERN, fault.error.message))
        explanation = _VERSION_MISMATCH if is_mismatch else _load_known_errors()[problem]
        location = next((f" at line {frame.line}, column {frame.column}" for frame in fault.frames if frame.line), "")
        yield RuleMatch(
            f"{format_extension_path(context, fault.extension or name)} failed to load: {explanation.reason}",
            f"Pi reported {describe_exception(fault)}{location}.{incompatibility} The pi command exits after this; "
            "an SDK host or a reload continues without the extension.",
            f"{explanation.next_step} Until then, pi -ne starts without extensions.",
            confidence="likely" if is_mismatch or is_masked else "certain",
            files=[fault.extension] if fault.extension else [],
            signature=[problem, strip_alias_numbers(name), normalize_error_message(fault.error)],
        )


def _classify_load_failure(fault: Fault) -> str:
    """Return the name of the first known error that matches `fault`. The last one matches any text."""
    message = fault.error.message if fault.error else ""
    text = f"{fault.error_class}: {message}" if fault.error_class not in (None, "Error") else message
    return next(name for name, known in _load_known_errors().items() if re.search(known.pattern, text))


@cache
def _load_known_errors() -> dict[str, _LoadError]:
    return load_table("load_errors", dict[str, _LoadError])
