"""Collect the reporter's description of the problem."""

from bundler.collectors.context import Context
from bundler.model.base import parse_version_string
from bundler.model.report import HOST_TRIGGERS, App, Report
from bundler.privacy.scrubber import Scrubber
from redaction import Redacted


def collect_report(context: Context) -> Report:
    """Build the `report` section from the options in `context`."""
    request, scrubber = context.request, context.scrubber
    return Report(
        status="ok",
        trigger=request.trigger,
        app=_parse_app(request.app, context) if request.app else None,
        description=_redact_typed_text(request.describe, scrubber),
        reproduction=_redact_typed_text(request.repro, scrubber),
        fixture_reproduces=request.fixture_reproduces,
        without_extensions=request.without_extensions,
        last_good_version=parse_version_string(request.last_good),
    )


def _redact_typed_text(text: str | None, scrubber: Scrubber) -> Redacted | None:
    if not text:
        return None
    from bundler.privacy.description import redact_description  # its patterns are slow to compile

    return redact_description(text, scrubber)


def _parse_app(spec: str, context: Context) -> App:
    name, _, version = spec.rpartition("@")
    if not name:  # no version, though a scoped name starts with "@"
        name, version = spec, ""
    # A host that attaches a crash handler shares its name, as it shares its stack frames.
    is_shared = context.request.trigger in HOST_TRIGGERS
    redact_name = context.scrubber.redact_public_name if is_shared else context.scrubber.redact_name
    return App(name=redact_name("-".join(name.split())), version=parse_version_string(version))
