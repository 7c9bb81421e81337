"""A marker is injected into every string and key of every input. Only the listed positions may reach an output."""

import time
from fnmatch import fnmatchcase
from itertools import permutations

import pytest

from bundler.errors import BundleError
from bundler.options import CollectOptions
from bundler.pi.recorder_files import get_recorder_log_path
from bundler.pipeline import prepare_bundle
from bundler.privacy.scrubber import Scrubber
from tests.leaks import sample_files, sample_logs
from tests.leaks.markers import KINDS, ROUNDS, MarkerInjector
from tests.leaks.outputs import render_all_outputs
from tests.support.environment import write_file
from tests.support.installs import write_pi_package
from tests.support.sessions import SESSION_ID, encode_jsonl, format_iso_timestamp

# Positions are `input:field`, or `input:slot` in a text. These may expose a generic name, and nothing else.
NAMES = {
    "providers": ["*:provider", "*.provider", "*:defaultProvider", "auth.json:<key>", "models.json:providers.<key>"],
    "models": ["*:modelId", "*:message.model", "*:defaultModel", "*.models.id", "events:data.id", "*.model.id"],
    "protocol words": ["*.api", "*.rawStopReason", "commands:type", "events:command", "events:event", "host:name"],
    "tools": ["*toolName", "*:message.content.name", "*:message.tools*ed.name", "host:tools", "*:allowed tool"],
    "skills": ["directories:skill", "*:asked skill", "*:expanded skill"],
    "extensions": ["*:extension", "*:missing extension", "events:extensionPath"],
    "packages": ["*:package", "package.json:name", "settings.json:pin"],
    "MCP servers": ["mcp.json:mcpServers.<key>", "mcp.json:program", "*.local.command", "*.local.args"],
    "names of settings and variables": ["settings.json:<key>", "settings.json:retry.*<key>", "models.json:variable"],
    "slots of an error message": ["events:error", "events:finalError", "events:quoted", "*:message.responseId"],
    "error text": ["crashes.json:message", "node report:message", "stderr:message", "*errorMessage", "*:echo"],
    "stack frames": ["*:error class", "*:function", "*:code file"],
}
# A provider's ids are random by design, so these may expose a token.
IDS = ["*:message.responseId", "*:message.content.id", "*toolCallId", "host:callId"]
NAME_POSITIONS = [pattern for patterns in NAMES.values() for pattern in patterns]
ALLOWED = {
    "name": ["*:message.responseId"],
    "generic": NAME_POSITIONS,
    "token": IDS,
    "hex": IDS,
    "phrase": [],
    "chinese": [],
}
LOGS = ("session", "events", "commands", "stderr", "host_events", "node_report")


def write_marked_inputs(injector, root, version=3):
    """Write every input under `root`, and return the options that read them."""
    home = root / "home" / injector.inject_text("directories", "{{user=wren}}")
    cwd = home / injector.inject_text("directories", "{{client=orchard}}/{{project=cider}}")
    agent = home / ".pi" / "agent"
    agent_files = sample_files.AGENT_FILES | sample_files.make_crash_files(
        cwd, format_iso_timestamp(time.time() * 1000 + 5000)
    )
    for directory, contents in (
        (agent, agent_files),
        (home, sample_files.HOME_FILES),
        (cwd, sample_files.PROJECT_FILES),
    ):
        for name, content in contents.items():
            source = name.rpartition("/")[2]
            inject = injector.inject_text if isinstance(content, str) else injector.inject_json
            write_file(directory / injector.inject_text("directories", name), inject(source, content))
    write_file(root / "stderr", injector.inject_text("stderr", sample_files.STDERR))
    write_file(root / "node_report", injector.inject_json("node report", sample_files.NODE_REPORT))
    for source, path, records in (
        ("session", root / "session", sample_logs.make_session_records(cwd, version)),
        ("events", root / "events", sample_logs.make_event_records(cwd)),
        ("commands", root / "commands", sample_logs.COMMANDS),
        ("host", root / "host_events", sample_logs.HOST_EVENTS),
        (
            "host",
            get_recorder_log_path(agent, SESSION_ID),
            [{**event, "recorder": True} for event in sample_logs.HOST_EVENTS],
        ),
    ):
        marked_records = [
            injector.inject_text(source, r) if isinstance(r, str) else injector.inject_json(source, r) for r in records
        ]
        # Without one unmodified record, the file could be rejected as having the wrong format.
        write_file(path, encode_jsonl(marked_records[0], records[1], *marked_records[1:]).decode())
    environ = {
        **injector.inject_json("environment", sample_files.ENVIRONMENT),
        "HOME": str(home),
        "USERPROFILE": str(home),
    }
    return CollectOptions(
        cwd=cwd,
        pi=write_pi_package(home / injector.inject_text("directories", "{{prefix=tools}}/node_modules/pi")),
        environ={name: str(value) for name, value in environ.items()},
        exit_code=1,
        **{name: root / name for name in LOGS},
    )


def find_output_positions(kind, round_, root, version=3):
    injector = MarkerInjector(kind, round_)
    prepared, outputs = render_all_outputs(write_marked_inputs(injector, root, version), root / "out")
    assert '"status":"failed"' not in outputs["document"]
    assert prepared.bundle.privacy.dropped_by_gate == 0
    return injector.find_positions("\n".join(outputs.values()))


def find_unmatched_positions(positions, patterns):
    return sorted(position for position in positions if not any(fnmatchcase(position, pattern) for pattern in patterns))


@pytest.mark.parametrize("kind", KINDS)
def test_outputs_contain_only_allowlisted_positions(kind, tmp_path):
    positions = {
        position
        for number, round_ in enumerate(ROUNDS)
        for position in find_output_positions(kind, round_, tmp_path / f"{number}")
    }
    assert find_unmatched_positions(positions, ALLOWED[kind]) == []
    # Every pattern must match, which also proves that the inputs were read.
    assert [
        pattern for pattern in ALLOWED[kind] if not any(fnmatchcase(position, pattern) for position in positions)
    ] == []


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kind", ["name", "phrase", "token"])
def test_older_session_versions_expose_only_allowlisted_positions(kind, version, tmp_path):
    assert find_unmatched_positions(find_output_positions(kind, "values", tmp_path, version), ALLOWED[kind]) == []


@pytest.mark.parametrize(
    ("method", "kind", "position"),
    [
        ("redact_id", "name", "commands:id"),
        ("redact_name", "phrase", "session:message.model"),
        ("redact_path", "name", "stderr:directory"),
    ],
)
def test_markers_detect_broken_scrubber(method, kind, position, tmp_path, monkeypatch):
    monkeypatch.setattr(Scrubber, method, lambda scrubber, raw, **_: scrubber.redactor.text(str(raw)[-200:]))
    assert position in find_unmatched_positions(find_output_positions(kind, "values", tmp_path), ALLOWED[kind])


@pytest.mark.parametrize("kind", ["name", "phrase", "token"])
def test_wrong_file_type_exposes_no_content(kind, tmp_path):
    injector = MarkerInjector(kind, "values")
    request = write_marked_inputs(injector, tmp_path)
    error_messages, documents = [], []
    for option, other in permutations(LOGS, 2):
        try:
            prepared = prepare_bundle(
                CollectOptions(cwd=request.cwd, environ=request.environ, **{option: tmp_path / other})
            )
            documents.append(prepared.bundle.to_json())
        except BundleError as error:
            error_messages.append(str(error))
    assert error_messages
    assert documents
    assert not any('"status":"failed"' in document for document in documents)
    assert injector.find_positions("\n".join(error_messages)) == set()
    assert find_unmatched_positions(injector.find_positions("\n".join(documents)), ALLOWED[kind]) == []
