import pytest

from bundler.diagnose.engine import diagnose_bundle
from tests.support.bundles import make_bundle

START = 1_796_119_000_000


@pytest.mark.parametrize(
    ("message", "offset_ms", "expected"),
    [
        ("Connection error.", 50, ("tls", "certain")),
        ("Connection error.", -50, ("network", "undetermined")),
        ("Connection error.", 150, ("network", "undetermined")),
        ("Insufficient Balance", 50, ("quota", "certain")),
    ],
    ids=["during-request", "before-request", "after-request", "stored-reason"],
)
def test_recorded_error_code_explains_only_generic_error_of_same_request(message, offset_ms, expected):
    reply = {"kind": "assistant", "stop": "error", "error": {"message": message}, "started": START, "time": START + 100}
    failure = {"code": "SELF_SIGNED_CERT_IN_CHAIN", "first_time": START + offset_ms, "last_time": START + offset_ms}
    bundle = make_bundle(timeline={"events": [reply]}, recorder={"status": "ok", "connection_failure": failure})
    [finding] = [finding for finding in diagnose_bundle(bundle) if finding.rule == "model.failed"]
    assert (finding.cause, finding.confidence) == expected
