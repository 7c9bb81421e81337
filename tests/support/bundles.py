"""Builders of bundles, collected from a `PiEnvironment` or parsed from JSON sections."""

import json

from bundler.diagnose.engine import RULE_FAILED
from bundler.model.base import Section
from bundler.model.bundle import Bundle
from bundler.options import CollectOptions


def prepare_test_bundle(environment, **fields):
    """Run the pipeline on `environment` without signing. `fields` override the collect options."""
    from bundler.pipeline import prepare_bundle

    return prepare_bundle(CollectOptions(**{**environment.get_request_fields(), **fields}))


def collect_findings(environment, **fields):
    findings = prepare_test_bundle(environment, **fields).findings
    assert RULE_FAILED not in [finding.title for finding in findings]
    return findings


def find_main_fault(environment, **fields):
    """Return the first finding above `info`, or None if there is none."""
    return next(iter(filter_problems(collect_findings(environment, **fields))), None)


def get_shared_text(prepared):
    """Return the document and summary of `prepared` as one string, with JSON escapes decoded."""
    return json.dumps(json.loads(prepared.bundle.to_json()), ensure_ascii=False) + prepared.summary


def filter_problems(findings):
    return [finding for finding in findings if finding.severity != "info"]


def make_bundle(**sections):
    """Parse a bundle from `sections` in JSON form. Omitted sections are empty."""
    empty = {
        name: {}
        for name, field in Bundle.model_fields.items()
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section)
    }
    document = {"format": 1, "tool_version": "0.1.0", "created": 1_796_119_200_000, **empty, **sections}
    return Bundle.model_validate_json(json.dumps(document))


def make_host_event(event, **fields):
    """Return the JSON of the host event `event` with `fields`."""
    return {"kind": "host", "event": event, **fields}
