import subprocess
from typing import get_args

import pytest

from bundler.diagnose.causes import load_cause_advice
from bundler.diagnose.engine import diagnose_bundle
from bundler.model.verdict import Cause
from tests.support.bundles import filter_problems, make_bundle, prepare_test_bundle
from tests.support.provider import make_error_step, make_text_step

PROMPT = {"kind": "user"}
TEXT = [{"type": "text", "size": 9}]


def make_reply(stop="stop", blocks=TEXT, **fields):
    return {"kind": "assistant", "stop": stop, "blocks": blocks, "provider": "p", "model": "m", **fields}


def make_failed_reply(message, **fields):
    return make_reply("error", [], error={"message": message}, **fields)


def diagnose_model_rules(*events, **sections):
    findings = diagnose_bundle(make_bundle(timeline={"events": events}, **sections))
    return [finding for finding in findings if finding.rule.startswith("model.")]


def summarize_findings(*events):
    return [(finding.rule, finding.cause, finding.severity) for finding in diagnose_model_rules(*events)]


@pytest.mark.runs_no_rules
def test_every_cause_has_advice():
    assert set(load_cause_advice()) == set(get_args(Cause))


def test_reports_one_finding_per_cause_and_recovered_as_info():
    events = [
        PROMPT,
        make_failed_reply("Overloaded"),
        make_failed_reply("Overloaded"),
        make_reply(),
        PROMPT,
        make_failed_reply("Insufficient Balance"),
    ]
    assert summarize_findings(*events) == [("model.failed", "quota", "error"), ("model.failed", "overloaded", "info")]


@pytest.mark.parametrize("stop", ["aborted", "error"])
def test_aborted_request_has_no_finding(stop):
    assert (
        summarize_findings(
            PROMPT, make_reply(stop, [], error={"message": "Request was aborted"}, started=1, time=9_000)
        )
        == []
    )


def test_reports_failed_compaction_but_not_unnecessary_compaction():
    def make_compact_response(message):
        return {"kind": "response", "command": "compact", "success": False, "error": {"message": message}}

    overflow = {"kind": "compaction-end", "error": {"message": "Context overflow recovery failed"}}
    assert summarize_findings(overflow) == [("model.failed", "context-overflow", "error")]
    assert summarize_findings(make_compact_response("Summarization failed: rate limit exceeded")) == [
        ("model.failed", "rate-limit", "error")
    ]
    assert summarize_findings(make_compact_response("Nothing to compact (session too small)")) == []


def test_connection_error_is_undetermined_and_lists_proxy_variables():
    (finding,) = diagnose_model_rules(
        make_failed_reply("Connection error."), config={"variables_set": ["HTTPS_PROXY", "PI_OFFLINE"]}
    )
    assert (finding.cause, finding.confidence) == ("network", "undetermined")
    assert "are set: HTTPS_PROXY." in finding.detail


def test_overflow_detail_has_usage_window_and_compaction():
    (finding,) = diagnose_model_rules(
        make_reply(usage={"input": 1_000, "cache_read": 120_000}),
        make_failed_reply("prompt is too long"),
        providers={"providers": [{"name": "p", "models": [{"id": "m", "context_window": 200_000}]}]},
        config={"settings": [{"key": "compaction.enabled", "value": False}]},
    )
    assert all(fact in finding.detail for fact in ("121,000", "200,000", "compaction is off"))


def test_rejected_image_detail_has_count_and_sizes():
    images = [{"type": "image", "size": 500, "width": 9000, "height": 40}, {"type": "image", "size": 700}]
    (finding,) = diagnose_model_rules(
        {**PROMPT, "id": "a", "blocks": images}, make_failed_reply("Could not process image", id="b", parent="a")
    )
    assert all(fact in finding.detail for fact in ("2 images", "1,200 bytes", "9000x40"))


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        (make_reply("aborted", [], started=1_000, time=400_000), [("model.hang", None, "warning")]),
        (make_reply("aborted", TEXT, started=1_000, time=400_000), []),
        (make_reply("stop", []), [("model.empty-reply", None, "warning")]),
        (make_reply("length"), [("model.cut-short", None, "warning")]),
        (make_reply("length", []), [("model.cut-short", "context-overflow", "warning")]),
        (make_reply(), []),
    ],
)
def test_reports_hung_empty_and_truncated_replies(last, expected):
    assert summarize_findings(PROMPT, last) == expected
    assert all(severity == "info" for *_, severity in summarize_findings(PROMPT, last, PROMPT, make_reply()))


def test_live_classifies_rejected_request(environment):
    environment.set_provider_script(make_error_step(400, "invalid_request_error", "Your credit balance is too low"))
    environment.run_json_mode()
    assert [
        (finding.rule, finding.cause) for finding in filter_problems(prepare_test_bundle(environment).findings)
    ] == [("model.failed", "quota")]


def test_live_reports_empty_reply(environment):
    environment.set_provider_script(make_text_step(""))
    environment.run_json_mode()
    assert [finding.rule for finding in filter_problems(prepare_test_bundle(environment).findings)] == [
        "model.empty-reply"
    ]


@pytest.mark.parametrize(
    ("model", "rule"), [("nowhere/no-such-model", "model.unknown"), ("anthropic/claude-opus-4-5", "model.no-key")]
)
def test_live_reports_unknown_model_or_missing_key(environment, model, rule):
    environment.run_json_mode("--model", model)
    assert [
        finding.rule
        for finding in filter_problems(prepare_test_bundle(environment).findings)
        if finding.symptom_of is None
    ] == [rule]


def test_live_reports_unknown_model_from_set_model(environment):
    environment.start_pi("rpc")
    environment.send_request("1", "set_model", provider="mock", modelId="absent")
    environment.wait_for_exit()
    assert "model.unknown" in [finding.rule for finding in filter_problems(prepare_test_bundle(environment).findings)]


@pytest.mark.parametrize(
    "refusal",
    [
        make_error_step(401, "invalid_api_key", "Incorrect credential {KEY}"),
        (401, {"error": "Unauthorized"}),
        (401, {}),
    ],
)
def test_live_classifies_print_mode_error_without_session(environment, refusal):
    environment.set_provider_script(refusal)
    command = [environment.pi, "--no-session", "-p", "go"]
    done = subprocess.run(command, env=environment.env, cwd=environment.cwd, input=b"", capture_output=True)
    findings = filter_problems(prepare_test_bundle(environment, stderr=done.stderr, exit_code=done.returncode).findings)
    assert [(finding.rule, finding.cause) for finding in findings] == [("model.failed", "auth")]


def test_failed_recovery_from_truncated_reply_is_not_overflow():
    cut = {"kind": "assistant", "stop": "length", "blocks": [{"type": "text", "size": 9}]}
    error = {"message": "Context overflow recovery failed: the summary is incomplete"}
    recovery = {"kind": "compaction-end", "reason": "overflow", "error": error}
    findings = diagnose_bundle(make_bundle(timeline={"events": [cut, recovery]}))
    assert [(finding.rule, finding.cause) for finding in findings] == [("model.cut-short", None)]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("Invalid model: ids are case-sensitive", "model-not-found"),
        ("The input has sensitive content", "content-filter"),
    ],
)
def test_case_sensitive_does_not_indicate_content_filter(message, cause):
    assert summarize_findings(make_reply("error", [], error={"message": message, "status": 400}))[0][1] == cause


@pytest.mark.parametrize(
    ("message", "title", "next_step"),
    [
        ("terminated", "the reply's stream ended early", "Run /compact again."),
        ("prompt is too long", "the request is too large for the model", "Run /compact with a model"),
    ],
)
def test_failed_compaction_has_its_own_next_step(message, title, next_step):
    (finding,) = diagnose_model_rules({"kind": "compaction-end", "error": {"message": message}})
    assert (finding.title, finding.next_step.startswith(next_step)) == (f"Compaction failed: {title}", True)


@pytest.mark.parametrize(
    ("tool", "call_ids", "expected"), [("edit", "a", ["model.no-reply"]), ("finish", "a", []), ("edit", "ab", [])]
)
def test_final_result_of_built_in_tool_needs_reply(tool, call_ids, expected):
    calls = [{"type": "tool-call", "id": call_id, "tool": tool} for call_id in call_ids]
    result = {"kind": "tool-result", "id": "2", "parent": "1", "call_id": "a", "tool": tool}
    assert [finding.rule for finding in diagnose_model_rules(make_reply("toolUse", calls, id="1"), result)] == expected


@pytest.mark.parametrize(("model_id", "expected"), [("m", "Restart Pi"), ("other", "--list-models")])
def test_rejected_model_that_exists_on_disk_needs_restart(model_id, expected):
    error = {"message": f"Model not found: p/{model_id}"}
    response = {"kind": "response", "command": "set_model", "success": False, "error": error}
    providers = {"providers": [{"name": "p", "models": [{"id": "m", "source": "models.json"}]}]}
    assert expected in diagnose_model_rules(response, providers=providers)[0].next_step


@pytest.mark.parametrize(("name", "expected"), [("pi-bundle", "model.unknown"), ("a.ts", "provider.model-unavailable")])
def test_recorder_is_not_taken_for_provider_extension(name, expected):
    response = {
        "kind": "response",
        "command": "set_model",
        "success": False,
        "error": {"message": "Model not found: p/m"},
    }
    extension = {"name": name, "path": "a.ts", "scope": "user", "origin": "discovered"}
    bundle = make_bundle(timeline={"events": [response]}, resources={"extensions": [extension]})
    assert diagnose_bundle(bundle)[0].rule == expected
