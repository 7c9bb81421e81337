"""The variants of a known credential or environment value."""

from binascii import b2a_base64
from collections.abc import Iterator

from redaction.known.variant import MIN_FRAGMENT_LENGTH, ValueVariant, get_escaped_forms
from redaction.lazy import compile_lazily
from redaction.rules.detector import is_escape, is_inside_word
from redaction.search.literals import GRAM_LENGTH
from redaction.values import CONTINUATION_BYTES, encode_text

MIN_VALUE_LENGTH = 4
MIN_BASE64_FRAGMENT_LENGTH = 20
MASKED_SUFFIX_LENGTH = 4
_MIN_WORD_FRAGMENT_LENGTH = 20

_URL_SAFE = bytes.maketrans(b"+/", b"-_")
_ORDINARY_WORDS = compile_lazily(r"(?:[A-Z]?[a-z]++|[A-Z]{2,}+(?![a-z])|[^A-Za-z0-9])*+")
_TRUNCATED_BEFORE = compile_lazily(r"""(?:\.\.\.|…)\\*["']?.{0,12}\Z|token .{3,8}, .{1,24}\Z""")
_TRUNCATED_AFTER = compile_lazily(r"""\\*["']?(?:\.\.\.|…|\*\*)""")
_ANY_MASK = r"(?:\*\*|\.\.\.|…|•|[xX]{4}|(?:end(?:ing|s) (?:in|with)|尾号)[ :]{0,2}['\"]?)"
_MASK = compile_lazily(rf"{_ANY_MASK}\Z")
_BEFORE_MASKED_SUFFIX = rf"{_ANY_MASK}[\s\S]{{0,{MIN_FRAGMENT_LENGTH - MASKED_SUFFIX_LENGTH}}}"
_MASK_RUN = compile_lazily(r"[\w-]*+(?:\*++|\.{3}|…|(?:•)++)\Z")


def generate_secret_variants(value: str) -> Iterator[ValueVariant]:
    """Yield the variants of the credential `value`: escaped, base64-encoded, as fragments and masked."""
    raw = encode_text(value)
    if len(raw) < MIN_VALUE_LENGTH:
        return
    for form in map(encode_text, get_escaped_forms(value) | {value.replace(" ", "+")}):
        if len(raw) < MIN_FRAGMENT_LENGTH:
            yield ValueVariant("secret", raw, form, _locate_whole_word)
        else:
            yield ValueVariant("secret", raw, form, _locate_fragment, stride=MIN_FRAGMENT_LENGTH - GRAM_LENGTH + 1)
    if len(raw) >= GRAM_LENGTH:
        for form in _get_base64_forms(raw):
            yield ValueVariant(
                "secret", raw, form, _locate_base64_fragment, stride=MIN_BASE64_FRAGMENT_LENGTH - GRAM_LENGTH + 1
            )
    if len(raw) >= MIN_FRAGMENT_LENGTH:
        suffix = raw[-MASKED_SUFFIX_LENGTH:]
        # `prefix_pattern` is slow to compile, so it is set only for a frequent suffix: a word ending or a year.
        is_common = (suffix.isalpha() and suffix[1:].islower()) or (suffix.isdigit() and suffix.startswith(b"20"))
        yield ValueVariant(
            "secret", raw, suffix, _locate_masked_suffix, prefix_pattern=_BEFORE_MASKED_SUFFIX if is_common else ""
        )


def generate_env_variants(value: str) -> Iterator[ValueVariant]:
    """Yield the variants of the environment value `value`, which match only as a whole word."""
    if len(value) >= MIN_VALUE_LENGTH:
        for form in get_escaped_forms(value):
            yield ValueVariant("env", encode_text(value), encode_text(form), _locate_whole_word)


def _get_base64_forms(raw: bytes) -> set[bytes]:
    """Return, for each of the three base64 alignments, the characters that depend only on `raw`."""
    forms = set()
    for shift, first in enumerate((0, 2, 3)):
        form = b2a_base64(bytes(shift) + raw)[first : (shift + len(raw)) * 4 // 3]
        forms |= {form, form.translate(_URL_SAFE)}
    return forms


def _locate_whole_word(variant: ValueVariant, data: bytes, start: int, end: int) -> tuple[int, int] | None:
    could_be_part = variant.kind == "env" or variant.text.isalpha() or variant.text.isdigit()
    return None if could_be_part and is_inside_word(data, start, end) else (start, end)


def _locate_fragment(variant: ValueVariant, data: bytes, start: int, end: int) -> tuple[int, int] | None:
    if end - start == len(variant.text):
        return start, end
    # Neither end may split an escape or a character.
    start += is_escape(data, start)
    while start < end and data[start] in CONTINUATION_BYTES:
        start += 1
    while start < end and (data[end - 1] in b"\\" or data[end] in CONTINUATION_BYTES):
        end -= 1
    if end - start < MIN_FRAGMENT_LENGTH:
        return None
    # Passwords often contain words such as "postgres", so plain words match only next to a truncation mark.
    if end - start < _MIN_WORD_FRAGMENT_LENGTH and _ORDINARY_WORDS.fullmatch(data, start, end):
        is_truncated = _TRUNCATED_AFTER.match(data, end) or _TRUNCATED_BEFORE.search(data, max(start - 40, 0), start)
        return (start, end) if is_truncated else None
    return start, end


def _locate_base64_fragment(variant: ValueVariant, data: bytes, start: int, end: int) -> tuple[int, int] | None:
    return (start, end) if end - start >= min(len(variant.text), MIN_BASE64_FRAGMENT_LENGTH) else None


def _locate_masked_suffix(variant: ValueVariant, data: bytes, start: int, end: int) -> tuple[int, int] | None:
    """Match the suffix of a masked key such as `sk-ab****wxyz`, and extend the span over the prefix and mask."""
    while end - start < MIN_FRAGMENT_LENGTH and variant.value.endswith(data[start - 1 : end]):
        start -= 1
    if not _MASK.search(data, max(start - 16, 0), start):
        return None
    head = data.rfind(variant.value[:3], max(start - 256, 0), start)
    return head if head >= 0 and _MASK_RUN.match(data, head, start) else start, end
