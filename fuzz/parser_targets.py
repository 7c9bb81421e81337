"""Fuzz targets for single parsers. They need no Pi environment, so they run many more inputs per second."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bundler.config import load_config
from bundler.errors import BundleError
from bundler.pi.config import templates
from bundler.pi.config.endpoints import classify_endpoint, find_url_problem
from bundler.pi.crash.frame_owners import classify_frame_owner
from bundler.pi.crash.stderr import parse_stderr, read_stderr
from bundler.pi.host_log import parse_record
from bundler.pi.install.wrappers import read_wrapper
from bundler.pi.jsonfile import has_duplicate_key, iter_key_value_strings, parse_lenient_json
from bundler.pi.jsonl import parse_line, read_lines
from bundler.pi.layout import Layout
from bundler.pi.resources.extension_source import summarize_extension
from bundler.pi.resources.front_matter import read_front_matter
from bundler.pi.resources.package_source import parse_source
from bundler.pi.session.tool_errors import extract_tool_error
from bundler.pi.session.tool_failures import classify_tool_failure
from bundler.privacy.error_text.envelope import parse_envelope
from bundler.privacy.error_text.templates.literals import parse_templates
from bundler.privacy.error_text.templates.matching import match_templates
from bundler.probes.observations import ObservationLog
from bundler.text_input import BinaryInputError
from fuzz.target import FuzzTarget
from tests.support.log_formats import LOG_FORMATS

NODE_CRASH = (
    '{"type":"agent_start"}\n--- Startup Timings: main ---\n  a.ts factory: 1ms\nsh: 1: node: not found\n'
    "Error: a\n    at f (/a.js:1:2)\nEmitted 'error' event at:\n    at g (node:b:1:2) {\n  code: 'EPIPE',\n"
    "  [cause]: [TypeError: b] {\n  }\n}\n\nNode.js v26.1.0\nKilled\n"
)
BUN_CRASH = (
    '1 | f()\n    ^\nENOENT: no file\n  path: "/a",\n      at new A (/$bunfs/root/pi:1:2)\n\nBun v1.3.0 (Linux)\n'
)
PYTHON_CRASH = (
    'Traceback (most recent call last):\n  File "/lib/python3.14/a.py", line 1, in f\n    g()\nKeyError: 1\n\n'
    "During handling of the above exception, another exception occurred:\n\n"
    '  + Exception Group Traceback (most recent call last):\n  |   File "b.py", line 2\n  | ExceptionGroup: c\n'
    "  +-+---- 1 ----\n    | socket.timeout: d\n    +----\n"
)
PI_ERRORS = (
    'Error: Failed to load extension "/a.ts": ParseError: b\n /a.ts:1:2\nExtension error (/a.ts): c\n'
    'Agent process exited. Stderr: Model "d" not found\n401 {"error":"e"}\npi-1 exited with code 137\n'
)


def build_log_formats_target(_scratch: Path) -> FuzzTarget:
    def check_input(data: bytes) -> None:
        with suppress(BinaryInputError):
            read_stderr(data)
        assert all((line.record is None) != (line.problem is None) for line in read_lines(data))

    return FuzzTarget(check_input, [convert(NODE_CRASH) for convert in LOG_FORMATS.values()])


def build_stacks_target(scratch: Path) -> FuzzTarget:
    layout = Layout({}, scratch, scratch, scratch, package_dir=scratch)

    def check_text(text: str) -> None:
        for fault in parse_stderr(text).faults:
            assert fault.errors
            for frame in fault.errors[0].frames:
                classify_frame_owner(frame.file, layout)

    return _build_text_target(check_text, NODE_CRASH, BUN_CRASH, PYTHON_CRASH, PI_ERRORS)


def build_lenient_json_target(_scratch: Path) -> FuzzTarget:
    def check_text(text: str) -> None:
        parsed = parse_lenient_json(text)
        assert parsed.problem or parsed.value == json.loads(text)
        list(iter_key_value_strings(text))
        has_duplicate_key(text)

    return _build_text_target(check_text, '{"a":[1,"\\n"]}', '// a\n{"b": [true,], /* c */ \'d\': “e” "f": {},}')


def build_config_values_target(_scratch: Path) -> FuzzTarget:
    """Fuzz the parsers of credential templates, URLs and package sources."""

    def check_text(text: str) -> None:
        templates.list_variables(text)
        templates.expand_template(text, {"A_KEY": "b"})
        templates.is_plain_reference(text)
        templates.is_variable_name(text, {})
        classify_endpoint(text)
        find_url_problem(text, "anthropic-messages")
        parse_source(text)

    return _build_text_target(
        check_text, "Bearer ${A_KEY}$$", "$A_KEY", "git:https://a:b@[::1]:80/c/d@v1", "npm:@a/b@1"
    )


def build_front_matter_target(scratch: Path) -> FuzzTarget:
    layout = Layout({}, scratch, scratch, scratch)

    def check_input(data: bytes) -> None:
        read_front_matter(data, layout)

    seed = (
        b"---\nname: &a b # c\ndescription: >\n  d: e\nf: [*a, 0x1f, 1e3, {g: !!str 'h'}]\n? i\n: - \"\\n\"\n---\nj\n"
    )
    return FuzzTarget(check_input, [seed])


def build_envelopes_target(_scratch: Path) -> FuzzTarget:
    def check_text(text: str) -> None:
        assert isinstance(parse_envelope(text).message, str)

    inner = json.dumps({"error": {"message": "a", "code": 400, "status": "INVALID_ARGUMENT"}})
    nested = json.dumps({"error": {"message": inner, "type": "b", "param": "c"}, "request_id": "req_1"})
    return _build_text_target(check_text, nested, f"A API error (400): {inner}", "502 <html><title>a</title></html>")


def build_tool_errors_target(_scratch: Path) -> FuzzTarget:
    def check_text(text: str) -> None:
        for tool in ("bash", "edit", "custom"):
            extract_tool_error(tool, text)
            classify_tool_failure(tool, text, ran=None)

    validation = 'Validation failed for tool "edit":\n  - path: must be string\n\nReceived arguments:\n{}'
    return _build_text_target(check_text, validation, "a\n\nCommand exited with code 1", "ENOENT: no file, open '/a'")


def build_templates_target(_scratch: Path) -> FuzzTarget:
    """Fuzz the extraction of message templates from a program's text, and their matching."""

    def check_input(data: bytes) -> None:
        found = parse_templates(data, len(data) // 2, errors_only=False)
        match_templates(data.decode(errors="replace"), dict.fromkeys(found, True))

    seeds = [
        b"throw new Error(`Cannot open the file ${f(`${a}`)} in \\u0041 mode: ${b.c}`);",
        b'fail(a + "Cannot open the \\"file\\" %s in this mode: " + b.c + \'d\');',
        b'raise ValueError(f"Cannot open the file {a!r:>{b}} in this mode")',
        b"\0Cannot open the file %.*s in mode %d\n\0",
    ]
    return FuzzTarget(check_input, seeds)


def build_host_log_target(_scratch: Path) -> FuzzTarget:
    def check_input(data: bytes) -> None:
        parse_record(parse_line(data)[0] or {})

    return FuzzTarget(check_input, [b'{"v":1,"event":"exec","at":1.5,"callId":"a","tools":["b"],"code":-9}\n'])


def build_observations_target(scratch: Path) -> FuzzTarget:
    seed = (
        b'{"type":"step","time_ms":1,"path":"/a.ts","step":"import"}\n{"type":"step","time_ms":2}\n{"type":"loaded"}\n'
    )
    return _build_path_target(scratch / "observations.jsonl", lambda path: ObservationLog(path).read_new_lines(), seed)


def build_extension_source_target(scratch: Path) -> FuzzTarget:
    seed = (
        b'import { a as b, type C } from "@earendil-works/pi-ai";\nimport d from "./d.js"; // e\nconst F = "f";\n'
        b'export default (pi) => { /* g */ pi.on("input", b); pi.registerTool({ name: F }); };\n'
    )
    return _build_path_target(
        scratch / "index.ts", lambda path: summarize_extension(str(path), str(scratch), is_installed=False), seed
    )


def build_wrappers_target(scratch: Path) -> FuzzTarget:
    seed = b'#!/bin/sh\nexport PATH="${A:-$HOME/b}:$PATH" C=\'d\'\nexec "$(dirname "$0")/node" %~dp0\\$C/cli.js "$@"\n'
    return _build_path_target(scratch / "pi", lambda path: read_wrapper(path, {}, scratch), seed)


def build_user_config_target(scratch: Path) -> FuzzTarget:
    def read_config(path: Path) -> None:
        with suppress(BundleError):
            load_config({"PI_BUNDLE_CONFIG": str(path)})

    seed = b'hide = ["a"]\nissue_repository = "b/c"\n[patterns]\nticket = \'(?i)(?P<d>E)-\\d{2,3}\'\n'
    return _build_path_target(scratch / "config.toml", read_config, seed)


def _build_text_target(check_text: Callable[[str], None], *seeds: str) -> FuzzTarget:
    return FuzzTarget(lambda data: check_text(data.decode(errors="replace")), [seed.encode() for seed in seeds])


def _build_path_target(path: Path, read_file: Callable[[Path], object], seed: bytes) -> FuzzTarget:
    def check_input(data: bytes) -> None:
        path.write_bytes(data)
        read_file(path)

    return FuzzTarget(check_input, [seed])
