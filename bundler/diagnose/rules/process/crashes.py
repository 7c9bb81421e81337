"""Section 19: process crashes, and errors on stderr."""

import re
from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.crashes import FATAL_FAULT_KINDS, PENDING_WORK_RULES, find_responsible_frame
from bundler.diagnose.error_format import describe_exception, normalize_error_message, shorten_path, strip_alias_numbers
from bundler.diagnose.evidence import has_pi_started
from bundler.diagnose.extensions import describe_enabled_extensions
from bundler.diagnose.known_errors import apply_known_error, find_process_error, is_defect_error
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.limits import MIB
from bundler.model.faults import Fault, Frame
from bundler.model.verdict import Layer

_SOURCE_PATH = r"[a-z-]+/src(?:/[\w-]+(?:\.[\w-]+)*)+"
_MAX_SOURCE_FILES = 3


@rule("worker.crashed", section=19, layer="worker", stage=Stage.CRASH, explains=PENDING_WORK_RULES)
def check_worker_crashed(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi or its host crashed on an uncaught error, heap exhaustion, a native fault or an over-wide line."""
    for fault in reversed(context.bundle.faults.faults):
        if fault.kind in FATAL_FAULT_KINDS and fault.error_class != "KeyboardInterrupt":
            match = _MATCH_BUILDERS.get(fault.kind, _build_uncaught_match)(context, fault)
            yield match._replace(severity="info") if _is_recovered(context, fault) else match


@rule(
    "worker.exec-failed",
    section=19,
    layer="install",
    stage=Stage.INSTALL,
    explains=["worker.bad-exit", "worker.exited", "worker.killed", *PENDING_WORK_RULES],
)
def check_worker_exec_failed(context: RuleContext) -> Iterator[RuleMatch]:
    """A shell or the dynamic loader could not start Pi, Node or npm."""
    for fault in [fault for fault in context.bundle.faults.faults if fault.kind == "exec-failed"][-1:]:
        has_run = has_pi_started(context) or context.bundle.faults.exit_code == 0
        match = RuleMatch(
            "A program could not be started",
            f"stderr has {describe_exception(fault)}.",
            "Correct what the message names, and start it again.",
            severity="info" if has_run else "error",
            signature=[normalize_error_message(fault.error)],
        )
        yield apply_known_error(match, fault)


@rule("worker.logged-error", section=19, layer="worker", stage=Stage.SETUP, explains=["worker.bad-exit"])
def check_worker_logged_error(context: RuleContext) -> Iterator[RuleMatch]:
    """stderr has an error or a known warning that did not end the process."""
    faults = context.bundle.faults
    if any(fault.kind not in ("logged", "warning") for fault in faults.faults):
        return
    logged = [fault for fault in faults.faults if fault.kind == "logged" or find_process_error(fault)]
    has_replied = context.last_stop_reason == "stop"
    has_continued = faults.exit_code == 0 or (has_replied and faults.exit_code is None)
    for fault in sorted(logged, key=lambda fault: find_process_error(fault) is not None)[-1:]:
        frame = find_responsible_frame(fault)
        match = RuleMatch(
            "stderr has an error that was logged" + (f" from {_format_owner_name(frame)}" if frame else ""),
            f"{_describe_fault('It has', fault, frame)} The bundle does not show that it ended the process.",
            "If the process exited, collect again with --exit-code. Try pi -ne to rule out extensions.",
            severity="info" if has_continued and not (is_defect_error(fault.error) and fault.repeats) else "warning",
            confidence="undetermined",
            signature=[fault.error_class or "", normalize_error_message(fault.error)],
            layer="extension" if frame and frame.owner == "extension" else None,
        )
        yield apply_known_error(match, fault)


def _is_recovered(context: RuleContext, fault: Fault) -> bool:
    """Return whether a complete reply follows `fault`, or `fault` is only a closed terminal."""
    later = (reply for _, reply in context.replies if fault.time and reply.time and reply.time > fault.time)
    resumed = fault.source != "stderr" and not context.bundle.faults.exit_code and any(r.stop == "stop" for r in later)
    return resumed or fault.kind == "terminal-lost"


def _build_uncaught_match(context: RuleContext, fault: Fault) -> RuleMatch:
    frame = find_responsible_frame(fault)
    title, next_step, layer = _attribute_crash(context, fault, frame)
    shown = frame or _find_pi_frame(fault)
    detail = _describe_fault("Nothing caught", fault, shown)
    # Pi's own files and functions are renamed by each release's bundler.
    origin = strip_alias_numbers(_format_owner_name(frame)) if frame else "pi"
    sources = (each.source for thrown in (fault, *fault.causes) for each in thrown.frames if each.source)
    match = RuleMatch(
        title,
        detail,
        next_step,
        confidence="certain" if layer == "extension" else "likely" if shown else "undetermined",
        files=[shown.file] if shown and shown.file else [],
        signature=[origin, fault.error_class or "", normalize_error_message(fault.error)],
        layer=layer,
        pi_source=[path for path in dict.fromkeys(sources) if re.fullmatch(_SOURCE_PATH, path)][:_MAX_SOURCE_FILES],
    )
    known = find_process_error(fault)
    if known and layer == "extension" and not known.is_external:
        match = match._replace(detail=f"{detail} {known.reason}", next_step=f"{known.next_step} {next_step}")
    elif known:
        match = apply_known_error(match, fault)
    if not shown and not (known and known.layer):
        match = match._replace(
            detail=f"{match.detail} No frame shows whose code it was.{describe_enabled_extensions(context)}"
        )
    return match


def _describe_fault(lead_in: str, fault: Fault, frame: Frame | None) -> str:
    detail = f"{lead_in} {describe_exception(fault) if fault.error or fault.error_class else 'an error'}"
    if frame and frame.file:
        location = shorten_path(frame.source) if frame.source else f"{shorten_path(frame.file)}:{frame.line}"
        detail += f", at {location}" + (f" in {frame.function}" if frame.function else "")
    causes = [cause for cause in fault.causes if cause.error or cause.error_class]
    inner = dict.fromkeys(map(describe_exception, causes if len(causes) <= 2 else [causes[0], causes[-1]]))
    return f"{detail}. Caused by: {' and '.join(inner)}." if inner else f"{detail}."


def _find_pi_frame(fault: Fault) -> Frame | None:
    return next((frame for thrown in (fault, *fault.causes) for frame in thrown.frames if frame.owner == "pi"), None)


def _format_owner_name(frame: Frame) -> str:
    return frame.package or shorten_path(frame.file or "")


def _attribute_crash(context: RuleContext, fault: Fault, frame: Frame | None) -> tuple[str, str, Layer]:
    if fault.language == "python":
        return "The Python host crashed", "Fix the host at that frame, and have it stop its Pi worker on exit.", "host"
    if frame is None:
        title = "Pi crashed in its own code" if _find_pi_frame(fault) else "The process crashed"
        return title, "Try pi -ne and the newest Pi. If it still crashes, report it to Pi with this bundle.", "worker"
    name = _format_owner_name(frame)
    if frame.owner == "package":
        return f"The process crashed in the library {name}", "Try pi -ne to see whose it is, and update that.", "worker"
    if _is_in_package_dependency(context, frame):
        advice = f"Update or disable the package that depends on it.{describe_enabled_extensions(context)}"
        return f"The library {name} of an extension crashed Pi", advice, "extension"
    if frame.owner == "extension" or any(each.path == frame.file for each in context.bundle.resources.extensions):
        advice = "Fix, update or disable the extension. Pi does not catch what its timers and callbacks throw."
        return f"The extension {name} crashed Pi", advice, "extension"
    return f"The process crashed in {name}", "Fix that code: it is the host's, or an extension given with -e.", "host"


def _is_in_package_dependency(context: RuleContext, frame: Frame) -> bool:
    """npm installs the dependencies of Pi's packages next to the packages themselves."""
    path, packages = frame.file or "", context.bundle.resources.packages
    is_in_package = any(f"/node_modules/{package.name}/" in path for package in packages)
    return bool(packages) and "/npm/node_modules/" in path and not is_in_package


def _build_heap_match(context: RuleContext, fault: Fault) -> RuleMatch:
    facts = ["V8 could not free enough memory, and aborted."]
    if fault.heap_limit_bytes:
        facts.append(f"The heap's limit was {fault.heap_limit_bytes // MIB:,} MiB.")
    if session := context.bundle.timeline.session:
        facts.append(f"The session file has {session.size:,} bytes.")
    return RuleMatch(
        "Node ran out of heap memory",
        " ".join(facts) + describe_enabled_extensions(context),
        "Try a new session, and pi -ne, to tell a large history from a leaking extension. "
        "NODE_OPTIONS=--max-old-space-size=8192 raises the limit.",
        signature=["heap"],
    )


def _build_native_match(context: RuleContext, fault: Fault) -> RuleMatch:
    return RuleMatch(
        "The runtime crashed in native code",
        f"It reported {describe_exception(fault)}. This is a fault in Node, Bun or a native module, and not a "
        f"JavaScript error.{describe_enabled_extensions(context)}",
        "Try pi -ne to rule out an extension's native module, and another Node version. "
        "If you run Pi's release binary, try the npm install.",
        signature=["native", normalize_error_message(fault.error)],
    )


def _build_line_width_match(context: RuleContext, fault: Fault) -> RuleMatch:
    return RuleMatch(
        "Pi crashed on a line wider than the terminal",
        f"A component drew {fault.line_width} columns in a terminal of "
        f"{fault.terminal_width}.{describe_enabled_extensions(context)}",
        "Widen the terminal, and try pi -ne. A custom component must cut its lines with truncateToWidth. "
        "Do not post the crash log: it contains your screen contents.",
        signature=["line-too-wide"],
    )


def _build_terminal_lost_match(_context: RuleContext, fault: Fault) -> RuleMatch:
    return RuleMatch("Pi lost its terminal", f"Pi recorded {describe_exception(fault)}.", "Resume with pi --continue.")


_MATCH_BUILDERS = {
    "heap-exhausted": _build_heap_match,
    "native-crash": _build_native_match,
    "line-too-wide": _build_line_width_match,
    "terminal-lost": _build_terminal_lost_match,
}
