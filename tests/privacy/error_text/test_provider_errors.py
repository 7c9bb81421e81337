import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bundler.diagnose.causes import classify_error
from bundler.privacy.error_text import batch
from bundler.privacy.error_text.tokens import classify_word
from bundler.privacy.error_text.vocabulary import load_error_word_list, load_known_messages
from tests.privacy.error_text.cases import CASES, KEY, join_error_fields, make_error_redactor, redact_error

NAMES = """
Ingrid Ingram Carter Porter Turner Walker Parker Hunter Fisher Mason Baker Miller Taylor Cooper Smith Brown Green
White Young King Wright Hill Scott Adams Nelson Allen Morgan Bell Reed Cook Ward Fox Wood Stone Rose Lily Daisy Jack
Bill Mark Frank Sam Ben Tom Tim Dan Ann Amy Eve Ian Leo Li Wei Wang Chen Kumar Singh Garcia Denise Devon Dean Rene
Regina Reese Andy Sally Molly Billy Holly Emily Nelly Carly Lester Foster Sterling Manning Fleming London Paris Berlin
Tokyo India China Texas Oracle Apple Tesla Siemens Acme Contoso salary layoffs diagnosis lawsuit payroll divorce
cancer
"""


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_redacts_private_parts_and_preserves_wording(case):
    error = redact_error(case.message)
    assert [item for item in case.private if item.lower() in join_error_fields(error).lower()] == []
    assert [item for item in case.keep if item not in join_error_fields(error)] == []
    if case.cause != "-":
        assert classify_error(error).cause == case.cause


def test_vocabulary_excludes_proper_names():
    assert [name for name in NAMES.split() if classify_word(name) != "unknown"] == []


def test_word_lists_are_lowercase():
    words = (
        load_known_messages().words
        | load_error_word_list("english")
        | load_error_word_list("topic_words")
        | load_error_word_list("account_words")
    )
    assert [word for word in words if word != word.lower()] == []


@pytest.mark.parametrize("field", ["type", "code", "param", "request_id"])
@pytest.mark.parametrize("value", [KEY, "Orla Venn", "brackwater_merger", "orla@quillfern.example"])
def test_redacts_envelope_fields(field, value):
    error = redact_error(f'400 {{"error":{{"message":"Bad request","{field}":"{value}"}}}}')
    assert value not in join_error_fields(error)
    assert error.message == "Bad request"


def test_preserves_name_already_in_bundle():
    message = "Upstream zephyrine-7 is draining"
    assert redact_error(message).message == "Upstream [word-1] is draining"
    assert redact_error(message, names=["zephyrine-7"]).message == message


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Cannot find module 'pdf-parse'", "Cannot find module 'pdf-parse'"),
        ("Cannot find module 'zorp-ledger'", "Cannot find module '[name-1]'"),
        ("Cannot read properties of null (reading 'zorp')", "Cannot read properties of null (reading '[name-1]')"),
        ("Package subpath './v4/core' is not defined", "Package subpath './v4/core' is not defined"),
        ("spawn pandoc ENOENT", "spawn pandoc ENOENT"),
        (
            "Error: duplicate contact Orla Venn linked to Quillfern Brackwater",
            "Error: duplicate contact [name-1] linked to [text-1]",
        ),
        ("mkdir '/nowhere/casey/.pi/agent/sessions/--srv-a--'", "mkdir '[home-1]/.pi/agent/sessions/[dir-1]'"),
        ("ctx.ui.showZorp is not a function", "ctx.ui.[name-1] is not a function"),
        ("spawn zorp ENOENT", "spawn [name-1] ENOENT"),
        ("line 48: exec: node: not found", "line 48: exec: node: not found"),
        ("EROFS: read-only file system, mkdir '/srv/a'", "EROFS: read-only file system, mkdir '[path-1]'"),
        ("Bad schema at toolConfig.tools.1", "Bad schema at toolConfig.tools.1"),
        ("version `GLIBC_2.28' not found", "version `GLIBC_2.28' not found"),
        ("libssl.so.3: cannot open shared object file", "libssl.so.3: cannot open shared object file"),
        ("libzorp.so.3: cannot open shared object file", "lib[name-1].so.3: cannot open shared object file"),
        ("requires NODE_MODULE_VERSION 147", "requires NODE_MODULE_VERSION 147"),
        (
            "Cannot set properties of null (setting 'connection')",
            "Cannot set properties of null (setting 'connection')",
        ),
        ("pi.registerPanel is not a function", "pi.registerPanel is not a function"),
        ("cannot open /srv/release plan/next.txt for reading", "cannot open [path-1] for reading"),
        ("cannot open docs/plan.md", "cannot open [path-1]"),
        ('Unexpected token \'s\', "{"key": s3cond-pa"... is not valid JSON', None),
        (
            'Validation failed for tool "write":\n  - path: missing\n\nReceived arguments:\n{"message": "s3cond try"}',
            None,
        ),
    ],
)
def test_preserves_typed_slots_and_redacts_excerpts(message, expected):
    text = redact_error(message).message
    assert text == expected if expected else "s3cond" not in text and text.startswith(message[:16])


def test_parses_truncated_body():
    body = '{"type":"invalid_request_error","message":"Bad request","input":"move the release to next'
    error = redact_error(f"400: {body}... [truncated 900 chars]")
    assert (error.message, error.status, error.type) == ("Bad request", 400, "invalid_request_error")


@given(st.text(alphabet=st.characters() | st.sampled_from("{}[]\"':\\/<> \n"), max_size=200))
def test_accepts_arbitrary_text(message):
    assert redact_error(message).to_json()


@pytest.mark.parametrize(
    "unit", ["{", '{"error":', '"', "a/", "a b/", "<html><h1>", "\\", ": ", "team ", "9 ", "错", "*"]
)
def test_truncates_long_repetitive_message(unit):
    assert len(redact_error(unit * 200_000).message) <= 2_000


def test_truncates_only_oldest_messages_beyond_total_length(monkeypatch):
    monkeypatch.setattr(batch, "MAX_FULL_MESSAGES_CHARS", 30_000)
    messages = [f"Prompt is too long: {count} tokens. {'Please try again later. ' * 11}" for count in range(150)]
    errors = make_error_redactor().redact_messages([(message, time) for time, message in enumerate(messages)])
    is_truncated = [error.message.endswith("…") for error in errors]
    assert is_truncated == sorted(is_truncated, reverse=True)
    assert 40 < sum(is_truncated) < 50


def test_known_error_imports_no_detector():
    code = (
        "import sys; from tests.privacy.error_text.cases import redact_error;"
        """redact_error('529 {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}');"""
        "redact_error('Request was aborted.');"
        "sys.exit('bundler.privacy.error_text.masking' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[3], check=False).returncode == 0


@pytest.mark.parametrize(
    ("message", "private"),
    [
        ("403 The Stripe Migration workspace has reached its limit", "Stripe"),
        ("403 User Ruby is not allowed", "Ruby"),
        ("400 Title 'notion export plan' is taken", "export plan"),
        ("403 no access for salesforce-prod", "salesforce"),
    ],
)
def test_unrelated_product_does_not_make_name_public(message, private):
    assert private not in redact_error(message).message
