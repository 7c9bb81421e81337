"""Credentials identified by a vendor prefix. data/formats.txt lists one vendor per line."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from redaction.lazy import compile_lazily
from redaction.resources import read_data_file
from redaction.rules.detector import WORD_START_PATTERN, Detector, TriggerHit, is_escape
from redaction.rules.placeholders import is_placeholder
from redaction.rules.randomness import has_letters_and_digits, looks_like_words, looks_random
from redaction.rules.wrapping import WRAP
from redaction.values import Detection

ALPHABETS = {
    "hex": "[0-9a-fA-F]",
    "upper": "[A-Z0-9]",
    "alnum": "[A-Za-z0-9]",
    "word": "[A-Za-z0-9_-]",
    "base64": "[A-Za-z0-9+/=_-]",
    "dotted": "[A-Za-z0-9+/=_.-]",
}
_TRIGGER_BODY_LENGTH = 10
_RUNS = {name: compile_lazily(f"{alphabet}+") for name, alphabet in ALPHABETS.items()}
_WRAPPED_PARTS = {
    name: compile_lazily(rf"(?P<head>{alphabet}*+){WRAP}(?P<tail>{alphabet}*+)") for name, alphabet in ALPHABETS.items()
}
# These also have a trigger for a line break within the first `_TRIGGER_BODY_LENGTH` characters.
_COMMON_PREFIXES = (
    *("sk-", "sk-ant-", "sk_live_", "gsk_", "xai-", "hf_", "AIza", "AKIA", "ASIA"),
    *("ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "npm_", "xoxb-", "xoxp-"),
)
_REST = compile_lazily(r"(?:[\w-]|\.(?=[\w-]{16}|\d[\w.]{8}|[a-z0-9]{9}\b(?<![a-z]{9})))*+=*+")
_ESCAPED = str.maketrans({char: "\\" + char for char in ".+$|"})


class TokenFormat(NamedTuple):
    """One prefix of a vendor's tokens, and the key in `ALPHABETS` of the characters after it."""

    vendor: str
    prefix: str
    alphabet: str
    min_length: int
    """The minimum number of characters after the prefix."""


def _read_formats() -> Iterator[TokenFormat]:
    for line in read_data_file("formats.txt").decode().splitlines():
        if line.strip() and not line.startswith("#"):
            vendor, alphabet, min_length, *prefixes = line.split()
            yield from (TokenFormat(vendor, prefix, alphabet, int(min_length)) for prefix in prefixes)


def _find_tokens(token_format: TokenFormat, data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    covered = 0
    prefix, run = token_format.prefix, _RUNS[token_format.alphabet]
    for _, hit_end in hits:
        offset = hit_end - _TRIGGER_BODY_LENGTH
        start = offset - len(prefix)
        if start < covered or is_escape(data, start) or not (body := run.match(data, offset, offset + 256)):
            continue
        if len(body[0]) < token_format.min_length:
            yield from _find_wrapped_token(token_format, data, start)
            continue
        is_distinctive_prefix = len(prefix) >= 4 and not prefix.isalnum()
        if not WORD_START_PATTERN.match(data, start) and not (is_distinctive_prefix and looks_random(body[0])):
            continue
        # An alphanumeric prefix occurs by chance in base64, so the token must also be delimited.
        if prefix.isalnum() and len(prefix) < 6 and not _is_standalone(data, start, body.end(), token_format):
            continue
        if _is_generated(body[0]):
            whole = run.match(data, offset) or body
            rest = _REST.match(data, offset + len(whole[0].rstrip(b".")))
            covered = rest.end() if rest else whole.end()
            yield start, covered, "secret", data[start:covered]


def _find_wrapped_tokens(token_format: TokenFormat, data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    for start, _ in hits:
        yield from _find_wrapped_token(token_format, data, start)


def _find_wrapped_token(token_format: TokenFormat, data: bytes, start: int) -> Iterator[Detection]:
    """Find a token whose part on the first line is shorter than `min_length`."""
    prefix = token_format.prefix
    parts = _WRAPPED_PARTS[token_format.alphabet].match(data, start + len(prefix))
    if not parts or len(prefix) < 3 or not WORD_START_PATTERN.match(data, start):
        return
    body = parts["head"] + parts["tail"]
    if len(body) >= token_format.min_length and looks_random(body) and not looks_like_words(parts["tail"]):
        for span in ((start, parts.end("head")), parts.span("tail")):
            yield *span, "secret", prefix.encode() + body
    elif parts.end() >= len(data) - 1 and prefix in _COMMON_PREFIXES and len(body) > 5 and looks_random(body):
        yield start, parts.end("head"), "secret", prefix.encode() + body  # a stream has not delivered the rest yet


def _is_standalone(data: bytes, start: int, end: int, token_format: TokenFormat) -> bool:
    in_base64 = data[start - 1] in b"+/" and _is_base64(data[max(start - 48, 0) : start])
    return not in_base64 and (token_format.min_length > 80 or not data[end : end + 1].isalnum())


def _is_base64(text: bytes) -> bool:
    return text.translate(None, b"+/").isalnum() and looks_random(text)


def _is_generated(body: bytes) -> bool:
    if is_placeholder(body) or (body.isdigit() and len(set(body)) == 1):
        return False
    longest = max(body.replace(b"-", b"_").replace(b".", b"_").replace(b"/", b"_").split(b"_"), key=len)
    if len(longest) >= 12 and (longest.isupper() or has_letters_and_digits(longest)):
        return longest.isupper() or not looks_like_words(longest)
    return not looks_like_words(body) if len(longest) >= 20 else looks_random(body)


def _build_trigger(token_format: TokenFormat) -> str:
    # A prefix of one repeated letter would match at each byte of a run, such as zeros in base64.
    run_start = f"[^{token_format.prefix[0]}]" if len(set(token_format.prefix)) == 1 else ""
    prefix = token_format.prefix.translate(_ESCAPED)
    return f"{run_start}{prefix}{ALPHABETS[token_format.alphabet]}{{{_TRIGGER_BODY_LENGTH}}}"


FORMATS = tuple(_read_formats())
DETECTORS = (
    *(Detector(entry.prefix, _build_trigger(entry), partial(_find_tokens, entry)) for entry in FORMATS),
    *(
        Detector(entry.prefix, rf"{entry.prefix}[A-Za-z0-9_-]{{0,9}}\r?\n", partial(_find_wrapped_tokens, entry))
        for entry in FORMATS
        if entry.prefix in _COMMON_PREFIXES
    ),
)
