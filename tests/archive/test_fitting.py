import pytest
from pydantic import ValidationError

import bundler
from bundler.archive import strict_json
from bundler.model.base import NAME_CHARS
from bundler.model.faults import Frame
from redaction import Redacted
from tests.support.sessions import SessionLog


def test_verify_accepts_bundle_of_session_with_too_many_values(tmp_path, monkeypatch):
    monkeypatch.setattr(strict_json, "MAX_JSON_OBJECTS", 2_000)
    log = SessionLog()
    for turn in range(50):
        log.add_reply(*(f"call_{turn}_{index}" for index in range(100)), tool="read")
    log.add_failed_reply("401 Invalid API key")
    collected = bundler.collect(session=log.write_file(tmp_path / "wide.jsonl"), output=tmp_path / "wide.zip")
    assert bundler.verify(collected.path)
    assert collected.bundle.timeline.totals.omitted > 0
    assert collected.findings[0].cause == "auth"


def test_rejects_name_that_receiver_would_reject():
    assert Frame(function=Redacted("a" * NAME_CHARS))
    with pytest.raises(ValidationError, match="exceeds the limit"):
        Frame(function=Redacted("a" * (NAME_CHARS + 1)))
