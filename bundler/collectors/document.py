"""Build the collection context and run the collectors."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bundler.collectors.config import collect_config
from bundler.collectors.context import Context
from bundler.collectors.faults import collect_faults
from bundler.collectors.install import collect_install
from bundler.collectors.mcp import collect_mcp
from bundler.collectors.project import collect_project
from bundler.collectors.providers import collect_providers
from bundler.collectors.recorder import collect_recorder
from bundler.collectors.recorder_selection import select_recording
from bundler.collectors.report import collect_report
from bundler.collectors.resources import collect_resources
from bundler.collectors.system import collect_system
from bundler.collectors.timeline.section import collect_timeline
from bundler.config import load_config
from bundler.errors import BundleError, is_strict_mode
from bundler.files import make_file_error, open_regular
from bundler.model.base import Section
from bundler.model.bundle import Bundle
from bundler.model.config import Config, Mcp, Providers
from bundler.model.faults import Faults
from bundler.model.machine import Install, System
from bundler.model.probes import Probes
from bundler.model.recorder import FlightRecord
from bundler.model.report import Report
from bundler.model.resources import Project, Resources
from bundler.model.timeline import Timeline
from bundler.options import LOG_OPTIONS, CollectOptions
from bundler.pi.config.files import PiConfig, read_config
from bundler.pi.layout import Layout, locate_pi
from bundler.pi.session.children import find_child_sessions
from bundler.pi.session.find import find_session
from bundler.privacy.error_text import ErrorRedactor
from bundler.privacy.error_text.vocabulary import is_word
from bundler.privacy.known.redactor import build_redactor, find_known_values
from bundler.privacy.known.words import IdentityWords
from bundler.privacy.scrubber import Scrubber
from bundler.privacy.unused_skills import alias_unused_skills
from bundler.version import VERSION


def open_context(request: CollectOptions) -> Context:
    """Locate Pi, its files and the session that `request` selects, and build the scrubber.

    Raises `BundleError` if a path in `request` or the user's config file is unusable.
    """
    _check_input_files(request)
    environ = os.environ if request.environ is None else request.environ
    layout = locate_pi(environ, cwd=request.cwd, agent_dir=request.agent_dir, pi=request.pi)
    config = read_config(layout)
    session = find_session(layout, config, requested=request.session, events=request.events, since=request.since)
    session, recording = select_recording(request, layout, session)
    scrubber = _build_scrubber(request, layout, config, session.cwd if session else None)
    children = find_child_sessions(session.path) if session else []
    log_paths = [session.path if session else None, *children, request.events, request.commands]
    errors = ErrorRedactor(scrubber, layout, [log for log in log_paths if log is not None])
    return Context(request, layout, config, session, scrubber, errors, recording, children)


def _build_scrubber(request: CollectOptions, layout: Layout, config: PiConfig, session_cwd: str | None) -> Scrubber:
    known = find_known_values(layout, config, session_cwd)
    identity = IdentityWords.from_known_values(known, layout, partial(is_word, may_be_name=True))
    # The redactor would also remove an ordinary word, such as a project named `quota`, from error messages.
    distinctive = [value for value in known if value not in identity.ordinary]
    redactor = build_redactor(layout, distinctive, request.hide, request.reveal)
    return Scrubber(redactor, layout, identity, [*request.reveal, *load_config(layout.environ).allow], config)


def _check_input_files(request: CollectOptions) -> None:
    for field in LOG_OPTIONS:
        if isinstance(path := getattr(request, field), Path):
            try:
                open_regular(path).close()
            except OSError as error:
                raise make_file_error(f"--{field.replace('_', '-')}", path, error) from None


def collect_document(context: Context) -> Bundle:
    """Run every collector on `context`. A collector that raises produces a section with status `failed`.

    Raises `BundleError` if an input file has the wrong format.
    """

    def run_collector[S: Section](model: type[S], collector: Callable[[Context], S]) -> S:
        try:
            return collector(context)
        except BundleError:
            raise  # an input file has the wrong format
        except Exception as error:
            if is_strict_mode():
                raise
            return model(status="failed", failure=context.scrubber.redact_public_name(type(error).__name__))

    # Error text and the description reuse the names that earlier sections registered, so the order matters.
    bundle = Bundle(
        format=1,
        tool_version=VERSION,
        created=time.time_ns() // 1_000_000,
        install=(install := run_collector(Install, collect_install)),
        system=run_collector(System, collect_system),
        project=run_collector(Project, collect_project),
        config=run_collector(Config, collect_config),
        resources=run_collector(Resources, lambda context: collect_resources(context, install)),
        mcp=run_collector(Mcp, collect_mcp),
        timeline=(timeline := run_collector(Timeline, collect_timeline)),
        providers=run_collector(Providers, lambda context: collect_providers(context, timeline)),
        recorder=run_collector(FlightRecord, collect_recorder),
        faults=run_collector(Faults, collect_faults),
        report=run_collector(Report, collect_report),
    )
    if context.request.probe_result is not None:
        from bundler.collectors.probes import collect_probes

        probes = run_collector(Probes, lambda context: collect_probes(context, bundle.resources, bundle.providers))
        bundle = bundle.replace(probes=probes)
    return alias_unused_skills(bundle, context.scrubber)
