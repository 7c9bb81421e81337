import json
import re

import pytest

from bundler import literal_search
from bundler.diagnose.causes import classify_error
from bundler.privacy.error_text import evidence
from tests.privacy.error_text.cases import (
    encode_log,
    join_error_fields,
    make_error_redactor,
    make_user_entry,
    redact_error,
)

# Every word is in the vocabulary, so only the search of the logs can remove it.
SECRET = "we drop the second sidebar after the rollout"
ECHO = f"Cannot accept {SECRET} in this mode"
RATE_LIMIT = "Rate limit reached for gpt-4o in organization org-Zk81mQ on tokens per min (TPM): Limit 30000, Used 28511"


def make_error_entry(message):
    return {"type": "message", "message": {"role": "assistant", "content": [], "errorMessage": message}}


def make_tool_call_entry(arguments):
    content = [{"type": "toolCall", "name": "write", "arguments": arguments}]
    return {"type": "message", "message": {"role": "assistant", "content": content}}


def test_preserves_words_absent_from_user_content():
    assert redact_error(ECHO, encode_log(make_user_entry("go on"), make_error_entry(ECHO))).message == ECHO


@pytest.mark.parametrize(
    "record",
    [
        make_user_entry(SECRET),
        make_user_entry(SECRET.upper()),
        make_user_entry(SECRET.replace(" ", "\n  ")),
        make_user_entry(SECRET.replace("second", "\x1b[1msecond\x1b[0m")),
        make_user_entry(json.dumps({"note": SECRET.replace(" ", "\n")})),
        make_tool_call_entry({"error": SECRET}),
        make_tool_call_entry({"type": SECRET}),
        {"type": "message", "message": {"role": "toolResult", "content": [{"type": "text", "text": SECRET}]}},
        {"type": "compaction", "summary": SECRET},
        {"type": "extension_ui_request", "method": "confirm", "message": SECRET},
        {"type": "prompt", "message": SECRET},
    ],
)
def test_redacts_echo_of_each_content_type(record):
    assert (
        redact_error(ECHO, encode_log(record, make_error_entry(ECHO)), time=2_000).message
        == "Cannot accept [text-1] in this mode"
    )


@pytest.mark.parametrize(
    "echo",
    [
        "we drop\\nthe second\\nsidebar after",
        "drop the second sidebar aft...",
        "op the second sidebar",
        "second_sidebar",
    ],
)
def test_redacts_escaped_or_truncated_echo(echo):
    text = redact_error(f"Cannot process {echo}", encode_log(make_user_entry(SECRET))).message
    assert text.startswith("Cannot process")
    assert not any(word in text for word in ("drop", "second", "sidebar"))


@pytest.mark.parametrize("ascii_only", [False, True])
def test_redacts_chinese_echo(ascii_only):
    source = encode_log(make_user_entry("请记录：下次发布之前删除用户数据"), ascii_only=ascii_only)
    assert redact_error("无法处理 下次发布之前删除用户数据", source).message == "无法处理 [text-1]"


def test_redacts_unsupported_script_without_log():
    assert redact_error("Cannot process увольнение сотрудников").message == "Cannot process [word-1]"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_searches_log_with_windows_encoding(encoding):
    source = encode_log(make_user_entry(SECRET)).decode().replace("\n", "\r\n").encode(encoding)
    assert "sidebar" not in redact_error(ECHO, source).message


def test_redacts_echo_of_context_file(tmp_path):
    (tmp_path / "AGENTS.md").write_text(f"Remember: {SECRET}.")
    assert "sidebar" not in redact_error(ECHO, cwd=tmp_path / "sub").message


def test_assumes_echo_when_log_is_unreadable(tmp_path):
    assert "sidebar" not in redact_error(ECHO, tmp_path / "gone.jsonl").message


def test_excludes_echo_from_cause_classification():
    prompt = "our own quota exceeded the forecast again"
    assert (
        classify_error(redact_error(f"400 Cannot parse {prompt}", encode_log(make_user_entry(prompt)))).cause
        == "bad-request"
    )


def test_preserves_error_pasted_after_it_occurred():
    first, second = (f"Replica {n} lost its lease during shard rebalancing" for n in (1, 2))
    source = encode_log(
        make_error_entry(first), make_user_entry(f"what is this? {first}", time=3_000), make_error_entry(second)
    )
    errors = make_error_redactor(source).redact_messages([(first, 2_000), (second, 4_000)])
    assert [error.message for error in errors] == [first, second]


@pytest.mark.parametrize(
    ("message", "cause", "kept"),
    [
        (RATE_LIMIT, "rate-limit", "Rate limit reached for"),
        ("prompt is too long: 213462 tokens > 200000 maximum", "context-overflow", "213462 tokens > 200000"),
        ('{"error":{"type":"overloaded_error","message":"Overloaded"}}', "overloaded", "overloaded_error"),
        ("余额不足或无可用资源包,请充值。", "quota", "余额不足或无可用资源包"),
    ],
)
def test_preserves_known_message_found_in_user_content(message, cause, kept):
    error = redact_error(message, encode_log(make_user_entry(f"Handle these:\n{message}")))
    assert kept in join_error_fields(error)
    assert classify_error(error).cause == cause


def make_unknown_error(request_id):
    error = {"type": "api_error", "message": "Your allowance is used up, so the second queue stays closed"}
    return "400 " + json.dumps({"error": error, "request_id": request_id})


def test_preserves_error_pasted_before_it_occurred():
    error = redact_error(
        make_unknown_error("req_0002"), encode_log(make_user_entry(f"I keep getting {make_unknown_error('req_0001')}"))
    )
    assert error.message == "Your allowance is used up, so the second queue stays closed"
    assert classify_error(error).cause == "quota"


@pytest.mark.parametrize("lines", [["{pasted}", "{secret}"], ["{secret}", "{pasted}"], ["{pasted} about {secret}"]])
def test_redacts_echo_inside_pasted_error(lines):
    message = f"400 {ECHO}"
    source = encode_log(*(make_user_entry(line.format(pasted=message, secret=SECRET)) for line in lines))
    assert redact_error(message, source).message == "400 Cannot accept [text-1] in this mode"


@pytest.mark.parametrize("message", [SECRET, json.dumps({"error": SECRET}), f"they returned 500 and {SECRET}"])
def test_redacts_message_equal_to_user_content(message):
    assert "sidebar" not in join_error_fields(redact_error(message, encode_log(make_user_entry(message))))


def test_skips_log_search_for_known_message(tmp_path):
    assert redact_error("Request was aborted.", tmp_path / "gone.jsonl").message == "Request was aborted."


@pytest.mark.parametrize("has_hyperscan", [True, False])
def test_searches_whole_of_long_log(monkeypatch, has_hyperscan):
    monkeypatch.setattr(literal_search, "PLAIN_SEARCH_BUDGET", 0)
    if not has_hyperscan:
        monkeypatch.setattr(literal_search, "has_hyperscan", lambda: False)
    filler = [make_user_entry(f"line {n} " * 40) for n in range(1_000)]
    source = encode_log(*filler, make_user_entry(SECRET), *filler, make_error_entry(ECHO))
    assert redact_error(ECHO, source).message == "Cannot accept [text-1] in this mode"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("use JSON.parse(error.body) here", "JSON Parse error: Unterminated string"),
        ("{}", "Forked run requires a saved parent session"),
        ("It crashed:\nError: {}\n    at run (a.js:1:1)", "The callback server stopped before the second login"),
        ("throw new Error(`Run ${{id}} has no saved parent transcript`);", "Run main has no saved parent transcript"),
        ("Cannot open /srv/a.txt while a reader holds it", "Cannot open /srv/b.txt while a reader holds it"),
    ],
)
def test_preserves_error_that_was_investigated_before_it_recurred(content, message):
    log = encode_log(make_user_entry(content.format(message)))
    assert redact_error(message, log).message == message.replace("/srv/b.txt", "[path-1]")


def test_preserves_only_known_wording_beyond_phrase_limit(monkeypatch):
    monkeypatch.setattr(evidence, "MAX_ECHO_PHRASES", 1)
    messages = [RATE_LIMIT, ECHO, "Replica 2 lost its lease"]
    errors = make_error_redactor().redact_messages([(message, time) for time, message in enumerate(messages)])
    assert errors[0].message.startswith("Rate limit reached for")
    assert re.fullmatch(r"\[text-\d\]", errors[1].message)
    assert errors[2].message == messages[2]


def test_preserves_codes_and_latest_message_beyond_phrase_limit(monkeypatch):
    monkeypatch.setattr(evidence, "MAX_ECHO_PHRASES", 1)
    recurring = "Replica 2 lost its lease"
    bodies = [(recurring, "model_not_found"), (ECHO, "insufficient_quota"), (recurring, "insufficient_quota")]
    messages = [f"400 {json.dumps({'error': {'message': text, 'code': code}})}" for text, code in bodies]
    errors = make_error_redactor().redact_messages([(message, time) for time, message in enumerate(messages)])
    assert [error.code for error in errors] == [code for _, code in bodies]
    assert errors[-1].message.endswith(recurring)
