import json
from base64 import b64encode

import pytest

from redaction import Known, Redactor, scanner
from redaction.rules import DETECTORS
from redaction.search import literals, triggers
from tests.redaction.synthetic import ValueGenerator
from tests.redaction.test_redactor import LINES

bulk_search = pytest.importorskip("redaction.search.bulk")

SECRET = ValueGenerator(9).make_hex(32)
TEXTS = [
    *LINES,
    *map(json.dumps, LINES),
    " ".join(LINES),
    "".join(LINES),
    f"{SECRET[3:15]} Casey",
    ValueGenerator(9).make_jwt(),
]
KNOWN = (Known("secret", SECRET), Known("user", "casey"))


@pytest.fixture(scope="module")
def compiled_triggers():
    return bulk_search.build_detector_search(DETECTORS)


@pytest.fixture
def redact_with(monkeypatch, tmp_path, compiled_triggers):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr(bulk_search, "build_detector_search", lambda _: compiled_triggers)

    def redact(*, bulk, texts=TEXTS, known=KNOWN):
        search = triggers.TriggerSearch(DETECTORS)
        monkeypatch.setattr(scanner, "TRIGGERS", search)
        for name in ("LOAD_THRESHOLD_BYTES", "COMPILE_THRESHOLD_BYTES"):
            monkeypatch.setattr(triggers, name, 0 if bulk else 10**12)
        redacted = list(map(Redactor(known).text, texts))
        assert (search.bulk is not None) == bulk
        return redacted

    return redact


def test_bulk_and_plain_search_agree(redact_with):
    assert redact_with(bulk=True) == redact_with(bulk=False)


@pytest.mark.parametrize(
    "secret", [SECRET, "summer-content-2024", "Pa55word!message", "pä55wörd\\x", "Xy7-q1", "q1W2e3R4"]
)
def test_bulk_and_plain_search_agree_on_secret_fragments(redact_with, monkeypatch, secret):
    monkeypatch.setattr(literals, "_BYTES_PER_LITERAL", 0)
    parts = [secret[start : start + size] for start in range(len(secret)) for size in (4, 6, 7, 8, 9, 40)]
    texts = [form.format(part) for part in parts for form in ("a {} z", "****{}", "ending in '{}'", "{}...")]
    texts += [b64encode(f"{lead}{secret}?".encode()).decode() for lead in ("", "\0", "\0\0")]
    redacted = redact_with(bulk=True, texts=texts, known=[Known("secret", secret)])
    assert redacted == redact_with(bulk=False, texts=texts, known=[Known("secret", secret)])
    assert redacted != texts


def test_repeated_byte_causes_few_trigger_hits(redact_with):
    redact_with(bulk=True, texts=["a"])
    for byte in range(256):
        hits = scanner.TRIGGERS.find_hits(b"\n%b\n" % bytes([byte] * 1000), False)
        assert sum(map(len, hits.values())) < 10, byte


def test_cache_contains_no_known_value(redact_with, tmp_path):
    redact_with(bulk=True)
    redact_with(bulk=True)
    [stored] = (tmp_path / "cache").iterdir()
    assert SECRET[:6].encode() not in stored.read_bytes().lower()
    assert b"casey" not in stored.read_bytes().lower()


def test_recompiles_corrupt_cache(redact_with, tmp_path):
    redacted = redact_with(bulk=True, texts=LINES)
    [stored] = (tmp_path / "cache").iterdir()
    stored.write_bytes(stored.read_bytes()[:-5000] + bytes(5000))
    assert triggers.TriggerSearch(DETECTORS)._cached_databases is None
    assert redact_with(bulk=True, texts=LINES) == redacted
    assert triggers.TriggerSearch(DETECTORS)._cached_databases


def test_ignores_unwritable_cache(redact_with, tmp_path):
    (tmp_path / "cache").write_text("a file where the directory should be")
    assert redact_with(bulk=True, texts=["a@b.io"]) == ["[email-1]"]
