import pytest

from tests.support.bundles import collect_findings, filter_problems
from tests.support.sessions import encode_jsonl

COMMAND = {"id": "1", "type": "set_session_name"}
SUCCESS = {"id": "1", "type": "response", "command": "set_session_name", "success": True}
FAILURE = {**SUCCESS, "success": False}
HEADER = {"type": "session", "id": "a"}


@pytest.mark.parametrize(
    ("commands", "events", "expected"),
    [
        ([COMMAND], [SUCCESS], []),
        ([COMMAND], [FAILURE, SUCCESS], ["rpc.duplicate-response"]),
        (None, [FAILURE, SUCCESS], ["rpc.duplicate-response"]),
        (None, [SUCCESS, SUCCESS], []),
        ([COMMAND], [{**FAILURE, "id": None}], ["rpc.response-without-id"]),
        ([{"type": "set_session_name"}], [{**SUCCESS, "id": None}], []),
        ([COMMAND], [HEADER], ["rpc.wrong-mode"]),
        ([COMMAND], ["Hello! How can I help?"], ["rpc.wrong-mode"]),
        (None, [HEADER], []),
    ],
)
def test_reports_unmatchable_responses(offline_environment, commands, events, expected):
    (path := offline_environment.root / "output.log").write_bytes(encode_jsonl(*events))
    findings = collect_findings(offline_environment, events=path, commands=commands and encode_jsonl(*commands))
    assert [finding.rule for finding in filter_problems(findings) if finding.symptom_of is None] == expected


def test_reports_prompt_rejected_during_compaction(offline_environment):
    error = "Cannot submit a prompt while compaction is in progress."
    events = encode_jsonl({**FAILURE, "command": "prompt", "error": error})
    [finding] = filter_problems(collect_findings(offline_environment, events=events))
    assert (finding.rule, finding.signature) == ("prompt.while-busy", ("compaction",))
