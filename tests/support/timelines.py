"""Builders of timelines and their findings from synthetic logs."""

import json
import random
import subprocess
from pathlib import Path

from bundler.collectors.document import open_context
from bundler.collectors.timeline.section import collect_timeline
from bundler.diagnose.engine import diagnose_bundle
from bundler.options import CollectOptions
from tests.support.bundles import make_bundle
from tests.support.sessions import SessionLog, encode_jsonl


def build_timeline(directory, session=None, **logs):
    """`session` is a `SessionLog` or a file's bytes. Each other log is a list of records, or a file's bytes."""
    files = {"session": session.records if isinstance(session, SessionLog) else session, **logs}
    paths = {name: directory / f"{name}.jsonl" for name, content in files.items() if content is not None}
    for name, path in paths.items():
        path.write_bytes(files[name] if isinstance(files[name], bytes) else encode_jsonl(*files[name]))
    return collect_timeline(
        open_context(
            CollectOptions(
                cwd=directory,
                environ={"HOME": str(directory / "home"), "USERPROFILE": str(directory / "home")},
                **paths,
            )
        )
    )


def diagnose_timeline(timeline, pi_version="1.12.0"):
    bundle = make_bundle(install={"pi": {"version": pi_version}}).replace(timeline=timeline)
    return diagnose_bundle(bundle)


def diagnose_session(timeline, **options):
    """Return the findings on session corruption and tool pairing."""
    findings = diagnose_timeline(timeline, **options)
    return [finding for finding in findings if finding.rule.startswith("session.") and finding.section in (None, 1)]


def list_event_kinds(timeline):
    return [event.kind for event in timeline.events]


def make_random_session(seed, steps=25):
    """Return a session of random branches, compactions, edits and messages. Most seeds give pairing faults."""
    rng, log = random.Random(seed), SessionLog().add_turns()
    operations = [
        lambda: log.add_turns(),
        lambda: log.add_user_message(),
        lambda: log.add_reply(f"call_{rng.randrange(3)}", "call_9", stop=rng.choice([None, None, "error", "aborted"])),
        lambda: log.add_tool_result(f"call_{rng.randrange(3)}"),
        lambda: log.add_tool_result("call_9"),
        lambda: log.add_compaction(rng.choice(log.records[1:])),
        lambda: log.add_entry("custom_message", customType="note", content="note", display=True),
        lambda: log.add_entry("custom", customType="state", data={}),
        lambda: log.add_entry("branch_summary", fromId="e0000001", summary=rng.choice(["", "tried"])),
        lambda: log.add_message(
            "bashExecution", command="ls", output="", exitCode=0, excludeFromContext=rng.random() < 0.5
        ),
        lambda: log.add_message("system", content="rules"),
        lambda: log.add_entry(
            "context_edit", targetId=rng.choice(log.records[1:])["id"], replacement=rng.choice([None, {"content": "x"}])
        ),
    ]
    for _ in range(steps):
        if rng.random() < 0.05:
            log.leaf = rng.choice(log.records[1:])["id"]
        rng.choice(operations)()
    return log


def get_pi_request_context(pi, *files, node_options=()):
    """Return, for each of `files`, the messages that `pi` would send or its error. Pi may rewrite the files."""
    script = Path(__file__).with_name("pi_context.mjs")
    command = ["node", *node_options, script, pi.package_dir, *files]
    return json.loads(subprocess.run(command, capture_output=True, check=True, timeout=120).stdout)
