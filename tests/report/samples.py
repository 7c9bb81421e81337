"""Test bundles: a typical one, and ones generated from the schema so that they include every new field."""

import json
import random
import re
from functools import cache

from pydantic import TypeAdapter

from bundler.archive.pack import pack_bundle
from bundler.archive.receive import ReceivedBundle
from bundler.diagnose.finding import Finding
from bundler.model.bundle import Bundle
from bundler.report.findings import write_findings
from bundler.report.screen import TerminalWriter
from tests.support.bundles import make_bundle

DIGEST = "0123456789abcdef" * 4
START = 1_796_119_200_000
INJECTION_PAYLOADS = [
    "</title></style></script></svg><script>document.title='PWNED'</script><img src=x onerror=alert(1)>",
    '"\' autofocus onfocus=alert(1) x=" {{ 7*7 }} &lt;b&gt; <!-- <details>',
    "\x1b[2J\x1b]8;;http://evil.invalid\x07link\x1b]52;c;eA==\x07\x9b31m\r\x08\x00\x7f",
    "@octocat @org/team #1234 GH-77 org/repo#5 deadbeefcafe :smile: $x^2$",
    "[click](http://evil.invalid) ![i](http://evil.invalid/i.png) www.evil.invalid me@evil.invalid <http://evil.invalid>",
    "x\n\n# FORGED\n```\n~~~\n- [ ] a | b\n---\n> **bold** ~~gone~~ `` ` \\",
    "\u202egnp.exe\u2066\u200b\u200d\ufeff\u2028\u3164\U000e0041\ufe0f 宽字符",
]
INVISIBLE_CHARACTER = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069\ufeff\u3164\ufe0f\U000e0041]"
)
_CONSTRAINED = ["1.2.3", "abc1234", "v1-0123456789ab", "model.failed", "secret", DIGEST]


def make_finding(**fields):
    defaults = {
        "rule": "model.failed",
        "section": 1,
        "cause": "auth",
        "layer": "provider",
        "severity": "error",
        "confidence": "certain",
        "title": "The provider refused the key",
        "detail": "It answered 401.",
        "next_step": "Log in again.",
    }
    return Finding(**{**defaults, **fields})


def make_findings_with_text(text):
    fields = {"title": text, "detail": text, "next_step": text, "files": (text,), "pi_source": (text,), "events": (0,)}
    return [make_finding(**fields), make_finding(**fields, symptom_of=0), make_finding(**fields, severity="info")]


def make_received(bundle, principal=None):
    return ReceivedBundle(bundle, DIGEST, "trusted" if principal else "intact", "SHA256:made-up", principal)


def write_signed_bundle(path, bundle, key=None):
    path.write_bytes(pack_bundle(bundle.to_json().encode(), "# Summary\n", key).data)
    return path


def make_session_events(runs=2, pause_ms=5 * 3_600_000):
    """Return `runs` runs of a prompt, a tool call, its result and a reply, `pause_ms` apart. The last reply fails."""
    events = []
    for run in range(1, runs + 1):
        call, timestamp = f"call_{run}", START + (run - 1) * pause_ms
        reply = {"kind": "assistant", "provider": "acme", "model": "swift-2", "usage": {"input": 1000 * run % 90_000}}
        steps = [
            {"kind": "user", "blocks": [{"type": "text", "size": 40}]},
            {**reply, "stop": "toolUse", "blocks": [{"type": "tool-call", "id": call, "tool": "bash"}]},
            {"kind": "tool-result", "call_id": call, "tool": "bash"},
            {**reply, "stop": "stop"},
        ]
        for position, step in enumerate(steps):
            links = {"id": f"{len(events) + 1:08x}", "parent": f"{len(events):08x}" if events else None}
            events.append({**step, **links, "run": run, "time": timestamp + position * 2_000})
    events[-1].update(stop="error", error={"message": "Incorrect API key", "status": 401, "request_id": "req_9"})
    return events


def make_flight_record():
    """Return the record of a running Pi whose memory grew, and that has waited five minutes for a handler."""
    started = START + 5 * 3_600_000 + 7_000
    handler = {"kind": "handler", "name": "context", "extension": "[home-1]/filter.ts", "started": started}
    sample = {"heap_bytes": 50_000_000, "cpu_percent": 3, "loop_delay_ms": 20}
    return {
        "status": "ok",
        "process": "running",
        "started": START,
        "pending": [{**handler, "duration_ms": 300_000}],
        "samples": [
            {**sample, "time": START + hour * 3_600_000, "memory_bytes": hour * 180_000_000} for hour in range(1, 6)
        ],
    }


def make_typical_bundle(events=None, **sections):
    frame = {"function": "flush", "file": "[home-1]/.pi/agent/extensions/poller.ts", "line": 7, "owner": "extension"}
    fault = {"source": "stderr", "kind": "warning", "error_class": "TypeError", "frames": [frame]}
    guard = {"name": "guard.ts", "path": "[home-1]/guard.ts", "scope": "user", "origin": "discovered"}
    provider = {"name": "acme", "models": [{"id": "swift-2", "context_window": 100_000}]}
    defaults = {
        "report": {"description": "It stops.\nEvery time.", "reproduction": "Ask anything"},
        "install": {"status": "ok", "pi": {"version": "1.12.0"}, "runtime": {"name": "node", "version": "24.1.0"}},
        "system": {"status": "ok", "os": "linux"},
        "config": {"status": "ok", "settings": [{"key": "retry.maxRetries", "value": 3}]},
        "providers": {"status": "ok", "providers": [provider]},
        "resources": {"status": "ok", "extensions": [guard]},
        "faults": {"status": "ok", "faults": [fault]},
        "timeline": {"status": "ok", "sources": ["session"], "events": events or make_session_events()},
        "privacy": {"removed": [{"kind": "secret", "count": 2}]},
    }
    return make_bundle(**{**defaults, **sections})


def make_full_bundle(text):
    """Return a bundle with every field and event kind, in which each free string is `text()`."""
    return _generate_bundle(random.Random(0), text, full=True)


def make_random_bundle(seed):
    """Return a bundle with duplicate, dangling and cyclic ids, and numbers at their bounds."""
    rng = random.Random(seed)
    return _generate_bundle(rng, lambda: rng.choice(["", " ", "a", "b", "c", "\n"]), full=False)


@cache
def _get_schema():
    return TypeAdapter(Bundle).json_schema()


def _generate_bundle(rng, text, *, full):
    def list_alternatives(schema):
        listed = schema.get("anyOf") or schema.get("oneOf") or [schema]
        return [option for option in listed if not (full and option.get("type") == "null")]

    def generate_value(schema):
        schema = list_alternatives(schema)[-1] if full else rng.choice(list_alternatives(schema))
        if "$ref" in schema:
            return generate_value(_get_schema()["$defs"][schema["$ref"].rpartition("/")[2]])
        if "anyOf" in schema or "oneOf" in schema:
            return generate_value(schema)
        if schema.get("type") == "object":
            kept = [
                name
                for name in schema["properties"]
                if full or name in schema.get("required", ()) or rng.random() < 0.7
            ]
            return {name: generate_value(schema["properties"][name]) for name in kept}
        if schema.get("type") == "array":
            kinds = list_alternatives(schema["items"])
            count = min(rng.randint(0, 2 * len(kinds)), schema.get("maxItems", 99))
            return [generate_value(item) for item in (kinds if full else rng.choices(kinds, k=count))]
        return _generate_scalar(schema, rng, text, full)

    return Bundle.model_validate_json(json.dumps(generate_value(_get_schema())))


def _generate_scalar(schema, rng, text, full):
    if "const" in schema or "enum" in schema:
        values = schema.get("enum") or [schema["const"]]
        return values[len(values) // 2] if full else rng.choice(values)
    if "pattern" in schema:
        return next(example for example in _CONSTRAINED if re.search(schema["pattern"], example))
    if schema["type"] in ("integer", "number"):
        low, high = schema.get("minimum", -1e300), schema.get("maximum", 1e300)
        return min(high, max(low, 7 if full else rng.choice([low, high, 0, 1, 2])))
    if schema["type"] == "boolean":
        return not schema.get("default") if full else rng.random() < 0.5
    return text() if schema["type"] == "string" else None


def render_findings(bundle, findings, output_format):
    """Return the text that `write_findings` writes for `bundle` and `findings` in `output_format`."""
    writer = TerminalWriter(output_format)
    write_findings(writer, bundle, findings)
    return str(writer)
