import pytest

from redaction import Redactor, recurrence, streaming
from tests.redaction.synthetic import ValueGenerator

TEXT = "retry Vk82nQ#p4w as OKESSLER\npassword: Vk82nQ#p4w in /home/okessler\n"
REDACTED = "retry [secret-1] as [user-1]\npassword: [secret-1] in /home/[user-1]\n"


def test_redacts_earlier_occurrences_in_string():
    assert Redactor().text(TEXT) == REDACTED
    assert [span.kind for span in Redactor().spans(TEXT)] == ["secret", "user", "secret", "user"]


@pytest.mark.parametrize("memory_limit", [0, 10**6])
def test_redacts_earlier_occurrences_in_two_pass_stream(monkeypatch, memory_limit):
    monkeypatch.setattr(streaming, "MAX_SPOOL_MEMORY_BYTES", memory_limit)
    chunks = [b"start\n", *TEXT.encode().splitlines(keepends=True)]
    assert b"".join(Redactor().stream(chunks, two_pass=True)).decode() == "start\n" + REDACTED


@pytest.mark.parametrize(("remember", "expected"), [(True, "by [user-1]"), (False, "by okessler")])
def test_remembers_values_between_calls(remember, expected):
    redactor = Redactor(remember=remember)
    assert redactor.text("by okessler") == "by okessler"
    assert redactor.text(TEXT) == REDACTED
    assert redactor.text("by okessler") == expected


def test_redacts_earlier_occurrences_in_nested_data():
    redactor = Redactor()
    value = {"log": ["tried Vk82nQ#p4w"], "password": "Vk82nQ#p4w", "token": b"raw"}
    assert redactor.data(value) == {"log": ["tried [secret-1]"], "password": "[secret-1]", "token": b"[secret-2]"}
    assert redactor.counts == {"secret": 3}


def test_preserves_ordinary_words_and_longer_words():
    text = "/home/support DB_PASSWORD=postgres /home/marta\npostgres needs support from Martavius"
    assert Redactor().text(text).endswith("\npostgres needs support from Martavius")


@pytest.mark.parametrize(
    "costs", [{"_COMPILE_COST": -(10**9)}, {"_WORD_SEARCH_COST_PER_BYTE": 0}, {"_COMPILE_COST": 10**12}]
)
def test_all_search_strategies_agree(monkeypatch, costs):
    for name, cost in costs.items():
        monkeypatch.setattr(recurrence, name, cost)
    passwords = [ValueGenerator(seed).make_hex(12) for seed in range(10)]
    chunks = [f'password={password}\n"a\\n{password}" x{password}\n'.encode() for password in passwords]
    expected = [
        f'password=[secret-{n}]\n"a\\n[secret-{n}]" x{value}\n'.encode() for n, value in enumerate(passwords, 1)
    ]
    assert list(Redactor().stream(chunks)) == expected
