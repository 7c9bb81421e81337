import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bundler.report.escape import escape_json, escape_lines, escape_markdown_inline, format_code_block, truncate_text
from bundler.text import escape_control_characters
from tests.report.github import render_markdown

PIECES = [*"`*_~[]()<>!#@&|\\$:.,-+=/ \n\t'\"1a宽", "www", "http://", "GH-1", "```", "a.co", "1.", "&amp;", "\u2003"]
MARKUP = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("a\x1b[31mb", r"a\x1b[31mb"),
        ("one\r\ntwo\tthree", r"one\r\ntwo\tthree"),
        ("\x9b2J\x7f", r"\x9b2J\x7f"),
        ("gnp\u202e.exe", r"gnp\u202e.exe"),
        ("a\u200bb\u3164c\ufe0f\U000e0041", r"a\u200bb\u3164c\ufe0f\U000e0041"),
        ("\ud800", r"\ud800"),
        ("余额不足，请充值 é שלום 🙂", "余额不足，请充值 é שלום 🙂"),
        (r"C:\Users\[user-1]", r"C:\Users\[user-1]"),
    ],
)
def test_escapes_control_and_invisible_characters(text, escaped):
    assert escape_control_characters(text) == escaped


@given(st.text(st.characters()))
def test_escaping_is_printable_and_idempotent(text):
    assert escape_control_characters(text).isprintable()
    assert escape_control_characters(escape_control_characters(text)) == escape_control_characters(text)


def test_escape_lines_preserves_line_breaks():
    assert escape_lines("a\r\n\tb\n\nc\rd\n") == ["a", "    b", "", r"c\rd"]


@given(st.text())
def test_escape_json_preserves_value(text):
    escaped = escape_json(json.dumps({"text": text}, ensure_ascii=False))
    assert json.loads(escaped) == {"text": text}
    assert escaped.isprintable()


def test_truncates_text_with_ellipsis():
    assert [truncate_text("abcd", 4), truncate_text("abcde", 4)] == ["abcd", "abc…"]


def test_leaves_plain_words_outside_code_spans():
    prose = "Pi's context (128,000 tokens) is full: it's 1.12.0, rate-limit, 95%. 请重试。"
    assert escape_markdown_inline(prose) == prose
    assert escape_markdown_inline("See guard.ts, then @me.") == "See `guard.ts`, then `@me`."


@settings(max_examples=400)
@given(MARKUP)
def test_inline_markdown_renders_literally(text):
    page = render_markdown(escape_markdown_inline(text))
    assert page.tags <= {"p", "code"}
    assert page.text.split() == escape_control_characters(text).split()
    assert page.find_autolinks() == []


@given(MARKUP)
def test_content_cannot_close_code_block(text):
    page = render_markdown(format_code_block(text) + "\n\nafter")
    assert page.tags == {"pre", "code", "p"}
    assert page.prose.split() == ["after"]


@pytest.mark.parametrize("escape", [escape_markdown_inline, format_code_block])
def test_escapes_backtick_run_longer_than_parser_limit(escape):
    page = render_markdown(escape("`" * 1_200 + "<b>@me</b>\n" + "`" * 1_200 + "\n@me"))
    assert page.prose.strip() == ""
