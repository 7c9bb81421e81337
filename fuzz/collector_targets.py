"""Fuzz targets for the inputs of `collect`. They call the collectors directly, as the pipeline catches exceptions."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bundler.collectors.config import collect_config
from bundler.collectors.context import Context
from bundler.collectors.document import open_context
from bundler.collectors.faults import collect_faults
from bundler.collectors.mcp import collect_mcp
from bundler.collectors.project import collect_project
from bundler.collectors.providers import collect_providers
from bundler.collectors.recorder import collect_recorder
from bundler.collectors.resources import collect_resources
from bundler.collectors.timeline.section import collect_timeline
from bundler.errors import BundleError
from bundler.model.core import Model
from bundler.model.timeline import Timeline
from bundler.options import CollectOptions
from bundler.pi.recorder_files import get_error_log_path, get_recorder_directory, get_recorder_log_path
from bundler.pi.session.peek import read_header
from bundler.privacy.error_text import ErrorRedactor
from fuzz.target import FuzzTarget
from tests.support.environment import PiEnvironment, format_canary_skill, write_file
from tests.support.recordings import restore_recording
from tests.support.sessions import format_iso_timestamp

Collector = Callable[[Context], Model]


def build_session_target(scratch: Path) -> FuzzTarget:
    environment = _restore_environment(scratch, "compaction_resume")
    return _build_file_target(environment, list(environment.agent.glob("sessions/*/*.jsonl")), [collect_timeline])


def build_streams_target(scratch: Path) -> FuzzTarget:
    environment = _restore_environment(scratch, "ui_unanswered")
    return _build_file_target(
        environment, [environment.root / "events.jsonl", environment.root / "commands.jsonl"], [collect_timeline]
    )


def build_stderr_target(scratch: Path) -> FuzzTarget:
    environment = _restore_environment(scratch, "ext_timer_crash")
    return _build_file_target(environment, [environment.root / "stderr.txt"], [collect_faults])


def build_crash_records_target(scratch: Path) -> FuzzTarget:
    environment = _restore_environment(scratch, "healthy")
    stack, now = "TypeError: a\n    at f (/b.js:1:2)", format_iso_timestamp(time.time() * 1000 + 60_000)
    crash = {"timestamp": now, "version": "1.12.0", "cwd": str(environment.cwd), "message": "a", "stack": stack}
    files = {
        environment.agent / "crashes.json": json.dumps([crash]),
        environment.agent / "pi-tui-crash.log": f"Crash at {now}\nTerminal width: 80\nLine 3 visible width: 90\n",
    }
    return _build_file_target(environment, _write_files(files), [collect_faults])


def build_node_report_target(scratch: Path) -> FuzzTarget:
    request_fields = _restore_environment(scratch, "healthy").get_request_fields()

    def check_input(data: bytes) -> None:
        with suppress(BundleError):
            _check_round_trip(collect_faults(open_context(CollectOptions(**request_fields, node_report=data))))

    report = {
        "header": {"reportVersion": 5, "trigger": "Exception", "dumpEventTimeStamp": "1", "nodejsVersion": "v26.1.0"},
        "javascriptStack": {"message": "TypeError: a", "stack": ["at f (/b.js:1:2)"]},
        "javascriptHeap": {"usedMemory": 1, "memoryLimit": 2},
    }
    return FuzzTarget(check_input, [json.dumps(report).encode()])


def build_recorder_target(scratch: Path) -> FuzzTarget:
    """Fuzz the three files of the recorder extension: its process state, error log and event log."""
    environment = _restore_environment(scratch, "healthy")
    session_id = read_header(next(environment.agent.glob("sessions/*/*.jsonl")))["id"]
    frame = {"function": "f", "file": "/a.ts", "line": 1, "column": 2}
    operation = {"kind": "handler", "name": "input", "extension": "/a.ts", "session": session_id, "idleMs": 90_000}
    process = {"v": 1, "host": "a", "pid": 1, "since": 1, "updated": 2, "cwd": "/b", "exitCode": 1, "columns": 80}
    state = {
        **process,
        "sessionId": session_id,
        "sessionIds": [session_id],
        "pending": [operation],
        "stalls": [operation],
        "blocks": [{"started": 1, "durationMs": 9_000, "isOngoing": True, "cpuPercent": 99, "frames": [frame]}],
        "handles": [{"type": "Timeout", "count": 2, "callback": frame}],
        "extensions": [{"path": "/a.ts", "providers": ["c"], "slowestEvent": "input", "slowestMs": 3}],
        "samples": [{"time": 1, "memoryBytes": 2, "heapBytes": 3, "cpuPercent": 4, "loopDelayMs": 5}],
    }
    error = {"kind": "extension-handler", "message": "a", "at": 2, "count": 2, "extension": "/a.ts", "frames": [frame]}
    event = {"v": 1, "event": "exec", "at": 2, "recorder": True, "name": "bash", "extensions": ["<agent>/a.ts"]}
    files = {
        get_recorder_directory(environment.agent) / "processes" / "1.json": json.dumps(state),
        get_error_log_path(environment.agent, session_id): json.dumps(error) + "\n",
        get_recorder_log_path(environment.agent, session_id): json.dumps(event) + "\n",
    }
    return _build_file_target(environment, _write_files(files), [collect_recorder, collect_faults, collect_timeline])


def build_identity_target(scratch: Path) -> FuzzTarget:
    """Fuzz the files of npm, git and AWS from which private values and registries are learned."""
    environment = _restore_environment(scratch, "healthy")
    files = {
        environment.home / ".npmrc": "@a:registry=https://b.example/c\n; //b.example/:_authToken=${D}\nprefix=~/e\n",
        environment.home / ".gitconfig": '[user]\n\tname = A B\n[include]\n\tpath = c\n[url "git@d.example:e/"]\n',
        environment.home / ".aws" / "credentials": "[default]\naws_secret_access_key = hollowreedmarshgate\n",
    }
    return _build_file_target(environment, _write_files(files), [collect_resources])


def build_config_target(scratch: Path) -> FuzzTarget:
    environment = _restore_environment(scratch, "healthy")
    files = [environment.agent / name for name in ("settings.json", "auth.json", "models.json", "mcp.json")]
    for path in files:  # `mutate_json_value` needs each document on one line
        path.write_text(json.dumps(json.loads(path.read_bytes())))
    collectors = [collect_config, collect_mcp, collect_project, collect_resources]
    return _build_file_target(environment, files, [*collectors, lambda context: collect_providers(context, Timeline())])


def build_skills_target(scratch: Path) -> FuzzTarget:
    environment = _restore_environment(scratch, "healthy")
    (directory := environment.agent / "skills" / "a").mkdir(parents=True)
    (directory / "SKILL.md").write_text(format_canary_skill("a", ">\n  Does: [a, 'thing']"))
    (ignore := directory.parent / ".gitignore").write_text("**/b[0-9]?\n!/a/*.md\n")
    return _build_file_target(environment, [directory / "SKILL.md", ignore], [collect_resources])


def build_error_text_target(scratch: Path) -> FuzzTarget:
    context = open_context(CollectOptions(**_restore_environment(scratch, "healthy").get_request_fields()))

    def check_input(data: bytes) -> None:
        reader = ErrorRedactor(context.scrubber, context.layout, [])
        _check_round_trip(reader.redact_messages([(data.decode(errors="surrogateescape"), None)])[0])

    envelope = {"error": {"message": "Invalid 'a[0].b': 你好 \"c\" at https://d.example/e", "code": 400, "type": "f"}}
    plain = "400 Cannot find module '/a/b.ts' in project c-1\nReceived arguments: <d>"
    return FuzzTarget(check_input, [json.dumps(envelope).encode(), plain.encode()])


def _restore_environment(scratch: Path, scenario: str) -> PiEnvironment:
    return restore_recording("1.12.0", scenario, scratch / "environment")


def _write_files(texts: dict[Path, str]) -> list[Path]:
    for path, text in texts.items():
        write_file(path, text)
    return list(texts)


def _build_file_target(environment: PiEnvironment, files: list[Path], collectors: list[Collector]) -> FuzzTarget:
    """Return a target that replaces each of `files` in turn with its input, and runs `collectors`."""
    originals = {path: path.read_bytes() for path in files}

    def check_input(data: bytes) -> None:
        for path, original in originals.items():
            path.write_bytes(data)
            try:
                with suppress(BundleError):
                    context = open_context(CollectOptions(**environment.get_request_fields()))
                    for collector in collectors:
                        _check_round_trip(collector(context))
            finally:
                path.write_bytes(original)

    return FuzzTarget(check_input, list(originals.values()))


def _check_round_trip(section: Model) -> None:
    """Check that a receiver can parse the serialized `section`."""
    type(section).model_validate_json(section.to_json())
