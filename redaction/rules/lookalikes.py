"""Values shaped like a password or key that are not assigned to a name."""

from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.rules.assigned import AssignedValue
from redaction.rules.detector import ALNUM, Detector, ScanPass, TriggerHit, find_run_start
from redaction.rules.names import Sensitivity, classify_name
from redaction.rules.opaque import is_public_id
from redaction.rules.prefixed import make_prefixed_detector
from redaction.rules.randomness import UUID, looks_random
from redaction.rules.value_filters import is_generated_key, is_secret
from redaction.values import ALIAS_PATTERN, Detection

_MAX_NAME_DISTANCE = 100
_PART = r"[\w!@#$%^&*+.-]"
_CANDIDATE = compile_lazily(
    rf"""(?:(?<=[\s"'`=:>])|(?<= [(\[]))(?=[A-Za-z!@#$%^&*_+.-]*+\d)"""
    rf"""{_PART}{{8,128}}+(?=[\s"'`,;)\]]|\\[rn"]|\\\\[r"]|\Z)"""
)
_ALIAS = compile_lazily(ALIAS_PATTERN)
_LINE_END = compile_lazily(r'\n|\\n|",\s?"\w+":')
_LINE_START = compile_lazily(r'(?s:.*)(?:\n|\\n|": ?")')
_WITH_SYMBOL = compile_lazily(
    r"""(?x)
    (?! [$%@\#*&] | .*\.\w+\Z  # a variable or a file name
      | \w+@(?:v?\d\d?|[0-9a-f]{6,})\Z | \w+@[a-z-]{4} | [\w.-]+\#\d+\Z )  # a version, an address or an issue
    (?=.*[A-Za-z]{2}) .*[!@\#$%^&*].*"""
)
_WITH_NUMBER = compile_lazily(
    r"(?i:(?!test|.*(?:int|float|sha|base|utf|win|error|rfc|iso|cve|http)_?-?\d))[A-Za-z][a-z]{2}[A-Za-z_.-]*\d{2,6}"
)
_NAMED_AFTER = compile_lazily(r"`? (?:as|is) (?:the|my|your|our|an?) (?:[\w-]+ ){0,2}(?:pass|token|key|secret)")
_OWN_LABEL = compile_lazily(
    r"""(?:(?<![Vv]alue)(?<!Content)["'\\ ]{0,12}[:=] ?|-[uUhn] |\b(?i:user|for|from|host|in|at|on|by|of|role|"""
    r"""database|account|name|file|table|column|field|version|commit|secret) )["'`\\]{0,3}\Z"""
)
_WITH_INNER_SYMBOL = compile_lazily(
    r"""(?:(?<=[\s"'`=:])|(?<=\\n))(?=[^\s"']{0,40}[a-z])(?=[^\s"']{0,40}[A-Z])(?=[^\s"']{0,40}\d)"""
    r"""(?:[A-Za-z0-9]|[!@#$%^&*](?![!&*])){12,40}+(?=[\s"'`]|\\[n"])"""
)
_WORD_NUMBER_SYMBOL = compile_lazily(
    r"""(?:(?<=[\s"'`=:,(>])|(?<=\\n))(?=[A-Z]|[a-z]+[A-Z])[A-Za-z]{4,24}"""
    r"""(?!(?:16|32|64)\D|\d+% [a-z]|100%)\d{2,4}(?:[A-Za-z]{3,12}(?=[!#$%*]))?[!@#$%*]{1,2}(?=[\s"'`\\,;)<]|\.\s)"""
)


def is_password_like(text: bytes) -> bool:
    """Return whether `text` is a word with a symbol or a trailing number."""
    return bool(_WITH_SYMBOL.fullmatch(text) or _WITH_NUMBER.fullmatch(text))


def is_distinct_password(text: bytes) -> bool:
    """Like `is_password_like`, but excludes values that could be a group, a database or an image tag."""
    return is_password_like(text) and (not text.islower() or _WITH_SYMBOL.fullmatch(text) is not None)


def find_on_line(data: bytes, start: int, end: int, rejected: set[int]) -> list[AssignedValue]:
    """Return the secret-shaped values on the line of the sensitive name `data[start:end]`.

    `rejected` accumulates the offsets of the other candidates, so that each is classified once.
    """
    lower_bound, upper_bound = max(start - _MAX_NAME_DISTANCE, 0), end + _MAX_NAME_DISTANCE
    if len(window := data[lower_bound:upper_bound]) == len(window.translate(None, b"0123456789")):  # no digit nearby
        return []
    if line_start := _LINE_START.match(data, lower_bound, start):
        lower_bound = line_start.end()
    if line_end := _LINE_END.search(data, end, upper_bound):
        upper_bound = line_end.start()
    if _ALIAS.search(data, lower_bound, upper_bound):  # keeps redaction idempotent
        return []
    values = []
    for found in _CANDIDATE.finditer(data, lower_bound, upper_bound):
        if found.start() in rejected or not (line_end or found.end() < upper_bound):
            continue
        if _is_secret_at(data, found.start(), found[0], data[start:end]):
            values.append(AssignedValue(*found.span(), found[0], b"", False))
        elif data[found.start() - 1] not in b"=":  # after "=", the result depends on the name
            rejected.add(found.start())
    return values


def _is_secret_at(data: bytes, offset: int, text: bytes, name: bytes) -> bool:
    is_marked = data[offset - 1] in b"\"'" or _NAMED_AFTER.match(data, offset + len(text)) is not None
    if not _has_secret_shape(text, is_marked) or classify_name(text) or is_public_id(data, offset, text):
        return False
    label = _OWN_LABEL.search(data, max(offset - 24, 0), offset)
    if label and not data.endswith(name + b"=", 0, offset):
        return False
    value = AssignedValue(offset, offset + len(text), text, b'"', False)
    return is_secret(value, Sensitivity.PASSWORD, name, data, is_setting=True)


def _has_secret_shape(text: bytes, is_marked: bool) -> bool:
    if _WITH_SYMBOL.fullmatch(text):
        return True
    if _WITH_NUMBER.fullmatch(text):
        return is_marked or not text[1:].islower()
    return is_marked and len(text) >= 16 and is_generated_key(text) and not UUID.search(text)


def _find_unlabelled(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    """Find a capitalized word followed by digits and a symbol, the usual result of a password policy."""
    for offset, _ in hits:
        if password := _WORD_NUMBER_SYMBOL.match(data, find_run_start(data, offset, ALNUM)):
            yield *password.span(), "secret", password[0]


def _find_generated(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    """Find random strings with inner symbols, as password managers generate."""
    for offset, _ in hits:
        password = _WITH_INNER_SYMBOL.match(data, find_run_start(data, offset, ALNUM + b"!@#$%^&*"))
        if password and looks_random(password[0]):
            yield *password.span(), "secret", password[0]


DETECTORS = (
    Detector("!", r"[A-Za-z0-9]![A-Za-z0-9]", _find_generated),
    Detector(
        "! 0@ 0# 0$ 0% 0*",
        r"[0-9]{2}(?:[A-Za-z]{3,12}!|[!@#$%*])[^0-9A-Za-z]",
        _find_unlabelled,
        scan_pass=ScanPass.NUMBERS,
    ),
    make_prefixed_detector(
        "root admin postgres",
        r"root|admin|postgres",
        r"""(?:\\?["'][:,] ?\\?["']|:| / )([^\s"'\\/:@]{6,64}+)(?![/:@])""",
        is_distinct_password,
        lookahead=r"""(?:\\?["'][:,] ?\\?["']|:| / )[A-Za-z0-9]""",
    ),
    make_prefixed_detector(
        "account login",
        r"(?:account|login):? ",
        rf"[\w.@-]{{1,64}} / ({_PART}{{6,64}}+)(?<!\.)",
        is_password_like,
        lookahead="[A-Za-z0-9_.@-]+ / ",
    ),
    make_prefixed_detector(
        "auth btoa( encode( userpwd :000",
        r"(?i)auth[ =:]|btoa\(|b64encode\(|base64_encode\(|userpwd, |\]:587 ",
        r"""[ b]?["'\\]{0,3}[\w.@-]{1,64}[:/]([^\s"'\\/]{6,256}+)(?!/|(?<=\*[,.]))""",
        is_password_like,
        lookahead=r"""[ b]?["'\\]{0,3}[a-z0-9_.@-]+[:/]""",
    ),
)
