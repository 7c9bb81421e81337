"""Each line of private_lines.txt and preserved_lines.txt is a model-labelled test case."""

import base64
import json
import re
import string
from itertools import product
from pathlib import Path

import pytest

from redaction import Redactor
from redaction.rules import assignments
from redaction.rules.formats import ALPHABETS, FORMATS
from redaction.search.plain import PlainSearch
from tests.redaction.synthetic import ValueGenerator, is_exactly_redacted, parse_cases

PRIVATE_CASES = parse_cases(Path(__file__).with_name("private_lines.txt").read_text("utf-8"))
PRESERVED_CASES = parse_cases(Path(__file__).with_name("preserved_lines.txt").read_text("utf-8"))
CONTEXTS = [
    "401 refused <> twice",
    "我用的是<>但是报错",
    '{"out":"loaded\\n<>\\ndone"}',
    "\x1b[1m<>\x1b[22m",
    "('<>').",
]


def test_redacts_exactly_the_private_values():
    redactor = Redactor(remember=False)
    assert [
        line for line in PRIVATE_CASES if not all(is_exactly_redacted(redactor, line, seed) for seed in range(3))
    ] == []


def test_preserves_diagnostic_text():
    assert [line for line in PRESERVED_CASES if Redactor().text(line) != line] == []


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_redacts_directives_with_any_line_end(line_end):
    text = "ready\nuser deploy\npassword <>\n".replace("\n", line_end)
    assert Redactor().text(text.replace("<>", "walrusember")) == text.replace("<>", "[secret-1]")


def test_name_trigger_covers_every_separator(monkeypatch):
    monkeypatch.setattr(assignments, "find_on_line", lambda *_: [])  # it needs no separator
    detector, secret = assignments.DETECTORS[0], ValueGenerator(5).make_hex()
    marks = [*string.punctuation, " ", "\t", "\n", "\\n", "：", "是", "b", "or", ".equals", "->", "<- ", "<<<", "=="]
    search, triggered, found = PlainSearch([detector]), set(), set()
    for parts in product(marks, ["", *marks], ["", '"', "value:", "default=", "content>", "ParameterValue="]):
        line = f'\n--password{"".join(parts)}{secret}"\n'.encode()
        if any(detector.find(line, [(3, len("\n--password") + 1)])):
            found.add(parts)
            if any(detector.find(line, search.find_hits(line, False).get(0, []))):
                triggered.add(parts)
    assert triggered == found != set()


def test_redacts_each_vendor_format_in_every_context():
    generator, missed = ValueGenerator(1), []
    for form in FORMATS:
        alphabet = re.findall(ALPHABETS[form.alphabet], string.printable)
        token = form.prefix + generator.make_string(form.min_length + 3, alphabet) + "7"
        redacted = [Redactor().text(line.replace("<>", token)) for line in CONTEXTS]
        if redacted != [line.replace("<>", "[secret-1]") for line in CONTEXTS]:
            missed.append(form.prefix)
    assert missed == []
    assert len({form.vendor for form in FORMATS}) > 150


@pytest.mark.parametrize(
    "parts",
    [
        ["7412589630:AA", 33],
        [14, ".atlasv1.", 64],
        ["abc8Q~", 34],
        ["M", 24, ".", 6, ".", 30],
        ["0f" * 16, ".", 16],
        ["3a" * 16, "-us14"],
        ["tid=", "5c" * 16, ";exp=1799000000;sku=free:", 20],
        ["$2b$12$", 53],
        ["pat", 14, ".", "7e" * 32],
    ],
)
def test_redacts_multipart_tokens(parts):
    generator = ValueGenerator(2)
    token = "".join(generator.make_string(part) if isinstance(part, int) else part for part in parts)
    assert Redactor().text(f"refused {token} twice") == "refused [secret-1] twice"


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\\n", "\\\\n", " ", "\n    ", '\\n" +\n  "', "\n> ", "\n-"])
@pytest.mark.parametrize("is_whole", [True, False])
def test_redacts_private_keys(separator, is_whole):
    begin, *rows, end = ValueGenerator(3).make_pem()
    rest = separator + end if is_whole else ""
    text = begin + separator + separator.join(rows if is_whole else rows[:3]) + rest
    assert Redactor().text(text) == f"{begin}{separator}[private-key-1]{rest}"


def test_preserves_certificate():
    text = re.sub(r"(\w+ )?PRIVATE KEY", "CERTIFICATE", "\n".join(ValueGenerator(3).make_pem()))
    assert Redactor().text(text) == text


def test_redacts_base64_only_when_decoded_text_is_private():
    private, plain = (
        base64.b64encode(json.dumps({name: ValueGenerator(4).make_password(), "retries": 3}).encode()).decode()
        for name in ("password", "theme")
    )
    assert Redactor().text(f"a {private} b {plain}") == f"a [secret-1] b {plain}"


@pytest.mark.parametrize("line_break", ["\n", "\r\n  ", " │\n│ "])
def test_redacts_token_wrapped_at_any_position(line_break):
    token = "gh" + "p_" + ValueGenerator(6).make_string(36)
    for index in range(4, 33):
        text = f"using {token[:index]}{line_break.lstrip(' │') if index < 14 else line_break}{token[index:]} now"
        assert re.fullmatch(r"using \[secret-1\]\W+\[secret-1\] now", Redactor().text(text)), index


def test_preserves_line_after_complete_token():
    text = f"{'x' * 60} {ValueGenerator(6).make_token()}\n"
    for line in ("Connection refused", "3f786850e387 Fix the parser", "2026-12-01T10:00:00Z ready", "S3_BUCKET=logs"):
        assert Redactor().text(text + line).endswith(f"[secret-1]\n{line}")


def test_preserves_link_after_url_parameter():
    text = "[![build](https://example.com/badge.svg?token=<>)](https://example.com/builds)"
    assert Redactor().text(text.replace("<>", "k7Qx2mWp9Z")) == text.replace("<>", "[secret-1]")


def test_gives_each_key_of_a_list_its_own_alias():
    text = "".join(ValueGenerator(seed).make_string(32) + "\n" for seed in range(3))
    assert Redactor().text(text) == "[secret-1]\n[secret-2]\n[secret-3]\n"


def test_withholds_run_of_names_that_is_too_dense_to_scan():
    redactor = Redactor()
    assert redactor.text("a " + "token:" * 64 + " z") == "a token:[unscanned-1]: z"
    assert redactor.text(document := json.dumps([{"key": 1}] * 200, separators=(",", ":"))) == document
