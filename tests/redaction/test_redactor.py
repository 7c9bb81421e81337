import json
import logging
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redaction import Known, Redacted, Redactor, Span, aliases
from redaction.logs import RedactingFilter
from redaction.scanner import Scanner
from tests.redaction.synthetic import ValueGenerator
from tests.redaction.test_rules import PRESERVED_CASES, PRIVATE_CASES

TOKEN = ValueGenerator(1).make_token()
LINES = [ValueGenerator(number).fill_template(line)[0] for number, line in enumerate(PRIVATE_CASES + PRESERVED_CASES)]


def raise_error(*_, **__):
    raise RuntimeError(TOKEN)


def test_assigns_one_alias_per_value_and_counts_it():
    redactor = Redactor([Known("user", "Casey")])
    assert redactor.text(f"casey {TOKEN} password={TOKEN}") == "[user-1] [secret-1] password=[secret-1]"
    assert [redactor.alias("user", name) for name in ("noor", "CASEY")] == ["[user-2]", "[user-1]"]
    assert redactor.counts == {"user": 3, "secret": 2}
    assert type(redactor.text("plain")) is Redacted


def test_spans_count_characters_and_remove_nothing():
    redactor, text = Redactor(), f"é\ud800 a@b.io {TOKEN}"
    assert redactor.spans(text) == [Span(3, 9, "email"), Span(10, len(text), "secret")]
    assert redactor.spans(text, secrets_only=True) == [Span(10, len(text), "secret")]
    assert not redactor.counts


def test_applies_hide_patterns_and_allow():
    redactor = Redactor(
        [Known("secret", TOKEN)],
        hide=["Bluebird"],
        patterns={"ticket": r"^ACME-\d+"},
        allow=["help@shop.io", "Bluebird", TOKEN],
    )
    text = f"é bluebird\nACME-12 help@shop.io {TOKEN}"
    assert redactor.text(text) == "é [hidden-1]\n[ticket-1] help@shop.io [secret-1]"


def test_redaction_is_idempotent():
    redactor = Redactor([Known("user", "user"), Known("project", "email")], remember=False)
    once = [redactor.text(line) for line in LINES]
    assert [redactor.text(line) for line in once] == once


@given(st.lists(st.sampled_from(LINES) | st.text(st.characters(), max_size=5), max_size=4), st.data())
def test_text_and_spans_agree_on_truncated_input(parts, data):
    text = "".join(parts)
    text = text[: data.draw(st.integers(0, len(text)))]
    assert (Redactor().text(text) != text) == bool(Redactor().spans(text))


@pytest.mark.parametrize("ascii_only", [True, False])
def test_preserves_json_validity(ascii_only):
    redactor = Redactor()
    for line in LINES:
        document = {"text": line, "nested": json.dumps({"text": line}), "next": 1}
        redacted = json.loads(redactor.text(json.dumps(document, ensure_ascii=ascii_only)))
        assert redacted.keys() == document.keys()
        assert json.loads(redacted["nested"]).keys() == {"text"}


def test_redacts_private_values_inside_json():
    redactor, leaked = Redactor(), []
    for number, line in enumerate(PRIVATE_CASES):
        text, values = ValueGenerator(number).fill_template(line)
        redacted = json.loads(redactor.text(json.dumps({"text": text, "next": "x"})))
        if redacted["next"] != "x" or any(value in redacted["text"] for value in values):
            leaked.append(redacted["text"])
    assert leaked == []


def test_replaces_json_number_with_string():
    redacted = Redactor().text('{"password": 12345678, "n": [5555555555554444, 2]}')
    assert json.loads(redacted) == {"password": "[secret-1]", "n": ["[card-1]", 2]}


def test_redacts_nested_data():
    value = {"a@b.io": (1, None), "apiKey": "plain", "phone": 4155550132, "argv": ["--token", "abc", "-v"]}
    assert Redactor().data({**value, "env": [{"name": "DB_PASSWORD", "value": "x"}], "maxTokens": 8}) == {
        "[email-1]": (1, None),
        "apiKey": "[secret-1]",
        "phone": "[phone-1]",
        "argv": ["--token", "[secret-2]", "-v"],
        "env": [{"name": "DB_PASSWORD", "value": "[secret-3]"}],
        "maxTokens": 8,
    }


def test_redacts_members_of_sensitive_object():
    key = ValueGenerator(3).make_hex()
    value = {"apiKeys": {"acme": key, "type": "static"}, "commits": {"acme": key[::-1]}}
    assert Redactor().data(value) == {**value, "apiKeys": {"acme": "[secret-1]", "type": "static"}}


def test_rejects_circular_data():
    cyclic_list = []
    cyclic_list.append(cyclic_list)
    with pytest.raises(ValueError, match="circular"):
        Redactor().data(cyclic_list)


def test_threads_agree_on_aliases():
    redactor, text = Redactor(), " ".join(f"u{number}@b.io" for number in range(300))
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(redactor.text, [text] * 16))) == 1
    assert redactor.counts == {"email": 300 * 16}


def test_returns_no_text_when_detector_raises(monkeypatch, caplog):
    monkeypatch.setattr(Scanner, "scan_text", raise_error)
    for call in (lambda r: r.text(TOKEN), lambda r: r.data([TOKEN]), lambda r: next(r.stream([TOKEN.encode()]))):
        with pytest.raises(RuntimeError):
            call(Redactor())
    monkeypatch.setattr(caplog.handler, "filters", [RedactingFilter()])
    logging.error("sent %s", TOKEN)
    assert caplog.messages == ["record withheld: redaction failed with RuntimeError"]


def test_logging_filter_redacts_message_traceback_and_extras(monkeypatch, caplog):
    monkeypatch.setattr(caplog.handler, "filters", [RedactingFilter()])
    try:
        raise_error()
    except RuntimeError:
        logging.exception("sent %s", TOKEN, extra={"password": "plain"})
    assert "sent [secret-" in caplog.text
    assert "RuntimeError: [secret-" in caplog.text
    assert TOKEN not in caplog.text
    assert caplog.records[0].password.startswith("[secret-")


def test_analyzes_prose_without_network(monkeypatch):
    monkeypatch.setattr("socket.socket.connect", raise_error)
    monkeypatch.setattr("socket.getaddrinfo", raise_error)
    text = "Pi 1.12.0 hung for 1200000 ms at 1796119200000. Try 030 23125678 or a@b.io."
    assert Redactor().prose(text) == "Pi 1.12.0 hung for 1200000 ms at 1796119200000. Try [phone-1] or [email-1]."


def test_aliases_large_values_without_retaining_them():
    redactor = Redactor()
    tracemalloc.start()
    first = [redactor.alias("secret", "x" * 100_000 + str(number)) for number in range(50)]
    retained_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert retained_bytes < 1_000_000
    assert first == [f"[secret-{number + 1}]" for number in range(50)]
    assert redactor.alias("secret", "x" * 100_000 + "7") == "[secret-8]"


def test_reserves_aliases_for_each_kind(monkeypatch):
    monkeypatch.setattr(aliases, "MAX_ALIASES", 5)
    monkeypatch.setattr(aliases, "MAX_RESERVED_ALIASES", 1)
    redactor = Redactor()
    assert [redactor.alias("ip", value) for value in "abcdefaf"][-3:] == ["[ip-6]", "[ip-1]", "[ip-7]"]
    assert [redactor.alias("user", value) for value in "abab"] == ["[user-1]", "[user-2]", "[user-1]", "[user-3]"]


def test_classifies_each_distinct_json_member():
    members = [
        ("api", "openai-responses"),
        ("api", ValueGenerator(2).make_hex()),
        ("tokens", 482913),
        ("password", 482913),
    ]
    lines = "".join(json.dumps({name: value, "n": 1}) + "\n" for name, value in members * 2)
    redacted = [json.loads(line) for line in Redactor().text(lines).splitlines()]
    assert [next(iter(line.values())) for line in redacted] == [
        "openai-responses",
        "[secret-1]",
        482913,
        "[secret-2]",
    ] * 2


def test_imports_no_heavy_library_for_ordinary_text():
    script = "import sys, redaction; redaction.Redactor().text(sys.stdin.buffer.read().decode()); print(*sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", script], input="\n".join(PRESERVED_CASES).encode(), capture_output=True
    )
    assert b"redaction.scanner" in result.stdout.split()
    assert not {b"presidio_analyzer", b"hyperscan", b"pydantic", b"typer"} & set(result.stdout.split())


@pytest.mark.parametrize(
    "document",
    [
        '{"password":-12345678e3}',
        '{"pin": 4821.5, "token": 1234567890123}',
        '{"cards": [\n  5555555555554444,\n  2\n]}',
        '{"secret": [17, 230, 4, 99, 181, 62, 203, 8]}',
    ],
)
def test_preserves_json_validity_for_any_number(document):
    redacted = Redactor().text(document)
    assert redacted != document
    assert json.loads(redacted).keys() == json.loads(document).keys()


@pytest.mark.parametrize("text", ["C:\\Users\n", "user=élan", "host=\tx", "sent\nfc_" + ValueGenerator(2).make_hex()])
def test_never_splits_json_escape(text):
    assert json.loads(Redactor().text(json.dumps([text])))


def test_decodes_hidden_word_from_ascii_locale():
    assert Redactor(hide=["Müller".encode().decode("ascii", "surrogateescape")]).text("Müller") == "[hidden-1]"


def test_keeps_values_whose_keys_share_an_alias():
    assert Redactor(hide=["tamarind"]).data({"Tamarind": 1, "TAMARIND": 2}) == {"[hidden-1]": 1, "[hidden-1]#2": 2}


def test_ignored_kind_is_redacted_only_as_known_value():
    redactor = Redactor([Known("host", "walrus7")], ignore=["host"])
    assert redactor.text("walrus7 read https://velvetcanyon.com/docs") == "[host-1] read https://velvetcanyon.com/docs"
