"""Specific provider errors, mishandled replies and compactions, from a session file to the finding."""

import pytest

from bundler.diagnose.known_errors import load_request_errors
from tests.support.bundles import collect_findings, filter_problems
from tests.support.diagnosis import diagnose_log
from tests.support.installs import edit_config
from tests.support.sessions import SessionLog, encode_jsonl


def list_problems(environment, log, **options):
    return filter_problems(diagnose_log(environment, log, **options))


def make_log_with_usage(*usages):
    log = SessionLog()
    for usage in usages:
        log.add_user_message()
        log.add_reply()["message"]["usage"] = usage
    return log


@pytest.mark.parametrize("name", load_request_errors())
def test_known_error_survives_redaction_and_sets_title(offline_environment, name):
    known, log = load_request_errors()[name], SessionLog()
    if known.auth:
        edit_config(offline_environment, "auth.json", mock={"type": known.auth, "expires": 4_000_000_000_000})
    log.add_user_message()
    log.add_failed_reply(known.example)
    assert known.title in [finding.title for finding in list_problems(offline_environment, log)]


@pytest.mark.parametrize(("model", "expected"), [("other-model", ["model.failed"]), ("mock-large-1", [])])
def test_failure_is_warning_if_only_another_model_replied(offline_environment, model, expected):
    log = SessionLog()
    log.add_failed_reply("403 Forbidden")
    log.add_user_message()
    log.add_reply()["message"]["model"] = model
    assert [finding.rule for finding in list_problems(offline_environment, log)] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Reading it.\n<tool_call>\n<function=read>\n</function>\n</tool_call>\n", ["model.unparsed-output"]),
        ('{"name": "read", "arguments": {"path": "a"}}', ["model.unparsed-output"]),
        ("The template ends with:\n```\n</tool_call>\n```", []),
    ],
)
def test_reports_tool_call_written_as_text(offline_environment, text, expected):
    log = SessionLog()
    log.add_reply(text=text)
    assert [finding.rule for finding in list_problems(offline_environment, log)] == expected


@pytest.mark.parametrize(
    ("usages", "description", "expected"),
    [
        ([{"input": 4096}] * 2, None, ["model.context-truncated"]),
        ([{"input": 4096}, {"input": 4200}], None, []),
        ([{"input": 0}], "The token usage stays at zero", ["model.no-usage"]),
        ([{"input": 0}], None, []),
        ([{"cacheWrite": 11_000}] * 3, "The cache is never used", ["model.cache-misses"]),
        ([{"input": 500, "cacheRead": 11_000}] * 3, "The cache is never used", []),
        ([{"input": 5_000_000}] * 2, None, ["compaction.overdue"]),
    ],
)
def test_reports_implausible_usage(offline_environment, usages, description, expected):
    findings = list_problems(offline_environment, make_log_with_usage(*usages), describe=description)
    assert [finding.rule for finding in findings] == expected


@pytest.mark.parametrize(("turn_count", "expected"), [(0, ["compaction.repeated"]), (2, [])])
def test_reports_compaction_after_every_reply(offline_environment, turn_count, expected):
    log = SessionLog()
    for _ in range(3):
        prompt = log.add_turns(turn_count).add_user_message()
        log.add_reply()
        log.add_compaction(prompt)
    assert [finding.rule for finding in list_problems(offline_environment, log)] == expected


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ("summary is not defined", ["Compaction failed"]),
        ("Summarization failed: 429 rate limit exceeded", ["Compaction failed: the provider's rate limit was hit"]),
        ("Nothing to compact (session too small)", []),
    ],
)
def test_reports_failed_compact_command(offline_environment, error, expected):
    events = encode_jsonl({"id": "c1", "type": "response", "command": "compact", "success": False, "error": error})
    assert [
        finding.title for finding in filter_problems(collect_findings(offline_environment, events=events))
    ] == expected
