"""Read faults from stderr, crash records and Node reports, then deduplicate and redact them."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from bundler.collectors.context import Context
from bundler.collectors.recorder_selection import find_error_log
from bundler.collectors.stderr import load_stderr, redact_startup_timings
from bundler.errors import BundleError
from bundler.files import Source
from bundler.limits import MAX_CAUSES, MAX_FAULTS, MAX_FRAMES
from bundler.model.base import parse_count, parse_time, parse_version_string
from bundler.model.faults import ErrorText, Fault, Faults, Frame, Thrown
from bundler.model.report import HOST_TRIGGERS
from bundler.options import CollectOptions
from bundler.pi.crash.frame_owners import classify_frame_owner
from bundler.pi.crash.raw_fault import RawFault
from bundler.pi.crash.recorded_errors import read_recorded_errors
from bundler.pi.crash.records import CrashScope, read_crashes, read_node_report, read_tui_logs
from bundler.pi.crash.rpc_notices import read_rpc_notices
from bundler.pi.crash.source_files import map_source_files
from bundler.pi.crash.stacks import RawError, RawFrame
from bundler.pi.recorder_files import is_recorder_source
from bundler.privacy.error_text import ExtensionMessage, RawMessage
from bundler.probes.doctor import DoctorResult
from redaction import Redacted

# The innermost frames whose files are searched for the message's template. A helper may construct the error.
_THROWING_FRAME_COUNT = 3
_ENGINE_ERROR_CLASSES = ("TypeError", "ReferenceError", "SyntaxError", "RangeError")
_NONFATAL_KINDS = ("logged", "warning", "extension-handler", "error-notice", "warning-notice", "compaction-failed")


def add_faults(section: Faults, context: Context, now: int) -> Faults:
    """Return `section` with the faults of every source in `context`. `now` is in epoch milliseconds.

    Raises `BundleError` if the `stderr` or `node_report` file has the wrong format.
    """
    request, layout = context.request, context.layout
    scope = CrashScope(context.session.path if context.session else None, request.since, now)
    stderr = load_stderr(request)
    raw = _merge_duplicates(
        [
            *(read_rpc_notices(request.events) if request.events is not None else ()),
            *_read_recorder_faults(context),
            *read_crashes(layout, scope),
            *stderr.faults,
            *_list_doctor_faults(request),
            *read_tui_logs(layout, scope),
            *_parse_node_report(request),
        ]
    )
    # Over MAX_FAULTS, keep fatal faults before non-fatal ones, and newer before older.
    ranked = sorted(range(len(raw)), key=lambda index: (raw[index].kind not in _NONFATAL_KINDS, index))
    kept = [raw[index] for index in sorted(ranked[-MAX_FAULTS:])]
    return section.replace(
        status="ok" if kept or request.stderr is not None else section.status,
        faults=tuple(_redact_faults(kept, context)),
        omitted=len(raw) - len(kept),
        other_stderr_lines=stderr.other_lines,
        exit_code=stderr.exit_code,
        exit_code_logged=stderr.exit_code != request.exit_code,
        startup_timings=redact_startup_timings(stderr, context),
        oom_killed=stderr.oom_killed,
    )


def _list_doctor_faults(request: CollectOptions) -> list[RawFault]:
    run = request.probe_result.run if isinstance(request.probe_result, DoctorResult) else None
    if run is None:
        return []
    run_options = CollectOptions(stderr=run.stderr, exit_code=run.exit_code or 0)
    return load_stderr(run_options).faults


def _read_recorder_faults(context: Context) -> list[RawFault]:
    if not (source := find_error_log(context)):
        return []
    state = context.recording
    return read_recorded_errors(source, since=state.since if state else 0, loaded_at=state.loaded_at if state else 0)


def _parse_node_report(request: CollectOptions) -> Iterator[RawFault]:
    source: Source | None = request.node_report
    try:
        if source is not None and (fault := read_node_report(source)):
            yield fault
    except OSError, ValueError, RecursionError:
        if isinstance(source, Path) and request.trigger == "manual":  # a crashing Node can truncate its report
            raise BundleError(f"--node-report {source}: not a Node diagnostic report") from None


def _merge_duplicates(faults: Iterable[RawFault]) -> list[RawFault]:
    merged: dict[Hashable, RawFault] = {}
    for fault in faults:
        key = _get_fault_key(fault)
        if earlier := merged.pop(key, None):
            # The recorder's count already includes the repeats on stderr.
            repeats = earlier.repeats + (earlier.source == fault.source)
            best, other = sorted((fault, earlier), key=_rank_detail, reverse=True)
            missing = {name: getattr(other, name) for name, value in best._asdict().items() if value is None}
            fault = best._replace(**missing, repeats=repeats)
        merged[key] = fault
    return list(merged.values())


def _get_fault_key(fault: RawFault) -> Hashable:
    if fault.kind in ("heap-exhausted", "line-too-wide"):
        return fault.kind
    error = fault.errors[0]
    if fault.kind == "extension-handler":  # only the recorder has its class and its stack
        return fault.extension, error.message.partition("\n")[0]
    location = [(frame.file, frame.line) for frame in error.frames[:1]]
    return fault.extension, error.error_class, error.message.partition("\n")[0], *location


def _rank_detail(fault: RawFault) -> tuple[bool, int, int]:
    return fault.kind not in _NONFATAL_KINDS, len(fault.errors), len(fault.errors[0].frames)


def _redact_faults(faults: list[RawFault], context: Context) -> Iterator[Fault]:
    chains = [
        [error._replace(frames=_drop_recorder_frames(error.frames)) for error in fault.errors[: MAX_CAUSES + 1]]
        for fault in faults
    ]
    # Redact frames first: a message may preserve the names that they contain.
    raw_frames = {frame for chain in chains for error in chain for frame in error.frames[:MAX_FRAMES]}
    pi_frames = [frame for frame in raw_frames if classify_frame_owner(frame.file, context.layout).owner == "pi"]
    sources = map_source_files(pi_frames, context.layout.installation)
    stacks = [_redact_stacks(fault, chain, sources, context) for fault, chain in zip(faults, chains, strict=True)]
    messages = [
        (_classify_message(error, fault, context), fault.time)
        for fault, chain in zip(faults, chains, strict=True)
        for error in chain
    ]
    files = (frame.file for chain in chains for error in chain for frame in error.frames[:_THROWING_FRAME_COUNT])
    paths = filter(None, [*files, *(fault.extension for fault in faults)])
    context.error_reader.add_code_paths(paths)
    texts = iter(context.error_reader.redact_messages(messages))
    for fault, chain, frames in zip(faults, chains, stacks, strict=True):
        first, *causes = (
            _build_thrown(error, next(texts), stack, context) for error, stack in zip(chain, frames, strict=True)
        )
        yield Fault(
            **vars(first),
            source=fault.source,
            kind=fault.kind,
            language=fault.language,
            causes=tuple(causes),
            extension=context.scrubber.redact_path(fault.extension) if fault.extension else None,
            event=context.scrubber.redact_optional_name(fault.event),
            repeats=fault.repeats,
            time=parse_time(fault.time),
            pi_version=parse_version_string(fault.pi_version),
            runtime_version=parse_version_string(fault.runtime_version),
            line_width=fault.line_width,
            terminal_width=fault.terminal_width,
            heap_used_bytes=parse_count(fault.heap_used_bytes),
            heap_limit_bytes=parse_count(fault.heap_limit_bytes),
        )


def redact_frames(frames: Sequence[RawFrame], context: Context) -> tuple[Frame, ...]:
    """Return `frames`, a stack that was captured inside Pi, redacted by the scrubber of `context`."""
    return tuple(_redact_frame(frame, context, is_unrelated=False) for frame in _drop_recorder_frames(frames))


def _drop_recorder_frames(frames: Sequence[RawFrame]) -> list[RawFrame]:
    """The recorder wraps every handler, and must not be blamed for the code that it calls."""
    return [frame for frame in frames if not is_recorder_source(frame.file)]


def _format_message(error: RawError) -> str:
    return f"{error.message} ({error.code})" if error.code and error.code not in error.message else error.message


def _classify_message(error: RawError, fault: RawFault, context: Context) -> RawMessage:
    """Return the message of `error`, as an `ExtensionMessage` if private code may have written it."""
    text = _format_message(error)
    path = error.frames[0].file if error.frames else fault.extension
    owner = classify_frame_owner(path, context.layout).owner if path else None
    is_private = bool(path and owner != "pi" and not context.scrubber.packages.is_public_file(path))
    if fault.kind.endswith("-notice"):
        # Pi also shows a provider's errors as notices, and only the recorder distinguishes Pi's own.
        is_from_pi = fault.source == "recorder" and not is_private and not fault.extension
        return text if is_from_pi else ExtensionMessage(text, "private-notice" if is_private else "notice")
    is_engine_error = error.error_class in _ENGINE_ERROR_CLASSES or fault.language != "javascript"
    is_thrown = bool(error.frames) or fault.kind == "extension-handler"
    if fault.kind in ("logged", "warning") and not error.frames:  # any extension can write to stderr
        return ExtensionMessage(text, "runtime")
    if not (is_private and is_thrown):
        return text
    return ExtensionMessage(text, "runtime" if is_engine_error or _is_shared_by_host(owner, context) else "thrown")


def _build_thrown(error: RawError, text: ErrorText, frames: tuple[Frame, ...], context: Context) -> Thrown:
    scrubber = context.scrubber
    if error.error_class and frames and _is_shared_by_host(frames[0].owner, context):
        error_class: Redacted | None = scrubber.redact_public_name(error.error_class)
    else:
        error_class = scrubber.redact_symbol(error.error_class, error.frames[0].file if error.frames else None)
    return Thrown(error_class=error_class, error=text if error.message else None, frames=frames)


def _is_shared_by_host(frame_owner: str | None, context: Context) -> bool:
    """A host that attaches a crash handler thereby shares its own frames."""
    return frame_owner == "host" and context.request.trigger in HOST_TRIGGERS


def _redact_stacks(
    fault: RawFault, chain: Sequence[RawError], sources: Mapping[RawFrame, str], context: Context
) -> list[tuple[Frame, ...]]:
    stacks = [error.frames[:MAX_FRAMES] for error in chain]
    owners = (classify_frame_owner(frame.file, context.layout).owner for stack in stacks for frame in stack)
    # An extension's child shares Pi's stderr, and may be any program of the user's.
    is_logged_only = fault.kind == "logged" and context.request.trigger not in HOST_TRIGGERS
    is_unrelated = is_logged_only and {"pi", "extension"}.isdisjoint(owners)
    return [
        tuple(_redact_frame(frame, context, is_unrelated, sources.get(frame)) for frame in stack) for stack in stacks
    ]


def _redact_frame(frame: RawFrame, context: Context, is_unrelated: bool, source: str | None = None) -> Frame:
    owner, name_parts = classify_frame_owner(frame.file, context.layout)
    if is_unrelated and frame.file and not context.scrubber.paths.is_code(frame.file):
        return Frame(
            file=context.scrubber.get_alias("path", frame.file), line=frame.line, column=frame.column, owner=owner
        )
    is_shared = _is_shared_by_host(owner, context)
    file = context.scrubber.redact_path(frame.file, is_file_shared=is_shared) if frame.file else None
    # The name is cut from the redacted path, so that a private scope or owner is hidden in both.
    package = "/".join(file.split("/")[name_parts]) if file and name_parts else None
    return Frame(
        function=context.scrubber.redact_function(frame.function, frame.file, is_shared=is_shared),
        file=file,
        line=frame.line,
        column=frame.column,
        owner=owner,
        package=context.scrubber.redact_text(package) if package else None,
        source=context.scrubber.redact_public_name(source) if source else None,
    )
