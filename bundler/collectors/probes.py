"""Collector of the results of `doctor` and `bisect`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from bundler.collectors.context import Context
from bundler.limits import MAX_RESOURCES, MAX_STARTUP_NAMES
from bundler.model.config import Providers
from bundler.model.faults import ErrorText
from bundler.model.probes import (
    Bisection,
    CheckSkipReason,
    MachineCheck,
    McpCheck,
    McpServerCheck,
    MissingModel,
    NetworkCheck,
    ProbedExtension,
    Probes,
    Startup,
)
from bundler.model.resources import Extension, Resources, Skill
from bundler.pi.crash.stderr import parse_stderr
from bundler.privacy.error_text import ExtensionMessage, RawMessage
from bundler.probes.bisect import BisectResult
from bundler.probes.doctor import DoctorResult, StartupRun
from bundler.probes.observations import Observation, ObservationLog
from redaction import Redacted

_ERROR_LINE = (
    r"(?im)^.{0,200}\b(?:error|missing|fail|invalid|denied|required|cannot|can't|could not|unable|not (?:found|set)"
    r"|no (?:module|such) ).*"
)
_PACKAGE_NOT_CACHED = r"ENOTCACHED|network was disabled|[Nn]etwork connectivity is disabled"


def collect_probes(context: Context, resources: Resources, providers: Providers) -> Probes:
    """Redact the probe result in `context`, and compare what Pi loaded with `resources` and `providers`."""
    result = context.request.probe_result
    if isinstance(result, BisectResult):
        return Probes(status="ok", bisection=_redact_bisection(result, context))
    assert isinstance(result, DoctorResult)
    run = result.run
    startup = run and _StartupRedactor(context, run.log).redact_startup(run, resources, providers)
    mcp, network, shell = (_get_check(run, name) for name in ("mcp", "network", "shell"))
    return Probes(
        status="ok",
        startup=startup,
        mcp=McpCheck(
            skipped=mcp.get("skipped"),
            servers=tuple(_redact_server(server, context) for server in mcp.get("servers", [])[:MAX_STARTUP_NAMES]),
        ),
        network=_redact_network(network, context) if result.network_enabled else NetworkCheck(skipped="disabled"),
        machine=MachineCheck(
            agent_dir_errno=_redact_constant(result.agent_dir_errno, context),
            shell_skipped=shell.get("skipped"),
            shell_works=shell.get("works"),
        ),
    )


class _StartupRedactor:
    def __init__(self, context: Context, log: ObservationLog) -> None:
        self._context, self._scrubber, self._log = context, context.scrubber, log

    def redact_startup(self, run: StartupRun, resources: Resources, providers: Providers) -> Startup:
        log, scrubber = self._log, self._scrubber
        started, session = log.get_last("started"), log.get_last("session")
        has_model = session.get("provider") != "unknown"
        extensions = tuple(self._redact_extensions())[:MAX_RESOURCES]
        pending_path, pending_step = log.pending or (None, None)
        startup = Startup(
            outcome="started" if started else "timed-out" if run.exit_code is None else "exited",
            duration_ms=run.duration_ms,
            exit_code=run.exit_code,
            pending_extension=scrubber.redact_path(pending_path) if pending_path else None,
            pending_step=pending_step,
            extensions=extensions,
            model_requested=run.model_requested,
            provider=scrubber.redact_optional_name(session.get("provider")) if has_model else None,
            model=scrubber.redact_optional_name(session.get("model")) if has_model else None,
        )
        if not started:
            return startup
        skill_paths = (scrubber.redact_path(skill["path"]) for skill in started["skills"])
        return startup.replace(
            trusted=started["trusted"],
            tools=self._redact_names(started["tools"]),
            skill_count=len(started["skills"]),
            model_count=len(started["models"]),
            missing_extensions=_find_missing(resources.extensions, (extension.path for extension in extensions)),
            missing_skills=_find_missing(resources.skills, skill_paths),
            missing_models=tuple(self._find_missing_models(providers, started["models"])),
        )

    def _redact_extensions(self) -> Iterator[ProbedExtension]:
        log = self._log
        loaded = log.get_last("loaded")
        registrations = {extension["path"]: extension for extension in loaded.get("extensions", ())}
        notices = {notice["path"]: notice["message"] for notice in log.get_all("notice")}
        dialog_paths = {dialog.get("path") for dialog in log.get_all("dialog")}
        for path in dict.fromkeys([*log.step_durations, *registrations, *loaded.get("failed_paths", ())]):
            if path.startswith(("builtin:", "<")):
                continue
            durations, registered = log.step_durations.get(path, Counter()), registrations.get(path, {})
            import_ms, factory_ms = durations["import"], durations["factory"]
            yield ProbedExtension(
                path=self._scrubber.redact_path(path),
                loaded=path not in loaded["failed_paths"] if loaded else None,
                import_ms=import_ms,
                factory_ms=factory_ms,
                handler_ms=durations.total() - import_ms - factory_ms,
                tools=self._redact_names(registered.get("tools", ())),
                commands=self._redact_names(registered.get("commands", ())),
                opens_dialog=path in dialog_paths,
                notice=_redact_errors([ExtensionMessage(notices[path], "notice")], self._context)[0]
                if path in notices
                else None,
            )

    def _find_missing_models(self, providers: Providers, available: Iterable[Sequence[str]]) -> Iterator[MissingModel]:
        names = self._scrubber.names  # it has every name in `providers`; a lookup does not issue an alias
        offered = {(names.get(provider), names.get(model_id)) for provider, model_id in available}
        for provider in providers.providers:
            for model in provider.models:
                if model.source == "models.json" and (provider.name, model.id) not in offered:
                    yield MissingModel(provider=provider.name, id=model.id)

    def _redact_names(self, names: Sequence[str]) -> tuple[Redacted, ...]:
        return tuple(map(self._scrubber.redact_name, names[:MAX_STARTUP_NAMES]))


def _find_missing(expected: Sequence[Extension | Skill], loaded_paths: Iterable[str]) -> tuple[int, ...]:
    paths = set(loaded_paths)
    return tuple(index for index, resource in enumerate(expected) if resource.enabled and resource.path not in paths)


def _get_check(run: StartupRun | None, name: str) -> Observation:
    if run and (observation := run.log.get_last(name)):
        return observation
    reason: CheckSkipReason = "no-pi" if run is None else "no-result" if run.log.get_last("started") else "not-started"
    return {"skipped": reason}


def _redact_server(server: Observation, context: Context) -> McpServerCheck:
    """The first line of the error is the client's. Of the server's output after it, only the last error is kept."""
    error = server.get("error") or ""
    first_line, _, server_output = error.partition("\n")
    printed = [fault.errors[0].message for fault in parse_stderr(server_output).faults]
    printed = (printed or re.findall(_ERROR_LINE, server_output))[-1:]
    is_not_cached = re.search(_PACKAGE_NOT_CACHED, error)
    return McpServerCheck(
        name=context.scrubber.redact_name(server["name"]),
        state="not-installed" if is_not_cached else server["state"],
        tool_count=server.get("tool_count", 0),
        errors=() if is_not_cached else _redact_errors(filter(None, [first_line, *printed]), context),
    )


def _redact_network(observation: Observation, context: Context) -> NetworkCheck:
    fields = {name: observation[name] for name in NetworkCheck.model_fields if name in observation}
    for name in ("code", "inspection_vendor"):
        fields[name] = _redact_constant(fields.get(name), context)
    return NetworkCheck(**fields)


def _redact_bisection(result: BisectResult, context: Context) -> Bisection:
    redact_path = context.scrubber.redact_path
    return Bisection(
        mode=result.mode,
        outcome=result.outcome,
        run_count=result.run_count,
        candidate_count=result.candidate_count,
        culprits=tuple(tuple(redact_path(item.path) for item in group) for group in result.groups),
        kept=tuple(redact_path(item.path) for item in result.kept),
    )


def _redact_errors(messages: Iterable[RawMessage], context: Context) -> tuple[ErrorText, ...]:
    return tuple(context.error_reader.redact_messages([(message, None) for message in messages]))


def _redact_constant(name: str | None, context: Context) -> Redacted | None:
    """`name` is an error code of Node or the operating system, or a word from the probe's own list."""
    return context.scrubber.redact_public_name(name) if name else None
